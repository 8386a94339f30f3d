"""Texts to terms."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import pyarrow as pa

from streamhawkes._numba.compiling import Hashes, Ints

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
        self._settings = stop_words, phrases, custom
        self._prepare: Preparer | None = None

    def __call__(self, texts: pa.Array) -> Terms:
        # Here, so that a stream without text loads neither these nor the stop lists.
        from streamhawkes.text.preparing import Preparer
        from streamhawkes.text.scanner import find_terms

        self._prepare = self._prepare or Preparer(*self._settings)
        return Terms(*find_terms(self._prepare(texts), self._prepare.stop_words))
