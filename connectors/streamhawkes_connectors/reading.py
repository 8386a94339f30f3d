"""A live source's records as events, with what goes wrong told in the log."""

import json
import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from streamhawkes.events import Events, Fields, MessageParser
from streamhawkes_connectors.appending import FileSink

log = logging.getLogger(__name__)

Place = Callable[[int], str]  # names a record of the batch by its line or offset
_NAMED_EACH_MINUTE = 20


class Remarks(NamedTuple):
    """What there is to tell of a batch, which may have been parsed in another process."""

    rejections: list[tuple[str, str, object]]  # place, reason and record
    mapping: str
    problem: str | None  # why the records so far do not fit the mapping
    place: str  # of the first record, if there is a problem


def parse(
    parser: MessageParser, records: Sequence[Any], times: ArrayLike, place: Place, *, decoded: bool = False
) -> tuple[Events, Remarks]:
    reasons: dict[int, str] = {}
    events = (parser.parse_records if decoded else parser.parse)(records, times, on_reject=reasons.__setitem__)
    rejections = [(place(row), reason, records[row]) for row, reason in reasons.items()]
    problem = parser.problem if parser.layout.available else None
    return events, Remarks(rejections, str(parser.layout), problem, place(0) if problem and records else "")


class Reader:
    """Tells the mapping when it changes, and names rejected records without flooding the log.

    `rejected` gets every one of them, as JSON with its place and reason.
    """

    def __init__(self, fields: Fields, rejected: FileSink | None = None) -> None:
        self.fields, self._parser, self._rejected = fields, MessageParser(fields), rejected
        self._mappings: dict[int, str] = {}  # this and the next by parser
        self._problems: dict[int, str | None] = {}
        self._minute = self._named = 0

    @property
    def problem(self) -> str | None:
        """Why the records so far do not fit the mapping."""
        return next(filter(None, list(self._problems.values())), None)

    def from_json(self, messages: Sequence[bytes], times: ArrayLike, place: Place) -> Events:
        events, remarks = parse(self._parser, messages, times, place)
        self.tell(remarks)
        return events

    def from_records(self, records: Sequence[object], times: ArrayLike, place: Place) -> Events:
        events, remarks = parse(self._parser, records, times, place, decoded=True)
        self.tell(remarks)
        return events

    def tell(self, remarks: Remarks, parser: int = 0) -> None:
        """`parser` numbers the parsers, where several share a source."""
        for rejection in remarks.rejections:
            self.reject(*rejection)
        if remarks.mapping not in ("", *self._mappings.values()):
            log.info("Fields: %s", remarks.mapping)
        if remarks.problem and not self.problem:
            log.warning("%s: %s", remarks.place, remarks.problem)
        self._mappings[parser], self._problems[parser] = remarks.mapping, remarks.problem

    def reject(self, place: str, reason: str, record: object = None) -> None:
        if (minute := int(time.monotonic() // 60)) != self._minute:
            self._minute, self._named = minute, 0
        self._named += 1
        if self._named <= _NAMED_EACH_MINUTE:
            more = " (others in this minute are only counted)" if self._named == _NAMED_EACH_MINUTE else ""
            log.warning("%s: rejected: %s%s", place, reason, more)
        if self._rejected:
            with suppress(OSError):  # a full disk must not stop the stream
                entry = {"place": place, "reason": reason, "record": record}
                self._rejected.write([json.dumps(entry, default=_as_text).encode()])


def _as_text(record: object) -> str | None:
    return record.decode(errors="backslashreplace") if isinstance(record, bytes) else None
