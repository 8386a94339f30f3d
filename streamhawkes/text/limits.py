"""How much of a text is read."""

LONGEST_TERM = 100  # bytes of UTF-8
MOST_TERMS = 64  # of one text
MOST_WORDS = 4 * MOST_TERMS  # read from one text, stop words and repeats included
LONGEST_TEXT = 2000  # characters, after markup is removed

# A number of this many digits may be a phone's, a card's or an account's. Its groups of digits count together.
PRIVATE_DIGITS = 7
DAY_AND_MONTH_DIGITS = 4  # beside a year, so that a date is not taken for one
DIGITS_WITH_COMMAS = 10  # more, if commas part the groups, as they also part the numbers of a sentence
UNIT_DIGITS = 4  # the most in a measure such as `1080p`
