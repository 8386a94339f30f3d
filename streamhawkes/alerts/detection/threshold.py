"""The evidence that an alert needs, learned from the stream so that false alerts stay within their budget.

The strongest evidence of any key in each block of time goes into a histogram. Most blocks hold no news, so two of its
quantiles describe the noise, whatever the number of keys and their burstiness. The tail through those two is extended
to the point that noise passes as often as the budget allows. Real news lies beyond, and does not use the budget up.
"""

from typing import Any

import numpy as np

from streamhawkes._numba.compiling import fade, inline

BLOCKS = 8  # in a horizon
BINS = 96
BIN_WIDTH = 0.1  # in the log of the evidence
THRESHOLD = np.dtype(
    [
        ("histogram", "f8", BINS),
        ("span", "f8"),  # the horizons that it covers, decayed as it is
        ("block", "i8"),
        ("strongest", "f8"),  # evidence in this block
        ("openings", "f8"),  # of rises, decayed
        ("learned", "f8"),  # the threshold that the histogram gives
    ],
    align=True,
)

MEMORY = 1000  # blocks with any evidence
FASTEST = 1.03  # growth of the threshold in a block, so that it cannot run ahead of a story's own evidence
PRIOR_BLOCKS = 30.0  # that a young stream's are made up to
QUIET_BLOCKS = 0.5  # a horizon, to which those with evidence are made up, or a clean stream's news would be its noise
FLOOD = 3.0  # recent openings from which the threshold rises with their square
FLOOD_MEMORY = 2.0  # horizons
LOWER, UPPER = 0.5, 0.2  # the shares of blocks above the two quantiles; news in more than `UPPER` raises the threshold
POWER = 0.6  # of the evidence, whose tail is taken as exponential. 1 suits Poisson noise, and less suits burstier
STEEPEST = 0.42  # of the upper quantile: the most that the tail moves for each factor of e in rarity


def least_evidence(budget: float) -> float:
    """The nats that an alert needs however quiet the stream: 10 at the default budget."""
    return float(2 - 1.75 * np.log(budget))


@inline
def needed_evidence(threshold: Any, least: float) -> float:
    """It is higher while many rises open at once, as when a new source brings keys that were never seen."""
    return float(max(threshold.learned, least) * max(threshold.openings / FLOOD, 1.0) ** 2)


@inline
def end_block(threshold: Any, now: float, budget: float, least: float) -> None:
    """Learn from the block before `now`, if that is a new one. `budget` is in false alerts a horizon."""
    block = int(now * BLOCKS)
    if block == threshold.block:
        return
    threshold.span += (block - threshold.block) / BLOCKS
    threshold.openings *= fade((block - threshold.block) / BLOCKS / FLOOD_MEMORY)
    threshold.block = block
    if threshold.strongest <= 1:
        return
    threshold.histogram[min(int(np.log(threshold.strongest) / BIN_WIDTH), BINS - 1)] += 1
    threshold.strongest = 0.0
    threshold.span *= 1 - 1 / MEMORY
    blocks = 0.0
    for place in range(BINS):
        threshold.histogram[place] *= 1 - 1 / MEMORY
        blocks += threshold.histogram[place]
    blocks = max(blocks, PRIOR_BLOCKS + QUIET_BLOCKS * threshold.span)
    lower = _exceeded_by(threshold, LOWER * blocks) ** POWER
    upper = _exceeded_by(threshold, UPPER * blocks) ** POWER
    scale = min((upper - lower) / np.log(LOWER / UPPER), STEEPEST * upper)
    too_often = UPPER * blocks / threshold.span / budget
    fitted = max(upper + scale * np.log(too_often), 0.0) ** (1 / POWER)
    threshold.learned = min(fitted, FASTEST * max(threshold.learned, least))


@inline
def _exceeded_by(threshold: Any, blocks: float) -> float:
    """The evidence that so many blocks were above."""
    for place in range(BINS - 1, -1, -1):
        if threshold.histogram[place] >= blocks:
            return float(np.exp((place + 1 - blocks / threshold.histogram[place]) * BIN_WIDTH))
        blocks -= threshold.histogram[place]
    return 1.0
