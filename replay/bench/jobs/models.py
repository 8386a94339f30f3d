"""Our side of the races on Hawkes processes."""

import numpy as np
import pyarrow as pa

import streamhawkes
from replay.bench.jobs.cascades import REHEARSAL, Cascades
from replay.bench.worker import Facts, timed
from streamhawkes.cli.startup import announce_compiling
from streamhawkes.hawkes import thinning
from streamhawkes.hawkes.likelihood import log_likelihood
from streamhawkes.hawkes.process import Excitation, Process

announce_compiling()  # so that a run which had to compile is repeated


def fit(name: str, path: str, sweeps: int | None) -> Facts:
    log, model = Cascades(path), getattr(streamhawkes, name)
    events = pa.table({"time": log.time, "item": pa.array(log.item).cast(pa.string())})
    model(sweeps=10).fit(events[:REHEARSAL])
    with timed() as facts:
        fitted = model(sweeps=sweeps).fit(events[: log.fitted])
    return facts | log.judge(fitted.score(events[log.fitted :])["PL"])


def simulate(path: str) -> Facts:
    process = _process(log := Cascades(path))
    at_rest = Excitation(np.zeros(len(process.decay)), np.zeros((log.items, 0)))
    for end in (log.time[REHEARSAL], log.end):
        with timed() as facts:
            time, _ = thinning.simulate(process, at_rest, end, np.random.default_rng(1), 2 * log.fitted)
    return facts | {"events": len(time)}


def likelihood(path: str) -> Facts:
    process = _process(log := Cascades(path))
    for events in (REHEARSAL, log.fitted):
        with timed() as facts:
            value = log_likelihood(process, log.time[:events], log.item[:events], 0, 0.0, log.end)
    return facts | {"log_likelihood": value}


def _process(log: Cascades) -> Process:
    weight, decay, membership = (log.saved[name] for name in ("weight", "decay", "membership"))
    return Process(log.baseline, weight, decay, membership, np.zeros(log.items), np.zeros(0), np.zeros(0))
