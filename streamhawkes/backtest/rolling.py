"""The engine's run through a log. At each origin it is asked for a snapshot, and only then given what follows."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from streamhawkes._numba.compiling import Floats, Ints
from streamhawkes._numba.hashing import MISSING, hash_strings
from streamhawkes.backtest.ledger import Ledger
from streamhawkes.backtest.scores import LARGE, Round, Score, new_round, score
from streamhawkes.engine.engine import Engine
from streamhawkes.engine.key_batch import Keyed, topic_keys
from streamhawkes.errors import InputError
from streamhawkes.events import Events, format_duration
from streamhawkes.snapshot import KINDS, Kind
from streamhawkes.text.terms import Tokenizer

WARM_SHARE = 0.3  # of the events, which are only learned from
_BATCH = 262_144  # rows between reports of progress

Progress = Callable[[float, int], None]  # told the share and the number of the events that are done


@dataclass
class Record:
    """What happened to one kind of key, and how the engine did."""

    ledger: Ledger = field(default_factory=Ledger)
    rounds: list[Round] = field(default_factory=list)
    scores: list[Score] = field(default_factory=list)
    coming: Floats = field(default_factory=lambda: np.zeros(0))  # each key's events since the last origin


def without_repeats(events: Events) -> Events:
    if events.id is None:
        return events
    ids = hash_strings(events.id)
    return events.take(np.union1d(np.unique(ids, return_index=True)[1], np.flatnonzero(ids == MISSING)))


def choose_origins(time: Floats, horizon: float, most: int) -> Floats:
    """Times whose horizons do not overlap: one at random in each equal stretch, so that none keeps to one hour."""
    rng = np.random.default_rng(0)
    start = max(time[int(WARM_SHARE * len(time))], time[0] + horizon) + rng.random() * horizon
    count = min(int((time[-1] - start) // horizon), most)
    if count < 1:
        raise InputError(
            f"the log is too short to test forecasts of {format_duration(horizon)} after learning from its first "
            f"{WARM_SHARE:.0%}; give a longer log or a shorter --horizon"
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


def roll(engine: Engine, events: Events, origins: Floats, progress: Progress) -> dict[Kind, Record]:
    """The record of each kind of key that got events after an origin."""
    records = {kind: Record() for kind in KINDS}
    about_text = engine.settings()["topic_settings"]
    terms_of = Tokenizer(about_text["stop_words"], about_text["phrases"], engine.tokenizer)

    def learn(start: int, stop: int) -> None:
        for first in range(start, stop, _BATCH):
            batch = events[first : min(first + _BATCH, stop)]
            topics, keyed = engine.learn_transform_many(batch)["topic"].fill_null(-1).to_numpy(), Keyed(batch)
            if batch.text is not None:
                keyed.add_texts(terms_of(batch.text), topics)
            for kind, occurrences in keyed.occurrences.items():
                coming = records[kind].coming
                coming += records[kind].ledger.add(occurrences).counts()[: len(coming)]
            progress((first + len(batch)) / len(events), first + len(batch))

    learned = 0
    for origin in origins.tolist():
        now, later = events.time.searchsorted([origin, origin + engine.horizon_seconds]).tolist()
        learn(learned, now)
        snapshot = engine.snapshot(origin)
        judges = [_await(records[kind], kind, getattr(snapshot, kind), origin) for kind in KINDS]
        learn(now, learned := later)
        for judge in judges:
            judge()
    return {kind: record for kind, record in records.items() if any(len(truth.hit) for truth in record.rounds)}


def _await(record: Record, kind: Kind, table: pa.Table, origin: float) -> Callable[[], None]:
    """Fix the keys to score and their forecasts. The result scores them, once the horizon has been learned."""
    key = table["key"].combine_chunks()
    listed = record.ledger.numbers(topic_keys(key.to_numpy()) if kind == "topics" else hash_strings(key))
    # A retired topic can get no more events. An item or a term can, even if the engine has evicted it.
    keys: Ints | slice = listed if kind == "topics" else slice(len(record.ledger))
    figures = np.zeros((3, len(record.ledger)))
    figures[:, listed] = [table[name].to_numpy() for name in ("forecast", "forecast_low", "forecast_high")]
    forecast, ranges = figures[0, keys], figures[1:, keys]
    record.coming = np.zeros(len(record.ledger))

    def judge() -> None:
        truth = new_round(origin, keys, record.coming[keys], np.flatnonzero(forecast >= LARGE))
        record.rounds.append(truth)
        record.scores.append(score(truth, forecast, ranges[:, truth.judged]))

    return judge
