"""A Hawkes process's events and true parameters, as both sides see them. It needs only numpy."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from replay.bench.worker import Facts

Array = NDArray[Any]
REHEARSAL = 1000  # events


class Cascades:
    """The first `fitted` events end at `end`. The rest are held out."""

    def __init__(self, path: str) -> None:
        self.saved = dict(np.load(path))
        self.time, self.item, self.baseline = (self.saved[name] for name in ("time", "item", "baseline"))
        self.fitted, self.items = int(self.saved["fitted"]), len(self.baseline)
        self.end = float(self.time[self.fitted - 1])

    @property
    def decay(self) -> float:
        """The first group's, which is every group's in an input that has one decay."""
        return float(self.saved["decay"][0])

    @property
    def adjacency(self) -> Array:
        """The events of each item (rows) that one event of an item (columns) directly begets."""
        return np.asarray(self.saved["weight"] / self.saved["decay"] @ self.saved["membership"].T)

    def by_item(self, events: int) -> list[Array]:
        """The first events' times, in an array for each item."""
        return [self.time[:events][self.item[:events] == item] for item in range(self.items)]

    def score(self, baseline: Array, adjacency: Array, decay: float) -> float:
        """The held-out log-likelihood of a process with one decay."""
        level, offspring, total = np.zeros(self.items), adjacency.sum(0), 0.0
        for event in range(max(self.fitted - REHEARSAL, 1), len(self.time)):
            gap, item = self.time[event] - self.time[event - 1], self.item[event]
            left = np.exp(-decay * gap)
            if event >= self.fitted:
                total += np.log(baseline[item] + decay * left * (adjacency[item] @ level))
                total -= baseline.sum() * gap + (1 - left) * (offspring @ level)
            level *= left
            level[item] += 1
        return float(total)

    def judge(self, held_out: float) -> Facts:
        """How much of the way from constant rates to the true process a held-out log-likelihood goes."""
        rate = (np.bincount(self.item[: self.fitted], minlength=self.items) + 0.5) / self.end
        constant = np.log(rate[self.item[self.fitted :]]).sum() - rate.sum() * (self.time[-1] - self.end)
        gain = float((held_out - constant) / (self.saved["held_out"] - constant))
        return {"gain": gain, "note": f"{gain:.3f} of the true gain"}
