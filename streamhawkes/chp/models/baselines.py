"""The models that the CHP paper compares with (its sections 3.1 and 3.2), learned in the same way."""

import numpy as np

from streamhawkes._numba.compiling import Floats
from streamhawkes.chp.em.ungrouped import fit_constant
from streamhawkes.chp.em.warm import first_guess
from streamhawkes.chp.gibbs.separate import run_separate, start_separate
from streamhawkes.chp.models.blocks import Blocks
from streamhawkes.chp.models.cooperative import NO_SCALES, sample_blocks
from streamhawkes.chp.models.model import Model
from streamhawkes.chp.models.progress import Trace
from streamhawkes.chp.observed import Observed
from streamhawkes.chp.priors import Gamma, posterior_mean
from streamhawkes.chp.selection.clustering import clustering_of
from streamhawkes.errors import InputError
from streamhawkes.hawkes.process import Process

MAX_MHP_ITEMS = 3000
_VISITS, _FEWEST_HP_SWEEPS = 10_000, 3  # by default HP draws about so many parents for each item


class Poisson(Model):
    """Each item has a constant rate."""

    def _suited_sweeps(self, observed: Observed) -> int:
        return 1

    def _learn(self, observed: Observed, rng: np.random.Generator, trace: Trace) -> Blocks:
        prior = Gamma(*self.settings.priors.get("baseline", fit_constant(observed).baseline_prior))
        baseline = observed.stature * posterior_mean(prior, observed.counts, observed.span * observed.stature)
        return Blocks.single(_constant(baseline), _constant(posterior_mean(prior, np.zeros(1), observed.span)))


class HP(Model):
    """Each item excites only itself, by a weight and a decay of its own."""

    def _suited_sweeps(self, observed: Observed) -> int:
        """The warm start has found each item's mode, and the busier the item, the nearer that is to its mean."""
        sweeps = super()._suited_sweeps(observed)
        needed = max(int(_VISITS / observed.counts.mean()), _FEWEST_HP_SWEEPS)
        return min(sweeps, needed) if self.settings.warm_start else sweeps

    def _learn(self, observed: Observed, rng: np.random.Generator, trace: Trace) -> Blocks:
        start, fixed = start_separate(observed, self.settings), tuple(self.settings.priors)
        baseline, (branching, decay, priors) = run_separate(
            observed, start, fixed, trace.burn_in, trace.sweeps, rng, trace.add
        )
        newcomer = _each_alone(
            posterior_mean(priors.baseline, np.zeros(1), observed.span),
            *(np.array([prior.shape / prior.rate]) for prior in (priors.offspring, priors.decay)),
        )
        return Blocks(_each_alone(baseline, branching, decay), Process(*(array[0] for array in newcomer)), True)


class MHP(Model):
    """Every item excites every item by a weight of that pair's, at a decay of its own: CHP with one item a group."""

    def _learn(self, observed: Observed, rng: np.random.Generator, trace: Trace) -> Blocks:
        alone, items = fit_constant(observed), len(observed.counts)
        if items > MAX_MHP_ITEMS:
            raise InputError(
                f"MHP has a weight for each pair of items, so it takes {MAX_MHP_ITEMS:,} and not {items:,}; use CHP"
            )
        decay = clustering_of(observed, alone, 1 / observed.span).strongest
        guess = first_guess(observed, alone, (np.eye(items) + 1 / items) / 2, decay)
        return sample_blocks(observed, guess._replace(membership=np.eye(items)), False, self.settings, rng, trace)


def _constant(baseline: Floats) -> Process:
    none = np.zeros((len(baseline), 0))
    return Process(baseline, none, np.zeros(0), none, np.zeros(len(baseline)), *NO_SCALES)


def _each_alone(baseline: Floats, branching: Floats, decay: Floats) -> Process:
    """A stack of processes, each of one item that is its own group."""
    weight, none = (branching * decay)[:, None, None], np.zeros((len(decay), 0))
    return Process(
        baseline[:, None], weight, decay[:, None], np.ones_like(weight), np.zeros((len(decay), 1)), none, none
    )
