"""Texts to terms."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, NamedTuple

import pyarrow as pa

from streamhawkes.compiled import Hashes, Ints
from streamhawkes.topics.settings import TopicSettings

if TYPE_CHECKING:
    from streamhawkes.topics.preparing import Preparer


class Terms(NamedTuple):
    """The distinct terms of each text, in the order of their first use: at most 64 a text."""

    offsets: Ints  # (texts + 1): text n has the terms from offsets[n] up to offsets[n + 1]
    hashes: Hashes
    strings: pa.Array


class Tokenizer:
    """Turns a column of texts into `Terms`. A text's terms depend on nothing but the text and the settings.

    >>> Tokenizer(TopicSettings())(pa.array(["RT @ann: The #fire spreads https://t.co/x"])).strings.to_pylist()
    ['#fire', 'spreads']
    """

    def __init__(self, settings: TopicSettings, custom: Callable[[str], Iterable[str]] | None = None) -> None:
        """`custom` replaces every built-in step; only the user's own stop words are still dropped."""
        self._settings, self._custom = settings, custom
        self._prepare: Preparer | None = None

    def __call__(self, texts: pa.Array) -> Terms:
        # Here, so that a stream without text loads neither these nor the stop lists.
        from streamhawkes.topics.preparing import Preparer
        from streamhawkes.topics.scanner import find_terms

        self._prepare = self._prepare or Preparer(self._settings, self._custom)
        return Terms(*find_terms(self._prepare(texts), self._prepare.stop_words))
