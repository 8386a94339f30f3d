"""Each key's Hawkes process at one time, from the last refresh and the key's counters, and the figures that follow."""

from functools import cached_property
from typing import NamedTuple
from weakref import proxy

import numpy as np

from streamhawkes._numba.compiling import Floats, Ints, Records, fade, inline, kernel
from streamhawkes.hawkes.branching import cascade_size, remaining
from streamhawkes.hawkes.burnout import KeyProcesses, Steps, descendants, mean_events
from streamhawkes.hawkes.mean import group_integrals, group_jumps
from streamhawkes.hawkes.process import Excitation
from streamhawkes.tracking.accumulators import DECAYS, LONG, MEMORIES, SCALES
from streamhawkes.tracking.clock import HOUR
from streamhawkes.tracking.reading import Reader, Reading, Span
from streamhawkes.tracking.refresh.parameters import NEW, SIZES

# These were chosen by the pinball loss of the paths on five public logs, and judged on five others.
PRESENT = 3  # the memory whose events show the gain: one horizon
GAIN_PRIOR = 3.0  # the shape of its prior, whose mean is 1. A lower one follows a rise sooner, and noise too
BURNOUT = 0.5  # times the count in the next longer memory. A higher one suits lasting keys, and a lower one cascades
RATE_PRIOR = 10.0  # events that tie a key's rate in a shorter memory to that in a longer one
OVER = 0.01  # the odds that a key has ended, before its silence is weighed against the gaps between its cascades
SHORTEST_LIFE = 4.0  # horizons that are added to a key's life, so that a young one is not taken to have ended at once
SURE = 3.0  # standard deviations by which a burst must exceed...
BURST = 2.0  # ...so many times the key's rate before it

LIFE = Steps.of(2.0 ** np.r_[-4, -4:8], DECAYS)  # a cascade is followed through these, for 256 horizons


class CascadeFigures(NamedTuple):
    intensity: Floats  # events a second
    branching: Floats
    cascade_size: Floats
    remaining: Floats  # the descendants of its past events


class GroupFlow(NamedTuple):
    """The groups until some times ahead, with each member's own cascades folded into its group's."""

    jump: Floats  # (K, K)
    inflow: Floats  # (times, K): the events that no group causes
    integral: Floats  # (times, K): the mean of ∫G


class HawkesView:
    def __init__(self, view: Reader) -> None:
        self._view: Reader = proxy(view)
        self._live = view.tracker.hawkes
        self.model = self._live.model
        groups = self._live.groups
        self.excitation = groups.decayed * np.exp(-groups.decay * np.maximum(view.now - groups.last, 0))

    @cached_property
    def members(self) -> Ints:
        """The slot of each row of the model, or -1."""
        return self._live.members()

    def parameters(
        self, slots: Ints, decayed: Floats, total: Floats, age: Floats, idle: Floats
    ) -> tuple[Floats, Floats, Floats, Ints, Floats]:
        """The last five fields of a `Reading`, given the first four."""
        model = self.model
        stream = self._view.stream, self._view.per_count, model.process.own_mix, model.span or self._view.elapsed
        return _parameters(self._live.parameters, model.new_keys, slots, decayed, total, age, idle, *stream)

    def processes(self, keys: Reading) -> KeyProcesses:
        burnout = BURNOUT * keys.decayed[:, PRESENT + 1] + 1
        mix = self.model.process.own_mix
        return KeyProcesses(keys.decayed, keys.baseline, keys.own, keys.gain, burnout, DECAYS, mix)

    def group_flow(self, times: Floats) -> GroupFlow:
        """Until these rising activity times from now. There must be groups."""
        process, members = self.model.process, self._members
        steps = Steps.of(np.diff(times, prepend=0), DECAYS)
        alone = mean_events(self.processes(members), steps, np.zeros(len(members.own)))
        inflow = alone.cumsum(1).T @ process.membership
        within = 1 - Steps.of(times[-1:], DECAYS).carried[0] @ process.own_mix
        jump, damping = group_jumps(process, 1 / (1 - members.own * within))
        return GroupFlow(jump, inflow, damping * group_integrals(jump, process.decay, self.excitation, inflow, times))

    def from_groups(self, duration: float) -> Floats:
        """`Span.from_groups`, for a duration in activity time."""
        if not len(self.excitation):
            return np.zeros(1)
        return np.append(self.model.process.weight @ self.group_flow(np.array([duration])).integral[0], 0)

    def mean(self, keys: Reading, span: Span) -> Floats:
        """The model's mean counts in a span ahead, taken in one step, before the keys' own seasonal profiles."""
        steps = Steps.of(np.array([span.duration]), DECAYS)
        from_groups = span.from_groups[np.maximum(keys.member, -1)]
        return mean_events(self.processes(keys), steps, from_groups)[:, 0]

    def cascades(self, keys: Reading) -> CascadeFigures:
        """N∞ is a key's own cascade, times what each of its events sets off through its group."""
        process = self.model.process
        processes = self.processes(keys)
        rate = keys.gain * (keys.baseline + keys.own * np.einsum("as,s->a", keys.decayed, process.own_mix * DECAYS))
        size = 1 + descendants(processes, LIFE, True)
        figures = np.array([rate, 1 - 1 / size, size, descendants(processes, LIFE, False)])
        if (grouped := keys.member >= 0).any():
            rate, children, multiplier, still_to_come = self._through_groups[:, keys.member[grouped]]
            figures[:, grouped] += rate, children, size[grouped] * (multiplier - 1), still_to_come
        moment = min(self._view.tracker.horizon, HOUR) / 64
        duration, seasonal = self._view.pace(self._view.at, self._view.at + moment)
        figures[0] *= seasonal[keys.profile] * duration / moment
        return CascadeFigures(*figures)

    @cached_property
    def _through_groups(self) -> Floats:
        """(4, members): what the groups add to λ and to n*, their factor on N∞, and what they add to `remaining`."""
        members = self._members
        process = self.model.process._replace(own=members.own)
        children = process.membership @ (process.weight.sum(0) / process.decay)
        own_remaining = members.own * (members.decayed @ process.own_mix) / (1 - members.own)
        with_groups = remaining(process, Excitation(self.excitation, members.decayed))
        multiplier = cascade_size(process) * (1 - members.own)
        return np.array([process.weight @ self.excitation, children, multiplier, with_groups - own_remaining])

    @cached_property
    def _members(self) -> Reading:
        return self._view.read(self.members)


