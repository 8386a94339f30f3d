"""Logs at a horizon, and the losses of a forecaster that runs through one without an engine."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa

from streamhawkes._numba.compiling import Floats
from streamhawkes.backtest.rolling import choose_origins
from streamhawkes.backtest.scores import actuals_of, score
from streamhawkes.engine.engine import Engine
from streamhawkes.engine.key_batch import KeyBatch
from streamhawkes.events import Fields
from streamhawkes.forecast.forecaster import Forecaster
from streamhawkes.forecast.learner import Learner
from streamhawkes.forecast.view import ForecastView
from streamhawkes.snapshot import Kind
from streamhawkes.tracking.features import TrackerView
from streamhawkes.tracking.occurrences import Occurrences
from streamhawkes.tracking.tracker import Tracker
from streamhawkes_connectors.files import Log

ORIGINS = 300
BUSIEST = 20
AHEAD = np.array([1.0, 6, 24])  # horizons
LEVELS = np.array([0.1, 0.5, 0.9])
LOSSES = ("deviance", *(f"pinball at {each:g}" for each in AHEAD))


class Case(NamedTuple):
    name: str  # of its log
    horizon: float  # seconds
    rows: Occurrences

    def forecaster(self, learner: Learner) -> Forecaster:
        """A new one, whose tracker has yet to be given the rows."""
        return Forecaster(Tracker(self.horizon, 1_000_000, ZoneInfo("UTC"), 0, float(self.rows.time[0])), 0, learner)


def read_cases(argument: str) -> list[Case]:
    """From `LOG:HORIZON[,HORIZON...]`. The keys are the log's items or, if it has none, its terms."""
    path, horizons = argument.rsplit(":", 1)
    batches: list[KeyBatch] = []
    engine = Engine("3650d")  # only to find the keys, so a horizon at which it learns next to nothing
    engine.on_batch = batches.append
    with Log([path], Fields()) as log:
        for events in log.batches():
            engine.learn_many(events)
    engine.health()  # any question makes it learn the events that it holds back
    kind: Kind = "items" if "items" in batches[0].occurrences else "terms"
    parts = [batch.occurrences[kind] for batch in batches]
    names = "time", "key", "user", "weight", "event"
    numbers = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
    rows = Occurrences(**numbers, name=pa.concat_arrays([part.name for part in parts]))
    return [Case(Path(path).name.split(".")[0], Engine(each).horizon_seconds, rows) for each in horizons.split(",")]


def losses(case: Case, forecaster: Forecaster) -> Floats:
    """`LOSSES`, at the origins of a backtest: over all keys, and over the `BUSIEST` of each origin's last horizon."""
    rows, tracker = case.rows, forecaster.tracker
    total = np.zeros(len(LOSSES))
    learned = 0

    def counts(start: float, stop: float) -> Floats:
        part = slice(*rows.time.searchsorted([start, stop]))
        slots = tracker.keys.find(rows.key[part])
        return np.asarray(np.bincount(slots + 1, rows.weight[part], tracker.keys.size + 1)[1:], float)

    for origin in choose_origins(
        rows.time[rows.time < rows.time[-1] - AHEAD[-1] * case.horizon], case.horizon, ORIGINS
    ):
        tracker.learn(rows[learned : (learned := int(rows.time.searchsorted(origin)))])
        view = TrackerView(tracker, origin)
        forecasts = ForecastView(view, forecaster.learner)
        actual = np.array([counts(origin, origin + each * case.horizon) for each in AHEAD])
        slots = np.arange(tracker.keys.size)
        mean = forecasts.mean(slots, view.read(slots))
        total[0] += score(actuals_of(origin, slice(None), actual[0], np.zeros(0, np.int64)), mean).deviance
        recent = counts(origin - case.horizon, origin)
        busiest = np.argsort(-recent, kind="stable")[: min(BUSIEST, np.count_nonzero(recent >= 2))]
        quantiles = forecasts.at(busiest, AHEAD * case.horizon, LEVELS).quantiles
        miss = np.log1p(actual.T[busiest, :, None]) - np.log1p(quantiles)
        total[1:] += np.maximum(LEVELS * miss, (LEVELS - 1) * miss).sum((0, 2))
    return total


def print_row(name: str, cells: Iterable[str | float]) -> None:
    print(f"| {name} |", *(f"{cell} |" if isinstance(cell, str) else f"{cell:.3f} |" for cell in cells), flush=True)
