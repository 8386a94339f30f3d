"""Japanese terms: nouns, verbs and adjectives in their base form, with each run of nouns as one word.

MeCab's analysis of a run takes the run's place in the text, as it is printed, and a kernel then turns it into terms.
It has a line for each morpheme, `surface<tab>part,detail,…`, whose seventh tag is the base form, and ends in `EOS`.
"""

import re
import threading
from functools import cache, lru_cache
from typing import Any

import numpy as np
import pyarrow as pa

from streamhawkes._numba.compiling import Ints, inline, kernel
from streamhawkes._numba.hashing import hash_bytes
from streamhawkes.text.folding import fold
from streamhawkes.text.languages.scripts import HAN, HASHTAG_JOINERS, KANA, LONGEST_JAPANESE_NAME, WORD_JOINERS
from streamhawkes.text.languages.stop_words import japanese_stop_words
from streamhawkes.text.scanning.buffers import Bytes, bytes_of, copy_bytes, strings_of
from streamhawkes.text.scanning.characters import CLOSE, OPEN
from streamhawkes.text.scanning.word_table import WordTable, flags_of

ANALYSIS = 0xFD  # a byte that UTF-8 never uses, before each analysis
TAB, NEWLINE, COMMA, END = b"\t\n,E"
OTHER, INFLECTED, AFFIX, NOUN = range(4)  # an affix or a number is a term only as part of a run of nouns

# How the tags of each kind of morpheme begin. The first that fits counts.
_TAGS = {
    "名詞,非自立,": OTHER,
    "名詞,代名詞,": OTHER,
    "名詞,副詞可能,": OTHER,
    "名詞,接尾,": AFFIX,
    "名詞,数,": AFFIX,
    "名詞,": NOUN,
    "接頭詞,名詞接続,": AFFIX,
    "動詞,自立,": INFLECTED,
    "形容詞,自立,": INFLECTED,
}
_OPENINGS = np.array([list(tags.encode().ljust(32, b"\0")) for tags in _TAGS], np.uint8)
_KINDS = tuple(_TAGS.values())
_MECAB = threading.Lock()  # a tagger has one buffer for its answers
_CHUNK = 256  # texts at a time: MeCab's analysis of one is twenty times as long as it
_HALF_WIDTH = re.compile("[\uff66-\uff9f]+")
_DASH_IN_NUMBER = re.compile(r"(?<=\d)ー(?=\d)")
# Marked phrases, links and hashtags, which stay as they are, or else a run to analyse. The `#` of C# starts no hashtag.
_RUN = re.compile(
    rf"\udcfe[^\udcff]*|(?::/|[wW]{{3}}\.)[!-~\w]*"
    rf"|[#＃](?<!(?<![a-zA-Z0-9])[a-zA-Z].)\w+(?:[{WORD_JOINERS}{HASHTAG_JOINERS}]\w+)*|([{KANA}{HAN}]+)"
)


def mark_terms(texts: pa.Array) -> pa.Array:
    """Large binary strings with each run of kana and Han replaced by its terms, each between `OPEN` and `CLOSE`."""
    encoded = texts.dictionary_encode()
    distinct = encoded.dictionary.to_pylist()
    parts = [
        _pick_terms(pa.array(map(_with_analyses, distinct[start : start + _CHUNK]), pa.large_binary()))
        for start in range(0, len(distinct), _CHUNK)
    ]
    return pa.concat_arrays(parts).take(encoded.indices)


def _with_analyses(text: bytes) -> bytes:
    """The `surrogateescape` error handler carries the bytes that are not UTF-8: `OPEN`, `CLOSE` and `ANALYSIS`."""
    decoded = _HALF_WIDTH.sub(lambda kana: fold(kana[0]), text.decode(errors="surrogateescape"))
    return _RUN.sub(_replace_run, _DASH_IN_NUMBER.sub("-", decoded)).encode(errors="surrogateescape")


def _replace_run(match: re.Match[str]) -> str:
    if not (run := match[1]):
        return match[0]
    return _remembered(run) if len(run) <= LONGEST_JAPANESE_NAME else _analyse(run)


