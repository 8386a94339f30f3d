"""Which digits are a version, and which may be a phone's or a card's number. All work on character classes."""

import numpy as np

from streamhawkes._numba.compiling import inline, lean_kernel
from streamhawkes.text.limits import DAY_AND_MONTH_DIGITS, DIGITS_WITH_COMMAS, PRIVATE_DIGITS, UNIT_DIGITS
from streamhawkes.text.scanning.buffers import Bytes

ZERO, NINE, A, Z, DOT, COLON, HYPHEN, SLASH, UNDERSCORE, PERCENT, COMMA, SPACE = b"09az.:-/_%, "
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
    return _past_groups(classes, start, True) or _past_groups(classes, start, False)


@lean_kernel
def _past_groups(classes: Bytes, start: int, with_commas: bool) -> int:
    """The rules are those of `text/privacy.py`."""
    first = stop = past_digits(classes, start)
    digits = outside_years = longest = 0
    is_joined = False  # by a comma that does not part thousands
    while True:
        digits += stop - start
        century = 10 * (classes[start] - ZERO) + classes[start + 1] - ZERO
        if stop - start != 4 or century not in (19, 20):
            outside_years += stop - start
            longest = max(longest, stop - start)
        is_date = longest <= 2 and outside_years <= DAY_AND_MONTH_DIGITS
        start = stop + (classes[stop] == DOT)
        has_comma = False
        while classes[stop] != DOT and start - stop < _WIDEST_GAP:
            if not (_BETWEEN_GROUPS[classes[start]] or (with_commas and classes[start] == COMMA)):
                break
            has_comma |= classes[start] == COMMA
            start += 1
        end = past_digits(classes, start)
        if end == start or (classes[end] == COLON and is_digit(classes[end + 1])):
            break
        is_measure = A <= classes[end] <= Z and end - start <= UNIT_DIGITS
        if (
            is_measure
            and not with_commas
            and start == stop + 1
            and classes[stop] == SPACE
            and (stop == first or is_date)
        ):
            break
        is_joined |= has_comma and end - start != 3
        stop = end
    is_long = is_joined and digits >= DIGITS_WITH_COMMAS if with_commas else digits >= PRIVATE_DIGITS
    return stop if is_long and not is_date else 0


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
