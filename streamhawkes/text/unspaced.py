"""Words of scripts that leave no space between them: Japanese by MeCab, the others as overlapping pairs of letters."""

import re
from itertools import pairwise

from streamhawkes.text.japanese import LONGEST_NAME, analyse

KANA = "\u3041-\u30ff"
HAN = "々〆\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
SOUTHEAST_ASIAN = "\u0e01-\u0eff\u1000-\u109f\u1780-\u17ff"  # Thai, Lao, Burmese and Khmer
UNSPACED = KANA + HAN + SOUTHEAST_ASIAN

_RUN = re.compile(f"\udcfe[^\udcff]*|(?::/|www\\.)\\S*|#\\w+|([{KANA}{HAN}]+)|([{SOUTHEAST_ASIAN}]+)")
_HAS_KANA = re.compile(f"[{KANA}]")
_CHINESE = re.compile(f"[們這嗎呢麼沒很你說]|[{HAN}]{{{LONGEST_NAME + 1}}}")
_HAN_LETTER = re.compile(f"[{HAN}]")
_CHINESE_PARTICLES = re.compile("[的了是在和也都吗嗎呢吧啊我你他她们們这這很]")
_LETTER_WITH_MARKS = re.compile(r"\w\W*")


def verbatim(term: str) -> str:
    """`term` between the scanner's two marks, as the `surrogateescape` error handler writes those bytes."""
    return f"\udcfe{term}\udcff"


def add_spaces(text: str) -> str:
    """`text` with each unspaced run replaced by its terms or, if Japanese, by its analysis.

    Verbatim terms, URLs and hashtags stay as they are.
    """
    return _RUN.sub(_in_japanese if _is_japanese(text) else _in_pairs, text)


def _in_japanese(match: re.Match[str]) -> str:
    return analyse(run) if (run := match[1]) else _in_pairs(match)


def _in_pairs(match: re.Match[str]) -> str:
    if not match.lastindex:
        return match[0]
    terms = _chinese(match[1]) if match[1] else _pairs(_LETTER_WITH_MARKS.findall(match[2]))
    return f" {''.join(map(verbatim, terms))} "


def _is_japanese(text: str) -> bool:
    """Many Japanese queries are in Han alone: short, and in the letters that Japan's own encoding has."""
    if _HAS_KANA.search(text):
        return True
    return not _CHINESE.search(text) and b"?" not in "".join(_HAN_LETTER.findall(text)).encode("cp932", "replace")


def _chinese(run: str) -> list[str]:
    return [pair for part in _CHINESE_PARTICLES.split(run) for pair in _pairs(list(part))]


def _pairs(letters: list[str]) -> list[str]:
    return [first + second for first, second in pairwise(letters)] or letters
