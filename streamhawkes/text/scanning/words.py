"""Where words begin and end, in the character classes of a text."""

import numpy as np

from streamhawkes._numba.compiling import inline, lean_kernel
from streamhawkes.text.scanning.buffers import Bytes
from streamhawkes.text.scanning.characters import (
    CLOSE,
    CYRILLIC_OR_HEBREW,
    DIGIT,
    END,
    HAN_OR_KANA,
    HASHTAG_JOINER,
    IN_WORD,
    KIND,
    LETTER,
    MARK,
    OPEN,
    SOUTHEAST_ASIAN,
    SPACE,
    UNSPACED,
    WORD_JOINER,
)
from streamhawkes.text.scanning.links import past_name, past_non_word, past_parameters
from streamhawkes.text.scanning.numbers import (
    has_private_digits,
    is_digit,
    past_attached_number,
    past_digits,
    past_private_number,
    past_version,
)

HASH, DOLLAR, AMPERSAND, APOSTROPHE, QUOTE, PARENTHESIS, PLUS, COMMA, HYPHEN, DOT, COLON, AT = b"#$&'\"(+,-.:@"
QUESTION_MARK, C, E, LETTER_O, V = b"?ceov"

# What `next_word` finds: `fire`, `#fire` or `$now`, `.net`, `u.s.`, the 7 of `iphone 7`, and a term that is not looked
# up in the built-in stop lists.
NOTHING, WORD, TAG, DOTTED, INITIALS, VERSION, VERBATIM = range(7)
LONGEST_TICKER = 6
LONGEST_DOTTED = 4
LOW_LINE = ord("_")
_DOTTED_ENDINGS = tuple(int.from_bytes(ending) for ending in b"js ts py rs io ai net".split())

Span = tuple[int, int, int, int]  # what was found, its start and stop, and where to go on


@inline
def next_word(classes: Bytes, start: int) -> Span:
    """What stands at `start`. A word of letters before a space is the common case, and needs no other rule."""
    stop, kinds = _past_run(classes, start, IN_WORD)
    if kinds == LETTER and classes[np.uint64(stop)] <= SPACE and classes[np.uint64(start)] != MARK:
        return WORD, start, stop, stop + (classes[np.uint64(stop)] == SPACE)
    return _next_by_rules(classes, start)


@lean_kernel
def _next_by_rules(classes: Bytes, start: int) -> Span:
    first = classes[start]
    if first == OPEN:
        stop = start + 1
        while classes[stop] != CLOSE and classes[stop] != END:
            stop += 1
        return VERBATIM, start + 1, stop, stop + (classes[stop] == CLOSE)
    if first in (HAN_OR_KANA, SOUTHEAST_ASIAN):
        return _pair(classes, start)
    if KIND[first] & IN_WORD and first != MARK:
        return _without_emphasis(classes, _word(classes, start, IN_WORD))
    if first == AT:
        return _nothing(past_name(classes, start + 1))
    if first == QUESTION_MARK:
        return _nothing(past_parameters(classes, start))
    if first in (HASH, DOLLAR, DOT) and KIND[classes[start + 1]] and classes[start + 1] != MARK:
        return _signed(classes, start)
    return _nothing(start + 1)


@inline
def _without_emphasis(classes: Bytes, span: Span) -> Span:
    """Markdown's `_very bad_` has the words `very` and `bad`. `__init__` stays."""
    found, start, stop, resume = span
    if found == WORD:
        start += classes[start] == LOW_LINE and KIND[classes[start + 1]] == LETTER
        stop -= classes[stop - 1] == LOW_LINE and KIND[classes[stop - 2]] == LETTER
    return found, start, stop, resume


@inline
def _nothing(resume: int) -> Span:
    return NOTHING, resume, resume, resume


@inline
def _past_run(classes: Bytes, position: int, allowed: int) -> tuple[int, int]:
    """Where the characters of the `allowed` kinds end, and which kinds there were."""
    kinds = 0
    while KIND[classes[np.uint64(position)]] & allowed:
        kinds |= KIND[classes[np.uint64(position)]]
        position += 1
    return position, kinds


@inline
def _pair(classes: Bytes, start: int) -> Span:
    """Two letters of a script without spaces, or one that stands alone. Pairs overlap."""
    second = _past_marks(classes, start + 1)
    if classes[second] != classes[start]:
        return VERBATIM, start, second, second
    stop = _past_marks(classes, second + 1)
    return VERBATIM, start, stop, second if classes[stop] == classes[start] else stop


@inline
def _past_marks(classes: Bytes, position: int) -> int:
    while classes[position] == MARK:
        position += 1
    return position


