"""The CHP paper's sampler (section 4.1): a start, a sweep, and the mean of many sweeps."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from streamhawkes._numba.compiling import Floats, Ints
from streamhawkes.chp.em.soft import Estimate, expect, learned_priors
from streamhawkes.chp.em.ungrouped import Ungrouped, refit
from streamhawkes.chp.gibbs.chain import BASELINE, MAX_GROUPS, OWN, UNDRAWN, Chain, sort_by_parent
from streamhawkes.chp.gibbs.decays import draw_decays
from streamhawkes.chp.gibbs.groups import draw_groups
from streamhawkes.chp.gibbs.parents import draw_parents
from streamhawkes.chp.observed import Observed, group_exposure
from streamhawkes.chp.priors import Priors, improve, improve_decay, posterior_mean, replace_priors

_LASTING = 0.9  # the mean number of items that a group must hold to be reported

Watch = Callable[[float, int], None]  # takes a sample's log-likelihood and its number of groups


class Moves(NamedTuple):
    """What a sweep changes besides the parents and the decays."""

    groups: bool = True
    fixed_priors: tuple[str, ...] = ()  # fields of `Priors` that are left as they are


class ChainSample(NamedTuple):
    """A chain, and the counts that its next sweep starts from."""

    chain: Chain
    causes: Floats  # as `ChildrenByParent.causes`
    log_likelihood: float = np.nan  # of the events, each at the intensity that the other events' parents imply


class PosteriorMeans(NamedTuple):
    """Means over the sweeps after burn-in."""

    estimate: Estimate  # groups go from the fastest decay to the slowest
    priors: Priors  # the last
    exposure: Floats  # (K)


def start_from(observed: Observed, estimate: Estimate, slowest: float) -> ChainSample:
    """A sample to sweep from. The estimate's memberships are 0 and 1."""
    expected = expect(observed, estimate)
    parent = np.full(len(observed.time), UNDRAWN)
    priors = learned_priors(observed, estimate, expected)._replace(slowest=slowest)
    chain = Chain(estimate.membership.argmax(1), estimate.decay.clip(slowest), parent, priors)
    return ChainSample(chain, np.column_stack([expected.caused, expected.self_excited, expected.spontaneous]))


def sweep(observed: Observed, sample: ChainSample, moves: Moves, rng: np.random.Generator) -> ChainSample:
    """Draw the parents, the groups and the decays once, and improve the priors."""
    chain, log_intensity = draw_parents(observed, sample.chain, sample.causes, rng)
    by_parent = sort_by_parent(observed, chain.parent)
    if moves.groups and len(chain.group) > 1:
        chain = draw_groups(observed, chain, by_parent, rng)
    chain = draw_decays(observed, chain, by_parent, rng)
    causes = by_parent.causes(chain.group, len(chain.decay))
    chain = chain._replace(priors=_improve_priors(observed, chain, causes, moves.fixed_priors))
    return ChainSample(
        chain, causes, log_intensity - len(observed.time)
    )  # a fitted model expects the events that it saw


def run(
    observed: Observed,
    sample: ChainSample,
    moves: Moves,
    burn_in: int,
    sweeps: int,
    rng: np.random.Generator,
    watch: Watch = lambda *_: None,
) -> PosteriorMeans:
    """Sweep `sweeps` times, telling `watch` of each sample, and average those after the first `burn_in`."""
    means = _Means(observed, MAX_GROUPS if moves.groups else len(sample.chain.decay))
    for turn in range(sweeps):
        sample = sweep(observed, sample, moves, rng)
        # The first sweep's counts are the start's, which has seen each event's own parent.
        watch(sample.log_likelihood if turn else np.nan, len(sample.chain.decay))
        if turn >= burn_in:
            means.add(sample, means.match(sample.chain) if moves.groups else np.arange(len(sample.chain.decay)))
    return means.posterior(sample.chain.priors)


def _improve_priors(observed: Observed, chain: Chain, causes: Floats, fixed: tuple[str, ...]) -> Priors:
    priors = chain.priors
    exposure = group_exposure(observed, chain.group, chain.decay)
    better = {
        "baseline": improve(priors.baseline, causes[:, BASELINE], observed.span * observed.baseline_scale),
        "own": improve(priors.own, causes[:, OWN], observed.own_exposure),
        "offspring": improve(priors.offspring, causes[:, :OWN], exposure, observed.popularity[:, None]),
        "decay": improve_decay(priors.decay, chain.decay),
    }
    return replace_priors(priors, better, fixed)


class _Means:
    """Sums over samples. A sample numbers its groups as it likes, so each is first matched to a column here."""

    def __init__(self, observed: Observed, columns: int) -> None:
        self.observed = observed
        items = len(observed.counts)
        self.member = np.zeros((items, columns))
        self.caused = np.zeros((columns, items))
        self.present, self.exposure, self.log_decay = np.zeros((3, columns))
        self.uncaused = np.zeros((items, 2))
        self.samples = 0

    def match(self, chain: Chain) -> Ints:
        """Each group, the largest first, takes the free column that has held its members most, or else a fresh one."""
        taken = 1e-6 * self.present
        column = np.empty(len(chain.decay), np.int64)
        for group in np.argsort(-np.bincount(chain.group), kind="stable"):
            column[group] = (self.member[chain.group == group].sum(0) - taken).argmax()
            taken[column[group]] = np.inf
        return column

    def add(self, sample: ChainSample, column: Ints) -> None:
        chain = sample.chain
        exposure = group_exposure(self.observed, chain.group, chain.decay)
        self.member[np.arange(len(chain.group)), column[chain.group]] += 1
        self.caused[column] += sample.causes[:, :OWN].T
        self.present[column] += 1
        self.exposure[column] += exposure
        self.log_decay[column] += np.log(chain.decay)
        self.uncaused += sample.causes[:, OWN:]
        self.samples += 1

    def posterior(self, priors: Priors) -> PosteriorMeans:
        """The means of section 4.1 §4, for the groups that are some item's likeliest and did not just come and go."""
        observed = self.observed
        size = self.member.sum(0) / self.samples
        lasting = np.flatnonzero(size >= min(_LASTING, size.max()))
        held = self.member + 1e-9 * size * ~self.member[:, lasting].any(1, keepdims=True)
        kept = np.unique(lasting[held[:, lasting].argmax(1)])
        kept = kept[np.argsort(-self.log_decay[kept] / self.present[kept], kind="stable")]
        member = held.take(kept, 1)
        present = self.present[kept]
        caused = self.caused[kept].T.copy() / present
        exposure = self.exposure[kept] / present
        offspring = posterior_mean(priors.offspring, caused, exposure, observed.popularity[:, None])
        self_excited, spontaneous = self.uncaused.T / self.samples
        ungrouped = Ungrouped(spontaneous, self_excited, priors.baseline, priors.own)
        ungrouped = refit(observed, ungrouped, spontaneous, self_excited, False)
        decay = np.exp(self.log_decay[kept] / present)
        estimate = Estimate(ungrouped, member / member.sum(1, keepdims=True), offspring, decay)
        return PosteriorMeans(estimate, priors, exposure)
