"""A live source's records as events, with what goes wrong told in the log."""

import json
import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from numpy.typing import ArrayLike

from streamhawkes.events import Events, Fields, MessageParser
from streamhawkes_connectors.appending import FileSink

log = logging.getLogger(__name__)

Place = Callable[[int], str]  # names a record of the batch by its line or offset
_NAMED_EACH_MINUTE = 20


class Reader:
    """Tells the mapping when it changes, and names rejected records without flooding the log.

    `rejected` gets every one of them, as JSON with its place and reason.
    """

    def __init__(self, fields: Fields, rejected: FileSink | None = None) -> None:
        self.problem: str | None = None  # why the records so far do not fit the mapping
        self._parser = MessageParser(fields)
        self._rejected = rejected
        self._mapping = ""
        self._minute = self._named = 0

    def from_json(self, messages: Sequence[bytes], times: ArrayLike, place: Place) -> Events:
        return self._parse(self._parser.parse, messages, times, place)

    def from_records(self, records: Sequence[object], times: ArrayLike, place: Place) -> Events:
        return self._parse(self._parser.parse_records, records, times, place)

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

    def _parse(self, parse: Callable[..., Events], records: Sequence[Any], times: ArrayLike, place: Place) -> Events:
        events = parse(records, times, on_reject=lambda row, reason: self.reject(place(row), reason, records[row]))
        if (mapping := str(self._parser.layout)) != self._mapping:
            self._mapping = mapping
            log.info("Fields: %s", mapping)
        problem = self._parser.problem if self._parser.layout.available else None
        if problem and not self.problem:
            log.warning("%s: %s", place(0), problem)
        self.problem = problem
        return events


def _as_text(record: object) -> str | None:
    return record.decode(errors="backslashreplace") if isinstance(record, bytes) else None
