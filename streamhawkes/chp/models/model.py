"""What all batch models do once they are fitted."""

import os
import warnings
from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import asdict
from datetime import timedelta
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow as pa

from streamhawkes.chp.analysis import tables
from streamhawkes.chp.models import prediction, scores
from streamhawkes.chp.models.components import Components
from streamhawkes.chp.models.history import History, Moment, continued, read_history
from streamhawkes.chp.models.progress import Trace, tracing
from streamhawkes.chp.observed import Observed, observe
from streamhawkes.chp.settings import SamplerSettings
from streamhawkes.display import Displayed
from streamhawkes.errors import InputError
from streamhawkes.events import format_duration, parse_duration
from streamhawkes.hawkes.process import Process
from streamhawkes.persistence import checkpoint

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Duration = float | str | timedelta
Plots = dict[str, Callable[[], "Axes"]]

_WORK = 1_500_000  # by default a run visits about this many events
_FEWEST_SWEEPS, _MOST_SWEEPS = 50, 500


class BatchModel(Displayed):
    """A point process over items, fitted to a whole log. Times are in seconds, and rates per second.

    `sweeps` counts the `burn_in`; by default small logs get more, and a fifth is burn-in. `priors` fixes any of
    "baseline", "offspring" and "decay" at a Gamma's (shape, rate); the others are learned. `concentration` is the
    Dirichlet process's β. `progress` shows a bar during a long fit, on a terminal or in a notebook.
    """

    _MAY_EXCITE_ITSELF = False  # whether it takes `self_excitation`

    def __init__(
        self,
        seed: int = 0,
        *,
        sweeps: int | None = None,
        burn_in: int | None = None,
        warm_start: bool = True,
        priors: Mapping[str, tuple[float, float]] | None = None,
        concentration: float = 1.0,
        self_excitation: bool = False,
        progress: bool = True,
    ) -> None:
        if self_excitation and not self._MAY_EXCITE_ITSELF:
            raise InputError(f"self_excitation is an option of CHP, not of {type(self).__name__}")
        self.settings = SamplerSettings(
            seed, sweeps, burn_in, warm_start, concentration, dict(priors or {}), bool(self_excitation)
        )
        self._progress = progress
        self._rng = np.random.default_rng(seed)
        self._fit: tuple[Components, History] | None = None
        self._trace = Trace()

    def fit(self, events: Any, start: Moment = None, end: Moment = None) -> Self:
        """Learn from the events from `start` to `end`, by default the first and the last. Earlier fits are dropped.

        `events` is anything that `Engine.learn_many` takes or, as in tick, a list with an array of times for each item.
        """
        rng = np.random.default_rng(self.settings.seed)
        history = read_history(events, start, end, rng)
        observed = observe(history.time, history.item, len(history.keys), history.span)
        trace = Trace(*self.settings.schedule(self._suited_sweeps(observed)))
        with tracing(trace, self.name, len(observed.time), self._progress):
            self._fit = self._learn(observed, rng, trace), history
        self._rng = rng
        self._trace = trace
        return self

    def score(self, later_events: Any, end: Moment = None) -> dict[str, float]:
        """PL, LI and AR of events that follow the fitted ones, up to `end` or the last. A new item gets the prior."""
        components, history = self._fitted
        longer = continued(history, later_events, end, np.random.default_rng([self.settings.seed, 1]))
        components = components.widened(len(longer.keys) - len(history.keys))
        return scores.score(components, longer, len(history.time), history.span)

    def simulate(self, duration: Duration, max_events: int = prediction.MAX_EVENTS) -> pa.Table:
        """One way in which the fitted events could go on, as `time` and `item`. Each call draws another."""
        path = prediction.simulate(*self._fitted, parse_duration(duration), self._rng, _whole("max_events", max_events))
        if len(path) == max_events:
            warnings.warn(f"the simulation stopped early, at max_events={max_events:,}", stacklevel=2)
        return path

    def forecast(self, duration: Duration, paths: int = 200) -> pa.Table:
        """Each item's events in the next `duration`: the mean `forecast`, and a 90% interval from simulated `paths`."""
        rng = np.random.default_rng([self.settings.seed, 2])
        return prediction.forecast(*self._fitted, parse_duration(duration), _whole("paths", paths), rng)

    def plot(self, analysis: str | None = None) -> "Figure":
        """One of the report's plots, by default the first of these that the model has.

        They are "group_influence", "decay_curves", "group_certainty", "sensitivity", "network", "parents",
        "goodness_of_fit", "trace" and "group_trace". The network numbers items by their rank in `influence`.
        """
        from streamhawkes.plots.axes import figure_of

        plots = self.plots()
        if (name := analysis or next(iter(plots))) not in plots:
            raise InputError(f"this {type(self).__name__} has no plot {name!r}; choose among {', '.join(plots)}")
        return figure_of(plots[name]())

    def plots(self) -> Plots:
        """What draws each plot that the model has something to show in, by name."""
        from streamhawkes.plots import analyses as draw

        plots: Plots = {}
        if self.has_excitation:
            nodes = tables.top(self.items, "influence")
            plots["network"] = lambda: draw.network(nodes, self.influence_network(sources=tables.NODES))
            plots["parents"] = lambda: draw.likeliest_parents(self.parents(0.05), len(self.events))
        plots["goodness_of_fit"] = lambda: draw.rescaled_gaps(self.goodness_of_fit().gaps)
        if len(self.trace):
            plots["trace"] = lambda: draw.trace(self.trace, "log_likelihood", "log-likelihood")
            if len(self.groups):
                plots["group_trace"] = lambda: draw.trace(self.trace, "groups", "groups")
        return plots

    @property
    def name(self) -> str:
        """Such as "HP" or "CHP with self-excitation"."""
        return type(self).__name__ + " with self-excitation" * self.settings.self_excitation

    @property
    def has_excitation(self) -> bool:
        """Whether any event raises any rate."""
        process = self._fitted[0].stacked
        return bool(process.weight.any() or process.own.any())

    @property
    def items(self) -> pa.Table:
        """A row for each item, with its count, group, baseline, branching factor, half-life and influence."""
        return tables.items(*self._fitted)

    @property
    def groups(self) -> pa.Table:
        """A row for each cooperative group, the fastest to decay first. Only CHP has any."""
        return tables.GROUPS.empty_table()

    @property
    def events(self) -> pa.Table:
        """The fitted events as `time` and `item`, one a row, with tied times spread. `parents` refers to these rows."""
        history = self._fitted[1]
        return prediction.events_table(history, history.time, history.item)

    @property
    def trace(self) -> pa.Table:
        """A row for each sweep, to judge convergence by: sweep, burn_in, log_likelihood, groups."""
        return self._trace.table()

    def parents(self, least: float = 0.01) -> pa.Table:
        """ξ: the `probability`, where it is `least` or more, that `parent` triggered `event`. Null is the baseline."""
        return tables.parents(*self._fitted, _positive("least", least))

    def influence_network(self, least: float = 0.1, sources: int | None = None) -> pa.Table:
        """INF: the events of `target` that those of `source` triggered, where that `influence` is `least` or more.

        `sources` keeps only the links from so many of the most influential items.
        """
        return tables.network(*self._fitted, _positive("least", least), sources and _whole("sources", sources))

    def goodness_of_fit(self) -> scores.GoodnessOfFit:
        """The time-rescaling test on the fitted events."""
        return scores.goodness_of_fit(*self._fitted)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model and its events to one file, atomically."""
        (stacked, newcomer, is_separate), history = self._fitted
        model = {
            "settings": asdict(self.settings),
            "blocks": [stacked, newcomer, is_separate],
            "history": vars(history),
            "trace": asdict(self._trace),
            "random": self._rng.bit_generator.state,
        }
        checkpoint.write(path, {type(self).__name__: model})

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """The model that `save` wrote."""
        tree = checkpoint.read(path)
        if (saved := tree.get(cls.__name__)) is None:
            raise InputError(f"{path}: holds a saved {' and '.join(tree)}, not a {cls.__name__}")
        model = cls(**saved["settings"])
        stacked, newcomer, is_separate = saved["blocks"]
        model._fit = Components(Process(*stacked), Process(*newcomer), is_separate), History(**saved["history"])
        model._trace = Trace(**saved["trace"])
        model._rng.bit_generator.state = saved["random"]
        return model

    def _facts(self) -> str:
        if self._fit is None:
            return "not fitted"
        history = self._fit[1]
        facts = [f"{len(history.time):,} events of {len(history.keys):,} items in {format_duration(history.span)}"]
        if groups := len(self.groups):
            facts.append(f"{groups} group{'s' * (groups > 1)}")
        return ", ".join(facts + ["self-excitation"] * self.settings.self_excitation)

    def _previews(self) -> Mapping[str, pa.Table]:
        if self._fit is None:
            return {}
        items = self.items.sort_by([("influence", "descending"), ("count", "descending")]).drop_columns(["SPR", "TSS"])
        filled = [name for name in items.column_names if items[name].null_count < len(items)]
        return {"groups": self.groups.drop_columns("decay"), "items, by influence": items.select(filled)}

    @abstractmethod
    def _learn(self, observed: Observed, rng: np.random.Generator, trace: Trace) -> Components: ...

    def _suited_sweeps(self, observed: Observed) -> int:
        """The default. More events pin the posterior down, so they get fewer sweeps."""
        return min(max(_WORK // (len(observed.time) + 10 * len(observed.counts)), _FEWEST_SWEEPS), _MOST_SWEEPS)

    @property
    def _fitted(self) -> tuple[Components, History]:
        if self._fit is None:
            raise InputError(f"this {type(self).__name__} has not been fitted; call `fit` first")
        return self._fit


def _whole(name: str, value: int) -> int:
    if not 1 <= value <= 10 * prediction.MAX_EVENTS or value != int(value):
        raise InputError(f"{name} must be a whole number from 1 to {10 * prediction.MAX_EVENTS:,}, not {value!r}")
    return int(value)


def _positive(name: str, value: float) -> float:
    if not value > 0:
        raise InputError(f"{name} must be above 0, not {value!r}")
    return float(value)
