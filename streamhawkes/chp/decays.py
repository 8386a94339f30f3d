"""Metropolis-Hastings for the groups' decays (section 4.1 §3 of the CHP paper)."""

import numpy as np

from streamhawkes.chp.chain import Chain, Family
from streamhawkes.chp.observed import Observed, group_exposure
from streamhawkes.chp.priors import Gamma
from streamhawkes.compiled import Floats


def propose_decays(prior: Gamma, children: Floats, delay: Floats, rng: np.random.Generator) -> Floats:
    """Draws from what the posterior would be if the span cut no children off. Unlike a random walk, it has no step
    to tune."""
    return rng.gamma(prior.shape + children, 1 / (prior.rate + delay))


def draw_decays(observed: Observed, chain: Chain, family: Family, rng: np.random.Generator) -> Chain:
    """Propose each group a decay, and accept it by the change in the group's exposure."""
    children, priors = np.bincount(chain.group, np.diff(family.first)), chain.priors
    proposed = propose_decays(priors.decay, children, np.bincount(chain.group, family.delay), rng)
    before, after = (group_exposure(observed, chain.group, decay) for decay in (chain.decay, proposed))
    shape = children + priors.offspring.shape * observed.popularity.sum()
    log_ratio = shape * np.log((before + priors.offspring.rate) / (after + priors.offspring.rate))
    accepted = (-rng.standard_exponential(len(proposed)) < log_ratio) & (proposed >= priors.slowest)
    return chain._replace(decay=np.where(accepted, proposed, chain.decay))
