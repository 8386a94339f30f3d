"""Events from a live source, whose fields show themselves only as records arrive."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import pyarrow as pa
from numpy.typing import ArrayLike

from streamhawkes.events.batch import Events
from streamhawkes.events.columns.layout import Layout, listed
from streamhawkes.events.columns.mapping import FieldMapping, State
from streamhawkes.events.columns.names import Column
from streamhawkes.events.columns.nesting import record_columns
from streamhawkes.events.fields import Fields
from streamhawkes.events.messages.decoding import Reasons, decode, only_objects
from streamhawkes.events.messages.splitting import Splitter
from streamhawkes.events.parser import Columns, ParseResult, parse_columns, times_of
from streamhawkes.events.times.reader import TimeReader

OnReject = Callable[[int, str], object]  # called with a record's index in the batch, and the reason


class MessageParser:
    """Turns batches of JSON messages into events. No message makes it raise. Use it from one thread at a time.

    >>> parser = MessageParser()
    >>> events = parser.parse([b'{"time": 60, "item": "a"}', b"{", b'{"item": "b"}'], 90.0, on_reject=print)
    1 not valid JSON
    >>> events.time.tolist(), str(parser.layout)
    ([60.0, 90.0], 'time = time, item = item (exact)')
    """

    def __init__(self, fields: Fields | None = None) -> None:
        fields = fields or Fields()
        self.mapping = FieldMapping(fields)
        self.columns: Columns = {}  # this and the next of the last batch
        self.damaged: Reasons = {}
        self._splitter = Splitter(self.mapping)
        self._clock = TimeReader(fields.time_format, fields.timezone)
        self._newest_time = pa.nulls(0, pa.string())
        self._zone_check = ("", False)
        self._others: Sequence[Column] = ()  # what the last batch had, if it had none of the item's and text's columns

    @property
    def layout(self) -> Layout:
        return self.mapping.layout

    @property
    def problem(self) -> str | None:
        """Why the last messages cannot be events, if their fields are to blame. A time may come with the call."""
        if (problem := self.layout.problem(needs_time=False)) or not self._others:
            return problem
        kept = listed([column for role, column in self.layout.shown.items() if role in ("item", "text")])
        return (
            f"the records lack {kept}, which earlier ones had, and have {listed(self._others)}; see --item and --text"
        )

    @property
    def times_lack_zone(self) -> bool:
        """Whether the newest event's time was read in `--timezone`."""
        shape = re.sub(r"\d", "0", str(self._newest_time.to_pylist()))  # times of one shape have one answer
        if shape != self._zone_check[0]:
            clock = self._clock.for_column(self.layout.roles.get("time", ()))
            self._zone_check = (shape, bool(clock.lacks_zone(self._newest_time).any()))
        return self._zone_check[1]

    def restore(self, state: State | None) -> None:
        """Go on with the mapping of an earlier run, or of another parser of the same stream."""
        self.mapping.restore(state)

    def parse(
        self,
        messages: Sequence[bytes] | pa.Array,
        times: ArrayLike | None = None,
        *,
        arrival: float | None = None,
        on_reject: OnReject | None = None,
    ) -> Events:
        """The events in `messages`, each of which is one JSON object, with or without Confluent's frame.

        An Arrow array of binary values is parsed in bulk; a null in it is skipped. `times` (one, or one each, in epoch
        seconds) serve the messages that have no time of their own. An event more than five minutes ahead of `arrival`,
        which is now by default, is rejected.
        """
        if isinstance(messages, pa.Array):
            columns, damaged = self._splitter.split_array(messages.cast(pa.large_binary()).fill_null(b"{}"))
        else:
            records, damaged = decode(messages)
            columns = self._splitter.split_records(records)
        return self._told(self.parse_columns(columns, len(messages), damaged, times, arrival), on_reject)

    def parse_records(
        self,
        values: Sequence[Any],
        times: ArrayLike | None = None,
        *,
        arrival: float | None = None,
        on_reject: OnReject | None = None,
    ) -> Events:
        """Like `parse`, for values that are decoded already, such as the members of a JSON array."""
        records, damaged = only_objects(values)
        columns = self._splitter.split_records(records)
        return self._told(self.parse_columns(columns, len(records), damaged, times, arrival), on_reject)

    def parse_columns(
        self, columns: Columns, count: int, damaged: Reasons, times: ArrayLike | None, arrival: float | None = None
    ) -> ParseResult:
        """For `count` records that are split into the layout's columns already, as a table's rows are."""
        written = times_of(columns, count, self.layout)
        self._clock.study(written)
        outcome = parse_columns(
            columns, count, self.layout, self._clock, damaged=damaged, fallback=times, arrival=arrival
        )
        self.columns = columns
        self.damaged = damaged
        if len(outcome.events):
            self._newest_time = written.slice(count - 1 if outcome.events.row is None else outcome.events.row[-1], 1)
        self._others = ()
        if outcome.events.fold:
            self.mapping.keep_fold()
        return outcome

    def _told(self, outcome: ParseResult, on_reject: OnReject | None) -> Events:
        if outcome.empty and not len(outcome.events):
            shown = record_columns(self._splitter.sample)
            if not any(self.layout.roles.get(role) in shown for role in ("item", "text")):
                self._others = shown
        if on_reject:
            for row, reason in outcome.reasons.items():
                on_reject(row, reason)
        return outcome.events
