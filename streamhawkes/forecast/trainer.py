"""Keeps samples of a tracker's forecasts, and teaches the learner from them once they have matured."""

import math
from weakref import proxy

import numpy as np

from streamhawkes._numba.compiling import Floats
from streamhawkes.forecast.blend import BlendExamples
from streamhawkes.forecast.distribution import INTERVAL, interval
from streamhawkes.forecast.features import FEATURES, blend_features, with_surges
from streamhawkes.forecast.inputs import DISTANCES, HORIZON, INPUTS, NetworkInputs, network_inputs
from streamhawkes.forecast.labels import CAPACITY, DelayedLabels
from streamhawkes.forecast.learner import Learner
from streamhawkes.forecast.network import BATCH
from streamhawkes.forecast.sampling import choose_busy, sample_keys
from streamhawkes.forecast.schedule import LearningSchedule
from streamhawkes.persistence.checkpoint import Tree
from streamhawkes.persistence.saved import Saved
from streamhawkes.tracking.features import TrackerView
from streamhawkes.tracking.occurrences import Counted
from streamhawkes.tracking.schedule import Deadline
from streamhawkes.tracking.tracker import Tracker

# The work at each stop. A pair is the least and the most: it grows with the events since the last stop.
BLEND_SAMPLE = 768, 1536  # keys
NETWORK_SAMPLE = 40, 100  # of those. It grows with the horizons since the last stop, so the ring spans every distance
STEPS = 8, 16  # of the network
EVENTS_A_STEP = 1000
FEWEST_EXAMPLES = 256  # before the network learns. Fewer are mostly from before the clock knew the stream's rhythm
SPOILED = 0.1  # of the examples. If more turn out to have been in a closure, the others are learned afresh
FEWEST_EVENTS = 8  # before the blend learns, so that the silence after a stray first event teaches nothing
RECENCY = 2.5  # how strongly the steps favour new examples; 1 is not at all

JUDGED = 5.0  # the smallest forecast whose error and range go into the record
JUDGED_AT_ONCE = 256  # examples, to spare time
RECORD = 2000  # about how many of those it covers


def _within(bounds: tuple[int, int], size: int) -> int:
    return min(max(size, bounds[0]), bounds[1])


