"""The newest events and their keys. A story is found some events after it began, and looks back for those."""

from bisect import bisect_right
from collections.abc import Callable
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from streamhawkes._numba.compiling import Bools, Float32s, Floats, Hashes, Ints
from streamhawkes.persistence.checkpoint import Tree
from streamhawkes.text.privacy import mask


class EventColumns(NamedTuple):
    number: Ints  # in the whole stream
    time: Floats  # epoch seconds
    weight: Ints
    user: Hashes
    topic: Ints  # or -1
    originality: Float32s
    story: Ints  # its id, or 0
    is_kept: Bools  # whether its strings may be read, as it was near a story when it came. No others are saved
    start: Ints  # its keys are those from `start` until `stop`
    stop: Ints


class KeyColumns(NamedTuple):
    hash: Hashes
    kind: NDArray[np.uint8]  # its place in `KEY_KINDS`
    voice: Float32s


KEY_KINDS = ("terms", "items", "watches")
TERM, ITEM, WATCH = range(3)
Columns = TypeVar("Columns", EventColumns, KeyColumns)


class Rows(NamedTuple):
    """Some events with their keys."""

    events: EventColumns
    keys: KeyColumns
    texts: pa.Array  # of the events
    titles: pa.Array  # of the events' items
    names: pa.Array  # of the keys

    def take(self, rows: Ints | slice) -> Self:
        """`rows` are in order, and there is at least one."""
        events = pick(self.events, rows)
        places = slice(events.start[0], events.stop[-1]) if isinstance(rows, slice) else ranges(events)
        stop = np.cumsum(sizes := events.stop - events.start)
        strings = _take(self.texts, rows), _take(self.titles, rows), _take(self.names, places)
        return type(self)(events._replace(start=stop - sizes, stop=stop), pick(self.keys, places), *strings)


class Strings:
    """A column of strings, in the pieces in which it came."""

    def __init__(self) -> None:
        self._pieces: list[pa.Array] = []
        self._ends = [0]

    def __getitem__(self, row: int) -> str | None:
        piece = bisect_right(self._ends, row) - 1
        string: str | None = self._pieces[piece][row - self._ends[piece]].as_py()
        return string

    def append(self, piece: pa.Array) -> None:
        self._pieces.append(piece)
        self._ends.append(self._ends[-1] + len(piece))

    def drop(self, rows: int) -> None:
        first = min(bisect_right(self._ends, rows), len(self._pieces)) - 1
        pieces = [self._pieces[first][rows - self._ends[first] :], *self._pieces[first + 1 :]]
        self._pieces, self._ends = [], [0]
        for piece in pieces:
            self.append(piece)

    def only(self, kept: Bools) -> pa.Array:
        """One array, which is null but for the `kept` rows."""
        whole = pa.chunked_array([piece.cast(pa.string()) for piece in self._pieces], pa.string()).combine_chunks()
        return whole.take(pa.array(np.arange(len(kept)), mask=~kept))


