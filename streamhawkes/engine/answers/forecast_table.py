"""The arguments of `Engine.forecast`, checked, and its result as a table."""

from collections.abc import Iterable, Sequence
from datetime import timedelta
from numbers import Real
from typing import Any, Literal, NamedTuple, Self, get_args

import numpy as np
import pyarrow as pa

from streamhawkes._numba.compiling import Floats
from streamhawkes.errors import InputError
from streamhawkes.events import format_duration, parse_duration
from streamhawkes.forecast.distribution import Forecasts
from streamhawkes.snapshot import FORECASTS, Kind

NEAREST, FURTHEST = 1 / 8, 168  # horizons ahead
MOST_FIGURES = 50_000_000  # keys × distances × quantiles
MOST_SIMULATED = 50_000  # keys × distances whose paths are drawn

Duration = float | str | timedelta
Model = Literal["learned", "hawkes"]


class ForecastRequest(NamedTuple):
    seconds: Floats
    levels: Floats
    reach: float | None
    model: Model

    @classmethod
    def checked(
        cls,
        horizon: float,
        keys: int,
        ahead: Duration | Iterable[Duration],
        quantiles: Any,
        reach: object,
        model: Model,
    ) -> Self:
        seconds = np.array([parse_duration(each) for each in as_list(ahead)], float)
        nearest, furthest = NEAREST * horizon, FURTHEST * horizon
        if not len(seconds) or seconds.min() < nearest * (1 - 1e-9) or seconds.max() > furthest * (1 + 1e-9):
            raise InputError(
                f"ahead must be from {format_duration(nearest)} to {format_duration(furthest)}, "
                f"which is an eighth of the horizon to {FURTHEST} horizons, not {ahead!r}"
            )
        levels = as_list(quantiles)
        if not all(isinstance(level, Real) and 0 < float(level) < 1 for level in levels):
            raise InputError(f"quantiles must be between 0 and 1, such as 0.95, not {quantiles!r}")
        if reach is not None and not (isinstance(reach, Real) and 0 <= float(reach) < np.inf):
            raise InputError(f"reach must be a count of events, not {reach!r}")
        if model not in get_args(Model):
            raise InputError(f"model must be learned or hawkes, not {model!r}")
        if model == "hawkes" and keys * len(seconds) > MOST_SIMULATED:
            raise InputError(f"keys × distances is over {MOST_SIMULATED:,} for the model hawkes; ask in several calls")
        if keys * len(seconds) * max(len(levels), 1) > MOST_FIGURES:
            raise InputError(f"keys × distances × quantiles is over {MOST_FIGURES:,}; ask in several calls")
        count = None if reach is None else float(reach)
        return cls(seconds.clip(nearest, furthest), np.array(levels, float), count, model)

    def unknown(self, keys: int) -> Forecasts:
        """The forecasts of keys that are not tracked, which a mean of NaN stands for."""
        shape = keys, len(self.seconds)
        return Forecasts(np.full(shape, np.nan), np.zeros((*shape, len(self.levels)), np.int64), np.full(shape, np.nan))

    def table(self, kind: Kind | Literal["stories"], keys: Sequence[str], forecasts: Forecasts) -> pa.Table:
        mean, chance = forecasts.mean.ravel(), forecasts.chance.ravel()
        offsets = pa.array(np.arange(len(mean) + 1, dtype=np.int32) * len(self.levels))
        names = _key_column(kind, keys)
        columns = [
            names.take(np.arange(len(keys)).repeat(len(self.seconds))),
            np.tile(self.seconds, len(keys)),
            pa.array(mean, mask=np.isnan(mean)),
            pa.ListArray.from_arrays(offsets, forecasts.quantiles.ravel(), mask=pa.array(np.isnan(mean))),
            pa.array(chance, mask=np.isnan(chance)),
        ]
        return pa.table(columns, schema=FORECASTS.insert(0, pa.field("key", names.type)))


def as_list(values: Any) -> list[Any]:
    """One value, or several in any container, Arrow's and numpy's included."""
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return list(values.to_pylist())
    return list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]


def _key_column(kind: str, keys: Sequence[str]) -> pa.Array:
    try:
        return pa.array(keys, pa.string()).cast(pa.int64() if kind == "topics" else pa.string())
    except pa.ArrowInvalid:
        raise InputError("a topic's key is its number") from None
