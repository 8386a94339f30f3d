"""A live source's records as events, with what goes wrong told in the log and in `problem`."""

import json
import logging
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from streamhawkes.events import Events, Fields, MessageParser
from streamhawkes.events.columns.mapping import State
from streamhawkes.events.messages.parser import Place, Remarks
from streamhawkes_connectors.appending import FileSink
from streamhawkes_connectors.failures import Failures

log = logging.getLogger(__name__)

_NAMED_EACH_MINUTE = 20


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
            self.parser.mapping.restore(state)

    def parse(self, records: Sequence[Any], times: ArrayLike, place: Place) -> tuple[Events, Remarks]:
        with self._lock:
            events, remarks = self.parser.parse(records, times, place)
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
