"""A topic's title: its main words, in the order and the spelling that its examples have."""

import re
from collections.abc import Sequence

from streamhawkes.text.languages.scripts import HANGUL, UNSPACED

MAIN_WORDS = 4
MAIN_SHARE = 0.3  # of the first word's uses: a word with fewer is a detail
NAME_SHARE = 0.5  # of a main word's uses: a neighbour with as many is part of its name
LONGEST_TITLE = 60  # characters

_LETTER = re.compile(f"[^\\W{UNSPACED}{HANGUL}]")  # of a script that parts its words with spaces
_JOINT = re.compile(r"[ -]|['’]s |(?: [\w&.]{1,3}){1,2} |[ぁ-ん・]{0,2}")  # as in `Bank of America` or `iPhone 7 Plus`


def title_of(uses: dict[str, float], order: Sequence[str], examples: Sequence[str]) -> str:
    """`uses` has the topic's words, the most telling first. `order` has them in the order of their first use.

    >>> uses = {"thrones": 9.0, "trailer": 8.0, "game": 9.0, "hbo": 2.0}
    >>> title_of(uses, list(uses), ["HBO shows a new Game of Thrones trailer"])
    'Game of Thrones trailer'
    >>> title_of({"windows": 9.0, "windows 10": 6.0, "lenovo": 4.0}, ["windows", "lenovo", "windows 10"], [])
    'lenovo windows 10'
    """
    main = _main_words(uses)
    spans = [{word: span for word in uses if (span := _find(word, example))} for example in examples]
    best = max(range(len(spans)), key=lambda index: sum(uses[word] for word in main if word in spans[index]), default=0)
    if examples and len(spans[best].keys() & main) >= 2:
        return " ".join(_phrases(examples[best], spans[best], uses, main))
    parts: list[str] = []
    for word in sorted(main, key=order.index):
        is_said = any(_letters(word) in _letters(part) for part in parts)
        is_said |= any(other.startswith((f"{word} ", f"{word}-")) for other in main)  # by `windows 10` or `gpt-4`
        if not is_said and len(" ".join([*parts, word])) <= LONGEST_TITLE:
            parts.append(_as_written(word, examples))
    return " ".join(parts) or next(iter(uses), "")


def _as_written(word: str, examples: Sequence[str]) -> str:
    return next((example[slice(*span)] for example in examples if (span := _find(word, example))), word)


def _main_words(uses: dict[str, float]) -> list[str]:
    """A hashtag that only repeats other words, such as `#bostonmarathon`, gives way to them. A number is no name."""
    least = MAIN_SHARE * next(iter(uses.values()), 0.0)
    frequent = [word for word, count in uses.items() if count >= least and not word.isdecimal()]
    plain = [word for word in frequent[: MAIN_WORDS + 1] if not word.startswith("#") and len(word) > 3]
    return [word for word in frequent if not (word.startswith("#") and any(each in word for each in plain))][
        :MAIN_WORDS
    ]


def _find(word: str, example: str) -> tuple[int, int] | None:
    """Where the example has the word, in the singular or the plural, or as a hashtag."""
    lowered = example.replace("İ", "i").lower()  # of the same length
    stem = word.removeprefix("#")
    stem = stem.removesuffix("s") if len(stem) > 4 else stem
    start = lowered.find(stem)
    while start >= 0:
        stop = start + len(stem) + lowered.startswith("s", start + len(stem))
        if not _is_inside_word(lowered, start) and not _is_inside_word(lowered, stop):
            return start - (word.startswith("#") and lowered[start - 1 : start] == "#"), stop
        start = lowered.find(stem, start + 1)
    return None


def _is_inside_word(text: str, place: int) -> bool:
    return place > 0 and bool(_LETTER.match(text, place - 1) and _LETTER.match(text, place))


def _phrases(example: str, spans: dict[str, tuple[int, int]], uses: dict[str, float], main: list[str]) -> list[str]:
    """The pieces of the example that hold the main words, each with the rest of its name."""
    chosen = {spans[word] for word in main if word in spans}
    for word in main:
        start, stop = spans.get(word, (-9, -9))
        for other, (first, last) in spans.items():
            gap = example[stop:first] if first >= stop else example[last:start] if last <= start else None
            if word in spans and gap in ("", " ", "-") and uses[other] >= NAME_SHARE * uses[word]:
                chosen.add((first, last))
    joined: list[list[int]] = []
    for start, stop in sorted(chosen):
        if joined and (start <= joined[-1][1] or _JOINT.fullmatch(example, joined[-1][1], start)):
            joined[-1][1] = max(joined[-1][1], stop)
        else:
            joined.append([start, stop])
    return [example[start:stop] for start, stop in joined]


def _letters(text: str) -> str:
    return re.sub(r"\W|s$", "", text.lower())
