"""A window's groups: several, one or none, whichever predicts held-out events clearly better than all simpler ones."""

from typing import Literal

import numpy as np

from streamhawkes._numba.compiling import Ints
from streamhawkes.chp.em.soft import Estimate, without_groups
from streamhawkes.chp.em.tied import HIGH_OVERLAP, covarying_groups, fit_tied, overlap_of
from streamhawkes.chp.em.warm_start import QUICK, find_groups, one_group, revise_groups
from streamhawkes.chp.gibbs.sampler import Moves, run, start_from
from streamhawkes.chp.observed import Observed
from streamhawkes.chp.selection.clustering import multiplicity
from streamhawkes.chp.selection.holdout import Holdout

Search = Literal["none", "known", "several"]  # the groups that are tried; "several" costs ten times as much as "none"

_MOST_SOFT_OVERLAP = 32  # the overlap from which EM on soft memberships finds nothing
_BASKETS = 1.5  # the multiplicity from which a first search for several groups needs one group to beat none
_KEPT = 0.75  # of the old groups. If a revision keeps fewer, they have changed too much for it
_WORK = 150_000  # the sampler visits about this many events
_FEWEST_SWEEPS, _MOST_SWEEPS = 2, 12
_CONCENTRATION = 1e-9  # a group that the sampler adds has passed no held-out test, so it needs strong evidence


def best_groups(
    holdout: Holdout, hint: Ints, search: Search, decay: float, slowest: float, rng: np.random.Generator
) -> Estimate | None:
    """The events cluster at `decay`. Where the `hint`'s groups are "known", others are sought only if those fail."""
    whole, whole_ungrouped, early, ungrouped = holdout
    overlap = overlap_of(early, decay)
    if overlap > HIGH_OVERLAP:
        single = fit_tied(early, ungrouped, np.zeros(len(early.counts), np.int64), decay, slowest)
    else:
        single = one_group(early, ungrouped, decay, slowest)
    one, none = holdout.score(single), holdout.score(without_groups(ungrouped))
    simple = single if one.clearly_beats(none) else None
    # The items of baskets are correlated without any cascade, which makes a search very long.
    is_hopeless = multiplicity(early) > _BASKETS and not simple
    if hint.max() <= 0 and (search != "several" or is_hopeless):
        return simple

    if search != "several" and overlap <= HIGH_OVERLAP:
        revised = revise_groups(early, ungrouped, hint, decay, slowest)
        if len(revised.decay) >= _KEPT * (hint.max() + 1) and holdout.score(revised).clearly_beats(none, one):
            return revised

    soft = find_groups(early, ungrouped, decay, slowest, QUICK, rng) if overlap < _MOST_SOFT_OVERLAP else None
    tied = covarying_groups(early, ungrouped, slowest, rng) if overlap > HIGH_OVERLAP else None
    if candidates := [candidate for candidate in (soft, tied) if candidate]:
        score, several = holdout.best_of(candidates)
        if score.clearly_beats(none, one):
            # The covariance's are found again on all the events, since the sampler seldom moves an item there.
            return (covarying_groups(whole, whole_ungrouped, slowest, rng) or tied) if several is tied else soft
    return simple


def sampled(observed: Observed, start: Estimate, slowest: float, rng: np.random.Generator) -> Estimate:
    """The means of a short run of the Gibbs sampler. One group stays one, since more did not predict better."""
    sample = start_from(observed, start, slowest)
    moves = Moves(len(start.decay) > 1)
    chain = sample.chain._replace(priors=sample.chain.priors._replace(concentration=_CONCENTRATION))
    sweeps = min(max(_WORK // len(observed.time), _FEWEST_SWEEPS), _MOST_SWEEPS)
    return run(observed, sample._replace(chain=chain), moves, sweeps // 2, sweeps, rng).estimate
