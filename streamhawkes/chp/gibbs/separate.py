"""HP: each item excites only itself, at a decay of its own (equation 1 of the CHP paper).

The sampler is CHP's with every item a group that no other item hears: Gibbs for the parents, Metropolis-Hastings for
the decays, and Newton steps for the priors, which all items share.
"""

import math
from typing import NamedTuple

import numpy as np

from streamhawkes._numba.compiling import Floats, Ints, fade, kernel
from streamhawkes.chp.em.modes import find_modes
from streamhawkes.chp.em.ungrouped import echoes_of, fit_ungrouped
from streamhawkes.chp.gibbs.decays import accept_decays, propose_decays
from streamhawkes.chp.gibbs.sampler import Watch
from streamhawkes.chp.observed import Observed, earliest, group_exposure
from streamhawkes.chp.priors import Gamma, Priors, improve, improve_decay, posterior_mean, replace_priors, vague
from streamhawkes.chp.settings import Settings
from streamhawkes.hawkes.channels import find_source

_WARM_EVENTS, _WARM_EACH = 50_000, 4000  # the most events, in all and for each item, that the first guess is made from
_WARM_SCALES = 12


class Separate(NamedTuple):
    """Each item's own excitation. Priors call its branching factor `offspring`."""

    branching: Floats
    decay: Floats
    priors: Priors


def start_separate(observed: Observed, settings: Settings) -> Separate:
    """Half of all events begotten after about one gap or, for a warm start, each item's likeliest values."""
    items, slowest = len(observed.counts), 1 / observed.span
    branching, decay = np.full(items, 0.5), len(observed.time) / observed.span
    early = earliest(observed, min(len(observed.time), _WARM_EVENTS, _WARM_EACH * items))
    if settings.warm_start and early.span > early.time[0]:
        branching, decay = _shared_kernel(early)
    baseline, decays = observed.counts * (1 - branching) / observed.span, np.full(items, max(decay, slowest))
    priors = Priors(vague(baseline / observed.stature), Gamma(1.0, 1.0), vague(branching), vague(decays))
    priors = settings.over(priors)._replace(slowest=slowest)
    if settings.warm_start:
        _, branching, decays = find_modes(observed, np.column_stack([baseline, branching, decays]), priors).T.copy()
    return Separate(branching.clip(0.01, 0.99), decays, priors)


def _shared_kernel(observed: Observed) -> tuple[Floats, float]:
    """The items' branching factors on a mix of time scales that all share, and its typical decay."""
    gaps, slowest = np.diff(observed.time), 10 / observed.span
    scales = np.geomspace(slowest, max(slowest, 1 / np.quantile(gaps[gaps > 0], 0.01)), _WARM_SCALES)
    alone, mix = fit_ungrouped(observed, echoes_of(observed, scales))
    return alone.own.clip(0.01, 0.95), math.exp(mix @ np.log(scales))


def run_separate(
    observed: Observed,
    start: Separate,
    fixed_priors: tuple[str, ...],
    burn_in: int,
    sweeps: int,
    rng: np.random.Generator,
    watch: Watch,
) -> tuple[Floats, Separate]:
    """The baselines and the rest, as means of the sweeps after the first `burn_in`."""
    counts, span, each = observed.counts, observed.span * observed.stature, np.arange(len(observed.counts))
    time, first = (
        observed.time[np.argsort(observed.item, kind="stable")],
        np.append(0, counts.cumsum()).astype(np.int64),
    )
    children, decay, priors = start.branching * counts, start.decay, start.priors
    begotten, exposure = start.branching.repeat(np.diff(first)), group_exposure(observed, each, decay)
    sums = np.zeros((3, len(counts)))
    for turn in range(sweeps):
        shape = np.stack([counts - children + priors.baseline.shape, children + priors.offspring.shape])
        scale = np.stack([observed.stature / (span + priors.baseline.rate), decay / (exposure + priors.offspring.rate)])
        children, delay = np.zeros((2, len(counts)))
        watch(_draw(time, first, decay, shape, scale, begotten, children, delay, rng) - len(time), len(counts))

        proposed = propose_decays(priors.decay, children, delay, rng)
        after = group_exposure(observed, each, proposed)
        accepted = accept_decays(priors, proposed, children + priors.offspring.shape, exposure, after, rng)
        decay, exposure = np.where(accepted, proposed, decay), np.where(accepted, after, exposure)
        better = {
            "baseline": improve(priors.baseline, counts - children, span),
            "offspring": improve(priors.offspring, children, exposure),
            "decay": improve_decay(priors.decay, decay),
        }
        priors = replace_priors(priors, better, fixed_priors)
        if turn >= burn_in:
            sums += children, exposure, np.log(decay)
    children, exposure, log_decay = sums / (sweeps - burn_in)
    baseline = observed.stature * posterior_mean(priors.baseline, counts - children, span)
    return baseline, Separate(posterior_mean(priors.offspring, children, exposure), np.exp(log_decay), priors)


@kernel
def _draw(
    time: Floats,
    first: Ints,
    decay: Floats,
    shape: Floats,
    scale: Floats,
    begotten: Floats,
    children: Floats,
    delay: Floats,
    rng: np.random.Generator,
) -> float:
    """Draw the parents of events that are sorted by item, as `parents.draw_parents` does. `shape` and `scale` have a
    row for the baseline and one for excitation, and `begotten` says how far each event counts in the second."""
    past_level, log_intensity, product = np.empty_like(time), 0.0, 1.0
    for row in range(len(decay)):
        spontaneous, excited, level, counted = shape[0, row], shape[1, row], 0.0, first[row]
        for event in range(first[row], first[row + 1]):
            gap = time[event] - time[counted]
            while gap > 0 and counted < event:
                past_level[counted] = level = level + 1
                counted += 1
            level *= fade(decay[row] * gap)
            spontaneous, excited = spontaneous - 1 + begotten[event], excited - begotten[event]
            jump = excited * scale[1, row]
            total = jump * level + spontaneous * scale[0, row]
            product *= total
            if not 1e-100 < product < 1e100:  # one logarithm serves many events
                log_intensity, product = log_intensity + math.log(product), 1.0
            height = rng.random() * total
            begotten[event] = height < jump * level
            if begotten[event]:
                parent = find_source(time, past_level, first[row], counted, decay[row], time[event], height / jump)
                children[row] += 1
                delay[row] += time[event] - time[parent]
            spontaneous, excited = spontaneous + 1 - begotten[event], excited + begotten[event]
    return log_intensity + math.log(product)
