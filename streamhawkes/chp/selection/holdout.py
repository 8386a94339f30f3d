"""Rival models learn from the first four fifths of the events, and are scored on the last."""

from typing import NamedTuple

import numpy as np

from streamhawkes._numba.compiling import Floats
from streamhawkes.chp.em.soft import Estimate, expect, rates_of, without_groups
from streamhawkes.chp.em.ungrouped import Ungrouped, refit
from streamhawkes.chp.observed import Observed, earliest
from streamhawkes.hawkes.likelihood import decayed_counts

_CLEARLY = 3  # standard errors
_SHORTEST = 0.1  # of the span
_PASSES = 6  # in which the ungrouped model forgets the last fifth. What it keeps can only count against groups


class Score(NamedTuple):
    """How well a model foresaw the last fifth."""

    log_likelihood: float
    log_intensity: Floats  # at each event

    def clearly_beats(self, *others: "Score") -> bool:
        return all(self.log_likelihood - other.log_likelihood > _CLEARLY * self._error(other) for other in others)

    def _error(self, other: "Score") -> float:
        return float(np.sqrt(np.sum((self.log_intensity - other.log_intensity) ** 2) + 1))


class Trial(NamedTuple):
    """All the events, and the `early` ones that rivals may learn from, each with its model without groups."""

    whole: Observed
    whole_alone: Ungrouped
    early: Observed
    alone: Ungrouped

    def score(self, rival: Estimate) -> Score:
        """Items that only begin in the last fifth keep the ungrouped model, since no rival could place them."""
        whole, early, seen = self.whole, self.early, self.early.counts > 0
        baseline, own = (np.where(seen, *pair) for pair in zip(rival.alone[:2], self.alone[:2], strict=True))
        membership, offspring = rival.membership * seen[:, None], rival.offspring * seen[:, None]
        rival = Estimate(rival.alone._replace(baseline=baseline, own=own), membership, offspring, rival.decay)
        rates = rates_of(whole, rival)
        expected = baseline.sum() * (whole.span - early.span) + np.sum(
            own * (whole.echo_exposure - early.echo_exposure)
        )
        expected += offspring.sum(0) @ (rates.exposure - rates_of(early, rival).exposure)
        log_intensity = np.log(rates.intensity[len(early.time) :])
        return Score(float(log_intensity.sum() - expected), log_intensity)

    def best_of(self, rivals: list[Estimate]) -> tuple[Score, Estimate]:
        return max(((self.score(rival), rival) for rival in rivals), key=lambda pair: pair[0].log_likelihood)


def trial_of(observed: Observed, alone: Ungrouped, own_decay: Floats, own_mix: Floats) -> Trial | None:
    """None if the early events take too little of the time to learn from. The kernel is that of `observed.echo`."""
    early = earliest(observed, len(observed.time) * 4 // 5)
    if early.span < _SHORTEST * observed.span:
        return None
    cut_off = decayed_counts(early.span - early.time, early.item, len(early.counts), own_decay)
    exposure = np.einsum("as,s->a", np.maximum(early.counts[:, None] - cut_off, 0), own_mix)
    early = early._replace(echo=observed.echo[: len(early.time)], echo_exposure=exposure)
    fit = alone
    for turn in range(_PASSES):
        expected = expect(early, without_groups(fit))
        fit = refit(early, fit, expected.spontaneous, expected.echoed, turn % 2 == 0)
    return Trial(observed, alone, early, fit)
