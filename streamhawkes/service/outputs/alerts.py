"""One alert when a key starts rising, and one when it stops."""

import errno
import logging
import threading
import uuid
from collections import deque
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import orjson
import pyarrow.compute as pc

from streamhawkes.persistence import checkpoint
from streamhawkes.service.outputs.sinks import Outlet
from streamhawkes.service.runtime.blocklist import censor_row
from streamhawkes.service.runtime.predictor import Predictor, View
from streamhawkes.snapshot import KINDS, NEWS, Kind, to_json

log = logging.getLogger(__name__)

Row = dict[str, Any]

# A rise starts at NEWS, and ends once its score has stayed under CALM for this share of a horizon. Noise around either
# threshold therefore sends nothing.
CALM = 1.5
CALM_HORIZONS = 0.25
MAX_UNSENT = 10_000


class Alerts:
    """Open rises and unsent alerts are saved at `path` before anything is sent, so a restart neither repeats nor
    forgets a rise. Only a crash between sending and noting that it was sent repeats a message, under the same id.
    """

    def __init__(self, predictor: Predictor, path: Path | None, outlet: Outlet | None) -> None:
        saved = _load(path)
        self.rises: list[Row] = saved["rises"]  # id, kind, key, started, and calm_since
        self.recent: deque[tuple[int, bytes]] = deque(maxlen=1000)  # numbered from 1, for open streams
        self.count = 0
        self._unsent = deque[str](saved["unsent"], MAX_UNSENT)
        self._last: float | None = saved["last"]  # the time of the newest alert
        self._predictor, self._path, self._outlet = predictor, path, outlet
        self._lock = threading.Lock()

    def check(self, view: View) -> None:
        snapshot = view.snapshot
        if view.catching_up or snapshot.warming or snapshot.at is None:
            return
        now = snapshot.at.timestamp()
        if self._last is not None and now < self._last:
            return  # after a crash, the stream is going over old ground
        tables = {kind: getattr(snapshot, kind).filter(pc.field("rising_score") >= CALM) for kind in KINDS}
        scores = {
            (kind, key): score
            for kind, table in tables.items()
            for key, score in zip(table["key"].to_pylist(), table["rising_score"].to_pylist(), strict=True)
        }
        with self._lock:
            messages = self._end_rises(view, now, scores)
            known = {(rise["kind"], rise["key"]) for rise in self.rises}
            for kind, key in [each for each, score in scores.items() if score >= NEWS and each not in known]:
                [row] = tables[kind].filter(pc.field("key") == key).to_pylist()
                self.rises.append(
                    {"id": uuid.uuid4().hex, "kind": kind, "key": key, "started": now, "calm_since": None}
                )
                messages.append(_message(self.rises[-1], "rising", now, row))
            if messages:
                self._announce(messages, now)

    def deliver(self) -> None:
        """Send what is waiting, oldest first, and keep what the sink does not take."""
        assert self._outlet
        with self._lock:
            batch = list(self._unsent)
        if not batch:
            return
        failure = self._outlet.send([self._censor(message) for message in batch], b"alert")
        if failure == errno.EMSGSIZE:
            log.error("An alert is too large for its topic, and is dropped; raise the topic's max.message.bytes")
        elif failure:
            return
        with self._lock:
            sent = set(batch)
            self._unsent = deque((message for message in self._unsent if message not in sent), MAX_UNSENT)
            self._save()

    def _end_rises(self, view: View, now: float, scores: dict[tuple[Kind, Any], float]) -> list[bytes]:
        messages, still_open = [], []
        for rise in self.rises:
            is_high, row = (rise["kind"], rise["key"]) in scores, None
            if not is_high:  # it has calmed, or others have pushed it off the list
                row = self._predictor.lookup(view.at, rise["kind"], rise["key"])
                is_high = row is not None and (row["rising_score"] or 0) >= CALM
            rise["calm_since"] = None if is_high else now if rise["calm_since"] is None else rise["calm_since"]
            if is_high or now - rise["calm_since"] < CALM_HORIZONS * view.snapshot.horizon_seconds:
                still_open.append(rise)
            else:
                messages.append(self._censor(_message(rise, "stopped", now, row)))
        self.rises = still_open
        return messages

    def _announce(self, messages: list[bytes], now: float) -> None:
        if self._outlet:
            if len(self._unsent) + len(messages) > MAX_UNSENT:
                log.error("Over %d alerts wait to be sent, and the oldest are dropped", MAX_UNSENT)
            self._unsent.extend(message.decode() for message in messages)
        self._last = now
        self._save()
        self.recent.extend(enumerate(messages, self.count + 1))
        self.count += len(messages)

    def _censor(self, message: str | bytes) -> bytes:
        """A key that was blocked since its rise began is not named again."""
        alert, blocklist = orjson.loads(message), self._predictor.blocklist.hidden
        key = None if blocklist.blocks(alert["key"], alert["kind"]) else alert["key"]
        return to_json(alert | {"key": key, "row": censor_row(alert["row"], alert["kind"], blocklist)})

    def _save(self) -> None:
        if self._path:
            try:
                checkpoint.write(self._path, {"rises": self.rises, "unsent": list(self._unsent), "last": self._last})
            except OSError as error:
                log.error("%s cannot be written (%s); a restart may repeat alerts", self._path, error.strerror)


def _message(rise: Row, state: str, now: float, row: Row | None) -> bytes:
    times = {"at": datetime.fromtimestamp(now, UTC), "started": datetime.fromtimestamp(rise["started"], UTC)}
    return to_json({"id": rise["id"], "state": state, "kind": rise["kind"], "key": rise["key"], **times, "row": row})


def _load(path: Path | None) -> checkpoint.Tree:
    if path and path.exists():
        try:
            return checkpoint.read(path)
        except checkpoint.DamagedError:
            log.warning("%s is damaged; keys that are rising now will be announced again", path)
    return {"rises": [], "unsent": [], "last": None}
