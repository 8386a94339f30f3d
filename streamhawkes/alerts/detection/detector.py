"""Watches one tracker's events for rises, and reports them to the alert history, which may be in another process."""

import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from streamhawkes._numba.compiling import Hashes, Ints
from streamhawkes._numba.hashing import hash_strings
from streamhawkes.alerts.alert import Json, Size
from streamhawkes.alerts.detection import evidence, rises
from streamhawkes.alerts.detection.scan import COPIES, STEP, Rows, Rules, Watch, scan
from streamhawkes.alerts.detection.seeding import seed
from streamhawkes.alerts.detection.threshold import THRESHOLD, least_evidence
from streamhawkes.alerts.settings import AlertSettings
from streamhawkes.persistence.checkpoint import Tree
from streamhawkes.persistence.saved import Saved
from streamhawkes.snapshot import Kind
from streamhawkes.text.folding import term_keys
from streamhawkes.tracking.features import TrackerView
from streamhawkes.tracking.keys import Keys
from streamhawkes.tracking.occurrences import Occurrences
from streamhawkes.tracking.tracker import Tracker

COLUMN = "rises"  # of the tracker's keys
COPY_TERMS = 4  # the fewest terms of a text that can be a copy
AFTERMATH = 36.0  # horizons after a story's last text in which new words are taken for a part of it

# Given a key, its slot, a time, and whether it is opening a rise: the key's `row` and `forecast`, or None if the rise
# is one that its daily or weekly rhythm foretold.
Describe = Callable[[Any, int, float, bool], Json | None]


class Finding(NamedTuple):
    """A change in a rise."""

    event: int  # the number of the event at which it was found
    what: int  # rises.OPENED, JOINED, DOUBLED, STOPPED or EXPIRED
    rise: str  # unique among all detectors
    kind: Kind
    segment: str | None
    key: Any  # the one that opened or joined the rise
    time: float  # epoch seconds
    size: Size
    watched: bool = False  # whether the key is on the watchlist
    about: Json | None = None  # what `Describe` said of the leading key, if that may lead an alert


class Report(NamedTuple):
    findings: list[Finding]
    sizes: dict[str, Size]  # of the rises that are open or lingering


class Detector(Saved):
    """A tracker's `Watcher`. `shards` is the number of detectors among which this kind's keys are split."""

    SAVED = ("watch",)

    def __init__(
        self,
        tracker: Tracker,
        settings: AlertSettings,
        kind: Kind,
        segment: str | None,
        shards: int,
        describe: Describe,
    ) -> None:
        tracker.keys.add_column(COLUMN, np.zeros(1, evidence.RECORD))
        self._tracker: Tracker = weakref.proxy(tracker)
        self._kind = kind
        self._segment = segment
        self._describe = describe if settings.leads(kind) else None
        self._rules = Rules(
            horizon=float(tracker.horizon),
            budget=settings.budget / settings.lists / shards,
            least_evidence=least_evidence(settings.budget),
            min_users=float(settings.min_users),
            shards=float(shards),
            copy_keys=max(-(-COPY_TERMS // shards), 2) if kind == "terms" else 2**62,
            aftermath=0.0 if kind == "items" else AFTERMATH,
            watchlist=np.sort(_hashes(kind, settings.watchlist)),
            decays=evidence.DECAYS,
        )
        table = np.zeros(rises.MOST_RISES, rises.RISE)
        own = rises.Rises(table, np.zeros(rises.MOST_CHANGES, rises.CHANGE), np.zeros(1, rises.TALLY))
        self.watch = Watch(np.zeros(1, evidence.STREAM), np.zeros(1, THRESHOLD), own, np.zeros(COPIES, np.uint64))
        self._findings: list[Finding] = []

    def scan(self, batch: Occurrences, slots: Ints, distinct: Ints, keys: Keys) -> Iterator[int]:
        """Watch the rows before the tracker counts them, and have it catch up wherever a key must be described."""
        if self.watch.stream["age"][0] == 0:
            self._start(float(batch.time[0]))
        rows = Rows(batch.time, batch.event, batch.key, slots, distinct, batch.weight)
        tally, done = self.watch.rises.tally, 0
        while done < len(batch):
            done = scan(self.watch, self._rules, keys.columns[COLUMN], rows, done)
            for what, row, place in self.watch.rises.changes[: tally["changes"][0]].tolist():
                if self._describe and what in (rises.OPENED, rises.STOPPED):
                    yield done
                self._findings.append(self._finding(what, self.watch.rises.table[place], batch, row))
            tally["changes"] = 0
        yield len(batch)

    def report(self, since: int) -> Report:
        """What was found at the event numbered `since` or later. Earlier findings are dropped."""
        self._findings = [finding for finding in self._findings if finding.event >= since]
        table = self.watch.rises.table
        return Report(
            [*self._findings], {self._name(rise): _size(rise) for rise in table[table["phase"] != rises.FREE]}
        )

    def state(self) -> Tree:
        return super().state() | {"findings": [list(finding) for finding in self._findings]}

    def restore(self, tree: Tree) -> None:
        super().restore(tree)
        self._findings = [Finding(*finding) for finding in tree["findings"]]

    def _start(self, time: float) -> None:
        tracker, stream = self._tracker, self.watch.stream
        records = tracker.keys.columns[COLUMN][: tracker.keys.size]
        records[:] = np.zeros(1, evidence.RECORD)  # a saved column outlives a detector that was switched off
        stream["origin"] = time
        if tracker.events:
            seed(records, stream, TrackerView(tracker, tracker.latest))
        stream["origin"] = min(stream["origin"][0], time) - 2 * STEP * tracker.horizon  # the clock moves at once

    def _finding(self, what: int, rise: Any, batch: Occurrences, row: int) -> Finding:
        time, key, about = float(batch.time[row]), None, None
        if what in (rises.OPENED, rises.JOINED):
            key = batch.name[row].as_py()
        elif what == rises.STOPPED:
            time = float(self.watch.stream["origin"][0] + rise["stops"] * self._rules.horizon)
        if self._describe and what in (rises.OPENED, rises.STOPPED):
            keys = self._tracker.keys
            slot = int(keys.find(np.array([rise["key"]]))[0])
            is_counted = slot >= 0 and keys.rows["count"][slot] > 0  # it may be evicted, or back but not counted
            about = self._describe(key, slot, time, what == rises.OPENED) if is_counted else {"row": None}
        watched = what == rises.OPENED and bool(rise["key"] in self._rules.watchlist)
        where = self._name(rise), self._kind, self._segment
        return Finding(int(batch.event[row]), what, *where, key, time, _size(rise), watched, about)

    def _name(self, rise: Any) -> str:
        """Its source and its first event. The rises of one source share no event; those of two shards may."""
        shard = rise["key"] if self._rules.shards > 1 else ""
        return f"{self._kind} {self._segment!r} {shard}@{rise['event']}"


def _size(rise: Any) -> list[float]:
    return [float(rise[name]) for name in ("events", "peak", "peak_time")]


def _hashes(kind: Kind, entries: Sequence[str]) -> Hashes:
    """The keys that a user means by these entries. A topic has no name that could be known beforehand."""
    names = {"items": entries, "topics": [], "terms": [key for entry in entries for key in term_keys(entry)]}[kind]
    return hash_strings(pa.array(names, pa.string())) if names else np.zeros(0, np.uint64)
