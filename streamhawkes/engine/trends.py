"""The trackers and forecasters of the whole stream, or of one segment."""

import math
from collections.abc import Iterator

import numpy as np

from streamhawkes._numba.compiling import Hashes, Ints
from streamhawkes.engine.key_batch import Share, topic_keys
from streamhawkes.engine.settings import Settings
from streamhawkes.engine.tally import Tally
from streamhawkes.events import time_zone
from streamhawkes.forecast.forecaster import Forecaster
from streamhawkes.persistence.checkpoint import Tree
from streamhawkes.persistence.saved import Saved
from streamhawkes.snapshot import KINDS, Kind
from streamhawkes.tracking.occurrences import Occurrences
from streamhawkes.tracking.refresh import window
from streamhawkes.tracking.seasonality import PROFILES
from streamhawkes.tracking.tracker import Tracker

# Topics' keys: room for the live topics, and for the far more ids that were given to a text or two and then dropped.
TOPIC_KEYS_EACH = 8
FEWEST_TOPIC_KEYS = 4096
WATCH_KEYS = 1 << 20  # so many that the whole stream evicts none
# A segment's share of `max_keys` bounds all its memory. For each key of that share, it has so many...
SEGMENT_TOPICS = 1 / 4  # ...topics' keys,
SEGMENT_EVENTS = 4  # events in each sliding window,
SEGMENT_PROFILES = 1 / 128  # and seasonal profiles of each kind


class Trends(Saved):
    """A forecaster, with its tracker, for each kind of key, from that kind's first event on."""

    SAVED = ("events", "tally")

    def __init__(self, settings: Settings, whole: "Trends | None" = None) -> None:
        """A segment is given the `whole` stream's trends."""
        self._whole = whole
        self._settings = settings
        self.events = 0
        self.forecasters: dict[Kind, Forecaster] = {}
        self.tally = Tally(settings.horizon)

    def __iter__(self) -> Iterator[Forecaster]:
        return (self.forecasters[kind] for kind in KINDS if kind in self.forecasters)

    @property
    def start(self) -> float:
        return min((each.tracker.start for each in self), default=np.inf)

    def learn(self, share: Share, merges: Ints) -> None:
        """`merges` has a row for each merge of two topics: the event that it precedes, the lost id and the survivor."""
        self.events += share.events
        for kind, extent in share.extents.items():
            tracker = self._forecaster(kind, float(extent.earliest[0])).tracker
            tracker.origin.note(extent)
            if kind == "watches":
                self._learn_watches(share)
            elif kind != "topics" or not len(merges):
                tracker.learn(share.occurrences[kind])
        if len(merges) and "topics" in self.forecasters:
            self._learn_and_merge(share.occurrences.get("topics"), merges)

    def to_read(self, kind: Kind) -> Forecaster:
        """With every event counted. The tally's last span may go on, so only a copy of the tracker gets that."""
        own = self.forecasters[kind]
        if kind != "watches" or not self.tally.size:
            return own
        self._empty_tally(kept=1)
        tracker = self._tracker(kind, own.tracker.grid.origin)
        tracker.restore(own.tracker.state())
        tracker.learn(self.tally.first(1))
        return Forecaster(tracker, self._settings.seed, own.learner, learns=False)

    def limit_keys(self, max_keys: int) -> None:
        self._settings = self._settings.with_max_keys(max_keys)
        for kind, forecaster in self.forecasters.items():
            forecaster.tracker.limit_keys(self._max_keys(kind))
            self._limit_parts(forecaster.tracker)

    def forget(self, kind: Kind, keys: Hashes) -> None:
        if kind == "watches":
            self._empty_tally()
        if kind in self.forecasters:
            self.forecasters[kind].tracker.forget(keys)
            self.forecasters[kind].discard(keys)

    def state(self) -> Tree:
        self._empty_tally(kept=1)
        kinds = {kind: {"start": each.tracker.grid.origin} | each.state() for kind, each in self.forecasters.items()}
        return super().state() | {"kinds": kinds}

    def restore(self, tree: Tree) -> None:
        super().restore(tree)
        for kind, saved in tree["kinds"].items():
            self._forecaster(kind, saved["start"]).restore(saved)

    def _max_keys(self, kind: Kind) -> int:
        if kind in ("items", "terms"):
            return self._settings.max_keys
        most = WATCH_KEYS if kind == "watches" else max(TOPIC_KEYS_EACH * self._settings.max_topics, FEWEST_TOPIC_KEYS)
        share = self._settings.max_keys * (1 if kind == "watches" else SEGMENT_TOPICS)
        return min(most, math.ceil(share)) if self._whole else most

    def _limit_parts(self, tracker: Tracker) -> None:
        if self._whole:
            share = self._settings.max_keys
            tracker.hawkes.refresher.window.resize(min(SEGMENT_EVENTS * share, window.SIZE))
            tracker.seasonality.most_profiles = min(math.ceil(SEGMENT_PROFILES * share), PROFILES)

    def _forecaster(self, kind: Kind, start: float) -> Forecaster:
        if kind not in self.forecasters:
            self.forecasters[kind] = self._begin(kind, start)
        return self.forecasters[kind]

    def _begin(self, kind: Kind, start: float) -> Forecaster:
        """A segment forecasts with the whole stream's learner, which keeps it cheap."""
        settings = self._settings
        tracker = self._tracker(kind, start)
        if kind == "watches" and not self._whole:  # so few keys teach a learner less than its prior knows
            return Forecaster(tracker, settings.seed, learns=False)
        if self._whole:
            return Forecaster(tracker, settings.seed, self._whole.forecasters[kind].learner, learns=False)
        return Forecaster(tracker, settings.seed)

    def _tracker(self, kind: Kind, start: float) -> Tracker:
        settings = self._settings
        max_keys = self._max_keys(kind)
        zone = time_zone(settings.timezone)
        of_segment = self._whole is not None
        tracker = Tracker(settings.horizon, max_keys, zone, settings.seed, start, kind, of_segment, settings.holidays)
        self._limit_parts(tracker)
        return tracker

    def _learn_watches(self, share: Share) -> None:
        if share.to_tally:
            self.tally.add(*share.to_tally)
            if self.tally.size > self._settings.max_keys:  # which bounds the memory of all segments together
                self._empty_tally(kept=1)
        elif "watches" in share.occurrences:
            self._empty_tally()
            self.forecasters["watches"].tracker.learn(share.occurrences["watches"])

    def _empty_tally(self, kept: int = 0) -> None:
        """Have the tracker count all but the last `kept` rows."""
        if (rows := self.tally.size - kept) > 0:
            self.forecasters["watches"].tracker.learn(self.tally.first(rows))
            self.tally.drop(rows)

    def _learn_and_merge(self, batch: Occurrences | None, merges: Ints) -> None:
        """Each merge comes at its own event, so that the end of a batch changes nothing."""
        tracker = self.forecasters["topics"].tracker
        lost_keys = topic_keys(merges[:, 1])
        is_here = (tracker.keys.find(lost_keys) >= 0) | np.isin(lost_keys, batch.key if batch else [])
        here = set(merges[is_here, 1].tolist())
        done = 0
        for event, lost, survivor in merges.tolist():
            if lost in here:
                here.add(survivor)
                if batch and (stop := int(batch.event.searchsorted(event))) > done:
                    tracker.learn(batch[done:stop])
                    done = stop
                tracker.merge(lost, survivor, str(survivor))
                self.forecasters["topics"].discard(topic_keys(np.array([lost, survivor])))
        if batch:
            tracker.learn(batch[done:])
