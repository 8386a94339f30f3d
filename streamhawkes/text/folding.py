"""The one folding by which terms are keyed, and by which searches, exclusions and stop words match.

It is Unicode's NFKC_Casefold (Standard Annex 44), and then drops the differences that writers of one word disagree on.
Latin accents stay, since they tell words apart.
"""

import re
import unicodedata
from collections.abc import Iterable
from copy import copy
from functools import cache
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from streamhawkes.text.languages.scripts import HANGUL, KOREAN_PARTICLES, UNSPACED

# Variation selectors, the tatweel, and the vowel marks of Hebrew and Arabic, which most writers leave out.
_OPTIONAL = re.compile(
    "[\u034f\u180b-\u180f\ufe00-\ufe0f\U000e0100-\U000e01ef\u0640"
    "\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7\u0610-\u061a\u064b-\u065f\u0670\u06d6-\u06dc\u06df-\u06e8]"
)
_VARIANTS = {"i": "ıİ", "е": "ё", "ا": "أإآٱ", "ي": "ىی", "ك": "ک", "ه": "ة", "'": "’ʼ", "-": "‐–−", " ": "\u200b"}
_USUAL = {ord(variant): usual for usual, variants in _VARIANTS.items() for variant in variants}


def fold(text: str) -> str:
    """`text` in the form that all its spellings share. Spaces, punctuation and emoji stay.

    >>> fold("#Fußball in İSTANBUL, ＮＨＫ Café")
    '#fussball in istanbul, nhk café'
    """
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFC", "".join(map(fold_character, unicodedata.normalize("NFC", text))))


@cache
def fold_character(character: str) -> str:
    category = unicodedata.category(character)
    if category == "Nd":
        return str(unicodedata.decimal(character))
    if category == "Cs":
        return "\ufffd"
    if category in ("So", "Sk") or "ㄱ" <= character <= "ㆎ":  # NFKC would spell ™ out, and make a syllable of ㅋㅠ
        return character
    folded = unicodedata.normalize("NFKC", character).translate(_USUAL).casefold()
    if "GREEK" in unicodedata.name(character, ""):  # capitals are written without accents
        folded = "".join(part for part in unicodedata.normalize("NFD", folded) if not unicodedata.combining(part))
    folded = _OPTIONAL.sub("", unicodedata.normalize("NFKC", folded).translate(_USUAL))
    return "" if category == "Cf" and folded == character else folded


def fold_column(texts: pa.Array) -> pa.Array:
    """`fold` of each string, in an array of the same type. Nulls stay."""
    # A copy, as Arrow's `ascii_lower` garbles an array whose first string is not at the start of its buffer.
    texts = pa.concat_arrays([texts])
    lowered = pc.ascii_lower(texts)
    others = pc.invert(pc.string_is_ascii(texts)).fill_null(False)
    if not others.true_count:
        return lowered
    encoded = texts.filter(others).dictionary_encode()
    folded = pa.array([fold(text) for text in encoded.dictionary.to_pylist()], texts.type)
    return pc.replace_with_mask(lowered, others, folded.take(encoded.indices))


def fold_entry(entry: str) -> str:
    """`fold` of something typed into a list or a search box, with single spaces."""
    return " ".join(fold(entry).split())


def entries_of(lines: Iterable[str]) -> list[str]:
    """Those of a blocklist or a watchlist, each once. A line that starts with `# ` is a comment, and `#tag` is not."""
    stripped = (line.strip() for line in lines)
    return list(dict.fromkeys(line for line in stripped if line and not line.startswith("# ")))


def fold_phrase(text: str) -> str:
    """As `fold_entry`, and a hyphen is a space."""
    return " ".join(fold(text).replace("-", " ").split())


def term_keys(entry: str) -> set[str]:
    """The keys under which a word may be counted: as it is, as a hashtag or ticker, without dots or a particle."""
    word = fold_entry(entry)
    keys = {word, f"#{word}", f"${word}"}
    if re.fullmatch(r"([a-z]\.)+[a-z]\.?", word):
        keys.add(word.replace(".", ""))
    if not word.isascii():
        keys |= {stem for particle in KOREAN_PARTICLES if len(stem := word.removesuffix(particle)) > 1}
    return keys if word else set()


_ATTACHING = re.compile(f"[{UNSPACED}{HANGUL}]")  # scripts in which a word may end at any letter


