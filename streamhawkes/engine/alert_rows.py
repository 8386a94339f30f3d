"""What an alert says of its leading key."""

from typing import Any

import numpy as np
import orjson
import pyarrow as pa

from streamhawkes.engine.outlook import Outlook
from streamhawkes.forecast.forecaster import Forecaster
from streamhawkes.snapshot import NEWS, SCHEMAS, Kind, to_json
from streamhawkes.tracking.features import TrackerView

BUSY_HOUR = 2.0  # times its mean rate, at which a key's own rhythm foretells a rise


def describe(
    forecaster: Forecaster, kind: Kind, key: Any, slot: int, at: float, is_opening: bool
) -> dict[str, Any] | None:
    """A key's `row` and `forecast` as JSON values, or None for a rise that it has at this time each day or week.

    The topic model has learned the whole batch by now, so the columns that come from it are left null.
    """
    tracker, slots = forecaster.tracker, np.array([slot])
    at = max(at, tracker.latest)
    row = dict.fromkeys(SCHEMAS[kind].names) | {"key": key}
    row |= pa.table(Outlook(forecaster, at).figures(slots, True)).to_pylist()[0]
    if kind == "items":
        row["title"] = tracker.keys.titles[slot]
    forecast = []
    if is_opening:
        view = TrackerView(tracker, at)
        _, seasonal = view.pace(at, at + tracker.horizon / 8)
        if seasonal[view.profile(slots)[0]] >= BUSY_HOUR and row["rising_score"] < NEWS:
            return None
        step = {"ahead_seconds": tracker.horizon, "mean": row["forecast"]}
        forecast = [step | {"low": row["forecast_low"], "high": row["forecast_high"]}]
    described: dict[str, Any] = orjson.loads(to_json({"row": row, "forecast": forecast}))
    return described
