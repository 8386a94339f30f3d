"""A live source's records as events, with what goes wrong told in the log and in `problem`."""

import json
import logging
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyarrow as pa
from numpy.typing import ArrayLike

from streamhawkes.events import Events, Fields, MessageParser
from streamhawkes.events.columns.mapping import State
from streamhawkes.events.messages.decoding import Reasons, encode
from streamhawkes.events.messages.rejections import kept_text
from streamhawkes_connectors.appending import FileSink
from streamhawkes_connectors.failures import Failures, Remarks

log = logging.getLogger(__name__)

Place = Callable[[int], str]  # names a record of the batch by its line or offset
_NAMED_EACH_MINUTE = 20


def parse(
    parser: MessageParser,
    records: Sequence[Any] | pa.Array,
    times: ArrayLike,
    place: Place,
    *,
    decoded: bool = False,
) -> tuple[Events, Remarks]:
    """`records` are JSON messages, in a list or an Arrow array, or else values that are `decoded` already."""

    def original(row: int) -> bytes:
        if decoded:
            return encode(records[row])
        return bytes(records[row].as_py() if isinstance(records, pa.Array) else records[row])

    reasons: Reasons = {}
    events = (parser.parse_records if decoded else parser.parse)(records, times, on_reject=reasons.__setitem__)
    return events, remark(parser, events, reasons, place, original)


def remark(
    parser: MessageParser, events: Events, reasons: Reasons, place: Place, original: Callable[[int], bytes]
) -> Remarks:
    """The remarks on the batch that `parser` has just parsed."""
    layout = parser.layout
    rejections = [
        (place(row), reason, kept_text(original(row), layout, parser.columns, row, is_damaged=row in parser.damaged))
        for row, reason in reasons.items()
    ]
    return Remarks(
        accepted=len(events),
        skipped=events.skipped,
        rejections=rejections,
        mapping=parser.mapping.state(),
        fields=str(layout),
        problem=parser.problem if layout.available else None,
        is_unusable=bool(layout.problem(needs_time=False)),
        times_lack_zone=parser.times_lack_zone,
    )


class Reader:
    """Holds one source's mapping, logs it when it changes, and names rejected records without flooding the log.

    The file `rejected` gets every one of them, as JSON with its place and reason. Any thread may call a reader.
    """

    def __init__(self, fields: Fields, rejected: Path | None = None) -> None:
        self.fields = fields
        self.parser = MessageParser(fields)
        self.times_lack_zone = False  # so that `--timezone` has a say in them
        self._rejected = FileSink(rejected, private=True) if rejected else None
        self.failures = Failures()
        self._logged_fields = {""}
        self._minute = 0
        self._named = 0
        self._lock = threading.RLock()

    @property
    def problem(self) -> str | None:
        """Why the newest records give no events, and what to do about it."""
        return self.failures.problem

    def state(self) -> State:
        with self._lock:
            return self.parser.mapping.state()

    def restore(self, state: State | None) -> None:
        with self._lock:
            self.parser.restore(state)

    def parse(
        self, records: Sequence[Any], times: ArrayLike, place: Place, *, decoded: bool = False
    ) -> tuple[Events, Remarks]:
        with self._lock:
            events, remarks = parse(self.parser, records, times, place, decoded=decoded)
            self.tell(remarks)
        return events, remarks

    def tell(self, remarks: Remarks) -> None:
        """Take in the remarks of this reader's parser, or of another that reads a part of the same source."""
        with self._lock:
            self.parser.mapping.restore(remarks.mapping, overrule=False)
            self.times_lack_zone = remarks.times_lack_zone
            if remarks.fields not in self._logged_fields:
                self._logged_fields.add(remarks.fields)
                log.info("Fields: %s", remarks.fields)
            for rejection in remarks.rejections:
                self.reject(*rejection)
            had_problem = self.problem
            self.failures.judge(remarks)
            if self.problem and not had_problem:
                log.warning("%s", self.problem)

    def reject(self, place: str, reason: str, record: str | None = None) -> None:
        with self._lock:
            self.failures.count(reason)
            if (minute := int(time.monotonic() // 60)) != self._minute:
                self._minute = minute
                self._named = 0
            self._named += 1
            if self._named <= _NAMED_EACH_MINUTE:
                more = " (others in this minute are only counted)" if self._named == _NAMED_EACH_MINUTE else ""
                log.warning("%s: rejected: %s%s", place, reason, more)
            if self._rejected:
                with suppress(OSError):  # a full disk must not stop the stream
                    self._rejected.write([json.dumps({"place": place, "reason": reason, "record": record}).encode()])