class Trainer(Saved):
    """A `Part` of its tracker."""

    SAVED = ("schedule", "for_blend", "for_network", "learned", "judged", "rng", "record")

    def __init__(self, tracker: Tracker, learner: Learner, seed: int) -> None:
        self._tracker: Tracker = proxy(tracker)
        self._learner = learner
        self.schedule = LearningSchedule(tracker.horizon, tracker.latest)
        self.for_blend = DelayedLabels(np.array([tracker.horizon]), [(FEATURES,), (3,), (), ()])  # `BlendExamples`
        shapes = [(INPUTS,), (len(DISTANCES),), (), (), (), ()]  # `NetworkInputs`, the blend's mean, surging, grouped
        self.for_network = DelayedLabels(DISTANCES * tracker.horizon, shapes)
        self.learned = 0  # the blend's examples that it has been given
        self.judged = 0  # the network's examples that the record has been given
        self.rng = np.random.default_rng(seed)
        self.record: Floats = np.zeros(4)

    def deadlines(self) -> list[Deadline]:
        return self.schedule.deadlines()

    def observe(self, counted: Counted) -> None:
        self.for_blend.observe(counted.batch)
        self.for_network.observe(counted.batch)

    def step(self, coming: float) -> None:
        tracker = self._tracker
        view = TrackerView(tracker, max(self.schedule.due(tracker.events), tracker.latest))
        events = tracker.events - self.schedule.events
        if events and view.grain > 0.5 and view.at < tracker.latest + tracker.horizon:
            view = TrackerView(tracker, tracker.latest)  # rows of totals are forecast as they land
        self.for_blend.advance(view.at)
        self.for_network.advance(view.at)
        self.for_network.labels[:, view.grain / 2 > DISTANCES] = np.nan  # between rows of totals, nothing is known
        if self.for_network.matured[HORIZON] - self.judged > min(self.judged / 8, JUDGED_AT_ONCE):
            self._judge()
        self._teach(_within(STEPS, events // EVENTS_A_STEP))
        horizons = int(events / max(view.stream[-1] * view.per_count[-1], 1e-9))
        self._sample(view, _within(BLEND_SAMPLE, events // 8), _within(NETWORK_SAMPLE, NETWORK_SAMPLE[0] * horizons))
        self.schedule.plan(view, self.rng.random())

    def leave_out(self, start: float, end: float) -> None:
        """Learn nothing from the forecasts that reach into a closure, and make none during it."""
        times = self.for_blend.time[: self.learned]
        if np.count_nonzero(times > start) > SPOILED * len(times):
            self._learner.restore(Learner().state())
            self.learned = 0
        self.for_blend.leave_out(start, end)
        self.for_network.leave_out(start, end)
        self.schedule.soonest = max(self.schedule.soonest, end)
        self.schedule.time = max(self.schedule.time, end)

    def restore(self, tree: Tree) -> None:
        """A state of format 2 has only the record."""
        super().restore(self.state() | tree)

    def _teach(self, steps: int) -> None:
        if (matured := int(self.for_blend.matured[0])) > self.learned:
            columns, labels = self.for_blend.between(self.learned, matured)
            self._learner.blend.learn(BlendExamples(*columns), labels[:, 0])
            self.learned = matured
        ring = self.for_network
        oldest = max(ring.added - CAPACITY, 0)
        labelled = int(ring.matured[HORIZON]) - oldest
        if labelled >= FEWEST_EXAMPLES:
            back = (self.rng.random((steps, BATCH)) ** RECENCY * labelled).astype(np.int64)
            batches = (oldest + labelled - 1 - back) % CAPACITY
            self._learner.network.learn(NetworkInputs(*ring.columns[:3]), ring.labels, batches)

    def _sample(self, view: TrackerView, size: int, for_network: int) -> None:
        horizon = self._tracker.horizon
        table = self._tracker.keys
        slots, stands_for = sample_keys(table.live, view.now, size, self.rng.random())
        hashes = table.hashes[slots]
        keys = view.read(slots)
        features = blend_features(view, keys, view.ahead(horizon))
        mean = self._learner.blend.forecast(features)
        if self._tracker.events >= FEWEST_EVENTS:
            self.for_blend.add(view.at, hashes, BlendExamples(*features, mean, stands_for))

        few = choose_busy(keys.decayed, keys.idle, stands_for, for_network, self.rng.random())
        keys = keys.take(few)
        exposure = view.exposure(DISTANCES * horizon)[keys.profile]
        mean, surging = with_surges(keys, features.values[few], mean[few])
        inputs = network_inputs(view, slots[few], keys, features.values[few], mean, exposure)
        self.for_network.add(view.at, hashes[few], (*inputs, mean, surging, keys.member >= 0))

    def _judge(self) -> None:
        """Add the newly matured forecasts of one horizon to the record."""
        matured = int(self.for_network.matured[HORIZON])
        (*inputs, blend, surging, grouped), labels = self.for_network.between(self.judged, matured)
        self.judged = matured
        exposure = DISTANCES[None].repeat(len(blend), 0)
        network = self._learner.network
        past = network.predict(NetworkInputs(*inputs), blend.astype(float), surging > 0, grouped > 0, exposure)
        mean, quantiles, _ = past.at(np.ones((len(blend), 1)), INTERVAL, np.full(len(blend), np.nan))
        actual = labels[:, [HORIZON]]
        low, high = interval(mean, quantiles)
        large = (mean >= JUDGED) & (actual >= 0)
        figures = large, (low <= actual) & (actual <= high), actual, abs(actual - mean)
        self.record *= math.exp(-large.sum() / RECORD)
        self.record += [each[large].sum() for each in figures]
