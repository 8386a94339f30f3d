"""Japanese terms: nouns, verbs and adjectives in their base form, with each run of nouns as one word."""

import re
import threading
from functools import cache, lru_cache
from typing import Any

import pyarrow as pa

from streamhawkes.text.folding import fold
from streamhawkes.text.languages.scripts import HAN, HASHTAG_JOINERS, KANA, LONGEST_JAPANESE_NAME, WORD_JOINERS
from streamhawkes.text.languages.stop_words import japanese_stop_words

# MeCab prints a line for each morpheme: `surface<tab>part,detail,…`, whose seventh tag is the base form.
_NOUN = r"[^\t]++\t(?:名詞,(?!非自立,|代名詞,|副詞可能,)|接頭詞,名詞接続,).*+"
_AFFIX = r"[^\t]++\t(?:名詞,接尾|名詞,数|接頭詞),.*+"  # a term only as part of a run of nouns
_INFLECTED = r"[^\t]++\t(?:動詞|形容詞),自立,(?:[^,]*+,){4}([^,]*+)"
_TERM = re.compile(rf"\n(?:({_NOUN}(?:\n{_NOUN})++)|(?={_NOUN})(?!{_AFFIX})([^\t]++)|{_INFLECTED})")
_SURFACE = re.compile(r"([^\t]++).*+\n?")
_MECAB = threading.Lock()  # a tagger has one buffer for its answers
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
    return pa.array(map(_marked, encoded.dictionary.to_pylist()), pa.large_binary()).take(encoded.indices)


def _marked(text: bytes) -> bytes:
    """The `surrogateescape` error handler carries `OPEN` and `CLOSE`, which are not UTF-8."""
    decoded = _HALF_WIDTH.sub(lambda kana: fold(kana[0]), text.decode(errors="surrogateescape"))
    return _RUN.sub(_replace_run, _DASH_IN_NUMBER.sub("-", decoded)).encode(errors="surrogateescape")


def _replace_run(match: re.Match[str]) -> str:
    if not (run := match[1]):
        return match[0]
    return _remembered(run) if len(run) <= LONGEST_JAPANESE_NAME else _analyse(run)


def _analyse(run: str) -> str:
    with _MECAB:
        analysis = _tagger().parse(run)
    terms: list[str] = []
    for nouns, noun, base in _TERM.findall(f"\n{analysis}"):
        parts = _SURFACE.findall(nouns) if nouns else [noun or base]
        terms += [name] if len(name := "".join(parts)) <= LONGEST_JAPANESE_NAME else parts
    stops = japanese_stop_words()
    return " " + "".join([f"\udcfe{term}\udcff" for term in terms if term not in stops]) + " "


_remembered = lru_cache(20_000)(_analyse)


@cache
def _tagger() -> Any:
    import fugashi
    import ipadic

    return fugashi.GenericTagger(ipadic.MECAB_ARGS)
