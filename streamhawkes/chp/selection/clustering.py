"""Whether events follow one another more than the ungrouped model expects, and how soon.

This is a score test for one group of all items. Any groups cause such clustering, so without it there are none.
"""

from typing import NamedTuple

import numpy as np

from streamhawkes._numba.compiling import Float32s, Floats, lean_kernel
from streamhawkes._numba.simd import WIDTH, block_at, fades, padded
from streamhawkes.chp.em.soft import rates_of, without_groups
from streamhawkes.chp.em.ungrouped import Ungrouped
from streamhawkes.chp.observed import Observed


class Clustering(NamedTuple):
    """The test at a ladder of decays, from the slowest."""

    decay: Floats
    z_score: Floats

    @property
    def strongest(self) -> float:
        """The decay with the highest z-score."""
        return float(self.decay[self.z_score.argmax()])

    def peak(self, slowest: float, least: float) -> float | None:
        """The decay from `slowest` on with the highest z-score, if that is `least` or more and tops the next slower's.

        A drift in the rates also looks like clustering, but the more so the slower the decay.
        """
        peaks = (self.decay >= slowest) & (self.z_score >= least) & (np.diff(self.z_score, prepend=np.inf) > 0)
        return float(self.decay[peaks][self.z_score[peaks].argmax()]) if peaks.any() else None


def multiplicity(observed: Observed) -> float:
    """The mean number of events at an event's instant, itself included."""
    return float(np.square(np.bincount(np.cumsum(observed.gaps[:-1] > 0))).sum() / len(observed.time))


def clustering_of(observed: Observed, ungrouped: Ungrouped, slowest: float) -> Clustering:
    """The test, at decays no slower than `slowest`."""
    events = len(observed.time)
    rate = events / observed.span
    decay = np.geomspace(max(slowest, rate * 1e-4), max(slowest, rate * 1e4), WIDTH)
    weight = (observed.counts / events)[observed.item] / rates_of(observed, without_groups(ungrouped)).intensity
    weighted_level, left = np.zeros((2, WIDTH))
    # The excitation starts at its mean. From 0, its slow rise would pass for clustering.
    _sum_excitation(observed.gaps, weight, padded(decay), padded(rate / decay), weighted_level, left)
    ratio = decay * weighted_level / np.maximum(events + rate / decay - left, 1)
    steady = weight.sum() / observed.span  # the ratio at no decay
    # Events that come w at an instant, as the terms of a text do, make the standard error w times as large.
    return Clustering(decay, (ratio / steady - 1) * np.sqrt(2 * events * rate / decay) / multiplicity(observed))


@lean_kernel
def _sum_excitation(
    gaps: Float32s, weight: Floats, decays: Float32s, start: Float32s, weighted_level: Floats, left: Floats
) -> None:
    """Add up the decayed count of earlier events times each event's weight. `left` gets the count's last value."""
    ladder = block_at(0)
    decay = decays[ladder]
    level = start[ladder]
    waiting = 0
    for event in range(len(weight)):
        if gaps[event] > 0:
            level = (level + waiting) * fades(decay * gaps[event])
            waiting = 0
        weighted_level[ladder] += level * weight[event]
        waiting += 1
    left[ladder] = (level + waiting) * fades(decay * gaps[-1])
