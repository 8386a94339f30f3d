"""Forecasts from Ogata's paths alone. The groups' paths are drawn first, and then each key's, given those."""

import numpy as np

from streamhawkes._numba.compiling import Floats, Ints
from streamhawkes.forecast.distribution import Forecasts
from streamhawkes.hawkes.burnout import Steps
from streamhawkes.hawkes.paths import Posterior, draw_paths, group_paths
from streamhawkes.tracking.accumulators import DECAYS, LONG
from streamhawkes.tracking.features import TrackerView
from streamhawkes.tracking.reading import Reading
from streamhawkes.tracking.refresh.view import GAIN_PRIOR, PRESENT

PATHS = 400
STEP_ENDS = 2.0 ** np.arange(-3, 8)  # in horizons; a path also stops at each distance that is asked for
PIECE = 1_000_000  # counts that are held at a time

# A key's rate drifts, so its posterior stays wide however many events it has had.
DRIFT = np.array([0.02, 0.2])  # the relative variances of the gain and the inflow of a key whose memories disagree
AGREEMENT = 0.05  # the mean squared log-ratio between its memories at which it has half of that


def path_forecasts(
    view: TrackerView, slots: Ints, seconds: Floats, levels: Floats, reach: float | None, run_size: Floats
) -> Forecasts:
    """As `ForecastView.at`. Each event of a key's process stands for a run of `run_size` events."""
    ends = view.tracker.horizon * STEP_ENDS
    ends, places = np.unique(np.r_[seconds, ends[ends < seconds.max()]], return_inverse=True)
    asked = places[: len(seconds)]
    exposure = view.exposure(ends)
    durations = np.maximum(np.diff(exposure, prepend=0), 1e-12)
    integrals = _group_integrals(view, slots, exposure[0])
    weight = np.vstack([view.hawkes.model.process.weight, np.zeros(integrals.shape[2])])
    parts = []
    for piece in np.array_split(np.arange(len(slots)), len(slots) * len(ends) * PATHS // PIECE + 1):
        keys = view.read(slots[piece], run_size[piece])
        steps = Steps.of(durations[keys.profile], DECAYS)
        from_groups = np.einsum("ak,ptk->apt", weight[np.maximum(keys.member, -1)], integrals, order="C")
        from_groups *= (steps.duration / durations[0])[:, None]
        posterior = Posterior(*_shapes(view, keys), keys.dispersion, view.tracker.keys.hashes[slots[piece]])
        counts, mean = draw_paths(view.hawkes.processes(keys), posterior, steps, from_groups, PATHS)
        counts = np.sort(np.rint(counts[:, asked] * run_size[piece, None, None]))
        events = (np.nan if reach is None else reach) - view.count(slots[piece])[:, None, None]
        quantiles = counts[..., np.ceil(levels * PATHS).astype(np.int64) - 1].astype(np.int64)
        parts.append((mean[:, asked] * run_size[piece, None], quantiles, np.heaviside(counts - events, 1).mean(2)))
    return Forecasts(*map(np.concatenate, zip(*parts, strict=True)))


def _group_integrals(view: TrackerView, slots: Ints, times: Floats) -> Floats:
    """(paths, steps, K): ∫G in each step. They are drawn only if one of the keys is in a group."""
    hawkes = view.hawkes
    decay = hawkes.model.process.decay
    if not np.isin(slots, hawkes.members).any():
        return np.zeros((1, len(times), len(decay)))
    flow = hawkes.group_flow(times)
    rng = np.random.default_rng(view.tracker.events)
    return group_paths(flow.jump, decay, hawkes.excitation, flow.inflow[-1], flow.integral, times, rng)


def _shapes(view: TrackerView, keys: Reading) -> tuple[Floats, Floats]:
    """Of the posteriors of the gain and of the inflow: the events that show each, as far as the key has not drifted."""
    decayed = keys.decayed / keys.dispersion[:, None]
    memories = slice(PRESENT, LONG + 1)
    steady = decayed[:, [LONG]] * view.per_count[LONG] / view.per_count[memories] + 1
    disagreement = np.mean(np.log((decayed[:, memories] + 1) / steady) ** 2 - 1 / steady, 1).clip(0)
    events = GAIN_PRIOR + np.array([decayed[:, PRESENT], (1 - keys.own) * decayed[:, -1]])
    gain, inflow = 1 / (1 / events + DRIFT[:, None] * disagreement**2 / (disagreement**2 + AGREEMENT**2))
    return gain, inflow
