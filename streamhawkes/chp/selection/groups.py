"""A window's groups: several, one or none, whichever passes the trial clearly better than all that are simpler."""

import numpy as np

from streamhawkes._numba.compiling import Ints
from streamhawkes.chp.em.merging import merge_alike
from streamhawkes.chp.em.polish import polish
from streamhawkes.chp.em.soft import Estimate, expect, without_groups
from streamhawkes.chp.em.tied import CROWDED, covarying_groups, fit_tied, overlap_of
from streamhawkes.chp.em.warm import QUICK, find_groups, one_group, revise_groups
from streamhawkes.chp.gibbs.sampler import Moves, run, start_from
from streamhawkes.chp.observed import Observed
from streamhawkes.chp.selection.holdout import Trial

_HOPELESS = 32  # the overlap from which EM on soft memberships finds nothing
_KEPT = 0.75  # of the old groups. If a revision keeps fewer, they have changed too much for it
_WORK, _FEWEST_SWEEPS, _MOST_SWEEPS = 150_000, 2, 12  # the sampler visits about so many events
_CONCENTRATION = 1e-9  # a group that the sampler adds has passed no held-out test, so it needs strong evidence


def best_groups(
    trial: Trial, hint: Ints, revise: bool, decay: float, slowest: float, rng: np.random.Generator
) -> Estimate | None:
    """The events cluster at `decay`. With `revise`, groups are sought only if those of the `hint` fail."""
    whole, early, alone = trial.whole, trial.early, trial.alone
    overlap = overlap_of(early, decay)
    if overlap > CROWDED:
        single = fit_tied(early, alone, np.zeros_like(hint), decay, slowest)
    else:
        single = one_group(early, alone, decay, slowest)
    none, one = trial.score(without_groups(alone)), trial.score(single)

    if revise and overlap <= CROWDED:
        revised = revise_groups(early, alone, hint, decay, slowest)
        if len(revised.decay) >= _KEPT * (hint.max() + 1) and trial.score(revised).clearly_beats(none, one):
            return _sample(whole, revised, slowest, rng)

    soft = find_groups(early, alone, hint, decay, slowest, QUICK, rng) if overlap < _HOPELESS else None
    tied = covarying_groups(early, alone, slowest, rng) if overlap > CROWDED else None
    if rivals := [rival for rival in (soft, tied) if rival]:
        score, several = trial.best_of(rivals)
        if score.clearly_beats(none, one):
            if several is tied:  # the sampler would hardly move from there
                return covarying_groups(whole, trial.whole_alone, slowest, rng) or tied
            return _sample(whole, several, slowest, rng)
    return _sample(whole, single, slowest, rng) if one.clearly_beats(none) else None


def _sample(observed: Observed, start: Estimate, slowest: float, rng: np.random.Generator) -> Estimate:
    """A short run on the whole window. One group stays one, since more did not predict better."""
    sample, moves = start_from(observed, polish(observed, start, slowest), slowest), Moves(len(start.decay) > 1)
    chain = sample.chain._replace(priors=sample.chain.priors._replace(concentration=_CONCENTRATION))
    sweeps = min(max(_WORK // len(observed.time), _FEWEST_SWEEPS), _MOST_SWEEPS)
    estimate = run(observed, sample._replace(chain=chain), moves, sweeps // 2, sweeps, rng).estimate
    return merge_alike(observed, estimate, expect(observed, estimate), alike=1.0)  # likeness would undo the trial
