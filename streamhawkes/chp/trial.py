"""Rival models learn from the first four fifths of the events, and are scored on the last."""

from typing import NamedTuple

import numpy as np

from streamhawkes.chp.observed import Observed, observe
from streamhawkes.chp.soft import Estimate
from streamhawkes.chp.ungrouped import Ungrouped, echoes_of, fit_constant, fit_ungrouped
from streamhawkes.compiled import Floats
from streamhawkes.hawkes.likelihood import intensities, log_likelihood

_CLEARLY = 3  # standard errors
_SHORTEST = 0.1  # of the span


class Score(NamedTuple):
    """How well a model foresaw the last fifth."""

    log_likelihood: float
    log_intensity: Floats  # at each event

    def clearly_beats(self, other: "Score") -> bool:
        error = np.sqrt(np.sum((self.log_intensity - other.log_intensity) ** 2) + 1)
        return bool(self.log_likelihood - other.log_likelihood > _CLEARLY * error)


class Trial(NamedTuple):
    """The events that rivals may learn from, and the model of them without groups."""

    whole: Observed
    early: Observed
    alone: Ungrouped
    own_decay: Floats
    own_mix: Floats

    def score(self, rival: Estimate) -> Score:
        """Items that only begin in the last fifth keep the ungrouped model, since no rival could place them."""
        time, item, first, seen = self.whole.time, self.whole.item, len(self.early.time), self.early.counts > 0
        process = rival.process(self.own_decay, self.own_mix)
        process = process._replace(
            baseline=np.where(seen, process.baseline, self.alone.baseline),
            weight=process.weight * seen[:, None],
            membership=process.membership * seen[:, None],
            own=np.where(seen, process.own, self.alone.own),
        )
        fit = log_likelihood(process, time, item, first, self.early.span, self.whole.span)
        return Score(fit, np.log(intensities(process, time, item)[first:]))

    def best_of(self, rivals: list[Estimate]) -> tuple[Score, Estimate]:
        return max(((self.score(rival), rival) for rival in rivals), key=lambda pair: pair[0].log_likelihood)


def trial_of(observed: Observed, own_decay: Floats) -> Trial | None:
    """None if the early events take too little of the time to learn from. `own_decay` may be empty."""
    first = len(observed.time) * 4 // 5
    if observed.time[first - 1] < _SHORTEST * observed.span:
        return None
    early = observe(observed.time[:first], observed.item[:first], len(observed.counts), observed.time[first - 1])
    if not len(own_decay):
        return Trial(observed, early, fit_constant(early), own_decay, own_decay)
    echoes = echoes_of(early, own_decay)
    alone, mix = fit_ungrouped(early, echoes)
    return Trial(observed, echoes.mixed_into(early, mix), alone, own_decay, mix)
