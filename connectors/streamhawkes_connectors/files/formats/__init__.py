"""A reader for each format of file. `detection.py` chooses among them."""
