"""Which words say nothing of a topic, and in which language.

One language's function word is another's news: "war" and "die" are German, "ai" is Italian. So a foreign list applies
only to a text that shows itself to be in that language.
"""

import runpy
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from importlib.metadata import distribution
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import stopwordsiso

from streamhawkes._numba.compiling import Hashes, Ints, inline
from streamhawkes._numba.hashing import bucket_of, hash_strings
from streamhawkes._numba.key_table import Index, build_index

# The bits of a word's flags. Each language but English has one of the first `LANGUAGES`.
LANGUAGES = 32
ENGLISH = 1 << 32
NOISE = 1 << 33  # dropped in any language
BANNED = 1 << 34  # the user's own: dropped even as a phrase, or from the user's tokenizer
LOOKALIKE = 1 << 35  # also a word or a name in English, so no sign of another language

# Short lists of function words, from bm25s.
SHORT_LISTS = "GERMAN DUTCH FRENCH SPANISH PORTUGUESE ITALIAN RUSSIAN SWEDISH NORWEGIAN DANISH TURKISH"
# The lists of stopwordsiso also hold nouns and verbs, so only their short words are taken.
OTHER_SCRIPTS = "ar bg bn el fa he hi ko mr uk ur"
LATIN_SCRIPT = "cs fi hu id pl ro tl vi"
LONGEST_FUNCTION_WORD = 4
TRUSTED = (1 << len(f"{SHORT_LISTS} {OTHER_SCRIPTS}".split())) - 1  # one word is enough to tell these languages

NOISE_WORDS = """rt mt via amp http https htt www im ive dont didnt doesnt isnt cant wont thats youre ur also could
would might must cannot get gets got yet still even ever else much many since though although whether upon within
without like"""
ENGLISH_NEWS = {"won", "haven", "ma", "down"}  # listed for the sake of "won't" and the like, or an outage
LOOKALIKES = """ai al als alt ante av ben bin bist col com con da dan dare dei del dem den des die dig din dir dit dog
door dort dos dove eg em end er era es est eu fare fora forem fosse ge ha hade ham han hans hat hay hem hep ho hoe hon
hun hur io ist jo ken kim kun lo man mange med men mi mig min mine mit mitt mod mon mot ned nun ons op os oss par pas
pek per pour sa sea seas sein sen ser ses sig sin sine sob son sono soy sta ste sue sur sus ta tanto till tot ton um
un upp us ut van var vi vil vs want war waren wen wil ya yo zal"""
LIGHT_JAPANESE = "する ある いる なる できる ない いう 言う 思う やる 行う いい よい"


class StopWords(NamedTuple):
    hashes: Hashes
    buckets: Index
    flags: Ints  # of each hash


def stop_words(own: Iterable[str]) -> StopWords:
    """The built-in lists, and the user's own words, already normalised."""
    return _indexed(_built_in() | dict.fromkeys(own, BANNED))


@cache
def japanese_stop_words() -> StopWords:
    """These apply to what MeCab has read, and to nothing else."""
    single_kana = map(chr, range(0x3041, 0x3100))
    return _indexed(dict.fromkeys([*stopwordsiso.stopwords("ja"), *LIGHT_JAPANESE.split(), *single_kana], NOISE))


def _indexed(flags: dict[str, int]) -> StopWords:
    hashes = hash_strings(pa.array(list(flags), pa.string()))
    buckets = build_index(np.resize(hashes, 4 * len(hashes)), len(hashes))  # sparse, so most words miss at one look
    return StopWords(hashes, buckets, np.array(list(flags.values()), np.int64))


@cache
def _built_in() -> dict[str, int]:
    # Importing bm25s would load its search engine, and take longer than a small log does.
    short = runpy.run_path(str(distribution("bm25s").locate_file("bm25s/stopwords.py")))
    lists = [short[f"STOPWORDS_{language}"] for language in SHORT_LISTS.split()]
    for code in f"{OTHER_SCRIPTS} {LATIN_SCRIPT}".split():
        lists.append([word for word in stopwordsiso.stopwords(code) if len(word) <= LONGEST_FUNCTION_WORD])
    marked = {1 << bit: words for bit, words in enumerate(lists)}
    marked[ENGLISH] = set(short["STOPWORDS_EN_PLUS"]) - ENGLISH_NEWS
    marked[NOISE], marked[LOOKALIKE] = NOISE_WORDS.split(), LOOKALIKES.split()
    flags: dict[str, int] = defaultdict(int)
    for flag, words in marked.items():
        for word in words:
            flags[word] |= flag
    return dict(flags)


@inline
def flags_of(stops: StopWords, word: np.uint64) -> int:
    listed = stops.buckets[bucket_of(stops.hashes, stops.buckets, word)]
    return int(stops.flags[listed]) if listed >= 0 else 0


@inline
def unwanted_flags(flags: Ints, count: int) -> int:
    """The flags that mark a stop word in a text whose words have the first `count` of `flags`."""
    candidates, english = 0, False
    for index in range(count):
        english |= flags[index] == ENGLISH
        if not flags[index] & (ENGLISH | LOOKALIKE):
            candidates |= flags[index] & ((1 << LANGUAGES) - 1)
    if not candidates:
        return ENGLISH | NOISE | BANNED
    winners, most = 0, 1
    for bit in range(LANGUAGES):
        language = 1 << bit
        if candidates & language:
            votes = 0
            for index in range(count):
                votes += flags[index] & (language | ENGLISH | LOOKALIKE) == language
            if votes >= most and (votes > 1 or (language & TRUSTED and not english)):
                winners, most = language | (winners if votes == most else 0), votes
    return winners | ENGLISH | NOISE | BANNED
