"""Words of scripts that leave no space between them: Japanese by MeCab, the others as overlapping pairs of letters."""

import re
import threading
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import groupby, pairwise
from typing import Any

import stopwordsiso

KANA = "\u3041-\u30ff"
HAN = "々〆\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
SOUTHEAST_ASIAN = "\u0e01-\u0eff\u1000-\u109f\u1780-\u17ff"  # Thai, Lao, Burmese and Khmer
UNSPACED = KANA + HAN + SOUTHEAST_ASIAN
LONGEST_NAME = 12  # letters: a longer run of nouns is a headline, and of Han alone a Chinese sentence

_RUN = re.compile(f"\udcfe[^\udcff]*|(?::/|www\\.)\\S*|#\\w+|([{KANA}{HAN}]+)|([{SOUTHEAST_ASIAN}]+)")
_HAS_KANA = re.compile(f"[{KANA}]")
_CHINESE = re.compile(f"[們這嗎呢麼沒很你說]|[{HAN}]{{{LONGEST_NAME + 1}}}")
_HAN_LETTER = re.compile(f"[{HAN}]")
_CHINESE_PARTICLES = re.compile("[的了是在和也都吗嗎呢吧啊我你他她们們这這很]")
_LETTER_WITH_MARKS = re.compile(r"\w\W*")
_LIGHT_WORDS = {
    "する",
    "ある",
    "いる",
    "なる",
    "できる",
    "ない",
    "いう",
    "言う",
    "思う",
    "やる",
    "行う",
    "いい",
    "よい",
}
_DEPENDENT = {"非自立", "代名詞", "副詞可能"}
_MECAB = threading.Lock()  # a tagger's nodes live only until its next call


def verbatim(term: str) -> str:
    """`term` between the scanner's two marks, as the `surrogateescape` error handler writes those bytes."""
    return f"\udcfe{term}\udcff"


def add_spaces(text: str) -> str:
    """`text` with each unspaced run replaced by its terms. Verbatim terms, URLs and hashtags stay as they are."""
    split_han = _japanese if _is_japanese(text) else _chinese

    def replace(match: re.Match[str]) -> str:
        if not match.lastindex:
            return match[0]
        terms = split_han(match[1]) if match[1] else _pairs(_LETTER_WITH_MARKS.findall(match[2]))
        return f" {''.join(map(verbatim, terms))} "

    return _RUN.sub(replace, text)


def _is_japanese(text: str) -> bool:
    """Many Japanese queries are in Han alone: short, and in the letters that Japan's own encoding has."""
    if _HAS_KANA.search(text):
        return True
    return not _CHINESE.search(text) and b"?" not in "".join(_HAN_LETTER.findall(text)).encode("cp932", "replace")


def _chinese(run: str) -> list[str]:
    return [pair for part in _CHINESE_PARTICLES.split(run) for pair in _pairs(list(part))]


def _pairs(letters: list[str]) -> list[str]:
    return [first + second for first, second in pairwise(letters)] or letters


def _japanese(run: str) -> list[str]:
    return _remembered(run) if len(run) <= 2 * LONGEST_NAME else _content_words(run)


def _content_words(run: str) -> list[str]:
    """Nouns, verbs and adjectives in their base form, with each run of nouns as one word."""
    tagger, stop_words = _load_mecab()
    with _MECAB:
        morphemes = [(node.surface, node.feature) for node in tagger(run)]
    words = [word for noun, group in groupby(morphemes, _is_noun) for word in _words(noun, list(group))]
    return [word for word in words if word not in stop_words and not (len(word) == 1 and _HAS_KANA.match(word))]


_remembered = lru_cache(20_000)(_content_words)


def _is_noun(morpheme: tuple[str, tuple[str, ...]]) -> bool:
    part, detail, *_ = morpheme[1]
    return (part == "名詞" and detail not in _DEPENDENT) or (part, detail) == ("接頭詞", "名詞接続")


def _words(noun: bool, morphemes: list[tuple[str, tuple[str, ...]]]) -> Iterator[str]:
    if not noun:
        yield from (tags[6] for _, tags in morphemes if tags[0] in ("動詞", "形容詞") and tags[1] == "自立")
    elif len(name := "".join(surface for surface, _ in morphemes)) > LONGEST_NAME:
        yield from (surface for surface, _ in morphemes)
    elif len(morphemes) > 1 or (morphemes[0][1][0] == "名詞" and morphemes[0][1][1] not in ("接尾", "数")):
        yield name


@cache
def _load_mecab() -> tuple[Any, set[str]]:
    import fugashi
    import ipadic

    return fugashi.GenericTagger(ipadic.MECAB_ARGS), stopwordsiso.stopwords("ja") | _LIGHT_WORDS
