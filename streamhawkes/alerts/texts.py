"""The terms of the newest texts, from which a rise gets its title and is matched to other rises."""

from collections.abc import Callable, Collection
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamhawkes._numba.compiling import Bools
from streamhawkes.alerts.words import Sample, summarise, word_of
from streamhawkes.events import Events
from streamhawkes.persistence.checkpoint import Tree
from streamhawkes.persistence.saved import Saved
from streamhawkes.snapshot import Kind
from streamhawkes.text.terms import Terms

WINDOW = 500  # events before a rise whose terms are kept
SAMPLE = 40  # of those with the rising key, the newest
PIECE_TEXTS = 100  # that holding a batch costs, however small it is

_WORDS = pa.list_(pa.string())
_PARSED = pa.schema([("time", pa.float64()), ("item", pa.string()), ("terms", _WORDS), ("written", _WORDS)])


class RecentTexts(Saved):
    """Holds batches' texts until the detectors have reported on them. After that it keeps only the newest terms."""

    def __init__(self, tokenize: Callable[[pa.Array], Terms]) -> None:
        self._tokenize = tokenize
        self._pieces: list[tuple[int, Events | pa.Table]] = []  # each with the number of its first event
        self.private = False  # whether any texts were said to be search queries
        self.held = 0  # texts added since the last `trim`

    def add(self, events: Events, first: int) -> None:
        if events.text is not None:
            self._pieces.append((first, Events(events.time.copy(), events.item, events.text, events.user)))
            self.private |= events.private
            self.held += len(events) + PIECE_TEXTS

    def trim(self, end: int) -> None:
        """Drop what no rise at the event numbered `end` or later can need."""
        self._pieces = self._between(end - WINDOW, end)
        self.held = 0

    def event(self, number: int) -> Events | None:
        """An event that came since the last `trim`, if it has a text."""
        for _, piece in self._between(number, number + 1):
            if isinstance(piece, Events) and piece.text is not None and piece.text[0].is_valid:
                return piece
        return None

    def words_of(self, texts: list[str]) -> list[set[str]]:
        terms = self._tokenize(pa.array(texts, pa.string()))
        words = [word_of(term) for term in terms.strings.to_pylist()]
        return [set(words[start:stop]) for start, stop in pairwise(terms.offsets.tolist())]

    def sample(self, kind: Kind, key: str | int, event: int, since: float, rising: Collection[str] = ()) -> Sample:
        """The texts with a key from the time `since` up to an event. For a topic, only that event's is known."""
        if not self._pieces:
            return Sample([], [], "", self.private)
        parts = [self._parsed(piece) for _, piece in self._between(event - WINDOW * (kind != "topics"), event + 1)]
        window = pa.concat_tables([_PARSED.empty_table(), *parts]).combine_chunks()
        window = window.filter(pc.greater(pc.list_value_length(window["terms"]), 0))
        rows = np.arange(len(window))
        if kind == "terms":
            rows = np.asarray(pc.list_parent_indices(window["terms"]))[_equal(pc.list_flatten(window["terms"]), key)]
        elif kind == "items":
            rows = rows[_equal(window["item"], key)]
        own = window.take(rows[np.asarray(window["time"])[rows] >= since][-SAMPLE:]).to_pylist()
        return summarise(own, window["terms"], word_of(key) if kind == "terms" else None, rising, self.private)

    def forget(self, key: str) -> None:
        """Drop the texts that hold a term or an item. All that were added must have been reported on."""
        for place, (first, piece) in enumerate(self._pieces):
            rows = self._parsed(piece).to_pylist()
            blank: dict[str, object] = {"terms": [], "written": [], "item": None}
            kept = [row | blank if key in (row["item"], *row["terms"]) else row for row in rows]
            self._pieces[place] = first, pa.Table.from_pylist(kept, _PARSED)

    def state(self) -> Tree:
        """Terms only: a text is saved nowhere but as an example."""
        numbers = [np.arange(first, first + len(piece)) for first, piece in self._pieces]
        table = pa.concat_tables([_PARSED.empty_table(), *(self._parsed(piece) for _, piece in self._pieces)])
        columns = {name: table[name].combine_chunks() for name in _PARSED.names}
        return {
            "numbers": np.concatenate([np.zeros(0, np.int64), *numbers]),
            "columns": columns,
            "private": self.private,
        }

    def restore(self, tree: Tree) -> None:
        self.private = tree["private"]
        table, numbers = pa.table(tree["columns"], _PARSED), tree["numbers"]
        starts = np.flatnonzero(np.diff(numbers, prepend=-2) != 1).tolist()
        runs = zip(starts, [*starts[1:], len(numbers)], strict=False)
        self._pieces = [(int(numbers[start]), table[start:stop]) for start, stop in runs]

    def _between(self, start: int, stop: int) -> list[tuple[int, Events | pa.Table]]:
        return [
            (max(first, start), piece[max(start - first, 0) : stop - first])
            for first, piece in self._pieces
            if first < stop and first + len(piece) > start
        ]

    def _parsed(self, piece: Events | pa.Table) -> pa.Table:
        if not isinstance(piece, Events):
            return piece
        terms = self._tokenize(piece.text)
        keys = terms.strings.cast(pa.string())
        written = keys if terms.written is None else terms.written.cast(pa.string())
        lists = [pa.ListArray.from_arrays(terms.offsets.astype(np.int32), words) for words in (keys, written)]
        is_single = piece.item is not None and not pa.types.is_list(piece.item.type)
        return pa.table([piece.time, piece.item if is_single else pa.nulls(len(piece), pa.string()), *lists], _PARSED)


def _equal(column: pa.ChunkedArray, key: str | int) -> Bools:
    return np.asarray(pc.equal(column, key).fill_null(False), bool)
