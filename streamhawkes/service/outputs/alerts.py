"""Delivery of the engine's alerts: those that are still news, each once, under the blocklist."""

import logging
import sys
import threading
import time
from collections import deque
from collections.abc import Iterable
from urllib.parse import quote

import orjson
import pyarrow.compute as pc

from streamhawkes.events.columns.items import exclusions
from streamhawkes.service.outputs.outbox import Outbox
from streamhawkes.service.outputs.sinks import BAD_MESSAGE, Outlet
from streamhawkes.service.runtime.blocklist import Blocklist, Row, censor_alert
from streamhawkes.service.runtime.ingest import Ingest
from streamhawkes.service.runtime.journal import Journal
from streamhawkes.service.runtime.predictor import View
from streamhawkes.service.runtime.state import SideFile
from streamhawkes.snapshot import to_json
from streamhawkes_connectors.playback import Playback

log = logging.getLogger(__name__)

_ENDED_KEPT = 4000  # ids; more than a restart can find again
_LEAST_NEWS_SECONDS = 60.0  # for which an alert stays news, where a horizon is shorter
_EARLIEST = -sys.float_info.max  # JSON has no infinity
_NO_DETAILS: Row = {"peak": None, "members": [], "examples": [], "row": None, "forecast": [], "final_size": None}
_NEW_FILE: Row = {"open": [], "ended": [], "unsent": [], "taken": {}, "to_adopt": [], "since": None}


