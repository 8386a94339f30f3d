"""Events from a live source, whose fields show themselves only as records arrive."""

from collections.abc import Callable, Sequence
from typing import Any

from numpy.typing import ArrayLike

from streamhawkes.events.batch import Events
from streamhawkes.events.fields import Fields, find_layout, may_be_usual
from streamhawkes.events.nesting import MAX_COLUMNS, Record, decode, only_objects, pluck, record_columns
from streamhawkes.events.parser import Reasons, parse_columns, times_of
from streamhawkes.events.times import TimeReader

OnReject = Callable[[int, str], object]  # called with a record's index in the batch, and the reason


class MessageParser:
    """Turns batches of JSON messages into events. No message makes it raise. Use it from one thread at a time.

    >>> parser = MessageParser()
    >>> events = parser.parse([b'{"time": 60, "item": "a"}', b"{", b'{"item": "b"}'], 90.0, on_reject=print)
    1 not valid JSON
    >>> events.time.tolist(), str(parser.layout)
    ([60.0, 90.0], 'time = time, item = item')
    """

    def __init__(self, fields: Fields | None = None) -> None:
        self._fields = fields or Fields()
        self._clock = TimeReader(self._fields.time_format, self._fields.timezone)
        self.layout = find_layout(self._fields, ())

    @property
    def problem(self) -> str | None:
        """Why the messages so far cannot be events, if their fields are to blame. A time may come with the call."""
        return self.layout.problem(needs_time=False)

    def parse(
        self,
        messages: Sequence[bytes],
        times: ArrayLike | None = None,
        *,
        arrival: float | None = None,
        on_reject: OnReject | None = None,
    ) -> Events:
        """The events in `messages`, each of which is one JSON object.

        `times` (one, or one each, in epoch seconds) serve the messages that have no time of their own. An event more
        than five minutes ahead of `arrival`, which is now by default, is rejected.
        """
        return self._parse(*decode(messages), times, arrival, on_reject)

    def parse_records(
        self,
        records: Sequence[Any],
        times: ArrayLike | None = None,
        *,
        arrival: float | None = None,
        on_reject: OnReject | None = None,
    ) -> Events:
        """Like `parse`, for values that are decoded already, such as the members of a JSON array."""
        return self._parse(*only_objects(records), times, arrival, on_reject)

    def _parse(
        self,
        records: list[Record],
        damaged: Reasons,
        times: ArrayLike | None,
        arrival: float | None,
        on_reject: OnReject | None,
    ) -> Events:
        self._notice_columns(records)
        columns = {column: pluck(records, column) for column in self.layout.columns}
        self._clock.study(times_of(columns, len(records), self.layout))
        events, reasons = parse_columns(
            columns, len(records), self.layout, self._clock, damaged=damaged, fallback=times, arrival=arrival
        )
        if on_reject:
            for row, reason in reasons.items():
                on_reject(row, reason)
        return events

    def _notice_columns(self, records: list[Record]) -> None:
        """Look inside the fields that are new, and those that could yet prove to hold a column that is wanted."""
        known = self.layout.available
        seen, plain = {column[0] for column in known}, {column[0] for column in known if len(column) == 1}
        names = set().union(*records) - plain
        names = {name for name in names if self.layout.absent or name not in seen or may_be_usual(name)}
        if not names:
            return
        # A null says nothing of a field's shape: `user` may be null now, and an object with an `id` later.
        parts = [{name: each[name] for name in each if name in names and each[name] is not None} for each in records]
        if not set(shown := record_columns(parts)) <= set(known):
            # After a flood of names, only those in use are remembered.
            kept = known if len(known) < MAX_COLUMNS else [each for each in self.layout.columns if each in known]
            self.layout = find_layout(self._fields, tuple(dict.fromkeys([*kept, *shown])))
