"""Candidate models learn from the first four fifths of the events, and are scored on the last."""

from typing import NamedTuple

import numpy as np

from streamhawkes._numba.compiling import Floats
from streamhawkes.chp.em.soft import Estimate, expect, rates_of, without_groups
from streamhawkes.chp.em.ungrouped import Ungrouped, refit
from streamhawkes.chp.observed import Observed, earliest, sum_by
from streamhawkes.hawkes.likelihood import decayed_counts

_CLEARLY = 3  # standard errors
_SHORTEST = 0.1  # the least share of the span that the early events must take
_PASSES = 6  # of EM to refit the ungrouped model to the early events. Too few would only favour it over groups


class HoldoutScore(NamedTuple):
    """How well a model predicted the last fifth."""

    log_likelihood: float
    log_intensity: Floats  # summed at each instant, since simultaneous events are not independent evidence

    def clearly_beats(self, *others: "HoldoutScore") -> bool:
        return all(self.log_likelihood - other.log_likelihood > _CLEARLY * self._error(other) for other in others)

    def _error(self, other: "HoldoutScore") -> float:
        return float(np.sqrt(np.sum((self.log_intensity - other.log_intensity) ** 2) + 1))


class Holdout(NamedTuple):
    """All the events, and the `early` ones that candidates may learn from, each with its model without groups."""

    whole: Observed
    whole_ungrouped: Ungrouped
    early: Observed
    ungrouped: Ungrouped

    def score(self, candidate: Estimate) -> HoldoutScore:
        """Items that only begin in the last fifth keep the ungrouped model, since no candidate could place them."""
        whole = self.whole
        early = self.early
        seen = self.early.counts > 0
        baseline, own = (
            np.where(seen, *pair) for pair in zip(candidate.ungrouped[:2], self.ungrouped[:2], strict=True)
        )
        membership = candidate.membership * seen[:, None]
        offspring = candidate.offspring * seen[:, None]
        candidate = Estimate(
            candidate.ungrouped._replace(baseline=baseline, own=own), membership, offspring, candidate.decay
        )
        rates = rates_of(whole, candidate)
        expected = baseline.sum() * (whole.span - early.span) + np.sum(own * (whole.own_exposure - early.own_exposure))
        expected += offspring.sum(0) @ (rates.exposure - rates_of(early, candidate).exposure)
        log_intensity = np.log(rates.intensity[len(early.time) :])
        by_instant = sum_by(np.cumsum(whole.gaps[len(early.time) : -1] > 0), log_intensity)
        return HoldoutScore(float(log_intensity.sum() - expected), by_instant)

    def best_of(self, candidates: list[Estimate]) -> tuple[HoldoutScore, Estimate]:
        return max(
            ((self.score(candidate), candidate) for candidate in candidates), key=lambda pair: pair[0].log_likelihood
        )


def holdout_of(observed: Observed, ungrouped: Ungrouped, own_decay: Floats, own_mix: Floats) -> Holdout | None:
    """None if the early events take too little of the time to learn from. The kernel is that of `observed.own_rate`."""
    early = earliest(observed, len(observed.time) * 4 // 5)
    if early.span < _SHORTEST * observed.span:
        return None
    cut_off = decayed_counts(early.span - early.time, early.item, len(early.counts), own_decay)
    exposure = np.einsum("as,s->a", np.maximum(early.counts[:, None] - cut_off, 0), own_mix)
    early = early._replace(own_rate=observed.own_rate[: len(early.time)], own_exposure=exposure)
    fit = ungrouped
    for turn in range(_PASSES):
        expected = expect(early, without_groups(fit))
        fit = refit(early, fit, expected.spontaneous, expected.self_excited, turn % 2 == 0)
    return Holdout(observed, ungrouped, early, fit)
