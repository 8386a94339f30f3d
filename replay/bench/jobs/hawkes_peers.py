# mypy: disable-error-code="import-not-found"
"""tick, intensify and hawkes-rs, each on its fastest path and given events in the form that it wants."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np

from replay.bench.jobs.cascades import REHEARSAL, Array, Cascades
from replay.bench.worker import Facts, timed

_DECAY = 0.1  # the middle of the true ones. tick cannot learn it, and is not charged for the search


def tick_fit(path: str, steps: int) -> Facts:
    """ADM4, started from the true branching factor and stopped after `steps` of EM, before it overfits."""
    from tick.hawkes import HawkesADM4

    log = Cascades(path)
    events = log.by_item(log.fitted)
    baseline = 0.3 * np.array([len(times) + 0.5 for times in events]) / log.end
    adjacency = np.full((log.items, log.items), 0.7 / log.items)
    with timed() as facts:
        model = HawkesADM4(_DECAY, max_iter=1, em_max_iter=steps, n_threads=os.cpu_count())
        model.fit(events, log.end, baseline, adjacency)
    possible = np.where(model.baseline > 0, model.baseline, baseline)  # it rules out items that have had no event
    return facts | log.judge(log.score(possible, model.adjacency, _DECAY))


def intensify_fit(path: str) -> Facts:
    from intensify import ExponentialKernel, Hawkes

    log = Cascades(path)
    for events in (REHEARSAL, log.fitted):
        end = float(log.time[events - 1])
        with timed() as facts:
            model = Hawkes(0.5 * events / end, ExponentialKernel(alpha=0.5, beta=events / end))
            model.fit(log.time[:events], end)
    return facts | log.judge(log.score(np.array([model.mu]), np.array([[model.kernel.alpha]]), model.kernel.beta))


def intensify_simulate(path: str) -> Facts:
    from intensify.core.simulation.cluster import branching_simulation_multivariate

    process = _intensify_process(log := Cascades(path))
    return _simulate(log, lambda end: branching_simulation_multivariate(process, end, seed=1))


def hawkes_rs_simulate(path: str) -> Facts:
    from hawkes import multivariate

    log = Cascades(path)
    process = multivariate.Parameters(log.baseline, log.adjacency, log.decay)
    return _simulate(log, lambda end: multivariate.simulate(process, end, seed=1))


def tick_simulate(path: str) -> Facts:
    from tick.hawkes import SimuHawkesExpKernels

    log = Cascades(path)
    process = SimuHawkesExpKernels(log.adjacency, log.decay, log.baseline, seed=1, verbose=False)

    def draw(end: float) -> Any:
        process.reset()
        process.end_time = end
        process.simulate()
        return process.timestamps

    return _simulate(log, draw)


def intensify_likelihood(path: str) -> Facts:
    process = _intensify_process(log := Cascades(path))
    return _likelihood(log, lambda events: process.log_likelihood(events, log.end))


def hawkes_rs_likelihood(path: str) -> Facts:
    from hawkes import multivariate

    log = Cascades(path)
    process = multivariate.Parameters(log.baseline, log.adjacency, log.decay)
    return _likelihood(log, lambda events: -multivariate.negative_log_likelihood(process, events, log.end))


def tick_likelihood(path: str) -> Facts:
    from tick.hawkes import ModelHawkesExpKernLogLik

    log = Cascades(path)
    coefficients = np.append(log.baseline, log.adjacency)

    def evaluate(events: list[Array]) -> Any:
        model = ModelHawkesExpKernLogLik(log.decay, n_threads=os.cpu_count()).fit(events, log.end)
        # Its loss is per event, and relative to a Poisson process of rate 1 for each item.
        return -model.loss(coefficients) * model.n_jumps - log.items * log.end

    return _likelihood(log, evaluate)


def _intensify_process(log: Cascades) -> Any:
    from intensify import ExponentialKernel, MultivariateHawkes

    least = 1e-300  # it refuses a weight of 0
    kernels = [[ExponentialKernel(max(alpha, least), log.decay) for alpha in row] for row in log.adjacency.tolist()]
    return MultivariateHawkes(log.items, log.baseline, kernels)


def _simulate(log: Cascades, draw: Callable[[float], list[Array]]) -> Facts:
    for end in (float(log.time[REHEARSAL]), log.end):
        with timed() as facts:
            events = draw(end)
    return facts | {"events": sum(map(len, events))}


def _likelihood(log: Cascades, evaluate: Callable[[list[Array]], float]) -> Facts:
    for events in (log.by_item(REHEARSAL), log.by_item(log.fitted)):
        with timed() as facts:
            value = evaluate(events)
    return facts | {"log_likelihood": value}