@inline
def _signed(classes: Bytes, sign: int) -> Span:
    """A hashtag, a ticker or a name such as `.net`. Where the sign makes none of them, it is skipped."""
    allowed = IN_WORD | UNSPACED if classes[sign] == HASH else IN_WORD
    end, kinds = _past_run(classes, sign + 1, allowed)
    before = classes[sign - 1]
    if classes[sign] == HASH:
        fits = kinds & (LETTER | UNSPACED) != 0
    elif classes[sign] == DOLLAR:
        fits = classes[sign + 1] < 0x80 and kinds == LETTER and end - sign - 1 <= LONGEST_TICKER
        fits &= not KIND[before] & IN_WORD
    else:
        fits = kinds == LETTER and 1 < end - sign - 1 <= LONGEST_DOTTED and before in (END, SPACE, PARENTHESIS)
        fits &= classes[sign + 1] < 0x80
    if not fits:
        return _nothing(sign + 1)
    found, _, stop, resume = _word(classes, sign + 1, allowed)
    if found == WORD:
        found = DOTTED if classes[sign] == DOT else TAG
    return found, sign, stop, resume


@lean_kernel
def _word(classes: Bytes, start: int, allowed: int) -> Span:
    """The word at `start`, with the parts that signs join to it."""
    stop, kinds = _past_run(classes, start, allowed)
    resume = past_non_word(classes, start, stop)
    if resume:
        return _nothing(resume)
    if not kinds & (LETTER | UNSPACED):
        return _number(classes, start, stop) if kinds == DIGIT else _nothing(stop)
    if _is_initial(classes, start) and classes[stop] == DOT and _is_initial(classes, stop + 1):
        while classes[stop] == DOT and _is_initial(classes, stop + 1):
            stop += 2
        stop += classes[stop] == DOT
        return INITIALS, start, stop, stop
    is_cve = stop - start == 3 and classes[start] == C and classes[start + 1] == V and classes[start + 2] == E
    part = start
    while _joins(classes, part, stop, allowed) or (is_cve and classes[stop] == HYPHEN and is_digit(classes[stop + 1])):
        part = stop + 1
        stop, _ = _past_run(classes, part, allowed)
        resume = past_non_word(classes, part, stop)
        if resume:
            return _nothing(resume)
    if stop - start == 1 and classes[stop] == HASH:  # c#
        stop += 1
    elif stop - start == 1 and classes[stop] == PLUS and classes[stop + 1] == PLUS:
        stop += 2
    if is_cve and classes[start + 3] == HYPHEN and stop - start <= len("cve-2024-12345"):
        return WORD, start, stop, stop
    resume = past_attached_number(classes, stop)
    if resume or has_private_digits(classes, start, stop):
        return _nothing(max(resume, stop))
    return WORD, start, stop, stop


@inline
def _is_initial(classes: Bytes, position: int) -> bool:
    return bool(ord("a") <= classes[position] <= ord("z") and not KIND[classes[position + 1]] & IN_WORD)


@inline
def _joins(classes: Bytes, part: int, stop: int, allowed: int) -> bool:
    """Whether the sign at `stop` joins the part of a word that starts at `part` to the next part."""
    sign = classes[stop]
    if sign <= SPACE or not KIND[classes[stop + 1]] & allowed:
        return False
    after = classes[stop + 1]
    end, _ = _past_run(classes, stop + 1, allowed)
    left, right = stop - part, end - stop - 1
    if sign == HYPHEN and is_digit(after):  # f-35, gpt-4o
        return right <= 2 or not past_private_number(classes, stop + 1)
    if sign == HYPHEN:  # k-pop and usb-c, but not once-in-a-lifetime
        leads = left == 1 and not (classes[part - 1] in (HYPHEN, APOSTROPHE) and KIND[classes[part - 2]])
        return bool(leads or (right == 1 and classes[end] not in (HYPHEN, APOSTROPHE)))
    if sign == DOT:  # gpt-4.5 and vue.js, but not two sentences without a space
        ending = 0
        for position in range(stop + 1, min(end, stop + 5)):
            ending = ending << 8 | int(classes[position])
        return (is_digit(classes[stop - 1]) and is_digit(after)) or ending in _DOTTED_ENDINGS
    if sign == AMPERSAND:  # at&t, but not tom&jerry
        return min(left, right) == 1 or max(left, right) == 2
    if sign in (APOSTROPHE, QUOTE) and classes[stop - 1] == after == CYRILLIC_OR_HEBREW:  # сім'я, צה"ל
        return True
    if sign == APOSTROPHE:  # o'brien, but not l'eau
        return bool(left == 1 and classes[part] == LETTER_O and right > 1)
    return bool(sign == WORD_JOINER or (sign == HASHTAG_JOINER and allowed & UNSPACED))


@inline
def _number(classes: Bytes, start: int, stop: int) -> Span:
    """Whole numbers of three digits or more are words, unless they are private."""
    resume = past_private_number(classes, start)
    if resume:
        return _nothing(resume)
    end = stop
    while classes[end] in (DOT, COMMA, COLON) and is_digit(classes[end + 1]):
        end = past_digits(classes, end + 1)
    if past_version(classes, start) == end and not KIND[classes[end]] & IN_WORD:
        return VERSION, start, end, end
    return (WORD, start, stop, stop) if end == stop and stop - start > 2 else _nothing(end)
