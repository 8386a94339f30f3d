"""How much of a text is read."""

LONGEST_TERM = 100  # bytes of UTF-8
MOST_TERMS = 64  # of one text