class Recent:
    """`events` and `keys` are views, which `append` and `drop` replace."""

    def __init__(self) -> None:
        self.first = 0  # the position of row 0 among all the events that there have been
        self.events = self._event_room = EventColumns._make(np.zeros(0, each) for each in "qdqQqfq?qq")
        self.keys = self._key_room = KeyColumns._make(np.zeros(0, each) for each in "QBf")
        self.texts = Strings()
        self.titles = Strings()
        self.names = Strings()

    def __len__(self) -> int:
        return len(self.events.time)

    def append(self, rows: Rows) -> None:
        shift = len(self.keys.hash)
        events = rows.events._replace(start=rows.events.start + shift, stop=rows.events.stop + shift)
        self._event_room, self.events = _extended(self._event_room, len(self), events)
        self._key_room, self.keys = _extended(self._key_room, shift, rows.keys)
        self.texts.append(rows.texts)
        self.titles.append(rows.titles)
        self.names.append(rows.names)

    def drop(self, rows: int) -> None:
        """The oldest, but not all."""
        places = int(self.events.start[rows])
        self.events.start[:] -= places
        self.events.stop[:] -= places
        self._event_room, self.events = _extended(self._event_room, 0, pick(self.events, slice(rows, None)))
        self._key_room, self.keys = _extended(self._key_room, 0, pick(self.keys, slice(places, None)))
        self.texts.drop(rows)
        self.titles.drop(rows)
        self.names.drop(places)
        self.first += rows

    def holding(self, key: np.uint64, start: int, stop: int) -> Ints:
        """The rows from `start` until `stop` that have this key."""
        first, last = self.events.start[start], self.events.stop[stop - 1]
        rows: Ints = self.events.stop.searchsorted(first + np.flatnonzero(self.keys.hash[first:last] == key), "right")
        return rows

    def has_terms(self, rows: Ints) -> bool:
        """Whether terms lead any of these events. They come before an event's item, and after its watch."""
        start = self.events.start[rows]
        return TERM in self.keys.kind[start[start < self.events.stop[rows]]].tobytes()

    def erase(self, rows: Bools) -> None:
        """Leave of these events only their times and stories."""
        self.events.user[rows] = self.events.is_kept[rows] = 0
        self.keys.hash[ranges(pick(self.events, np.flatnonzero(rows)))] = 0
        self.events.stop[rows] = self.events.start[rows]

    def erase_where(self, holds: Callable[[pa.Array], Bools]) -> None:
        """The events whose text or title `holds` something."""
        everything = np.ones(len(self), bool)
        self.erase(holds(self.texts.only(everything)) | holds(self.titles.only(everything)))

    def state(self, with_texts: bool) -> Tree:
        """Only the readable strings are in it, masked."""
        readable = self.events.is_kept
        named = np.zeros(len(self.keys.hash), bool)
        named[ranges(pick(self.events, np.flatnonzero(readable)))] = True
        return {
            "first": self.first,
            "events": [column.copy() for column in self.events],
            "keys": [column.copy() for column in self.keys],
            "strings": [
                _masked(self.texts.only(readable & with_texts)),
                _masked(self.titles.only(readable)),
                self.names.only(named),
            ],
        }

    def restore(self, tree: Tree) -> None:
        self.first = tree["first"]
        self.append(Rows(EventColumns(*tree["events"]), KeyColumns(*tree["keys"]), *tree["strings"]))


def pick(columns: Columns, rows: Ints | slice) -> Columns:
    arrays: tuple[NDArray[Any], ...] = columns
    return type(columns)(*(column[rows] for column in arrays))


def ranges(events: EventColumns) -> Ints:
    """The places of these events' keys."""
    sizes = events.stop - events.start
    places: Ints = np.arange(sizes.sum()) + (events.stop - sizes.cumsum()).repeat(sizes)
    return places


def _take(strings: pa.Array, rows: Ints | slice) -> pa.Array:
    return strings[rows] if isinstance(rows, slice) else strings.take(rows)


def _masked(texts: pa.Array) -> pa.Array:
    encoded = texts.dictionary_encode()
    return pa.array(map(mask, encoded.dictionary.to_pylist()), pa.string()).take(encoded.indices)


def _extended(room: Columns, used: int, more: Columns) -> tuple[Columns, Columns]:
    """Arrays with `more` after the `used` rows, and views of what is then used. They double when they are full."""
    size = used + len(more[0])
    if size > len(room[0]):
        room = type(room)(*(_with_room(column[:used], 2 * size) for column in room))
    columns: tuple[NDArray[Any], ...] = room
    for column, new in zip(columns, more, strict=True):
        column[used:size] = new
    return room, pick(room, slice(size))


def _with_room(column: NDArray[Any], size: int) -> NDArray[Any]:
    room = np.empty(size, column.dtype)  # which takes up memory only as it is filled
    room[: len(column)] = column
    return room
