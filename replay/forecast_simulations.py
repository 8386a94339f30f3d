"""Simulated streams of many kinds, for the forecaster's prior."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from replay.forecast_cases import Case
from streamhawkes._numba.compiling import Floats, Ints
from streamhawkes._numba.hashing import hash_strings
from streamhawkes.tracking.occurrences import Occurrences

START = 1_700_000_000.0
HOUR, DAY = 3600.0, 86400.0


def simulated_cases(count: int) -> Iterator[Case]:
    """What public logs lack: pure noise, rows of totals, very high rates, young streams, and stories that grow."""
    for seed in range(count):
        rng = np.random.default_rng(seed)
        horizons = int(rng.choice([30, 80, 80, 80, 400]))
        if seed % 5 == 4:
            horizon, (time, key, weight) = HOUR, _cascades(rng, horizons)
        else:
            horizon = float(rng.choice([60, HOUR, HOUR, 3 * HOUR, DAY]))
            time, key, weight = _rates(rng, horizons, horizon, totals=seed % 5 == 3)
        order = np.argsort(time, kind="stable")
        names = pa.array(key[order]).cast(pa.string())
        nobody = np.zeros(len(time), np.uint64)
        rows = Occurrences(
            START + horizon * time[order], hash_strings(names), nobody, weight[order], np.arange(len(time)), names
        )
        yield Case("simulated", horizon, rows)


def _rates(rng: np.random.Generator, horizons: int, horizon: float, totals: bool) -> tuple[Floats, Ints, Ints]:
    """Poisson counts at known rates: steady keys, perhaps with noise, drift and a daily rhythm; and stories."""
    bins = 1 if totals else 16  # in a horizon
    time = np.arange(horizons * bins) / bins
    top = np.exp(rng.uniform(np.log(3), np.log(100_000 if totals else 2000)))
    rate = top / np.arange(1, rng.choice([3, 21, 21]))[:, None] ** rng.uniform(0.7, 1.6) * np.ones(len(time))
    if rng.random() < 0.4:
        rate *= np.exp(rng.uniform(0, 0.4) * rng.normal(size=(len(rate), horizons))).repeat(bins, 1)
    if rng.random() < 0.3:
        rate *= np.exp(rng.uniform(0, 0.06) * rng.normal(size=rate.shape).cumsum(1) / np.sqrt(bins))
    stories = [_story(rng, time, top) for _ in range(rng.choice([0, 2, 3, 4, horizons // 12]))]
    rate = np.vstack([rate, *stories])
    if HOUR <= horizon < DAY and not totals and rng.random() < 0.6:
        wave = np.sin(2 * np.pi * (time * horizon / DAY + rng.random()))
        rate *= 1 + rng.uniform(0.2, 0.9) * wave if rng.random() < 0.6 else wave > rng.uniform(-0.5, 0.6)  # or closed
    counts = rng.poisson(rate / bins)
    key, place = np.nonzero(counts)
    weight = counts[key, place]
    if totals:
        return time[place], key, weight
    most = 16 if top < 200 else 2  # rows for a bin; at high rates a row stands for many events
    rows = np.minimum(weight, most)
    nth = np.arange(rows.sum()) - (rows.cumsum() - rows).repeat(rows)
    weight = (weight.repeat(rows) + nth) // rows.repeat(rows)
    return time[place].repeat(rows) + rng.random(len(nth)) / bins, key.repeat(rows), weight


def _story(rng: np.random.Generator, time: Floats, top: float) -> Floats:
    """The rates of a few keys that jump or grow exponentially to a peak, may stay there, and then fade."""
    peak = rng.uniform(0, time[-1])
    limits = (
        ([0.002, 0.1, 0.5], [0.02, 24, 100]) if rng.random() < 0.5 else ([0.15, 0.05, 0.3], [3, 4, 15])
    )  # jumps; grows
    growth, plateau, fading = np.exp(rng.uniform(*np.log(limits)))
    shape = np.exp(np.minimum(time - peak, 0) / growth - np.maximum(time - peak - plateau, 0) / fading)
    sizes = top * np.exp(rng.normal(0.5, 1.5)) / np.arange(1, rng.integers(2, 6))[:, None]
    rate: Floats = sizes * (shape + rng.choice([0, 0, 0.01]))
    return rate


def _cascades(rng: np.random.Generator, horizons: int) -> tuple[Floats, Ints, Ints]:
    """A Hawkes process: each spontaneous event starts a new key or, in half of the streams, falls on one of twenty."""
    time = rng.uniform(0, horizons, int(np.exp(rng.uniform(np.log(1000), np.log(6000)))))
    key = np.arange(len(time)) if rng.random() < 0.5 else rng.zipf(1.5, len(time)) % 20
    branching, delay = rng.uniform(0.4, 0.93), np.exp(rng.uniform(np.log(0.03), np.log(4)))
    times, keys = [], []
    while len(time):
        times.append(time)
        keys.append(key)
        children = rng.poisson(branching, len(time))
        time, key = time.repeat(children) + rng.exponential(delay, children.sum()), key.repeat(children)
        time, key = time[time < horizons], key[time < horizons]
    return np.concatenate(times), np.concatenate(keys), np.ones(sum(map(len, times)), np.int64)