class Exclusions:
    """Words and keys that must not be shown, however they are spelled. `matching.py` applies them to columns.

    If `items_are_words`, as queries and tags are, an item that holds an entry is blocked, as such a term always is.

    >>> hidden = Exclusions(["Fußball"])
    >>> hidden.blocks("#fussball", "terms"), hidden.blocks("fussball news", "items"), hidden.occur_in("FUSSBALL news")
    (True, False, True)
    """

    def __init__(self, entries: Iterable[str] = (), items_are_words: bool = False) -> None:
        self.entries = frozenset(map(fold_entry, [entries] if isinstance(entries, str) else entries)) - {""}
        self.phrases = frozenset(map(fold_phrase, self.entries)) - {""}
        self._items_are_words = items_are_words
        self._terms = {key for entry in self.entries for key in term_keys(entry)}
        self._items = {sign + entry.removeprefix("#") for entry in self.entries for sign in ("", "#")}
        self._lengths = {len(phrase) for phrase in self.phrases}

    def __len__(self) -> int:
        return len(self._terms)

    def with_terms(self, terms: Iterable[str]) -> Self:
        """These exclusions, and exactly these terms too."""
        more = copy(self)
        more._terms = self._terms | set(terms)
        return more

    def keys(self, kind: str) -> set[str]:
        """The folded keys of this kind that are an entry, or its hashtag."""
        return self._terms if kind == "terms" else self._items

    def reads(self, kind: str) -> bool:
        """Whether a key of this kind is also blocked for a word in it."""
        return kind == "terms" or (kind == "items" and self._items_are_words)

    def blocks(self, key: str | int, kind: str) -> bool:
        return fold_entry(str(key)) in self.keys(kind) or (self.reads(kind) and self.occur_in(str(key)))

    def occur_in(self, text: str) -> bool:
        """Whether an example or a title holds an entry as whole words: `ash` is in `#Ash cloud`, not in `cash`."""
        if not self.phrases:
            return False
        folded = fold_phrase(text)
        inside = [unicodedata.category(each)[0] in "LMN" and not _ATTACHING.match(each) for each in folded]
        edges = {0, len(folded)} | {place for place in range(1, len(folded)) if not all(inside[place - 1 : place + 1])}
        return any(
            start + length in edges and folded[start : start + length] in self.phrases
            for start in edges
            for length in self._lengths
        )


NO_MATCH, PARTS_OF_WORDS, WHOLE_WORDS, SAME_WORD, EXACT = range(5)
_AROUND_WORDS = ",.;:!?\"'“”‘’()、。"


def match_quality(query: str, *labels: pa.Array) -> NDArray[np.int8]:
    """How well each row matches a search, from `NO_MATCH` (0) up to `EXACT`.

    `labels` are columns of equal length that describe the rows, such as keys and titles, and may hold nulls. A row
    matches if each word of `query` is in one of its labels, in any order. Punctuation around a word is ignored.

    >>> match_quality("GO", pa.array(["rust", "google", "go 1.5", "#go", "go"])).tolist()
    [0, 1, 2, 3, 4]
    """
    columns = [fold_entries(column) for column in labels]
    joined = pc.binary_join_element_wise(*columns, pa.scalar(" ", pa.large_string()))
    query = fold_entry(query)
    rows = np.arange(len(joined))
    quality = np.zeros(len(joined), np.int8)
    words = {word.strip(_AROUND_WORDS) for word in query.split()} - {""} or set(query.split())
    for word in words:
        rows = rows[_true(pc.match_substring(joined.take(rows), word))]
    quality[rows] = PARTS_OF_WORDS
    for word in words:
        whole = rf"(^|[^\pL\pM\pN]){re.escape(word)}($|[^\pL\pM\pN])"
        rows = rows[_true(pc.match_substring_regex(joined.take(rows), whole))]
    quality[rows] = WHOLE_WORDS
    for level, keys in (SAME_WORD, term_keys(query)), (EXACT, {query} - {""}):
        for column in columns:
            quality[_true(pc.is_in(column, pa.array(keys, column.type)))] = level
    return quality


def fold_entries(column: pa.Array) -> pa.Array:
    """`fold_entry` of each value, as large strings, and "" for null."""
    folded = fold_column(column.cast(pa.large_string()).fill_null(""))
    if not pc.match_substring_regex(folded, r"^ | $|  |[\t-\r]").true_count:
        return folded
    return pc.utf8_trim_whitespace(pc.replace_substring_regex(folded, r"[\t-\r ]+", " "))


def _true(flags: pa.Array) -> NDArray[np.bool_]:
    return np.array(flags.to_numpy(zero_copy_only=False), np.bool_)
