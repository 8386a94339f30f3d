"""The inputs, all drawn from fixed seeds. Each function writes one file, in the format that its name ends in."""

import math
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from replay.bench.worker import Facts
from replay.lda_queries import DAY, draw_queries
from streamhawkes import simulated
from streamhawkes._numba.compiling import Floats, Ints
from streamhawkes.events import Events
from streamhawkes.hawkes.likelihood import log_likelihood
from streamhawkes.hawkes.process import Excitation, Process
from streamhawkes.hawkes.thinning import simulate

START = 1_735_689_600.0  # 2025-01-01 UTC
HELD_OUT = 10_000  # events after those that a model is fitted to
_LEXICON, _VOCABULARY, _SHARED = 20_000, 2000, 0.3  # words in all, words of a topic, and a text's share of common ones
_KANJI = "日本人年大中会社国学生時間地方自分事業者合同行発新場内前後上下金高政経済市電気車海山川天空食店道話花雨"


def shares(path: str, events: int) -> Facts:
    """A week of shares, ten to a user. Popularity falls as 1 / rank, and each day brings new leaders."""
    return _write(path, _shares(events))


def shuffled(path: str, events: int) -> Facts:
    """The same shares in no order."""
    return _write(path, _shares(events).take(np.random.default_rng(1).permutation(events)))


