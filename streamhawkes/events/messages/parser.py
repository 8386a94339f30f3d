"""Events from a live source, whose fields show themselves only as records arrive."""

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import pyarrow as pa
from numpy.typing import ArrayLike

from streamhawkes.events.batch import Events
from streamhawkes.events.chunk import Chunk
from streamhawkes.events.columns.layout import listed
from streamhawkes.events.columns.mapping import FieldMapping, State
from streamhawkes.events.columns.nesting import record_columns
from streamhawkes.events.fields import Fields
from streamhawkes.events.messages.splitting import Splitter
from streamhawkes.events.parser import parse_columns, times_of
from streamhawkes.events.times.reader import TimeReader

Place = Callable[[int], str]  # names a record by its line or offset


class Remarks(NamedTuple):
    """What there is to tell of a batch, which may have been parsed in another process."""

    accepted: int
    skipped: int
    rejections: list[tuple[str, str, str | None]]  # place, reason, and what may be kept of the record
    mapping: State
    fields: str  # the mapping, as people read it
    problem: str | None  # why the records do not fit the mapping
    is_unusable: bool  # that holds of the mapping itself, and not only of this batch
    times_lack_zone: bool  # the newest event's time was read in `--timezone`


class MessageParser:
    """Turns batches of JSON messages into events. No message makes it raise. Use it from one thread at a time.

    >>> events, remarks = MessageParser().parse(pa.array([b'{"time": 60, "item": "a"}', b"{", b'{"item": "b"}']), 90.0)
    >>> events.time.tolist(), remarks.fields, remarks.rejections
    ([60.0, 90.0], 'time = time, item = item (exact)', [('1', 'not valid JSON', '{')])
    """

    def __init__(self, fields: Fields | None = None) -> None:
        fields = fields or Fields()
        self.mapping = FieldMapping(fields)
        self.splitter = Splitter(self.mapping)
        self._clock = TimeReader(fields.time_format, fields.timezone)
        self._time_shape = ""
        self._times_lack_zone = False

    def parse(
        self, records: Chunk | pa.Array | Sequence[Any], times: ArrayLike | None = None, place: Place = str
    ) -> tuple[Events, Remarks]:
        """`records` are split already, or are what `Splitter.split` takes.

        `times` (one, or one each, in epoch seconds) serve the records that have no time of their own.
        """
        chunk = records if isinstance(records, Chunk) else self.splitter.split(records)
        layout, count = self.mapping.layout, len(chunk.places)
        written = times_of(chunk.columns, count, layout)
        self._clock.study(written)
        events, reasons, empty = parse_columns(
            chunk.columns, count, layout, self._clock, damaged=chunk.damaged, fallback=times
        )
        if len(events):
            self._check_zone(written.slice(count - 1 if events.row is None else events.row[-1], 1))
        if events.fold:
            self.mapping.keep_fold()
        unusable = layout.problem(needs_time=False)
        problem = unusable or (self._lack() if empty and not len(events) else None)
        return events, Remarks(
            accepted=len(events),
            skipped=events.skipped,
            rejections=[(place(at), reason, kept) for at, reason, kept in chunk.rejections(reasons, layout)],
            mapping=self.mapping.state(),
            fields=str(layout),
            problem=problem if layout.available else None,
            is_unusable=bool(unusable),
            times_lack_zone=self._times_lack_zone,
        )

    def _check_zone(self, time: pa.Array) -> None:
        shape = re.sub(r"\d", "0", str(time.to_pylist()))  # times of one shape have one answer
        if shape != self._time_shape:
            clock = self._clock.for_column(self.mapping.layout.roles.get("time", ()))
            self._time_shape = shape
            self._times_lack_zone = bool(clock.lacks_zone(time).any())

    def _lack(self) -> str | None:
        """What the last batch had, if it had none of the item's and the text's columns."""
        kept = [column for role, column in self.mapping.layout.shown.items() if role in ("item", "text")]
        others = record_columns(self.splitter.sample)
        if not others or set(kept) & set(others):
            return None
        lack = f"the records lack {listed(kept)}, which earlier ones had, and have {listed(others)}"
        return f"{lack}; see --item and --text"
