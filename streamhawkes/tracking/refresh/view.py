"""The Hawkes model's closed forms at one time: baselines, mean counts, intensities and cascade sizes."""

from functools import cached_property
from typing import Any, NamedTuple
from weakref import proxy

import numpy as np

from streamhawkes._numba.compiling import Floats, Ints, Records, inline, kernel
from streamhawkes.hawkes.branching import branching, cascade_size, remaining
from streamhawkes.hawkes.mean import group_integral, mean_alone
from streamhawkes.hawkes.process import Excitation
from streamhawkes.tracking.accumulators import DECAYS, MEMORIES, SCALES
from streamhawkes.tracking.clock import HOUR
from streamhawkes.tracking.reading import Reader, Reading, Span
from streamhawkes.tracking.refresh.parameters import NEW, SIZES

SURE = 4.0  # standard deviations by which a key must exceed its model for its baseline to follow
BRIEFEST = 0.25  # the shortest memory that it follows
MOST_BURST = 0.99  # the α that a burst can give, so that N∞ stays finite
BURST = 3.0  # times its usual rate. A key's own daily rhythm seldom reaches that


class CascadeFigures(NamedTuple):
    intensity: Floats  # events a second
    branching: Floats
    cascade_size: Floats
    remaining: Floats


class HawkesView:
    def __init__(self, view: Reader) -> None:
        self._view: Reader = proxy(view)
        self._live = view.tracker.hawkes
        self.model = self._live.model
        groups = self._live.groups
        self._excitation = groups.decayed * np.exp(-groups.decay * np.maximum(view.now - groups.last, 0))
        self._group_intensity = self.model.process.weight @ self._excitation  # what the groups add to each member's

    @cached_property
    def members(self) -> Ints:
        """The slot of each row of the model, or -1."""
        return self._live.members()

    def parameters(self, slots: Ints, decayed: Floats, total: Floats, age: Floats) -> tuple[Any, ...]:
        """The last four fields of a `Reading`, given the first three."""
        view = self._view
        stream = view.per_count, self._group_intensity, self.model.span or view.elapsed, max(view.grain, BRIEFEST)
        return _parameters(self._live.parameters, self.model.new_keys, slots, decayed, total, age, *stream)

    def from_groups(self, duration: float) -> Floats:
        """`Span.from_groups`, for a duration in activity time."""
        process, response = self.model.process, self._live.response
        caused = np.zeros(len(process.own) + 1)
        if len(self._excitation):
            members = self._members
            alone, _ = mean_alone(response, duration, members.own, members.baseline, members.decayed)
            caused[:-1] = process.weight @ group_integral(
                response, duration, self._excitation, alone @ process.membership
            )
        return caused

    def mean(self, keys: Reading, span: Span) -> Floats:
        """The model's mean counts in a span ahead, before the keys' own seasonal profiles."""
        alone, gain = mean_alone(self._live.response, span.duration, keys.own, keys.baseline, keys.decayed)
        return alone + gain * span.from_groups[keys.member]

    def cascades(self, keys: Reading) -> CascadeFigures:
        process = self.model.process
        from_groups = np.append(self._group_intensity, 0)[keys.member]
        rate = keys.baseline + from_groups + keys.own * np.einsum("as,s->a", keys.decayed, process.own_mix * DECAYS)
        moment = min(self._view.tracker.horizon, HOUR) / 64
        duration, seasonal = self._view.pace(self._view.at, self._view.at + moment)
        own = self.with_bursts(keys).own
        with np.errstate(divide="ignore", invalid="ignore"):
            size = 1 / np.maximum(1 - own, 0)
            figures = np.array([own, size, own * np.einsum("as,s->a", keys.decayed, process.own_mix) * size])
        figures[2, own >= 1] = np.inf
        if (grouped := keys.member >= 0).any():
            figures[:, grouped] = self._member_figures[:, keys.member[grouped]]
        return CascadeFigures(rate * seasonal[keys.profile] * duration / moment, *figures)

    def with_bursts(self, keys: Reading) -> Reading:
        """The keys, with a burst that the last refresh has not seen put down to self-excitation, not to the baseline.

        A stationary process has the rate μ / (1 − α). So a key at r times its usual rate has α = 1 − 1 / r at least.
        Its usual rate rises with that of all other keys, since a swing of the whole stream is no burst.
        """
        view = self._view
        span = self.model.span or view.elapsed
        memories = max(view.grain, BRIEFEST), span
        own, baseline = _bursts(keys, view.stream, view.per_count, *memories)
        return keys._replace(own=own, baseline=baseline)

    @cached_property
    def _member_figures(self) -> Floats:
        """(3, members): n*, N∞ and the events still to come."""
        process = self.model.process
        past = Excitation(self._excitation, self._members.decayed)
        return np.array([branching(process), cascade_size(process), remaining(process, past)])

    @cached_property
    def _members(self) -> Reading:
        return self._view.read(self.members)


