"""Every figure of one forecaster's keys at one time, as the columns of a snapshot."""

from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from streamhawkes._numba.compiling import Bools, Floats, Ints
from streamhawkes.forecast.distribution import INTERVAL, Forecasts, interval
from streamhawkes.forecast.forecaster import Forecaster
from streamhawkes.forecast.hawkes import path_forecasts
from streamhawkes.forecast.inputs import DISTANCES
from streamhawkes.forecast.view import ForecastView
from streamhawkes.hawkes.branching import offspring
from streamhawkes.snapshot import INSTANT, STEP
from streamhawkes.threads import THREADS
from streamhawkes.tracking.features import TrackerView
from streamhawkes.tracking.reading import Reading
from streamhawkes.tracking.usual import RisingScorer, Variety

PIECE = 16_384  # keys at a time, so that their figures stay in the processor's cache
PATH_STEPS = 8
FAINTEST = 0.01  # of the excitations that a group lists


class Leaders(NamedTuple):
    """Slots in their order, with what they are ranked by."""

    slots: Ints
    rising: Floats
    forecast: Floats

    def at(self, places: Ints) -> "Leaders":
        return Leaders(self.slots[places], self.rising[places], self.forecast[places])

    def first(self, top: int | None) -> "Leaders":
        return self if top is None else self.at(np.union1d(_highest(self.rising, top), _highest(self.forecast, top)))


