"""HP: each item excites only itself, at a decay of its own (equation 1 of the CHP paper).

The sampler is CHP's with every item a group that excites no other item: Gibbs for the parents, Metropolis-Hastings for
the decays, and Newton steps for the priors, which all items share.
"""

import math
from typing import NamedTuple

import numpy as np

from streamhawkes._numba.compiling import Floats, Ints, fade, kernel
from streamhawkes.chp.em.modes import find_modes
from streamhawkes.chp.gibbs.decays import accept_decays, propose_decays
from streamhawkes.chp.gibbs.sampler import Watch
from streamhawkes.chp.observed import Observed, group_exposure
from streamhawkes.chp.priors import Gamma, Priors, improve, improve_decay, posterior_mean, replace_priors, vague
from streamhawkes.chp.settings import SamplerSettings
from streamhawkes.hawkes.channels import find_source


class Univariate(NamedTuple):
    """Each item's own excitation. Priors call its branching factor `offspring`."""

    branching: Floats
    decay: Floats
    priors: Priors


def start_univariate(observed: Observed, settings: SamplerSettings) -> Univariate:
    """Half of all events triggered after about one gap or, for a warm start, each item's likeliest values."""
    items = len(observed.counts)
    slowest = 1 / observed.span
    branching = np.full(items, 0.5)
    baseline = observed.counts * (1 - branching) / observed.span
    decays = np.full(items, len(observed.time) / observed.span)
    priors = Priors(vague(baseline / observed.baseline_scale), Gamma(1.0, 1.0), vague(branching), vague(decays))
    priors = settings.over(priors)._replace(slowest=slowest)
    if settings.warm_start:
        _, branching, decays = find_modes(observed, np.column_stack([baseline, branching, decays]), priors).T.copy()
    return Univariate(branching.clip(0.01, 0.99), decays, priors)


def run_univariate(
    observed: Observed,
    start: Univariate,
    fixed_priors: tuple[str, ...],
    burn_in: int,
    sweeps: int,
    rng: np.random.Generator,
    watch: Watch,
) -> tuple[Floats, Univariate]:
    """The baselines and the rest, as means of the sweeps after the first `burn_in`."""
    counts = observed.counts
    span = observed.span * observed.baseline_scale
    each = np.arange(len(observed.counts))
    time = observed.time[np.argsort(observed.item, kind="stable")]
    first = np.append(0, counts.cumsum()).astype(np.int64)
    children = start.branching * counts
    decay = start.decay
    priors = start.priors
    triggered = start.branching.repeat(np.diff(first))
    exposure = group_exposure(observed, each, decay)
    sums = np.zeros((3, len(counts)))
    for turn in range(sweeps):
        shape = np.stack([counts - children + priors.baseline.shape, children + priors.offspring.shape])
        scale = np.stack(
            [observed.baseline_scale / (span + priors.baseline.rate), decay / (exposure + priors.offspring.rate)]
        )
        children, delay = np.zeros((2, len(counts)))
        watch(_draw(time, first, decay, shape, scale, triggered, children, delay, rng) - len(time), len(counts))

        proposed = propose_decays(priors.decay, children, delay, rng)
        after = group_exposure(observed, each, proposed)
        accepted = accept_decays(priors, proposed, children + priors.offspring.shape, exposure, after, rng)
        decay = np.where(accepted, proposed, decay)
        exposure = np.where(accepted, after, exposure)
        better = {
            "baseline": improve(priors.baseline, counts - children, span),
            "offspring": improve(priors.offspring, children, exposure),
            "decay": improve_decay(priors.decay, decay),
        }
        priors = replace_priors(priors, better, fixed_priors)
        if turn >= burn_in:
            sums += children, exposure, np.log(decay)
    children, exposure, log_decay = sums / (sweeps - burn_in)
    baseline = observed.baseline_scale * posterior_mean(priors.baseline, counts - children, span)
    return baseline, Univariate(posterior_mean(priors.offspring, children, exposure), np.exp(log_decay), priors)


@kernel
def _draw(
    time: Floats,
    first: Ints,
    decay: Floats,
    shape: Floats,
    scale: Floats,
    triggered: Floats,
    children: Floats,
    delay: Floats,
    rng: np.random.Generator,
) -> float:
    """Draw the parents of events that are sorted by item, as `parents.draw_parents` does. `shape` and `scale` have a
    row for the baseline and one for excitation, and `triggered` says how far each event counts in the second."""
    past_level = np.empty_like(time)
    log_intensity = 0.0
    product = 1.0
    for row in range(len(decay)):
        spontaneous = shape[0, row]
        excited = shape[1, row]
        level = 0.0
        counted = first[row]
        for event in range(first[row], first[row + 1]):
            gap = time[event] - time[counted]
            while gap > 0 and counted < event:
                past_level[counted] = level = level + 1
                counted += 1
            level *= fade(decay[row] * gap)
            spontaneous = spontaneous - 1 + triggered[event]
            excited = excited - triggered[event]
            jump = excited * scale[1, row]
            total = jump * level + spontaneous * scale[0, row]
            product *= total
            if not 1e-100 < product < 1e100:  # one logarithm serves many events
                log_intensity = log_intensity + math.log(product)
                product = 1.0
            height = rng.random() * total
            triggered[event] = height < jump * level
            if triggered[event]:
                parent = find_source(time, past_level, first[row], counted, decay[row], time[event], height / jump)
                children[row] += 1
                delay[row] += time[event] - time[parent]
            spontaneous = spontaneous + 1 - triggered[event]
            excited = excited + triggered[event]
    return log_intensity + math.log(product)
