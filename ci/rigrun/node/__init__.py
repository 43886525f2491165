"""The program that runs on a cluster. It uses the standard library of Python 3.8 alone, and travels as one zipapp."""
