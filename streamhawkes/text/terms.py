"""Texts to terms."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa

from streamhawkes._numba.compiling import Hashes, Ints
from streamhawkes._numba.hashing import hash_strings
from streamhawkes.errors import InputError
from streamhawkes.text.folding import fold_entry, term_keys
from streamhawkes.text.limits import LONGEST_TERM, MOST_TERMS, MOST_WORDS

if TYPE_CHECKING:
    from streamhawkes.text.preparing import Preparer


class Terms(NamedTuple):
    """The distinct terms of each text, in the order of their first use: at most 64 a text."""

    offsets: Ints  # (texts + 1): text n has the terms from offsets[n] up to offsets[n + 1]
    hashes: Hashes
    strings: pa.Array  # the keys
    written: pa.Array | None = None  # each as its text has it, or "" if that is its key; None if all would be ""


class Tokenizer:
    """Turns a column of texts into `Terms`. A text's terms depend on nothing but the text and the settings.

    >>> Tokenizer()(pa.array(["RT @ann: The #fire spreads https://t.co/x"])).strings.to_pylist()
    ['#fire', 'spreads']
    """

    def __init__(
        self,
        stop_words: Sequence[str] = (),
        phrases: Sequence[str] = (),
        custom: Callable[[str], Iterable[str]] | None = None,
    ) -> None:
        """`custom` replaces every built-in step; only the user's own stop words are still dropped."""
        self._stop_words = stop_words
        self._phrases = phrases
        self._custom = custom
        self._prepare: Preparer | None = None

    def __call__(self, texts: pa.Array) -> Terms:
        texts = texts.cast(pa.large_string())
        texts = texts.fill_null("") if texts.null_count else texts
        try:
            texts.validate(full=True)  # Arrow reads Parquet without this check, and the kernels rely on it
        except pa.ArrowInvalid as error:
            raise InputError(f"the text column is not valid UTF-8 ({error})") from error
        if self._custom:
            return self._by_custom(texts)
        # Here, so that a stream without text loads neither these nor the stop lists.
        from streamhawkes.text.preparing import Preparer
        from streamhawkes.text.scanning.scanner import find_terms

        self._prepare = self._prepare or Preparer(self._stop_words, self._phrases)
        return Terms(*find_terms(self._prepare(texts), self._prepare.stop_words))

    @cached_property
    def _banned(self) -> set[str]:
        return {key for word in self._stop_words for key in term_keys(word)}

    def _by_custom(self, texts: pa.Array) -> Terms:
        encoded = texts.dictionary_encode()
        distinct = pa.array(map(self._custom_terms, encoded.dictionary.to_pylist()), pa.large_list(pa.string()))
        lists = distinct.take(encoded.indices)
        return Terms(np.array(lists.offsets), hash_strings(lists.values), lists.values)

    def _custom_terms(self, text: str) -> list[str]:
        assert self._custom
        terms = self._custom(text) if text else ()
        if isinstance(terms, str) or not isinstance(terms, Iterable):
            raise InputError(f"the tokenizer must return a list of strings, not a {type(terms).__name__}")
        distinct = dict.fromkeys(map(str, islice(terms, MOST_WORDS)))
        kept = [term for term in distinct if 0 < len(term.encode()) <= LONGEST_TERM]
        return [term for term in kept if not self._banned or fold_entry(term) not in self._banned][:MOST_TERMS]
