"""A backtest from start to end, and its result. docs/forecasts.md explains the method."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

import numpy as np

from streamhawkes.backtest.baselines import BaselineTask, MethodScores, last_horizon, seasonal_naive, tuned_counter
from streamhawkes.backtest.rolling import KindRecord, Progress, choose_origins, resolution, roll
from streamhawkes.backtest.scores import TOP, Actuals
from streamhawkes.chp.models.history import without_repeats
from streamhawkes.engine.answers.forecast_table import Model
from streamhawkes.engine.engine import Engine
from streamhawkes.errors import InputError
from streamhawkes.events import Events, parse_duration
from streamhawkes.snapshot import Kind

ENGINE, COUNTER = "streamhawkes", "tuned counter"
_BASELINES = {COUNTER: tuned_counter, "last horizon": last_horizon, "seasonal naive": seasonal_naive}


@dataclass(frozen=True)
class Method:
    """One way to forecast, over all origins. A measure with nothing to judge is None."""

    name: str
    setting: str | None
    deviance: float
    ratio: float | None  # to the tuned counter's deviance
    top_ten: float  # the share of the real top ten that it named
    tau: float | None
    coverage: float | None
    deviances: list[float]  # at each origin
    forecasts: list[float]  # at each origin, of all keys together


@dataclass(frozen=True)
class Comparison:
    """The methods on one kind of key."""

    keys: int
    events: int  # that were there to be forecast
    ranges: int  # that were judged
    actuals: list[float]  # at each origin
    methods: list[Method]


@dataclass(frozen=True)
class Backtest:
    model: Model  # that the engine forecast with
    horizon_seconds: float
    ahead_seconds: float  # the distance that was forecast
    origins: list[datetime]
    kinds: dict[Kind, Comparison]


def compare(
    engine: Engine,
    events: Events,
    origins: int,
    progress: Progress = lambda share, done: None,
    ahead: str | float | None = None,
    model: Model = "learned",
) -> Backtest:
    """Run a new engine through events in time order, and judge it and the baselines at up to `origins` times.

    They forecast `ahead`, which is one horizon by default. `model` is that of `Engine.forecast`.
    """
    events = without_repeats(replace(events, segment=None))  # segments' own lists are not scored
    if step := events.step:  # evenly spaced, or a mean month after a row would often end before the next
        events = replace(events, time=events.time[0] + step * np.round((events.time - events.time[0]) / step))
    seconds = engine.horizon_seconds if ahead is None else parse_duration(ahead)
    engine.forecast([], seconds, model=model)  # refuses a distance that is out of range
    times = choose_origins(events.time, seconds, origins)
    records = roll(engine, events, times, seconds, model, progress)
    if not records:
        raise InputError("no key that was known at an origin got an event after it; try a longer --horizon")
    start = events.time[0] - resolution(events.time)  # a first row of daily counts holds a whole day
    kinds = {kind: _compare(record, start, seconds) for kind, record in records.items()}
    instants = [datetime.fromtimestamp(0, UTC) + timedelta(seconds=time) for time in times]
    return Backtest(model, engine.horizon_seconds, seconds, instants, kinds)


def _compare(record: KindRecord, start: float, horizon: float) -> Comparison:
    task = BaselineTask(record.recorder.events(), record.truths, start, horizon)
    outcomes = {name: outcome for name, baseline in _BASELINES.items() if (outcome := baseline(task))}
    yardstick = sum(each.deviance for each in outcomes[COUNTER].scores)
    methods = [
        _sum_up(*each, record.truths, yardstick) for each in ({ENGINE: MethodScores(record.scores)} | outcomes).items()
    ]
    actuals = [float(truth.counts.sum()) for truth in record.truths]
    ranges = sum(len(truth.judged) for truth in record.truths)
    return Comparison(len(record.recorder), int(sum(actuals)), ranges, actuals, methods)


def _sum_up(name: str, outcome: MethodScores, truths: list[Actuals], yardstick: float) -> Method:
    deviance, forecast, hits, tau, covered = np.array(outcome.scores).T
    return Method(
        name,
        outcome.setting,
        deviance=float(deviance.sum()),
        ratio=_share(deviance.sum(), yardstick),
        top_ten=float(hits.sum() / sum(min(TOP, len(truth.hit)) for truth in truths)),
        tau=_share(np.nansum(tau), np.isfinite(tau).sum()),
        coverage=_share(covered.sum(), sum(len(truth.judged) for truth in truths)),
        deviances=deviance.tolist(),
        forecasts=forecast.tolist(),
    )


def _share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole > 0 else None
