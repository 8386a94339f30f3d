"""A tracker, the learner that turns its features into forecasts, and the trainer that teaches the learner."""

import numpy as np

from streamhawkes._numba.compiling import Floats, Hashes
from streamhawkes.forecast.learner import Learner
from streamhawkes.forecast.trainer import Trainer
from streamhawkes.persistence.checkpoint import Tree
from streamhawkes.persistence.saved import Saved
from streamhawkes.tracking.tracker import Tracker


class Forecaster(Saved):
    """With `learns` false it only reads a learner that another forecaster trains and saves."""

    SAVED = ("tracker",)

    def __init__(self, tracker: Tracker, seed: int, learner: Learner | None = None, learns: bool = True) -> None:
        self.tracker = tracker
        self.learner = learner or Learner()
        self.trainer = Trainer(tracker, self.learner, seed) if learns else None
        if self.trainer:
            tracker.parts.insert(1, self.trainer)  # after the closures, whose days it must not learn from
            tracker.closures.on_closure = self.trainer.leave_out

    @property
    def record(self) -> Floats:
        """Of recent large forecasts: how many, how many were in their range, their events, their absolute error."""
        return self.trainer.record if self.trainer else np.zeros(4)

    def discard(self, keys: Hashes) -> None:
        """Learn no more from the pending forecasts of keys that were merged or forgotten."""
        if self.trainer:
            self.trainer.for_blend.discard(keys)
            self.trainer.for_network.discard(keys)

    def state(self) -> Tree:
        return super().state() | {
            "learner": self.trainer and self.learner.state(),
            "trainer": self.trainer and self.trainer.state(),
        }

    def restore(self, tree: Tree) -> None:
        super().restore(tree)
        if self.trainer and tree["learner"]:
            self.learner.restore(tree["learner"])
            self.trainer.restore(tree["trainer"])
