"""Where links, e-mail addresses and mentions end, in the character classes of a text."""

from streamhawkes._numba.compiling import inline
from streamhawkes.text.limits import LONGEST_TERM
from streamhawkes.text.scanning.buffers import Bytes
from streamhawkes.text.scanning.characters import IN_WORD, KIND, SPACE
from streamhawkes.text.scanning.numbers import is_digit, past_digits

APOSTROPHE, PLUS, HYPHEN, DOT, SLASH, COLON, AT, EQUALS, T, U, W = b"'+-./:@=tuw"


@inline
def starts_link(classes: Bytes, position: int) -> bool:
    """Whether the rest of a link, an address or a mention starts here."""
    if classes[position] == DOT:
        return bool(classes[position - 1] == W and classes[position - 2] == W and classes[position - 3] == W)
    return bool(classes[position] == AT or (classes[position] == COLON and classes[position + 1] == SLASH))


@inline
def past_non_word(classes: Bytes, start: int, stop: int) -> int:
    """Where a link, an e-mail address, u/name or "won't" that starts with this word ends; else 0."""
    sign = classes[stop]
    if sign <= SPACE:
        return 0
    if sign == APOSTROPHE and classes[stop + 1] == T and not KIND[classes[stop + 2]] & IN_WORD:
        return stop + 2
    if sign == SLASH and stop - start == 1 and classes[start] == U:
        return past_name(classes, stop + 1)
    name_end = past_name(classes, stop)
    if classes[name_end] == AT and KIND[classes[name_end + 1]] & IN_WORD:
        return name_end
    www = stop - start == 3 and classes[start] == classes[start + 1] == classes[start + 2] == W
    host_end = past_digits(classes, name_end + 1) if classes[name_end] == COLON else name_end
    has_path = classes[host_end] == SLASH and not is_digit(classes[name_end - 1])
    if (sign == COLON and classes[stop + 1] == SLASH) or (sign == DOT and (www or has_path)):
        return past_link(classes, stop)
    return 0


@inline
def past_parameters(classes: Bytes, mark: int) -> int:
    """Where to go on after a question mark: past the parameters of a link, if it starts some."""
    name_end = past_name(classes, mark + 1)
    return past_link(classes, mark) if name_end > mark + 1 and classes[name_end] == EQUALS else mark + 1


@inline
def past_link(classes: Bytes, position: int) -> int:
    while classes[position] > SPACE:
        position += 1
    return position


@inline
def past_name(classes: Bytes, position: int) -> int:
    """Past words joined by single dots, hyphens or pluses, as in a host's or an account's name."""
    limit = position + LONGEST_TERM
    while position < limit:
        joint = classes[position] in (DOT, HYPHEN, PLUS)
        if not KIND[classes[position + joint]] & IN_WORD:
            break
        position += 1 + joint
    return position
