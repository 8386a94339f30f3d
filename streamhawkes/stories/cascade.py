"""A story as a cascade of a Hawkes process that burns out, and its future by Ogata's thinning.

With N events so far, the intensity above the story's usual is

    λ(t) = (turn / N)^burnout · Σ_i e^(−(t − t_i) / delay) / delay.

The first factor is the branching. It is above 1 until the story has `turn` events, and falls as its audience is used
up, as in HawkesN (Rizoiu et al. 2018). A story that holds its pace has a small `burnout`. Each path draws the three
parameters from their posterior, by importance sampling from a prior that the stream's own past stories have taught.

Real stories get new waves and end suddenly, so each path also draws some events from outside, and a random factor.
"""

from collections.abc import Sequence
from functools import cache
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from streamhawkes._numba.compiling import Floats, fade, kernel
from streamhawkes.stories.bursts import HOUR
from streamhawkes.stories.story import Story

# Of log(turn / a story's events so far), log(burnout) and log(delay in seconds).
PRIOR_MEAN = np.array([0.8, -0.5, 8.3])
PRIOR_SPREAD = np.array([1.0, 0.8, 1.2])
PRIOR_STORIES = 4.0  # the weight of that prior against the stream's own stories
PARTICLES = 1000
PATHS = 500
SHOCKS = np.array([0.5, 0.7])  # the spreads of the log of a path's count, down and up, for what no event foretells
SETTLED = 100  # the events from which those narrow
SHOCK_STEP = 0.3  # by which a miss widens one
OUTSIDE = (2.5, 2.1)  # the median and the spread of the log of the events that outside causes will yet bring
CLUMPS = 64  # on a path, each step adds an event, or this share of the cascade if that is more
FACTORS, LARGEST = 12, 40.0  # intensities whose product takes one logarithm, and the log of a branching: no overflow
GRID = np.r_[0, np.geomspace(1, 365 * 86400, 48)]  # the seconds at which a path is read, whatever is asked


class Prior(NamedTuple):
    mean: Floats
    spread: Floats
    shocks: Floats = SHOCKS  # downward and upward


class Posterior(NamedTuple):
    draws: Floats  # (PATHS, 3), as in `PRIOR_MEAN`
    paths: Floats  # (PATHS, 4): turn, burnout, delay, and the sum of the past events' kernels


def in_hindsight(story: Story) -> list[float]:
    """One draw of an ended story's parameters given its whole life, as they were when it was alerted."""
    draws = posterior(story, story.stopped or story.last, Prior(PRIOR_MEAN, PRIOR_SPREAD)).draws
    return [*map(float, draws[int(story.id, 16) % PATHS] + [np.log(story.events / story.first_told), 0, 0])]


def learned_prior(draws: Sequence[list[float]], misses: Sequence[list[float]]) -> Prior:
    """From past stories, in order: their draws `in_hindsight`, and the shares of their ranges too high and too low.

    Each miss widens that side of the ranges, and each hit narrows it, as in adaptive conformal inference.
    """
    sums = np.cumsum(np.reshape([[0.05, 0.05], *misses], (-1, 2)) - 0.05, axis=0)
    shocks = SHOCKS + SHOCK_STEP * (sums[-1] - sums.min(0))  # never narrower than at first
    past = np.reshape(draws, (-1, 3))
    weight = PRIOR_STORIES + len(past)
    mean = (PRIOR_STORIES * PRIOR_MEAN + past.sum(0)) / weight
    return Prior(mean, np.sqrt((PRIOR_STORIES * PRIOR_SPREAD**2 + ((past - mean) ** 2).sum(0)) / weight), shocks)


def posterior(story: Story, now: float, prior: Prior) -> Posterior:
    draws = prior.mean + prior.spread * _normals(PARTICLES, 3)
    turn, burnout, delay = np.exp(draws).T
    particles = np.column_stack([turn * story.events, burnout, delay, np.zeros(PARTICLES)])
    times, clump = np.array(story.points) - story.points[0], story.events / len(story.points)
    likelihood = _log_likelihoods(times, max(now - story.points[0], times[-1], 1.0), clump, story.usual, particles)
    weights = np.exp(likelihood - likelihood.max()).cumsum()
    chosen = weights.searchsorted(weights[-1] * (np.arange(PATHS) + 0.5) / PATHS)
    return Posterior(draws[chosen], particles[chosen])


