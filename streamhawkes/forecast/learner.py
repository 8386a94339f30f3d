"""All that is learned from matured forecasts. It holds nothing about any key, so several forecasters can read one."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from streamhawkes._numba.compiling import Float32s, Floats
from streamhawkes.forecast.blend import Blend
from streamhawkes.forecast.network import Network
from streamhawkes.persistence.checkpoint import Tree
from streamhawkes.persistence.saved import Saved


class LearnerSummary(NamedTuple):
    """What it takes to forecast as a learner does, and how much each part has learned from."""

    blend: Floats
    examples: int
    network: Float32s
    steps: int


class Learner(Saved):
    SAVED = ("blend", "network")

    def __init__(self, blend: Blend | None = None, network: Network | None = None) -> None:
        self.blend = blend or Blend()
        self.network = network or Network()

    def restore(self, tree: Tree) -> None:
        """A state of format 2 has no network, and starts from the prior."""
        super().restore({"network": self.network.state()} | tree)

    def summary(self) -> LearnerSummary:
        return LearnerSummary(self.blend.weights, self.blend.taken, self.network.weights, self.network.steps)

    @classmethod
    def pooled(cls, summaries: Sequence[LearnerSummary]) -> Self:
        """A learner to read, with the mean weights of several. Networks that began at one prior average well."""
        blends, examples, networks, steps = map(np.array, zip(*summaries, strict=True))
        learner = cls(network=Network(np.average(networks, 0, steps + 1).astype(np.float32)))
        learner.blend.weights = np.average(blends, 0, examples + 1)
        return learner
