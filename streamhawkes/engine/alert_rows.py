"""What an alert says of its leading key."""

from typing import Any

import numpy as np
import orjson
import pyarrow as pa

from streamhawkes.engine.outlook import Outlook
from streamhawkes.forecast.forecaster import Forecaster
from streamhawkes.snapshot import SCHEMAS, Kind, to_json


def describe(forecaster: Forecaster, kind: Kind, key: Any, slot: int, at: float, ahead: bool) -> dict[str, Any]:
    """A key's `row` at a time and, if `ahead` is true, its `forecast`, as JSON values.

    The topic model has learned the whole batch by now, so the columns that come from it are left null.
    """
    tracker, slots = forecaster.tracker, np.array([slot])
    figures = Outlook(forecaster, max(at, tracker.latest)).figures(slots, True)
    row = dict.fromkeys(SCHEMAS[kind].names) | {"key": key}
    row |= {
        name: (cells.to_pylist() if isinstance(cells, pa.Array) else cells.tolist())[0]
        for name, cells in figures.items()
    }
    if kind == "items":
        row["title"] = tracker.keys.titles[slot]
    step = {
        "ahead_seconds": tracker.horizon,
        "mean": row["forecast"],
        "low": row["forecast_low"],
        "high": row["forecast_high"],
    }
    described: dict[str, Any] = orjson.loads(to_json({"row": row, "forecast": [step] if ahead else []}))
    return described
