"""The LDA-Hawkes paper's own method, on a whole log at once."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow as pa

from streamhawkes._numba.compiling import Floats
from streamhawkes.display import Displayed
from streamhawkes.errors import InputError, whole_number
from streamhawkes.events import to_events
from streamhawkes.hawkes.ties import spread_ties
from streamhawkes.persistence import checkpoint
from streamhawkes.snapshot import INSTANT
from streamhawkes.text.terms import Tokenizer
from streamhawkes.topics.batch import equations, fitting
from streamhawkes.topics.batch.variational import Posterior, Queries
from streamhawkes.topics.delays import Shape
from streamhawkes.topics.naming import telling_scores
from streamhawkes.topics.settings import TopicSettings

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_BATCH_TOPICS = 1000  # every query has a weight for each
NAMING_WORDS = 10


@dataclass(frozen=True)
class _Fit:
    queries: Queries
    posterior: Posterior
    shape: Shape
    vocabulary: pa.Array


class LDAHawkes(Displayed):
    """Topics of a log of queries, each user's influence β, and from those the queries to come for each word.

    It finds at most `topics` topics, and fewer if the log has fewer. `settings` are those of `TopicSettings`:
    `kernel`, its parameters, `stop_words` and `phrases`.
    """

    def __init__(
        self,
        topics: int = 20,
        seed: int = 0,
        *,
        sweeps: int = 20,
        tokenizer: Callable[[str], Iterable[str]] | None = None,
        **settings: Any,
    ) -> None:
        self.settings = TopicSettings(**settings)
        self._topics = whole_number("topics", topics, 1, MOST_BATCH_TOPICS)
        self._seed = whole_number("seed", seed, 0)
        self._sweeps = whole_number("sweeps", sweeps, 1, 10**6)
        self._tokenizer = tokenizer
        self._fit: _Fit | None = None

    def fit(self, events: Any) -> Self:
        """Learn from anything that `Engine.learn_many` takes, in any order. Rounded times are spread again."""
        tokenizer = Tokenizer(self.settings.stop_words, self.settings.phrases, self._tokenizer)
        rng = np.random.default_rng(self._seed)
        log = to_events(events).sorted()
        log = replace(log, time=spread_ties(log.time, rng)).sorted()
        queries, vocabulary, labels = fitting.read_queries(log, tokenizer, self._topics, self.settings)
        self._fit = _Fit(
            queries, *fitting.fit(queries, labels, self._topics, self._sweeps, self.settings, rng), vocabulary
        )
        return self

    @property
    def shape(self) -> Shape:
        """The kernel's parameters, in seconds: `cutoff` and `exponent`, or `decay`."""
        return dict(self._fitted.shape)

    @property
    def terms(self) -> pa.Table:
        """For each term: key, topic, count, paper_forecast, remaining and rate. Highest `paper_forecast` first."""
        fit = self._fitted
        queries = fit.queries
        counts = fit.posterior.counts
        holding = counts / np.maximum(queries.weight @ fit.posterior.membership, 1e-300)  # p(a query holds it | topic)
        sizes = equations.cascade_size(self._at_likeliest(equations.branching(queries, fit.posterior)))
        columns = {
            "key": fit.vocabulary,
            "topic": counts.argmax(1),
            "count": np.rint(counts.sum(1)).astype(np.int64),
            "paper_forecast": self._by_users(equations.paper_forecast(queries, sizes)),
            "remaining": self._by_users(holding @ equations.remaining(queries, fit.posterior, fit.shape)),
            "rate": holding @ equations.steady_rate(queries, fit.posterior),
        }
        return pa.table(columns).sort_by(
            [("paper_forecast", "descending"), ("count", "descending"), ("key", "ascending")]
        )

    @property
    def topics(self) -> pa.Table:
        """For each topic in use: key, words, count, branching, cascade_size, remaining and rate. Largest first."""
        fit = self._fitted
        queries = fit.queries
        posterior = fit.posterior
        sizes = np.maximum(queries.weight @ posterior.membership, 1e-300)
        branching = (queries.weight * posterior.influence[queries.user]) @ posterior.membership / sizes
        count = np.bincount(posterior.membership.argmax(1), queries.weight, len(sizes)).astype(np.int64)
        columns = {
            "key": np.arange(len(sizes)),
            "words": pa.array(self._words(), pa.list_(pa.string())),
            "count": count,
            "branching": self._by_users(branching),
            "cascade_size": self._by_users(equations.cascade_size(branching)),
            "remaining": self._by_users(equations.remaining(queries, posterior, fit.shape)),
            "rate": equations.steady_rate(queries, posterior),
        }
        return pa.table(columns).filter(count > 0).sort_by([("count", "descending"), ("key", "ascending")])

    @property
    def queries(self) -> pa.Table:
        """For each query with a term, in time order: time, user (a number), topic, its probability, the user's
        influence β and, in that topic, intensity (equation 7), branching (9) and cascade_size (10).
        """
        fit = self._fitted
        queries = fit.queries
        posterior = fit.posterior
        branching = self._at_likeliest(equations.branching(queries, posterior))
        columns = {
            "time": pa.array(np.rint(queries.time * 1e6).astype(np.int64), INSTANT),
            "user": queries.user,
            "topic": posterior.membership.argmax(1),
            "probability": posterior.membership.max(1),
            "influence": self._by_users(posterior.influence[queries.user]),
            "intensity": self._by_users(self._at_likeliest(equations.intensity(queries, posterior, fit.shape))),
            "branching": self._by_users(branching),
            "cascade_size": self._by_users(equations.cascade_size(branching)),
        }
        return pa.table(columns).sort_by("time")

    def plot(self, analysis: str = "topic_certainty") -> "Figure":
        """One of the report's plots: "topic_certainty", or "forecasts", which needs users with several queries."""
        from streamhawkes.plots import analyses
        from streamhawkes.plots.axes import figure_of

        if analysis == "topic_certainty":
            probability = self.queries["probability"].to_numpy()
            return figure_of(analyses.histogram(probability, "φ of the likeliest topic", "queries"))
        if analysis != "forecasts":
            raise InputError(f"an LDAHawkes has no plot {analysis!r}; choose topic_certainty or forecasts")
        terms = self.terms
        if terms["paper_forecast"].null_count:
            raise InputError("there are no forecasts to plot, since no user has two queries")
        return figure_of(analyses.forecasts_against_counts(terms))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file, atomically. Users are in it as numbers only; your own tokenizer is not."""
        arguments = {"topics": self._topics, "seed": self._seed, "sweeps": self._sweeps} | asdict(self.settings)
        checkpoint.write(path, {"LDAHawkes": {"arguments": arguments} | vars(self._fitted)})

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """The model that `save` wrote."""
        tree = checkpoint.read(path)
        if (saved := tree.get("LDAHawkes")) is None:
            raise InputError(f"{path}: holds a saved {' and '.join(tree)}, not an LDAHawkes")
        model = cls(**saved["arguments"])
        model._fit = _Fit(
            Queries(*saved["queries"]), Posterior(*saved["posterior"]), saved["shape"], saved["vocabulary"]
        )
        return model

    def _facts(self) -> str:
        if self._fit is None:
            return f"up to {self._topics:,} topics, not fitted"
        topics = len(np.unique(self._fit.posterior.membership.argmax(1)))
        return f"{topics:,} topics and {len(self._fit.vocabulary):,} terms in {len(self._fit.queries.time):,} queries"

    def _previews(self) -> dict[str, pa.Table]:
        if self._fit is None:
            return {}
        return {
            "topics": self.topics.select(["key", "words", "count", "branching"]),
            "terms": self.terms.select(["key", "topic", "count", "paper_forecast", "remaining"]),
        }

    @property
    def _fitted(self) -> _Fit:
        if self._fit is None:
            raise InputError("this LDAHawkes has not been fitted; call `fit` first")
        return self._fit

    def _words(self) -> Iterator[list[str]]:
        counts = self._fitted.posterior.counts
        usual = counts.sum(1) / counts.sum()
        for column in counts.T:
            rows = np.flatnonzero(column >= 0.5 / counts.shape[1])
            scores = telling_scores(column[rows] / column.sum(), usual[rows])
            best = np.argsort(-scores, kind="stable")[:NAMING_WORDS]
            yield self._fitted.vocabulary.take(rows[best]).to_pylist()

    def _at_likeliest(self, values: Floats) -> Floats:
        return np.take_along_axis(values, self._fitted.posterior.membership.argmax(1, keepdims=True), 1).ravel()

    def _by_users(self, values: Floats) -> pa.Array:
        """Null if no user has two queries, as nothing is then known of how one prompts another."""
        queries = self._fitted.queries
        return pa.array(values, mask=np.full(len(values), len(queries.starts) > len(queries.time)))