@kernel
def _parameters(
    parameters: Records, new_keys: Records, slots: Ints, decayed: Floats, total: Floats, age: Floats, idle: Floats,
    stream: Floats, per_count: Floats, mix: Floats, span: float,
) -> tuple[Floats, Floats, Floats, Ints, Floats]:  # fmt: skip
    """The gain is the mean of its Gamma posterior: the latest events, over those that μ and α expected."""
    own = np.zeros(len(slots))
    baseline = np.zeros(len(slots))
    gain = np.full(len(slots), 1.0)
    member = np.full(len(slots), -1)
    batch = np.full(len(slots), 1.0)
    exposure = _exposure_weights(mix)
    steady = 0  # the first memory that is as long as the span
    while steady < SCALES and MEMORIES[steady] < span:
        steady += 1
    for key in range(len(slots)):
        if slots[key] < 0:
            continue
        row = parameters[slots[key]]
        if row.member == NEW:
            row = new_keys[min(int(np.log2(max(total[key], 1.0))), SIZES - 1)]
        member[key] = row.member
        batch[key] = row.dispersion
        grouped = max(1 - row.background - row.own, 0.0) if row.member >= 0 else 0.0  # the shares of its events
        triggered = row.own if row.member >= 0 else max(row.own, _burst(decayed, key, batch[key], stream, per_count))

        in_span = decayed[key, steady] * per_count[steady] if steady < SCALES else total[key] / max(age[key], span)
        usual = _usual_rate(decayed, key, in_span, steady, per_count)
        cascades = (1 - triggered) * in_span * span
        # One large cascade says little about the next: α's odds combine harmonically with the number of cascades.
        lasting = triggered * (cascades + 1) / (cascades + 1 + triggered)
        gap = (age[key] - idle[key] + SHORTEST_LIFE) / ((1 - triggered) * total[key] + 1) + 1  # between its cascades
        alive = fade(idle[key] / gap) / (fade(idle[key] / gap) + OVER)
        own[key] = lasting * alive
        baseline[key] = (1 - grouped - lasting) * usual * alive * (cascades / (cascades + 1)) ** 2

        expected = baseline[key] / per_count[PRESENT]
        for s in range(SCALES):
            expected += own[key] * exposure[s] * decayed[key, s]
        gain[key] = (GAIN_PRIOR + (1 - grouped) * decayed[key, PRESENT]) / (GAIN_PRIOR + expected)
    return own, baseline, gain, member, batch


@inline
def _burst(decayed: Floats, key: int, batch: float, stream: Floats, per_count: Floats) -> float:
    """The share of a key's latest events that is surely a burst, which the next refresh would put down to α.

    Its earlier events give the rate without a burst. That rises with the other keys', as a swing of all is no burst.
    """
    latest, earlier = decayed[key, PRESENT], decayed[key, SCALES - 1] - decayed[key, PRESENT]
    steady = per_count[SCALES - 1] / (per_count[PRESENT] - per_count[SCALES - 1] + 1e-9)
    others = (stream[PRESENT] - latest) / (stream[SCALES - 1] - stream[PRESENT] - earlier + SURE**2)
    return float((latest - SURE * np.sqrt(batch * latest) - BURST * (earlier + 1) * max(steady, others)) / (latest + 1))


@inline
def _usual_rate(decayed: Floats, key: int, in_span: float, steady: int, per_count: Floats) -> float:
    """A mean of the key's rate in the window's span, and those in shorter memories as far as its events show them."""
    usual = rate = in_span
    for s in range(min(LONG, steady - 1), LONG - 2, -1):
        rate *= (decayed[key, s] + RATE_PRIOR) / (rate / per_count[s] + RATE_PRIOR)
        usual = (usual + rate) / 2
    return usual


@kernel
def _exposure_weights(mix: Floats) -> Floats:
    """The weights on a key's decayed counts that give its past excitation, decayed as the count of `PRESENT` is.

    For a decay δ, and that memory's decay d, it is δ (X_d − X_δ) / (δ − d). At δ = d its two neighbours stand in.
    """
    weights = np.zeros(SCALES)
    for s in range(SCALES):
        if s != PRESENT:
            share = mix[s] + mix[PRESENT] / 2 * (abs(s - PRESENT) == 1)
            weights[s] = -share * DECAYS[s] / (DECAYS[s] - DECAYS[PRESENT])
            weights[PRESENT] -= weights[s]
    return weights