def further_events(story: Story, now: float, prior: Prior, seconds: Floats) -> Floats:
    """(PATHS, distances + 1): the events from `now` until so many `seconds` later, and last all that are to come."""
    rng = np.random.default_rng(0)
    drawn = _paths(posterior(story, now, prior).paths, float(story.events), GRID, rng)
    seconds = np.r_[seconds, GRID[-1]]
    later = GRID.searchsorted(seconds).clip(1, len(GRID) - 1)
    share = ((seconds - GRID[later - 1]) / (GRID[later] - GRID[later - 1])).clip(0, 1)
    counts = drawn[:, later - 1] * (1 - share) + drawn[:, later] * share
    shock, outside = _normals(PATHS, 2).T[:, :, None]
    age = max(now - story.began, HOUR)
    counts += OUTSIDE[0] * np.exp(OUTSIDE[1] * outside) * np.sqrt(seconds / (seconds + age))
    counts *= np.exp(shock * np.where(shock < 0, *prior.shocks) / (1 + story.events / SETTLED) ** 0.25)
    lasting = np.minimum(seconds, 2 * age)  # for about which its usual events count
    return np.asarray(np.floor(counts + story.usual * lasting + rng.random((PATHS, 1))))


@cache
def _normals(rows: int, columns: int) -> Floats:
    """A Latin hypercube. All stories share these draws, so their sampling error would not average out."""
    quantiles = [NormalDist().inv_cdf((n + 0.5) / rows) for n in range(rows)]
    return np.random.default_rng(0).permuted(np.tile(quantiles, (columns, 1)), axis=1).T


@kernel
def _log_likelihoods(times: Floats, now: float, clump: float, usual: float, particles: Floats) -> Floats:
    """Of clumps of events at `times`, from 0 until `now`. Each particle's last entry becomes its sum of kernels."""
    baseline = usual / clump + 0.5 / now  # a story has half an outside cause on average, beside its first
    log_turn, burnout, decay = np.log(particles[:, 0]), particles[:, 1].copy(), 1 / particles[:, 2]
    result, kernels, product = np.zeros(len(particles)), np.zeros(len(particles)), np.ones(len(particles))
    for n in range(1, len(times) + 1):
        gap, log_size = (times[n] if n < len(times) else now) - times[n - 1], np.log(n * clump)
        for p in range(len(particles)):  # the inner loop, so that it vectorises
            branching = fade(max(burnout[p] * (log_size - log_turn[p]), -LARGEST))
            kept = fade(gap * decay[p])
            result[p] -= branching * (kernels[p] + 1) * (1 - kept)
            kernels[p] = (kernels[p] + 1) * kept
            product[p] *= baseline + branching * kernels[p] * decay[p] if n < len(times) else 1.0
        if n % FACTORS == 0 or n == len(times):
            for p in range(len(particles)):
                result[p] += np.log(product[p])
                product[p] = 1.0
    for p in range(len(particles)):
        particles[p, 3] = kernels[p] * clump
    return result


@kernel
def _paths(paths: Floats, events: float, seconds: Floats, rng: np.random.Generator) -> Floats:
    """Ogata's thinning. Between events the intensity only falls, so its present value bounds it."""
    counts = np.zeros((len(paths), len(seconds)))
    for p in range(len(paths)):
        turn, burnout, delay, kernels = paths[p, 0], paths[p, 1], paths[p, 2], paths[p, 3]
        size, now, distance = events, 0.0, 0
        branching = (turn / size) ** burnout
        while distance < len(seconds):
            clump = max(size / CLUMPS, 1.0)
            gap = rng.standard_exponential() * clump * delay / (kernels * branching + 1e-300)
            now += gap
            while distance < len(seconds) and seconds[distance] < now:
                counts[p, distance] = size - events
                distance += 1
            kept = fade(gap / delay)
            kernels *= kept
            if rng.random() < kept:
                size += clump
                kernels += clump
                branching = (turn / size) ** burnout
    return counts
