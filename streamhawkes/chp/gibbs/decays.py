"""Metropolis-Hastings for the groups' decays (section 4.1 §3 of the CHP paper)."""

import numpy as np

from streamhawkes._numba.compiling import Bools, Floats
from streamhawkes.chp.gibbs.chain import Chain, ChildrenByParent
from streamhawkes.chp.observed import Observed, group_exposure
from streamhawkes.chp.priors import Gamma, Priors


def propose_decays(prior: Gamma, children: Floats, delay: Floats, rng: np.random.Generator) -> Floats:
    """Draws from what the posterior would be if the span cut no children off. Unlike a random walk, it has no step
    to tune."""
    return rng.gamma(prior.shape + children, 1 / (prior.rate + delay))


def accept_decays(
    priors: Priors, proposed: Floats, shape: Floats, before: Floats, after: Floats, rng: np.random.Generator
) -> Bools:
    """Which proposals stand, given the exposures `before` and `after`. `shape` is each group's children, with the
    prior's pseudo-counts."""
    log_ratio = shape * np.log((before + priors.offspring.rate) / (after + priors.offspring.rate))
    return np.asarray((-rng.standard_exponential(len(proposed)) < log_ratio) & (proposed >= priors.slowest))


def draw_decays(observed: Observed, chain: Chain, by_parent: ChildrenByParent, rng: np.random.Generator) -> Chain:
    """One proposal for each group."""
    children, delay = by_parent.by_group(chain.group, len(chain.decay))
    priors = chain.priors
    proposed = propose_decays(priors.decay, children, delay, rng)
    before, after = (group_exposure(observed, chain.group, decay) for decay in (chain.decay, proposed))
    shape = children + priors.offspring.shape * observed.popularity.sum()
    return chain._replace(
        decay=np.where(accept_decays(priors, proposed, shape, before, after, rng), proposed, chain.decay)
    )