class Outlook:
    def __init__(self, forecaster: Forecaster, at: float, variety: Variety | None = None) -> None:
        self._variety = variety
        self._tracker = forecaster.tracker
        self._view = TrackerView(self._tracker, self._tracker.totals.last_due(at))
        self._forecasts = ForecastView(self._view, forecaster.learner)

    def choose(self, allowed: Bools, top: int | None, min_users: float) -> Ints:
        """The allowed slots with enough users or, of those, the first `top` by rising score and by forecast."""
        slots = np.flatnonzero(allowed)
        if len(slots) == 0 or (top is None and not min_users):
            return slots
        if len(slots) <= PIECE:
            return self._leaders(slots, top, min_users).slots
        with ThreadPoolExecutor(THREADS, "ranking") as pool:
            leaders = pool.map(lambda piece: self._leaders(piece, top, min_users), _pieces(slots))
        return Leaders(*map(np.concatenate, zip(*leaders, strict=True))).first(top).slots

    def forecast(self, slots: Ints, seconds: Floats, levels: Floats, reach: float | None = None) -> Forecasts:
        """The keys' events from now until so many `seconds` later. `chance` is that their counts reach `reach`."""
        parts = [self._forecasts.at(piece, seconds, levels, reach) for piece in _pieces(slots)]
        return Forecasts(*map(np.concatenate, zip(*parts, strict=True)))

    def paths(self, slots: Ints, seconds: Floats, levels: Floats, reach: float | None, run_size: Floats) -> Forecasts:
        """The same from Ogata's paths alone. The model takes `run_size` of a key's events as one."""
        return path_forecasts(self._view, slots, seconds, levels, reach, run_size)

    def cascade_size(self, slots: Ints, run_size: Floats) -> Floats:
        """N∞ of keys whose events come in runs, each of which the model takes as one event."""
        in_runs = self._view.hawkes.cascades(self._view.read(slots, run_size)).cascade_size
        return in_runs * run_size

    def figures(self, slots: Ints, curves: bool) -> dict[str, Any]:
        """The columns that items, topics and terms share. What is infinite or not known is NaN or null."""
        tracker, view = self._tracker, self._view
        keys = view.read(slots)
        rise = self._scorer.measure(slots, keys)
        steps = np.arange(1, PATH_STEPS + 1) / PATH_STEPS if curves else np.ones(1)
        seconds = tracker.horizon * np.r_[steps, DISTANCES[-1]]  # the last two are one horizon and the longest distance
        mean, quantiles, _ = self.forecast(slots, seconds, np.r_[INTERVAL, 0.5])
        low, high = interval(mean, quantiles)
        cascades = view.hawkes.cascades(keys)
        assignment = view.hawkes.model.assignment
        columns = {
            "count": view.count(slots),
            "tracked_since": pa.array(np.rint(view.since(slots) * 1e6).astype(np.int64), INSTANT),
            "recent": np.floor(rise.recent + 0.5),
            "users": np.floor(rise.distinct + 0.5) if tracker.has_users else np.full(len(slots), np.nan),
            "usual": rise.usual,
            "forecast": mean[:, -2],
            "forecast_low": low[:, -2],
            "forecast_high": high[:, -2],
            "rising_score": rise.score,
            "group": pa.array(np.r_[assignment.ids[assignment.group], -1][keys.member], mask=keys.member < 0),
            **cascades._asdict(),
            "remaining": self._remaining(keys, cascades.remaining, mean[:, -1], quantiles[:, -1, -1]),
        }
        if not view.hawkes.model.span:
            columns |= dict.fromkeys(("branching", "cascade_size", "remaining"), np.full(len(slots), np.nan))
        if curves:
            past = view.whole_history(slots, rise.recent)
            path = [each[:, :-1].ravel() for each in (np.broadcast_to(seconds, mean.shape), mean, low, high)]
            columns["history"] = _lists(pa.array(past.ravel()), past.shape)
            columns["path"] = _lists(pa.StructArray.from_arrays(path, fields=list(STEP)), (len(slots), PATH_STEPS))
        return columns

    def groups(self) -> list[dict[str, Any]]:
        """A row for each cooperative group. Its `members` are slots, busiest first."""
        hawkes = self._view.hawkes
        process, assignment = hawkes.model.process, hawkes.model.assignment
        if len(process.decay) == 0:
            return []
        live = np.flatnonzero(hawkes.members >= 0)
        slots, keys = hawkes.members[live], self._view.read(hawkes.members[live])
        mean, children = self._forecasts.mean(slots, keys), offspring(process)
        branching = self._view.hawkes.cascades(keys).branching
        rows = []
        for k in np.unique(assignment.group[live]):
            own = np.flatnonzero(assignment.group[live] == k)
            busiest = slots[own[np.argsort(-mean[own], kind="stable")]]
            excited = [to for to in np.argsort(-children[:, k], kind="stable") if children[to, k] >= FAINTEST]
            rows.append(
                {
                    "key": assignment.ids[k],
                    "size": len(own),
                    "members": busiest,
                    "forecast": mean[own].sum(),
                    "branching": np.average(branching[own], weights=keys.total[own]),
                    "half_life_seconds": np.log(2) / process.decay[k] * self._tracker.horizon,
                    "excites": [{"group": assignment.ids[to], "events": children[to, k]} for to in excited],
                }
            )
        return sorted(rows, key=lambda row: -row["forecast"])

    @cached_property
    def _scorer(self) -> RisingScorer:
        return RisingScorer(self._view, self._variety)

    def _remaining(self, keys: Reading, descendants: Floats, mean: Floats, median: Ints) -> Floats:
        """The share of the longest forecast that is the past events' `descendants` by the Hawkes model.

        The rest is what the key gets at its usual rate, which is low for a key that appeared only lately.
        A cascade's mean rests on a few vast outcomes that seldom come, so it is drawn toward the median.
        """
        view, distance = self._view, DISTANCES[-1]
        usual = np.maximum(keys.decayed[:, -1] * view.per_count[-1], keys.total / view.elapsed)
        known_for = np.minimum((keys.age + 1) / min(view.elapsed + 1, distance), 1)
        long_run = np.minimum(mean, mean**0.7 * (median + 1) ** 0.3)
        remaining: Floats = long_run / (1 + usual * (1 - keys.own) * known_for * distance / (descendants + 1e-12))
        return np.where(keys.member < 0, remaining, descendants)  # groups won on held-out events

    def _leaders(self, slots: Ints, top: int | None, min_users: float) -> Leaders:
        keys = self._view.read(slots)
        rise = self._scorer.measure(slots, keys)
        score = rise.score
        if min_users:
            enough = np.flatnonzero(rise.distinct >= min_users)
            slots, keys, score = slots[enough], keys.take(enough), score[enough]
        mean = self._forecasts.mean(slots, keys, top)
        return Leaders(slots, np.where(np.isnan(score), mean, score), mean).first(top)


def _pieces(slots: Ints) -> list[Ints]:
    return np.split(slots, range(PIECE, len(slots), PIECE))


def _highest(values: Floats, top: int) -> Ints:
    """The places of the `top` highest values; among equals, the first."""
    cut = np.sort(values)[-top] if 0 < top < len(values) else -np.inf
    places = np.flatnonzero(values >= cut)
    return places[np.argsort(-values[places], kind="stable")[:top]]


def _lists(values: pa.Array, shape: tuple[int, ...]) -> pa.Array:
    return pa.ListArray.from_arrays(np.arange(shape[0] + 1, dtype=np.int32) * shape[1], values)
