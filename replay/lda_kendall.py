"""Tables 1 and 2 of the LDA-Hawkes paper: Kendall's τ-b between each word's forecast and its later count.

The paper's own log is private. Without a LOG this runs on a simulated day of 2,000 users' queries in ten topics. As in
the paper, the users are some of those with about 50 queries, and the model learns from the first 14/24 of the span.
The paper does not say which words it ranked: here they are the 50 commonest in the queries learned from.
"""

import argparse
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.stats import kendalltau

from replay.lda_queries import draw_queries
from streamhawkes._numba.compiling import Floats
from streamhawkes.errors import InputError
from streamhawkes.events import Events, Fields, to_events
from streamhawkes.text.terms import Tokenizer
from streamhawkes.topics.batch.model import LDAHawkes
from streamhawkes_connectors.files import Log

QUERIES_A_USER, WORDS, LEARNED = 50, 50, 14 / 24
KERNELS: dict[str, dict[str, Any]] = {
    **{f"a={decay}": {"kernel": "exponential", "decay": decay} for decay in (1.0, 0.5, 0.1, 0.05, 0.01)},
    "power law": {"cutoff": 58.0, "exponent": 0.64},
    "learned": {},
}
COLUMNS = [*KERNELS, "time-aware", "past count"]
TRUTHS = "the same users' later queries (table 1)", "all users' queries in the whole log (table 2)"


def typical_users(events: Events, rng: np.random.Generator, count: int) -> pa.Array:
    """`count` users at random among the twice as many whose numbers of queries are nearest to 50."""
    tally = pc.value_counts(pa.array([], pa.string()) if events.user is None else events.user.drop_null())
    if len(tally) < count:
        raise InputError(f"the log has {len(tally)} users, and {count} are needed; see --user and --users")
    nearest = np.argsort(abs(tally.field("counts").to_numpy() - QUERIES_A_USER), kind="stable")[: 2 * count]
    return tally.field("values").take(rng.choice(nearest, count, replace=False))


def word_counts(events: Events) -> Counter[str]:
    counts: Counter[str] = Counter()
    if events.text is not None:
        terms = Tokenizer()(events.text)
        weight = np.ones(len(events), np.int64) if events.weight is None else events.weight
        for word, uses in zip(terms.strings.to_pylist(), np.repeat(weight, np.diff(terms.offsets)), strict=True):
            counts[word] += int(uses)
    return counts


def forecasts(past: Events, words: list[str], seconds: float, topics: int) -> Iterator[Floats]:
    """Each of `COLUMNS`, for `words` over the next `seconds`."""
    for settings in KERNELS.values():
        terms = LDAHawkes(topics, **settings).fit(past).terms
        terms = terms.take(pc.index_in(pa.array(words), terms["key"]))
        yield terms["paper_forecast"].to_numpy()
    yield terms["remaining"].to_numpy() + seconds * terms["rate"].to_numpy()
    yield terms["count"].to_numpy()


def trial(events: Events, users: pa.Array, overall: Counter[str], topics: int) -> Floats:
    """τ-b for each of `TRUTHS` and each of `COLUMNS`."""
    span = float(np.ptp(events.time))
    chosen = pc.is_in(events.user, users).to_numpy(zero_copy_only=False)
    early = events.time < events.time.min() + LEARNED * span
    past = events.take(np.flatnonzero(chosen & early))
    later = word_counts(events.take(np.flatnonzero(chosen & ~early)))
    words = [word for word, _ in word_counts(past).most_common(WORDS)]
    if len(words) < 2:
        return np.full((len(TRUTHS), len(COLUMNS)), np.nan)
    columns = list(forecasts(past, words, (1 - LEARNED) * span, topics))
    truths = [[counts[word] for word in words] for counts in (later, overall)]
    return np.array([[kendalltau(column, truth).statistic for column in columns] for truth in truths])


def report(name: str, events: Events, options: argparse.Namespace) -> None:
    """Print both tables in Markdown. A cell is the mean over the trials in which τ-b is defined."""
    rng = np.random.default_rng(options.seed)
    overall = word_counts(events)
    means = {}
    for count in options.users:
        trials = [
            trial(events, typical_users(events, rng, count), overall, options.topics) for _ in range(options.trials)
        ]
        means[count] = np.ma.masked_invalid(trials).mean(0).filled(np.nan)
    for index, truth in enumerate(TRUTHS):
        print(f"\n{name}: against {truth}\n\n| users | {' | '.join(COLUMNS)} |\n|{'---|' * (len(COLUMNS) + 1)}")
        for count, mean in means.items():
            print(f"| {count} | {' | '.join(f'{value:.3f}' for value in mean[index])} |")


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", nargs="*", metavar="LOG")
    for role in ("time", "text", "user"):
        parser.add_argument(f"--{role}", metavar="COLUMN")
    parser.add_argument("--users", type=int, nargs="+", default=[10, 20, 100], metavar="N")
    for option, default in (("topics", 10), ("trials", 10), ("seed", 0)):
        parser.add_argument(f"--{option}", type=int, default=default)
    options = parser.parse_args(arguments)
    try:
        if not options.logs:
            simulated = draw_queries(np.random.default_rng(options.seed), 2000, np.linspace(0.3, 0.8, 10))
            report("simulated", to_events(simulated), options)
        for path in options.logs:
            with Log([path], Fields(time=options.time, text=options.text, user=options.user)) as log:
                report(Path(path).name, Events.concat(list(log.batches())), options)
    except InputError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
