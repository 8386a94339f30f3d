"""The engine's run through a log. At each origin it is asked for a snapshot, and only then given what follows."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from streamhawkes._numba.compiling import Floats, Ints
from streamhawkes._numba.hashing import hash_strings
from streamhawkes.backtest.recorder import EventRecorder
from streamhawkes.backtest.scores import LARGE, Actuals, Score, actuals_of, score
from streamhawkes.engine.answers.forecast_table import MOST_SIMULATED, Model
from streamhawkes.engine.engine import Engine
from streamhawkes.engine.key_batch import KeyBatch, topic_keys
from streamhawkes.errors import InputError
from streamhawkes.events import Events, format_duration
from streamhawkes.forecast.distribution import INTERVAL, interval
from streamhawkes.snapshot import FOUND_KINDS, Kind

WARM_SHARE = 0.3  # of the events, which are only learned from
_BATCH = 262_144  # rows between reports of progress

Progress = Callable[[float, int], None]  # told the share and the number of the events that are done


@dataclass
class KindRecord:
    """What happened to one kind of key, and how the engine did."""

    recorder: EventRecorder = field(default_factory=EventRecorder)
    truths: list[Actuals] = field(default_factory=list)
    scores: list[Score] = field(default_factory=list)
    coming: Floats = field(default_factory=lambda: np.zeros(0))  # each key's events since the last origin


def choose_origins(time: Floats, horizon: float, most: int) -> Floats:
    """Times whose horizons do not overlap: one at random in each equal stretch, so that none keeps to one hour."""
    rng = np.random.default_rng(0)
    start = max(time[int(WARM_SHARE * len(time))], time[0] + horizon) + rng.random() * horizon
    count = min(int((time[-1] - start) // horizon), most)
    if count < 1:
        raise InputError(
            f"the log is too short to test forecasts of {format_duration(horizon)} after learning from its first "
            f"{WARM_SHARE:.0%}; give a longer log or a shorter --horizon or --ahead"
        )
    stretch = (time[-1] - start) / count
    origins = _after_stamps(time, start + stretch * np.arange(count) + rng.random(count) * (stretch - horizon))
    return np.unique(origins[np.r_[True, time.searchsorted(origins[1:]) >= time.searchsorted(origins[:-1] + horizon)]])


def resolution(time: Floats) -> float:
    gaps = np.diff(time)
    return float(gaps[gaps > 0].min())


def _after_stamps(time: Floats, origins: Floats) -> Floats:
    """Rows of daily counts are forecast from as they land: the hours until the next ones are no silence."""
    step, stamp = resolution(time), time[time.searchsorted(origins) - 1]
    is_close = origins - stamp <= 1.1 * step  # a day may have 23 hours, or 25
    return np.where(is_close, np.minimum(stamp + 1e-3, origins), origins)


def roll(
    engine: Engine, events: Events, origins: Floats, ahead: float, model: Model, progress: Progress
) -> dict[Kind, KindRecord]:
    """The record of each kind of key that got events in the `ahead` seconds after an origin."""
    records = {kind: KindRecord() for kind in FOUND_KINDS}

    def note(batch: KeyBatch) -> None:
        for kind in records.keys() & batch.occurrences.keys():
            coming = records[kind].coming
            coming += records[kind].recorder.add(batch.occurrences[kind]).counts()[: len(coming)]

    def learn(start: int, stop: int) -> None:
        for first in range(start, stop, _BATCH):
            last = min(first + _BATCH, stop)
            engine.learn_many(events[first:last])
            progress(last / len(events), last)
        engine.health()  # any question makes it learn the events that it holds back after a leap in time

    engine.on_batch = note
    learned = 0
    for origin in origins.tolist():
        now, later = events.time.searchsorted([origin, origin + ahead]).tolist()
        learn(learned, now)
        snapshot = engine.snapshot(origin, kinds=FOUND_KINDS)
        judges = []
        for kind in FOUND_KINDS:
            table = getattr(snapshot, kind)
            figures = _forecasts(engine, kind, table, origin, ahead, model)
            judges.append(_await(records[kind], kind, table["key"].combine_chunks(), figures, origin))
        learn(now, learned := later)
        for judge in judges:
            judge()
    return {kind: record for kind, record in records.items() if any(len(truth.hit) for truth in record.truths)}


def _forecasts(engine: Engine, kind: Kind, table: pa.Table, origin: float, ahead: float, model: Model) -> list[Floats]:
    """The mean, and the low and high ends of the 90% range, for each key of a snapshot's table."""
    if (ahead == engine.horizon_seconds and model == "learned") or not len(table):
        return [table[name].to_numpy() for name in ("forecast", "forecast_low", "forecast_high")]
    forecasts = pa.concat_tables(
        engine.forecast(piece["key"], ahead, kind=kind, at=origin, quantiles=INTERVAL.tolist(), model=model)
        for piece in table.to_batches(MOST_SIMULATED)
    )
    mean, quantiles = forecasts["mean"].to_numpy(), forecasts["quantiles"].combine_chunks().flatten().to_numpy()
    return [mean, *interval(mean, quantiles.reshape(-1, 2))]


def _await(record: KindRecord, kind: Kind, key: pa.Array, forecasts: list[Floats], origin: float) -> Callable[[], None]:
    """Fix the keys to score and their forecasts. The result scores them, once what follows has been learned."""
    listed = record.recorder.numbers(topic_keys(key.to_numpy()) if kind == "topics" else hash_strings(key))
    # A retired topic can get no more events. An item or a term can, even if the engine has evicted it.
    keys: Ints | slice = listed if kind == "topics" else slice(len(record.recorder))
    figures = np.zeros((3, len(record.recorder)))
    figures[:, listed] = forecasts
    forecast, ranges = figures[0, keys], figures[1:, keys]
    record.coming = np.zeros(len(record.recorder))

    def judge() -> None:
        truth = actuals_of(origin, keys, record.coming[keys], np.flatnonzero(forecast >= LARGE))
        record.truths.append(truth)
        record.scores.append(score(truth, forecast, ranges[:, truth.judged]))

    return judge