def _analyse(run: str) -> str:
    with _MECAB:
        return f" \udcfd{_tagger().parse(run)} "


_remembered = lru_cache(20_000)(_analyse)


@cache
def _tagger() -> Any:
    import fugashi
    import ipadic

    return fugashi.GenericTagger(ipadic.MECAB_ARGS)


def _pick_terms(texts: pa.Array) -> pa.Array:
    """`texts` with each analysis replaced by its terms, between the scanner's marks."""
    data, bounds = bytes_of(texts)
    if ANALYSIS not in data:
        return texts
    out = np.empty(len(data), np.uint8)  # terms are shorter than their lines
    ends = np.zeros(len(bounds), np.int64)
    _pick_all(data, bounds, japanese_stop_words(), out, ends)
    return strings_of(out, ends, pa.large_binary())


@kernel
def _pick_all(data: Bytes, bounds: Ints, stops: WordTable, out: Bytes, ends: Ints) -> None:
    nouns = np.empty((len(data) // 8, 2), np.int64)  # the spans of a run of nouns
    size = 0
    for row in range(len(bounds) - 1):
        position = bounds[row]
        while position < bounds[row + 1]:
            if data[position] == ANALYSIS:
                position, size = _pick(data, position + 1, stops, nouns, out, size)
            else:
                out[size] = data[position]
                position += 1
                size += 1
        ends[row + 1] = size


@inline
def _pick(data: Bytes, line: int, stops: WordTable, nouns: Ints, out: Bytes, size: int) -> tuple[int, int]:
    """Write the terms of the analysis that begins at `line`. Returns where it ends, and where they do."""
    count = 0
    is_term = False
    while data[line] != END:
        tab = _next(data, line, TAB)
        kind = _kind(data, tab + 1)
        if kind >= AFFIX:
            nouns[count, 0], nouns[count, 1] = line, tab
            is_term = kind == NOUN or count > 0
            count += 1
        else:
            size = _write_nouns(data, nouns[: count * is_term], stops, out, size)
            count = 0
            is_term = False
        if kind == INFLECTED:
            comma = tab
            for _ in range(6):
                comma = _next(data, comma + 1, COMMA)
            nouns[0, 0], nouns[0, 1] = comma + 1, _next(data, comma + 1, COMMA)
            size = _write_term(data, nouns[:1], stops, out, size)
        line = _next(data, tab, NEWLINE) + 1
    return line + len("EOS"), _write_nouns(data, nouns[: count * is_term], stops, out, size)


@inline
def _kind(data: Bytes, tags: int) -> int:
    for row in range(len(_KINDS)):
        same = 0
        while _OPENINGS[row, same] == data[tags + same]:
            same += 1
        if not _OPENINGS[row, same]:
            return _KINDS[row]
    return OTHER


@inline
def _write_nouns(data: Bytes, spans: Ints, stops: WordTable, out: Bytes, size: int) -> int:
    letters = 0
    for noun in range(len(spans)):
        for position in range(spans[noun, 0], spans[noun, 1]):
            letters += data[position] >= 0xC0
    if 0 < letters <= LONGEST_JAPANESE_NAME:
        return _write_term(data, spans, stops, out, size)
    for noun in range(len(spans)):
        size = _write_term(data, spans[noun : noun + 1], stops, out, size)
    return size


@inline
def _write_term(data: Bytes, spans: Ints, stops: WordTable, out: Bytes, size: int) -> int:
    """Write the `spans` of `data` as one term at `size`, unless that is a stop word. Returns where to write next."""
    stop = size + 1
    for part in range(len(spans)):
        stop = copy_bytes(data, spans[part, 0], spans[part, 1], out, stop)
    out[size], out[stop] = OPEN, CLOSE
    return size if flags_of(stops, hash_bytes(out, size + 1, stop)) else stop + 1


@inline
def _next(data: Bytes, position: int, byte: int) -> int:
    while data[np.uint64(position)] != byte:
        position += 1
    return position
