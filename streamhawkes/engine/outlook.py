"""Every figure of one forecaster's keys at one time, as the columns of a snapshot."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from streamhawkes._numba.compiling import Bools, Floats, Ints
from streamhawkes.alerts.scores import Rise, Yardstick
from streamhawkes.forecast.forecaster import Forecaster
from streamhawkes.forecast.guesses import guess
from streamhawkes.hawkes.branching import offspring
from streamhawkes.snapshot import INSTANT, STEP
from streamhawkes.threads import THREADS
from streamhawkes.tracking.features import Reading, TrackerView

PIECE = 16_384  # keys at a time, so that their figures stay in the processor's cache
SAMPLE = 4096  # keys, about, that show what score the leaders have at least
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
    def __init__(self, forecaster: Forecaster, at: float, ceiling: Floats | None = None) -> None:
        """`ceiling` is the highest rising score that each slot may have."""
        self._ceiling = ceiling
        self._forecaster, self._tracker = forecaster, forecaster.tracker
        self._view = TrackerView(self._tracker, at)
        self._ahead = self._view.ahead(self._tracker.horizon)
        self._yardstick = Yardstick(self._view)

    def choose(self, allowed: Bools, top: int | None, min_users: float) -> Ints:
        """The allowed slots with enough users or, of those, the first `top` by rising score and by forecast."""
        slots = np.flatnonzero(allowed)
        if len(slots) == 0 or (top is None and not min_users):
            return slots
        if len(slots) <= PIECE:
            return self._leaders(slots, top, min_users, -np.inf).slots
        sample = self._leaders(slots[:: len(slots) // SAMPLE], top, min_users, -np.inf)
        least = np.sort(sample.rising)[-top] if top and len(sample.slots) >= top else -np.inf
        pieces = np.split(slots, range(PIECE, len(slots), PIECE))
        with ThreadPoolExecutor(THREADS, "ranking") as pool:
            leaders = pool.map(lambda piece: self._leaders(piece, top, min_users, least), pieces)
        return Leaders(*map(np.concatenate, zip(*leaders, strict=True))).first(top).slots

    def figures(self, slots: Ints, curves: bool) -> dict[str, Any]:
        """The columns that items, topics and terms share. What is infinite or not known is NaN or null."""
        tracker, keys = self._tracker, self._view.read(slots)
        rise, mean = self._rise(slots, keys), self._mean(keys)
        low, high = self._forecaster.intervals.around(mean, keys.dispersion)
        assignment = self._view.hawkes.model.assignment
        columns = {
            "count": self._view.count(slots),
            "tracked_since": pa.array(np.rint(self._view.since(slots) * 1e6).astype(np.int64), INSTANT),
            "recent": rise.recent,
            "users": rise.distinct if tracker.has_users else np.full(len(slots), np.nan),
            "usual": rise.usual,
            "forecast": mean,
            "forecast_low": low,
            "forecast_high": high,
            "rising_score": rise.score,
            "group": pa.array(np.r_[assignment.ids[assignment.group], -1][keys.member], mask=keys.member < 0),
            **self._view.hawkes.cascades(keys)._asdict(),
        }
        if not self._view.hawkes.model.span:
            columns |= dict.fromkeys(("branching", "cascade_size", "remaining"), np.full(len(slots), np.nan))
        if curves:
            past = self._view.history(slots, rise.recent)
            columns |= {"history": _lists(pa.array(past.ravel()), past.shape), "path": self._path(keys, mean)}
        return columns

    def groups(self) -> list[dict[str, Any]]:
        """A row for each cooperative group. Its `members` are slots, busiest first."""
        hawkes = self._view.hawkes
        process, assignment = hawkes.model.process, hawkes.model.assignment
        if len(process.decay) == 0:
            return []
        live = np.flatnonzero(hawkes.members >= 0)
        slots, keys = hawkes.members[live], self._view.read(hawkes.members[live])
        mean, children = self._mean(keys), offspring(process)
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

    def scores(self, slots: Ints) -> Floats:
        return self._rise(slots, self._view.read(slots)).score

    def _rise(self, slots: Ints, keys: Reading, least: float = -np.inf) -> Rise:
        rise = self._yardstick.measure(slots, keys, least)
        return rise if self._ceiling is None else rise._replace(score=np.minimum(rise.score, self._ceiling[slots]))

    def _mean(self, keys: Reading) -> Floats:
        return self._forecaster.blend.forecast(guess(self._view, keys, self._ahead))

    def _leaders(self, slots: Ints, top: int | None, min_users: float, least: float) -> Leaders:
        """`least` is a rising score that `top` other keys are known to reach."""
        keys = self._view.read(slots)
        rise, mean = self._rise(slots, keys, least), self._mean(keys)
        rising = mean if np.isnan(rise.score[0]) else rise.score
        return Leaders(slots, rising, mean).at(np.flatnonzero(rise.distinct >= min_users)).first(top)

    def _path(self, keys: Reading, mean: Floats) -> pa.Array:
        """The forecast, shared out through the horizon as the Hawkes model and the rhythms have it."""
        seconds = self._tracker.horizon * np.arange(1, PATH_STEPS + 1) / PATH_STEPS
        stretches = [self._view.ahead(until) for until in seconds]
        shape = np.stack(
            [
                (self._view.hawkes.mean(keys, ahead) + 1e-12 * ahead.duration) * ahead.seasonal[keys.profile]
                for ahead in stretches
            ],
            axis=1,
        )
        shape = np.maximum.accumulate(shape, axis=1)
        means = (mean[:, None] * (shape / shape[:, -1:])).ravel()
        bounds = np.reshape(
            self._forecaster.intervals.around(means, keys.dispersion.repeat(PATH_STEPS)), (2, *shape.shape)
        )
        low, high = np.minimum.accumulate(bounds[:, :, ::-1], axis=2)[:, :, ::-1].reshape(2, -1)  # counts never fall
        steps = pa.StructArray.from_arrays([np.tile(seconds, len(mean)), means, low, high], fields=list(STEP))
        return _lists(steps, shape.shape)


def _highest(values: Floats, top: int) -> Ints:
    """The places of the `top` highest values; among equals, the first."""
    cut = np.sort(values)[-top] if 0 < top < len(values) else -np.inf
    places = np.flatnonzero(values >= cut)
    return places[np.argsort(-values[places], kind="stable")[:top]]


def _lists(values: pa.Array, shape: tuple[int, ...]) -> pa.Array:
    return pa.ListArray.from_arrays(np.arange(shape[0] + 1, dtype=np.int32) * shape[1], values)
