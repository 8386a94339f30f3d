"""A tracker as it stands at some time. Looking changes nothing."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from streamhawkes.compiled import Floats, Ints, Records, fade, kernel
from streamhawkes.hawkes.branching import branching, cascade_size, remaining
from streamhawkes.hawkes.mean import group_integral, mean_alone
from streamhawkes.hawkes.process import Excitation, Process
from streamhawkes.tracking.accumulators import DECAYS, LONG, MEMORIES, SCALES
from streamhawkes.tracking.clock import HOUR, activity_by_hour
from streamhawkes.tracking.tracker import Tracker

SURE = 4.0  # standard deviations by which a key must outrun its model for its baseline to follow


class Reading(NamedTuple):
    """Some keys' accumulators, decayed to one time. Time is activity time."""

    decayed: Floats  # (keys, SCALES)
    total: Floats  # all its events
    age: Floats
    idle: Floats
    own: Floats
    baseline: Floats
    member: Ints
    regular: Ints


class Stretch(NamedTuple):
    """A span of time, as the clock and the model see it."""

    duration: float  # in activity time
    rhythm: Floats  # of each regular, on average
    stirring: Floats  # the events that the groups bring each member, and last a 0 for keys in no group


class Cascades(NamedTuple):
    intensity: Floats  # events a second
    branching: Floats
    cascade_size: Floats
    remaining: Floats


class View:
    def __init__(self, tracker: Tracker, at: float) -> None:
        self.tracker, self.at, self.now = tracker, at, tracker.activity(at)
        self.elapsed = max(self.now, 1 / 64)
        groups = tracker.groups
        self._excitation = groups.decayed * np.exp(-groups.decay * np.maximum(self.now - groups.last, 0))

    def read(self, slots: Ints) -> Reading:
        return Reading(*_read(self.tracker.keys.rows, slots, self.now, self.elapsed, self.tracker.model.span))

    @cached_property
    def stream(self) -> Floats:
        """The decayed counts of all keys together."""
        total = self.tracker.total[0]
        decayed: Floats = total["decayed"] * np.exp(-max(self.now - total["last"], 0) * DECAYS)
        return decayed

    def voices(self, rows: Records, slots: Ints) -> Floats:
        """Voices in the long memory."""
        voices: Floats = rows["voices"][slots] * np.exp(-np.maximum(self.now - rows["last"][slots], 0) * DECAYS[LONG])
        return voices

    def pace(self, start: float, stop: float) -> tuple[float, Floats]:
        """The activity between two times, and each regular's mean rhythm in it."""
        rhythm = self.tracker.rhythm
        by_hour = activity_by_hour(rhythm.clock, start, stop)
        duration = max(float(by_hour.sum()), 1e-9)
        return duration, by_hour @ rhythm.hours.rhythm / duration

    def ahead(self, seconds: float) -> Stretch:
        duration, rhythm = self.pace(self.at, self.at + seconds)
        model, stirring = self.tracker.model, np.zeros(len(self.tracker.members) + 1)
        if len(self._excitation):
            members = self._members
            alone, _ = mean_alone(model.response, duration, members.own, members.baseline, members.decayed)
            integral = group_integral(model.response, duration, self._excitation, alone @ model.process.membership)
            stirring[:-1] = model.process.weight @ integral
        return Stretch(duration, rhythm, stirring)

    def mean(self, keys: Reading, stretch: Stretch) -> Floats:
        """The Hawkes model's mean counts in a stretch ahead, before the keys' own rhythms."""
        alone, gain = mean_alone(self.tracker.model.response, stretch.duration, keys.own, keys.baseline, keys.decayed)
        return alone + gain * stretch.stirring[keys.member]

    def cascades(self, keys: Reading) -> Cascades:
        """Each key's figures, from a process of all the groups' members followed by the other keys asked for."""
        process, loose = self.tracker.model.process, np.flatnonzero(keys.member < 0)
        members, room = self._members, ((0, len(loose)), (0, 0))
        process = Process(
            np.r_[members.baseline, keys.baseline[loose]],
            np.pad(process.weight, room),
            process.decay,
            np.pad(process.membership, room),
            np.r_[process.own, keys.own[loose]],
            DECAYS,
            process.own_mix,
        )
        past = Excitation(self._excitation, np.r_[members.decayed, keys.decayed[loose]])
        row = keys.member.copy()
        row[loose] = len(members.own) + np.arange(len(loose))
        rate = process.baseline + process.weight @ past.group + process.own * (past.own @ (process.own_mix * DECAYS))
        moment = min(self.tracker.horizon, HOUR) / 64
        duration, rhythm = self.pace(self.at, self.at + moment)
        intensity = rate[row] * rhythm[keys.regular] * duration / moment
        return Cascades(intensity, branching(process)[row], cascade_size(process)[row], remaining(process, past)[row])

    @cached_property
    def _members(self) -> Reading:
        return self.read(self.tracker.members)


@kernel
def _read(rows: Records, slots: Ints, now: float, elapsed: float, span: float) -> tuple[Any, ...]:
    """A slot of -1 reads as a key without events.

    The baseline is the key's background share of its rate over the window's span. A refresh may be long in coming, so
    it also follows any shorter memory that is too high for the model to explain.
    """
    n = len(slots)
    decayed = np.zeros((n, SCALES))
    total, age, idle, own, baseline = np.zeros(n), np.zeros(n), np.zeros(n), np.zeros(n), np.zeros(n)
    member, regular = np.zeros(n, np.int64), np.zeros(n, np.int64)
    steady = 0
    while steady < SCALES and MEMORIES[steady] < span:
        steady += 1
    exposure = -MEMORIES[min(steady, SCALES - 1)] * np.expm1(-elapsed * DECAYS[min(steady, SCALES - 1)])
    for key in range(n):
        if slots[key] < 0:
            continue
        row = rows[slots[key]]
        quiet, background, surge = max(now - row.last, 0.0), np.float64(row.background), 0.0
        for s in range(SCALES):
            decayed[key, s] = row.decayed[s] * fade(quiet * DECAYS[s])
        if decayed[key, SCALES - 1] * background**2 > SURE**2:
            for s in range(SCALES):
                surge = max(surge, (background * decayed[key, s] - SURE * np.sqrt(decayed[key, s])) * DECAYS[s])
        total[key], age[key], idle[key], own[key] = row.count, max(now - row.born, 0.0), quiet, row.own
        member[key], regular[key] = row.member, row.regular
        if span > 0 and steady < SCALES:
            rate = decayed[key, steady] / exposure
        else:
            rate = total[key] / max(age[key], span if span > 0 else elapsed)
        baseline[key] = max(background * rate, surge)
    return (decayed, total, age, idle, own, baseline, member, regular)
