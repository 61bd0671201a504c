"""A CATS tree in one SQLite file, as a snapshot and a log of changes."""