@kernel
def _parameters(
    parameters: Records, new_keys: Records, slots: Ints, decayed: Floats, total: Floats, age: Floats,
    per_count: Floats, group_intensity: Floats, span: float, briefest: float,
) -> tuple[Any, ...]:  # fmt: skip
    """The baseline is the key's background share of its rate over the window's span.

    A refresh may be long in coming, so the baseline also takes up a surge in any shorter memory, as far as the key's
    own events and its groups do not explain it.
    """
    own = np.zeros(len(slots))
    baseline = np.zeros(len(slots))
    member = np.zeros(len(slots), np.int64)
    dispersion = np.ones(len(slots))
    steady = _steady_memory(span)
    for key in range(len(slots)):
        if slots[key] < 0:
            continue
        row = parameters[slots[key]]
        if row.member == NEW:
            row = new_keys[min(int(np.log2(max(total[key], 1.0))), SIZES - 1)]
        own[key] = row.own
        member[key] = row.member
        dispersion[key] = row.dispersion
        rate = decayed[key, steady] * per_count[steady] if steady < SCALES else total[key] / max(age[key], span)
        surge = 0.0
        fresh = max(1 - own[key], 0.1)
        margin = SURE * np.sqrt(max(row.dispersion, 1 / fresh**2))
        if decayed[key, SCALES - 1] > margin**2:
            for s in range(steady - 1, -1, -1):
                sure = (decayed[key, s] - margin * np.sqrt(decayed[key, s])) * per_count[s]
                if MEMORIES[s] >= briefest and sure > rate + surge:
                    surge = decayed[key, s] * per_count[s] - rate
        explained = group_intensity[row.member] if row.member >= 0 else 0.0
        baseline[key] = row.background * rate + max(fresh * surge - explained, 0)
    return own, baseline, member, dispersion


@kernel
def _bursts(keys: Reading, stream: Floats, per_count: Floats, briefest: float, span: float) -> tuple[Floats, Floats]:
    """Each key's α and μ. The usual rate is that of the events older than the burst's memory, within `span`."""
    own = keys.own.copy()
    baseline = keys.baseline.copy()
    steady = min(_steady_memory(span), SCALES - 1)
    for key in range(len(own)):
        decayed = keys.decayed[key]
        if keys.member[key] >= 0 or decayed[steady] < SURE**2:
            continue
        for s in range(steady):
            share = per_count[steady] / per_count[s]  # of the long memory's count that the short one holds, if steady
            others = (stream[s] - decayed[s] + SURE**2 * share) / (stream[steady] - decayed[steady] + SURE**2)
            share = max(share, min(others, 1.0))
            usual = share * max(decayed[steady] - decayed[s], 0.0) / max(1 - share, 1e-9) + 1
            sure = decayed[s] - SURE * np.sqrt(decayed[s] * keys.dispersion[key])
            if MEMORIES[s] >= briefest and sure > BURST * usual:
                own[key] = max(own[key], min(1 - usual / decayed[s], MOST_BURST))
        if own[key] > keys.own[key]:
            baseline[key] *= (1 - own[key]) / (1 - keys.own[key])
    return own, baseline


@inline
def _steady_memory(span: float) -> int:
    """The first memory that is as long as the span, or `SCALES`."""
    steady = 0
    while steady < SCALES and MEMORIES[steady] < span:
        steady += 1
    return steady
