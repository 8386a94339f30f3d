"""Which digits are a version, and which may be a phone's or a card's number. All work on character classes."""

import numpy as np

from streamhawkes._numba.compiling import inline
from streamhawkes.text.limits import DAY_AND_MONTH_DIGITS, PRIVATE_DIGITS
from streamhawkes.text.scanning.buffers import Bytes

ZERO, NINE, A, Z, DOT, COLON, HYPHEN, SLASH, UNDERSCORE, PERCENT = b"09az.:-/_%"
_BETWEEN_GROUPS = np.isin(np.arange(256), list(b" -()/"))
_WIDEST_GAP = 3


@inline
def is_digit(found: int) -> bool:
    return ZERO <= found <= NINE


@inline
def past_digits(classes: Bytes, position: int) -> int:
    while is_digit(classes[position]):
        position += 1
    return position


@inline
def past_version(classes: Bytes, start: int) -> int:
    """Where a number such as 7 or 3.11 ends; or 0 if it is longer, a percentage, a score or part of a date."""
    stop = past_digits(classes, start)
    while stop - start <= 2 and classes[stop] == DOT and is_digit(classes[stop + 1]):
        start = stop + 1
        stop = past_digits(classes, start)
    goes_on = classes[stop] == PERCENT or (classes[stop] in (HYPHEN, SLASH) and is_digit(classes[stop + 1]))
    return 0 if stop - start > 2 or goes_on else stop


@inline
def past_private_number(classes: Bytes, start: int) -> int:
    """Where the groups of digits at `start` end, if together they are long enough and are no date; else 0."""
    stop = past_digits(classes, start)
    digits = outside_years = longest = 0
    while True:
        digits += stop - start
        century = 10 * (classes[start] - ZERO) + classes[start + 1] - ZERO
        if stop - start != 4 or century not in (19, 20):
            outside_years += stop - start
            longest = max(longest, stop - start)
        start = stop + (classes[stop] == DOT)
        while classes[stop] != DOT and start - stop < _WIDEST_GAP and _BETWEEN_GROUPS[classes[start]]:
            start += 1
        end = past_digits(classes, start)
        # A group that runs into a unit or a time of day, as in `2024 1080p`, is not part of the number before it.
        if end == start or A <= classes[end] <= Z or (classes[end] == COLON and is_digit(classes[end + 1])):
            break
        stop = end
    is_date = longest <= 2 and outside_years <= DAY_AND_MONTH_DIGITS
    return stop if digits >= PRIVATE_DIGITS and not is_date else 0


@inline
def past_attached_number(classes: Bytes, stop: int) -> int:
    """As `past_private_number`, for one that starts in the word before `stop`: `tel07700 900123`, not `mh370 2014`."""
    start = stop
    while is_digit(classes[start - 1]):
        start -= 1
    return past_private_number(classes, start) if start < stop and (classes[start] == ZERO or stop - start > 4) else 0


@inline
def has_private_digits(classes: Bytes, start: int, stop: int) -> bool:
    """Whether a word holds a long number, as an IBAN or `tel555-1234` does."""
    digits = 0
    for position in range(start, stop):
        if is_digit(classes[position]):
            digits += 1
        elif classes[position] not in (HYPHEN, UNDERSCORE, DOT):
            digits = 0
        if digits == PRIVATE_DIGITS:
            return True
    return False