def sparse(path: str, events: int) -> Facts:
    """A year of cascades, as real logs have them: heavy-tailed sizes and delays, and most hours nearly empty."""
    rng = np.random.default_rng(0)
    sizes = np.minimum(5 * (1 + rng.pareto(1.1, events // 5)), events // 100).astype(np.int64)
    item = np.arange(len(sizes)).repeat(sizes)[:events]
    time = rng.uniform(0, 365 * DAY, len(sizes))[item] + np.minimum(1800 * rng.pareto(0.7, events), 30 * DAY)
    time += 0.7 * DAY / (2 * np.pi) * np.sin(2 * np.pi * time / DAY)  # a daily rhythm
    order = np.argsort(time)
    return _write(path, _log(time[order], rng.integers(0, events // 5, events), item=_named("item", item[order])))


def breaking(path: str, events: int, count: int) -> Facts:
    """A day of texts on so many subjects, a tenth of which break and fade within hours while the rest are steady.

    Each text has six of its subject's twelve words, and eight common ones.
    """
    rng, words = np.random.default_rng(0), pa.array(_latin_words())
    subject = rng.integers(count, size=events)
    after_onset = rng.uniform(0, DAY, count)[subject] + rng.exponential(1800, events)
    time = np.where(subject % 10, rng.uniform(0, DAY, events), after_onset % DAY)
    own = rng.integers(1000, len(words), (count, 12))
    chosen = own[subject[time.argsort(), None], rng.exponential(np.arange(1, 13), (events, 12)).argsort()[:, :6]]
    common = np.exp(rng.uniform(0, math.log(_LEXICON), (events, 8))).astype(np.int64)
    texts = pa.ListArray.from_arrays(np.arange(events + 1) * 14, words.take(np.c_[chosen, common].ravel()))
    return _write(path, _log(np.sort(time), rng.integers(0, events // 5, events), text=pc.binary_join(texts, " ")))


def crowd(path: str, keys: int, each: int = 2) -> Facts:
    """Two hours in which every key gets `each` events, so that all are live at the end."""
    rng, events = np.random.default_rng(0), keys * each
    time = np.sort(rng.uniform(0, 7200, events))
    return _write(path, _log(time, rng.integers(0, keys, events), item=_named("item", rng.permutation(events) % keys)))


def queries(path: str, events: int, topics: int) -> Facts:
    """A day of queries of one to four words, sixty to a user."""
    return _write(path, _posts(events, topics, _latin_words(), range(1, 5), " "))


def tweets(path: str, events: int) -> Facts:
    return _write(path, _posts(events, 20, _latin_words(), range(10, 31), " "))


def japanese(path: str, events: int) -> Facts:
    """Unspaced sentences, of two-kanji compounds that each carry a particle."""
    phrases = ["".join(parts) for parts in product(_KANJI, _KANJI, "はがをにのでとも")]
    return _write(path, _posts(events, 20, phrases, range(4, 13), ""))


def news(path: str, events: int) -> Facts:
    """A week of the demo's stream, with items, users and text in two languages."""
    stream = Events.concat(list(simulated.simulate(START, START + 7 * DAY, events)))
    return _write(path, pa.table({name: getattr(stream, name) for name in ("time", "item", "user", "text")}))


def cascades(path: str, events: int, items: int) -> Facts:
    """Events to fit and more to hold out, from groups that each decay at a rate of their own."""
    return _write_cascades(path, events, items, np.geomspace(0.03, 0.3, 10) if items > 1 else np.array([0.1]))


def one_decay(path: str, events: int, items: int) -> Facts:
    """The same with one decay for all groups, which is as much as the peers' fast paths can express."""
    return _write_cascades(path, events, items, np.full(10, 0.1))


def _shares(events: int) -> pa.Table:
    rng = np.random.default_rng(0)
    time, ranks = np.sort(rng.uniform(0, 7 * DAY, events)), events // 200
    item = np.exp(rng.uniform(0, math.log(ranks), events)) + time // DAY * (ranks // 6)
    return _log(time, rng.integers(0, events // 10, events), item=_named("item", item.astype(np.int64)))


def _posts(events: int, topics: int, words: list[str], lengths: range, space: str) -> pa.Table:
    rng = np.random.default_rng(0)
    drawn = draw_queries(rng, events // 60, np.full(topics, 0.6), sessions=28).slice(0, events)
    lexicon = pa.array(words).take(rng.choice(len(words), _LEXICON, replace=False))
    vocabularies = np.array([rng.choice(_LEXICON, _VOCABULARY, replace=False) for _ in range(topics + 1)])
    length = rng.choice(lengths, events)
    source = drawn["topic"].to_numpy().repeat(length)
    source[rng.random(len(source)) < _SHARED] = topics
    rank = np.exp(rng.uniform(math.log(0.5), math.log(_VOCABULARY), len(source))).round().astype(np.int64) - 1
    texts = pa.ListArray.from_arrays(np.append(0, length.cumsum()), lexicon.take(vocabularies[source, rank]))
    return _log(drawn["time"].to_numpy(), drawn["user"].combine_chunks(), text=pc.binary_join(texts, space))


def _latin_words() -> list[str]:
    return ["".join(letters) for letters in product("bdgklmnst", "aeiou", repeat=3)]


def _log(time: Floats, user: Ints | pa.Array, **columns: pa.Array) -> pa.Table:
    return pa.table({"time": (START + time).round(3), **columns, "user": _named("user", user)})


def _named(prefix: str, numbers: Ints | pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(prefix, pc.cast(numbers, pa.string()), "-")


def _write(path: str, table: pa.Table) -> Facts:
    with pa.output_stream(path) as file:  # which compresses if the name ends in .gz
        match Path(path).suffixes[0]:
            case ".jsonl":
                file.write(pl.DataFrame(table).write_ndjson().encode())
            case ".csv":
                file.write(pl.DataFrame(table).write_csv().encode())
            case ".vw":
                file.write("".join(f"| {text}\n" for text in table["text"].to_pylist()).encode())
            case ".parquet":
                pq.write_table(table, file)
            case _:
                with pa.ipc.new_stream(file, table.schema) as writer:
                    writer.write_table(table, max_chunksize=65_536)
    keys = pc.count_distinct(table["item"]).as_py() if "item" in table.column_names else None
    return {"events": len(table), "keys": keys}


def _write_cascades(path: str, events: int, items: int, decay: Floats) -> Facts:
    """An event begets 0.7 more, mostly in its own group and else in the next. A cascade starts every 100 seconds."""
    rng, groups = np.random.default_rng(0), len(decay)
    membership = np.eye(groups)[rng.permutation(items) % groups]
    target = rng.gamma(2, 1, (items, groups)) * (0.7 * membership + 0.3 * np.roll(membership, -1, 1))
    weight, baseline = 0.7 * decay * target / target.sum(0), 0.01 * rng.dirichlet(np.full(items, 2.0))
    process = Process(baseline, weight, decay, membership, np.zeros(items), np.zeros(0), np.zeros(0))
    time, item = simulate(process, Excitation(np.zeros(groups), np.zeros((items, 0))), math.inf, rng, events + HELD_OUT)
    held_out = log_likelihood(process, time, item, events, time[events - 1], time[-1])
    parameters = {name: getattr(process, name) for name in ("baseline", "weight", "decay", "membership")}
    np.savez(path, time=time, item=item, fitted=events, held_out=held_out, **parameters)
    return {"events": events}
