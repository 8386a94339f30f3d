"""Delivery of the engine's alerts: those that are still news, each once, under the blocklist."""

import errno
import logging
import threading
import time
from collections import deque
from collections.abc import Iterable

import orjson
import pyarrow.compute as pc

from streamhawkes.events.columns.items import exclusions
from streamhawkes.service.outputs.sinks import Outlet
from streamhawkes.service.runtime.blocklist import Blocklist, Row, censor_alert
from streamhawkes.service.runtime.ingest import Ingest
from streamhawkes.service.runtime.predictor import View
from streamhawkes.service.runtime.state import SideFile
from streamhawkes.snapshot import to_json

log = logging.getLogger(__name__)

MAX_UNSENT = 10_000
_ENDED_KEPT = 4000  # ids; more than a restart can find again
_LEAST_NEWS_SECONDS = 60.0  # for which an alert stays news, where a horizon is shorter
_NO_DETAILS: Row = {"peak": None, "events": None, "members": [], "examples": [], "row": None, "forecast": []}


class AlertDelivery:
    """What was announced, and what waits for the sink, is saved before anything is sent.

    After a crash the engine finds the same alerts again, and their ids show that they are known. Only a crash between
    sending a message and noting that it was sent repeats it.
    """

    def __init__(self, ingest: Ingest, blocklist: Blocklist, file: SideFile, outlet: Outlet | None) -> None:
        saved = file.read() or {"open": [], "ended": [], "unsent": [], "to_adopt": []}
        self._open: dict[str, Row] = {alert["id"]: alert for alert in saved["open"]}  # announced, and not yet stopped
        self.recent: deque[tuple[int, bytes]] = deque(maxlen=1000)  # numbered from 1, for open event streams
        self.count = 0
        self._ended = deque[str](saved["ended"], _ENDED_KEPT)
        self._unsent = deque[Row](saved["unsent"], MAX_UNSENT)
        self._to_adopt: list[Row] = saved["to_adopt"]  # open alerts of a release whose engine kept none
        self._withheld: dict[str, Row] = {}  # open alerts whose keys so far are all blocked
        self._ingest = ingest
        self._blocklist = blocklist
        self._file = file
        self._outlet = outlet
        self._lock = threading.Lock()
        if self._to_adopt:
            ingest.engine.adopt_alerts(self._to_adopt)
        self._held_at_start = max((number for number, _ in ingest.engine.alert_messages()), default=0)
        self._cursor = 0
        self._was_behind = True

    def check(self, view: View) -> None:
        """Take the engine's new messages. While the service is behind, they wait there."""
        if view.catching_up and not self._ingest.is_played:
            self._was_behind = True
            return
        with self._lock:
            count = self.count
            numbered = self._ingest.engine.alert_messages(self._cursor)
            stops = {message["id"]: message for _, message in numbered if message["state"] == "stopped"}
            for number, message in numbered:
                self._cursor = number
                if message["state"] == "stopped" or self._is_news(number, stops.get(message["id"]), view):
                    self._announce(orjson.loads(to_json(message)))
            if self._withheld:
                self._review_withheld()
            if self._was_behind and not self._ingest.is_played:  # a played log has yet to reach them again
                self._stop_unknown(view)
            self._was_behind = False
            if self.count != count:
                self._save()

    def deliver(self) -> None:
        """Send what is waiting, oldest first, and keep what the sink does not take."""
        assert self._outlet
        while self._unsent and time.monotonic() >= self._outlet.retry_at:
            with self._lock:
                message = self._unsent[0]
            failure = self._outlet.send([to_json(censor_alert(message, self._blocklist.hidden))], b"alert")
            if failure in (errno.EMSGSIZE, errno.EBADMSG):
                log.error("The alert %s is dropped: %s", message["id"], self._outlet.problem)
            elif failure:
                return
            with self._lock:
                if self._unsent[0] is message:
                    self._unsent.popleft()
                self._save()

    def forget(self, keys: Iterable[str | int], view: View) -> None:
        """Take these keys, and all example texts, out of what is kept here. The engine has forgotten them already."""
        hidden = exclusions(frozenset(map(str, keys)), self._ingest.engine.fold)
        with self._lock:
            self.recent.clear()
            for message in (*self._unsent, *self._open.values(), *self._withheld.values()):
                message.update(censor_alert(message, hidden), examples=[], row=None)
            self._to_adopt = [rise for rise in self._to_adopt if not hidden.blocks(rise["key"], rise["kind"])]
            self._stop_unknown(view)
            self._file.write(self._state())

    def _is_news(self, number: int, stop: Row | None, view: View) -> bool:
        """A rise that is over was news only if it was found live. One that ended long ago is not, nor a silent one."""
        is_live = number > self._held_at_start and (self._ingest.is_played or not self._was_behind)
        if stop and not is_live:
            return False
        if self._ingest.is_played or view.snapshot.at is None:
            return True
        age = view.snapshot.at.timestamp() - (stop["at"].timestamp() if stop else view.latest or 0)
        return age <= max(view.snapshot.horizon_seconds, _LEAST_NEWS_SECONDS)

    def _announce(self, message: Row) -> None:
        """Unless it is a repeat, the start of a blocked key's rise, or the end of a rise that was not announced."""
        shown = censor_alert(message, self._blocklist.hidden)
        self._withheld.pop(message["id"], None)
        if message["state"] == "rising":
            if message["id"] in self._open or message["id"] in self._ended:
                return
            if shown["key"] is None:
                self._withheld[message["id"]] = message
                return
            self._open[message["id"]] = message | _NO_DETAILS
        elif self._open.pop(message["id"], None):
            self._ended.append(message["id"])
            self._to_adopt = [rise for rise in self._to_adopt if rise["id"] in self._open]
        else:
            return
        if self._outlet:
            if len(self._unsent) == MAX_UNSENT:
                log.error("%d alerts wait to be sent, and the oldest is dropped", MAX_UNSENT)
            self._unsent.append(message)
        self.recent.append((self.count + 1, to_json(shown)))
        self.count += 1

    def _review_withheld(self) -> None:
        """A key that joins an open alert sends no message, so a blocked key would hide the news that joins it."""
        table = self._ingest.engine.alerts()
        for alert in table.filter(pc.field("id").isin(list(self._withheld))).to_pylist():
            members = [
                each | {"key": int(each["key"])} if each["kind"] == "topics" else each for each in alert["members"]
            ]
            self._announce(self._withheld[alert["id"]] | {"members": members})

    def _stop_unknown(self, view: View) -> None:
        """End the alerts that the engine no longer has, as after a `forget` or a restored backup."""
        known = set(self._ingest.engine.alerts()["id"].to_pylist())
        for alert in [alert for alert in self._open.values() if alert["id"] not in known]:
            self._announce(alert | {"state": "stopped", "at": orjson.loads(to_json(view.snapshot.at)) or alert["at"]})

    def _state(self) -> Row:
        lists = {"open": self._open.values(), "ended": self._ended, "unsent": self._unsent, "to_adopt": self._to_adopt}
        return {name: list(values) for name, values in lists.items()}

    def _save(self) -> None:
        try:
            self._file.write(self._state())
        except OSError as error:
            log.error("%s cannot be written (%s); a restart may repeat alerts", self._file.path, error.strerror)
