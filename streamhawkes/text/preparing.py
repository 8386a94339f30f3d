"""Making texts fit for the scanner: normalise them, mark phrases, and space out unspaced scripts."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamhawkes.errors import InputError
from streamhawkes.text.japanese import pick_terms
from streamhawkes.text.scanner import MOST_WORDS, bytes_of, strings_of
from streamhawkes.text.stop_words import stop_words
from streamhawkes.text.unspaced import UNSPACED, add_spaces, verbatim

LONGEST_TEXT = 2000  # characters; the rest is not read
REWRITTEN = 256  # texts at a time: MeCab's analysis of one is twenty times as long as it
_SPACED_LETTER = f"[^\\W{UNSPACED}]"


class Preparer:
    """Turns a column of texts into what the scanner reads, and holds the stop words that it drops."""

    def __init__(
        self, own_stop_words: Sequence[str], own_phrases: Sequence[str], custom: Callable[[str], Iterable[str]] | None
    ) -> None:
        own = _normalise_words(own_stop_words)
        self.stop_words = stop_words([*own_stop_words, *own, *(f"#{word}" for word in own)])
        self._custom = custom
        # A stop word that the scanner would cut up, such as "covid-19", is first kept whole.
        compounds = [word for word in own if re.search(r"[^#\w\x80-\U0010ffff]", word)]
        phrases = sorted({*_normalise_words(own_phrases), *compounds})
        self._phrases = re.compile(f"(?::/|www\\.|@)\\S*|#?({_any_of(phrases)})") if phrases else None

    def __call__(self, texts: pa.Array) -> pa.Array:
        texts = texts.cast(pa.large_string())
        texts = texts.fill_null("") if texts.null_count else texts
        if self._custom:
            return _rewrite(texts, self._mark_custom, analysed=False)
        data, bounds = bytes_of(texts)
        # Arrow's `ascii_lower` garbles an array whose first string is not at the start of its buffer.
        texts = strings_of(data, bounds, pa.large_string())
        if np.diff(bounds).max(initial=0) > LONGEST_TEXT:
            texts = pc.utf8_slice_codeunits(texts, 0, LONGEST_TEXT)
        plain = data.max(initial=0) < 0x80
        texts = pc.ascii_lower(texts)
        if not plain:
            texts = _replace_where(texts, pc.invert(pc.string_is_ascii(texts)), _normalise)
        if self._phrases:
            return _rewrite(texts, self._mark_phrases)
        if plain:
            return texts
        unspaced = pc.match_substring_regex(texts, f"[{UNSPACED}]")
        return _replace_where(texts.cast(pa.large_binary()), unspaced, lambda rows: _rewrite(rows, add_spaces))

    def _mark_phrases(self, text: str) -> str:
        assert self._phrases
        text = self._phrases.sub(lambda match: verbatim(match[1]) if match[1] else match[0], " ".join(text.split()))
        return text if text.isascii() else add_spaces(text)

    def _mark_custom(self, text: str) -> str:
        assert self._custom
        terms = self._custom(text) if text else ()
        if isinstance(terms, str) or not isinstance(terms, Iterable):
            raise InputError(f"the tokenizer must return a list of strings, not a {type(terms).__name__}")
        return "".join(map(verbatim, islice(terms, MOST_WORDS)))


def _normalise(texts: pa.Array) -> pa.Array:
    """NFKC in lower case, with a space for everything outside ASCII that is no letter, digit or mark."""
    texts = pc.replace_substring(texts, "’", "'")
    # Symbols go first, as NFKC would spell ™ out. Soft hyphens and zero-width non-joiners stand inside words.
    texts = pc.replace_substring_regex(texts, r"[\p{So}\x{FE00}-\x{FE0F}\x{20E3}\x{E0100}-\x{E01EF}]+", " ")
    texts = pc.replace_substring_regex(texts, r"[\x{AD}\x{200C}\x{2060}]", "")
    texts = pc.utf8_lower(pc.utf8_normalize(texts, "NFKC"))
    return pc.replace_substring_regex(texts, r"[^\x00-\x7F\pL\pM\pN]+", " ")


def _normalise_words(words: Sequence[str]) -> list[str]:
    normalised = _normalise(pa.array(words, pa.string())).to_pylist() if words else []
    return sorted({" ".join(word.split()) for word in normalised} - {""})


def _any_of(phrases: list[str], depth: int = 0) -> str:
    """A pattern for the longest of the sorted `phrases`, as a trie so that its cost does not grow with their number.

    They share their first `depth` letters. A phrase in a spaced script matches whole words only.
    """
    branches, ending = [], []
    for letter, group in groupby(phrases, lambda phrase: phrase[depth : depth + 1]):
        if letter:
            edge = f"(?<!{_SPACED_LETTER}.)" if not depth and re.match(_SPACED_LETTER, letter) else ""
            branches.append(re.escape(letter) + edge + _any_of(list(group), depth + 1))
        else:
            ending = [f"(?!{_SPACED_LETTER})" if re.match(_SPACED_LETTER, phrases[0][-1]) else ""]
    return f"(?:{'|'.join(branches + ending)})"


def _replace_where(texts: pa.Array, chosen: pa.Array, change: Callable[[pa.Array], pa.Array]) -> pa.Array:
    return pc.replace_with_mask(texts, chosen, change(texts.filter(chosen))) if chosen.true_count else texts


def _rewrite(texts: pa.Array, change: Callable[[str], str], analysed: bool = True) -> pa.Array:
    """What `change` makes of each text, worked out once for each distinct one.

    `analysed` says that `change` may leave MeCab's analyses in it.
    """
    encoded = texts.cast(pa.large_string()).dictionary_encode()
    distinct, parts = encoded.dictionary.to_pylist(), [pa.array([], pa.large_binary())]
    for start in range(0, len(distinct), REWRITTEN):
        changed = [change(text).encode(errors="surrogateescape") for text in distinct[start : start + REWRITTEN]]
        part = pa.array(changed, pa.large_binary())
        parts.append(pick_terms(part) if analysed else part)
    return pa.concat_arrays(parts).take(encoded.indices)
