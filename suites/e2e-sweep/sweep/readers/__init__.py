"""The reader, and what it shares with the code that makes jobs. As a reader it can import only from this folder."""
