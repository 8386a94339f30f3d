"""The models that the CHP paper compares with (its sections 3.1 and 3.2), learned in the same way."""

import numpy as np

from streamhawkes._numba.compiling import Floats
from streamhawkes.chp.em.ungrouped import fit_constant
from streamhawkes.chp.em.warm_start import first_guess
from streamhawkes.chp.gibbs.univariate import run_univariate, start_univariate
from streamhawkes.chp.models.components import Components
from streamhawkes.chp.models.cooperative import NO_SCALES, sample_components
from streamhawkes.chp.models.model import BatchModel
from streamhawkes.chp.models.progress import Trace
from streamhawkes.chp.observed import Observed
from streamhawkes.chp.priors import Gamma, posterior_mean
from streamhawkes.chp.selection.clustering import clustering_of
from streamhawkes.errors import InputError
from streamhawkes.hawkes.process import Process

MAX_MHP_ITEMS = 3000
_VISITS = 10_000  # by default HP draws about this many parents for each item
_FEWEST_HP_SWEEPS = 3


class Poisson(BatchModel):
    """Each item has a constant rate."""

    def _suited_sweeps(self, observed: Observed) -> int:
        return 1

    def _learn(self, observed: Observed, rng: np.random.Generator, trace: Trace) -> Components:
        prior = Gamma(*self.settings.priors.get("baseline", fit_constant(observed).baseline_prior))
        baseline = observed.baseline_scale * posterior_mean(
            prior, observed.counts, observed.span * observed.baseline_scale
        )
        return Components.single(_constant(baseline), _constant(posterior_mean(prior, np.zeros(1), observed.span)))


class HP(BatchModel):
    """Each item excites only itself, by a weight and a decay of its own."""

    def _suited_sweeps(self, observed: Observed) -> int:
        """The warm start has found each item's mode, and the busier the item, the nearer that is to its mean."""
        sweeps = super()._suited_sweeps(observed)
        needed = max(int(_VISITS / observed.counts.mean()), _FEWEST_HP_SWEEPS)
        return min(sweeps, needed) if self.settings.warm_start else sweeps

    def _learn(self, observed: Observed, rng: np.random.Generator, trace: Trace) -> Components:
        start = start_univariate(observed, self.settings)
        fixed = tuple(self.settings.priors)
        baseline, (branching, decay, priors) = run_univariate(
            observed, start, fixed, trace.burn_in, trace.sweeps, rng, trace.add
        )
        newcomer = _each_alone(
            posterior_mean(priors.baseline, np.zeros(1), observed.span),
            *(np.array([prior.shape / prior.rate]) for prior in (priors.offspring, priors.decay)),
        )
        return Components(_each_alone(baseline, branching, decay), Process(*(array[0] for array in newcomer)), True)


class MHP(BatchModel):
    """Every item excites every item by a weight of that pair's, at a decay of its own: CHP with one item a group."""

    def _learn(self, observed: Observed, rng: np.random.Generator, trace: Trace) -> Components:
        ungrouped = fit_constant(observed)
        items = len(observed.counts)
        if items > MAX_MHP_ITEMS:
            raise InputError(
                f"MHP has a weight for each pair of items, so it takes {MAX_MHP_ITEMS:,} and not {items:,}; use CHP"
            )
        decay = clustering_of(observed, ungrouped, 1 / observed.span).strongest
        guess = first_guess(observed, ungrouped, (np.eye(items) + 1 / items) / 2, decay)
        return sample_components(
            observed, guess._replace(membership=np.eye(items)), NO_SCALES, False, self.settings, rng, trace
        )


def _constant(baseline: Floats) -> Process:
    none = np.zeros((len(baseline), 0))
    return Process(baseline, none, np.zeros(0), none, np.zeros(len(baseline)), *NO_SCALES)


def _each_alone(baseline: Floats, branching: Floats, decay: Floats) -> Process:
    """A stack of processes, each of one item that is its own group."""
    weight = (branching * decay)[:, None, None]
    none = np.zeros((len(decay), 0))
    return Process(
        baseline[:, None], weight, decay[:, None], np.ones_like(weight), np.zeros((len(decay), 1)), none, none
    )
