"""A tracker as it stands at some time. Looking changes nothing."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from streamhawkes._numba.compiling import Floats, Ints, Records, fade, kernel
from streamhawkes.hawkes.branching import branching, cascade_size, remaining
from streamhawkes.hawkes.mean import group_integral, mean_alone
from streamhawkes.hawkes.process import Excitation, Process
from streamhawkes.tracking.accumulators import DECAYS, LONG, MEMORIES, SCALES
from streamhawkes.tracking.clock import HOUR, activity_by_hour
from streamhawkes.tracking.tracker import Tracker

SURE = 4.0  # standard deviations by which a key must outrun its model for its baseline to follow
BRIEFEST = 0.25  # the shortest memory that it follows


class Reading(NamedTuple):
    """Some keys' accumulators, decayed to one time. Time is activity time."""

    decayed: Floats  # (keys, SCALES)
    total: Floats  # all its events
    age: Floats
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
        self.tracker, self.at, latest = tracker, at, tracker.activity(tracker.latest)
        # The spacing of a stream whose events come in lumps, such as daily totals; near 0 for any other.
        spacing = min((latest + 1) / tracker.instants, 1.0)
        self.grain = max(spacing * (1 - tracker.instants / max(tracker.events, 1)), 1e-9)
        self.now = max(tracker.activity(at) - self.grain, latest)  # silence says nothing until the next lump is due
        self.elapsed = self.now + 1 / tracker.instants  # a first instant stands for a horizon
        groups = tracker.groups
        self._excitation = groups.decayed * np.exp(-groups.decay * np.maximum(self.now - groups.last, 0))
        self._stir = tracker.model.process.weight @ self._excitation  # what the groups add to each member's intensity

    def read(self, slots: Ints) -> Reading:
        rows, span = self.tracker.keys.rows, self.tracker.model.span or self.elapsed
        return Reading(*_read(rows, slots, self.now, self.per_count, self._stir, span, max(self.grain, BRIEFEST)))

    @cached_property
    def per_count(self) -> Floats:
        """The steady rate that each unit of a decayed count stands for. No memory outreaches the stream."""
        rate: Floats = np.expm1(-self.grain * DECAYS) / np.expm1(-self.elapsed * DECAYS) / self.grain
        return rate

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
            alone, _ = mean_alone(self.tracker.response, duration, members.own, members.baseline, members.decayed)
            integral = group_integral(
                self.tracker.response, duration, self._excitation, alone @ model.process.membership
            )
            stirring[:-1] = model.process.weight @ integral
        return Stretch(duration, rhythm, stirring)

    def mean(self, keys: Reading, stretch: Stretch) -> Floats:
        """The Hawkes model's mean counts in a stretch ahead, before the keys' own rhythms."""
        alone, gain = mean_alone(self.tracker.response, stretch.duration, keys.own, keys.baseline, keys.decayed)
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
def _read(
    rows: Records, slots: Ints, now: float, per_count: Floats, stir: Floats, span: float, briefest: float
) -> tuple[Any, ...]:
    """The fields of a `Reading`. A slot of -1 reads as a key without events.

    The baseline is the key's background share of its rate over the window's span. A refresh may be long in coming, so
    it also takes up a surge in any shorter memory, as far as the key's own events and its groups do not explain it.
    """
    n = len(slots)
    decayed = np.zeros((n, SCALES))
    total, age, own, baseline = np.zeros(n), np.zeros(n), np.zeros(n), np.zeros(n)
    member, regular = np.zeros(n, np.int64), np.zeros(n, np.int64)
    steady = 0
    while steady < SCALES and MEMORIES[steady] < span:
        steady += 1
    for key in range(n):
        if slots[key] < 0:
            continue
        row = rows[slots[key]]
        quiet = max(now - row.last, 0.0)
        for s in range(SCALES):
            decayed[key, s] = row.decayed[s] * fade(quiet * DECAYS[s])
        total[key], age[key], own[key] = row.count, max(now - row.born, 0.0), row.own
        member[key], regular[key] = row.member, row.regular
        rate = decayed[key, steady] * per_count[steady] if steady < SCALES else total[key] / max(age[key], span)
        surge, fresh = 0.0, max(1 - own[key], 0.1)
        margin = SURE * np.sqrt(max(row.clumping, 1 / fresh**2))
        if decayed[key, SCALES - 1] > margin**2:
            for s in range(steady - 1, -1, -1):
                sure = (decayed[key, s] - margin * np.sqrt(decayed[key, s])) * per_count[s]
                if MEMORIES[s] >= briefest and sure > rate + surge:
                    surge = decayed[key, s] * per_count[s] - rate
        baseline[key] = row.background * rate + max(fresh * surge - (stir[row.member] if row.member >= 0 else 0), 0)
    return decayed, total, age, own, baseline, member, regular
