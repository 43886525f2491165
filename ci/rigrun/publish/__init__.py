"""Puts finished runs in a git repository or a folder, beside what is there already."""