class AlertDelivery:
    """What was announced, and what waits for the `outlets`, is saved before anything is sent.

    After a crash the engine finds the same alerts again, and their ids show that they are known. Only a crash between
    sending a message and noting that it was sent repeats it. `outlets` are keyed by their addresses, and
    `public_url` is where people reach the dashboard.
    """

    def __init__(
        self, ingest: Ingest, blocklist: Blocklist, file: SideFile, outlets: dict[str, Outlet], public_url: str | None
    ) -> None:
        saved = file.read() or _NEW_FILE
        self.recent: deque[tuple[int, bytes]] = deque(maxlen=1000)  # numbered from 1, for open event streams
        self.count = 0
        self._open: dict[str, Row] = {alert["id"]: alert for alert in saved["open"]}  # announced, and not yet stopped
        self._ended = deque[str](saved["ended"], _ENDED_KEPT)
        self._outbox = Outbox(outlets, saved["unsent"], saved["taken"])
        self._to_adopt: list[Row] = saved["to_adopt"]  # open alerts of a release whose engine kept none
        self._since: float | None = saved["since"]  # what ended by this time is history; None in a first backlog
        self._withheld: dict[str, Row] = {}  # open alerts whose keys so far are all blocked, or that lie in history
        self._ingest = ingest
        self._blocklist = blocklist
        self._file = file
        self._outlets = outlets
        self._public_url = public_url
        self._lock = threading.Lock()
        self._cursor = 0
        self._was_behind = True
        self._is_on_wall_clock = ingest.clock.is_wall and not ingest.is_played
        self._has_backlogs = not isinstance(ingest.source, Journal | Playback)
        if self._to_adopt:
            ingest.engine.adopt_alerts(self._to_adopt)
        if self._since is not None and not self._is_on_wall_clock:  # it may have been set on the wall clock
            self._since = min(self._since, ingest.engine.latest or _EARLIEST)
        if not self._has_backlogs:
            self._end_history(ingest.engine.latest)

    def check(self, view: View) -> None:
        """Take the engine's new messages. While the service is behind, they wait there."""
        if view.catching_up and not self._ingest.is_played:
            self._was_behind = True
            return
        with self._lock:
            count = self.count
            self._end_history(view.latest)
            numbered = self._ingest.engine.alert_messages(self._cursor)
            is_late = self._is_on_wall_clock or (self._was_behind and self._has_backlogs)
            stops = {message["id"]: message for _, message in numbered if message["state"] == "stopped"}
            for number, message in numbered:
                self._cursor = number
                self._take(message, stops.get(message["id"]), is_late, view)
            if self._withheld:
                self._review_withheld(view)
            if self._was_behind and not self._ingest.is_played:  # a played log has yet to reach them again
                self._stop_unknown(view)
            if self._was_behind or numbered or self.count != count:
                self._save()
            self._was_behind = False

    def deliver(self, target: str) -> None:
        """Send what is waiting for one target, oldest first, and keep what it does not take."""
        outlet = self._outlets[target]
        while time.monotonic() >= outlet.retry_at:
            with self._lock:
                message = self._outbox.next_for(target)
            if message is None:
                return
            failure = outlet.send([self._shown(message)], b"alert")
            if failure in BAD_MESSAGE:
                log.error("The alert %s is dropped: %s", message["id"], outlet.problem)
            elif failure:
                return
            with self._lock:
                self._outbox.confirm(target, message)
                self._save()

    def forget(self, keys: Iterable[str | int], view: View) -> None:
        """Take these keys, and all users' texts, out of what is kept here. The engine has forgotten them already."""
        hidden = exclusions(frozenset(map(str, keys)), self._ingest.engine.fold)
        with self._lock:
            self.recent.clear()
            for message in self._kept():
                message.update(censor_alert(message, hidden))
            self._to_adopt = [rise for rise in self._to_adopt if not hidden.blocks(rise["key"], rise["kind"])]
            self._stop_unknown(view)
            self._unquote()
            self._file.write(self._state())

    def drop_examples(self) -> None:
        """For an engine that has just been told to keep none."""
        with self._lock:
            self._unquote()
            self._save()

    def _kept(self) -> list[Row]:
        return [*self._outbox.unsent, *self._open.values(), *self._withheld.values()]

    def _unquote(self) -> None:
        """A title may be a user's words too, so it becomes the one that the engine has now, or else the key."""
        titles = {alert["id"]: alert["title"] for alert in self._ingest.engine.alerts().to_pylist()}
        for message in self._kept():
            title = None if message["key"] is None else titles.get(message["id"], str(message["key"]))
            message.update(title=title, examples=[], row=message["row"] and message["row"] | {"title": title})
            if message["row"]:  # a topic's, from format 3
                message["row"].pop("examples", None)

    def _end_history(self, latest: float | None) -> None:
        """Once in a state's life: all that has happened so far pages nobody, unless it still goes on."""
        if self._since is None:
            grace = max(self._ingest.engine.horizon_seconds, _LEAST_NEWS_SECONDS)
            past = time.time() - grace if self._is_on_wall_clock else _EARLIEST
            self._since = past if latest is None else max(past, latest)

    def _take(self, message: Row, stop: Row | None, is_late: bool, view: View) -> None:
        """`stop` is the story's last message, if it has come. Of a story that is told late, only that is sent."""
        assert self._since is not None
        story = message["id"]
        if story in self._ended or (stop and is_late and message is not stop):
            return
        told = self._open.get(story)
        if message is stop:
            was_withheld = self._withheld.pop(story, None)
            if told or (not was_withheld and stop["at"].timestamp() > self._since and self._is_shown(stop)):
                self._announce(stop)
            self._end(story)
        elif told:
            if message["state"] == "grown" and message["events"] > (told["events"] or 0):
                self._announce(message)
        elif self._is_shown(message) and (stop["at"].timestamp() > self._since if stop else self._is_present(view)):
            self._announce(message)
        else:
            self._withheld[story] = message

    def _is_present(self, view: View) -> bool:
        return view.latest is None or self._since is None or view.latest >= self._since

    def _is_shown(self, message: Row) -> bool:
        return censor_alert(message, self._blocklist.hidden)["key"] is not None

    def _announce(self, message: Row) -> None:
        message = orjson.loads(to_json(message))
        self._withheld.pop(message["id"], None)
        if message["state"] != "stopped":
            message["state"] = "grown" if message["id"] in self._open else "rising"
            self._open[message["id"]] = message | _NO_DETAILS
        self._outbox.add(message)
        self.recent.append((self.count + 1, self._shown(message)))
        self.count += 1

    def _end(self, story: str) -> None:
        self._open.pop(story, None)
        self._ended.append(story)
        self._to_adopt = [rise for rise in self._to_adopt if rise["id"] in self._open]

    def _shown(self, message: Row) -> bytes:
        link = {"link": f"{self._public_url}/#story={quote(str(message['id']), '')}"} if self._public_url else {}
        return to_json(censor_alert(message, self._blocklist.hidden) | link)

    def _review_withheld(self, view: View) -> None:
        """A key that joins an open alert sends no message, so a blocked key would hide the news that joins it."""
        table = self._ingest.engine.alerts()
        for alert in table.filter(pc.field("id").isin(list(self._withheld))).to_pylist():
            members = [
                each | {"key": int(each["key"])} if each["kind"] == "topics" else each for each in alert["members"]
            ]
            if alert["state"] != "stopped":
                self._take(self._withheld[alert["id"]] | {"members": members}, None, False, view)

    def _stop_unknown(self, view: View) -> None:
        """End the alerts that the engine no longer has, as after a `forget` or a restored backup."""
        known = set(self._ingest.engine.alerts()["id"].to_pylist())
        for alert in [alert for alert in self._open.values() if alert["id"] not in known]:
            self._announce(alert | {"state": "stopped", "at": view.snapshot.at or alert["at"], "events": None})
            self._end(alert["id"])

    def _state(self) -> Row:
        return {
            "open": list(self._open.values()),
            "ended": list(self._ended),
            "unsent": list(self._outbox.unsent),
            "taken": self._outbox.taken,
            "to_adopt": self._to_adopt,
            "since": self._since,
        }

    def _save(self) -> None:
        try:
            self._file.write(self._state())
        except OSError as error:
            log.error("%s cannot be written (%s); a restart may repeat alerts", self._file.path, error.strerror)
