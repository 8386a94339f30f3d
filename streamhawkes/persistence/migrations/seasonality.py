"""A tracker's seasonality. Format 3 knew no calendar, no closures and no step of totals."""

from typing import Any

import numpy as np


def to_4(tracker: dict[str, Any]) -> None:
    seasonality, flight = tracker["seasonality"], tracker["hawkes"]["refresher"]["flight"]
    for holder in (seasonality, flight["rhythms"]) if flight else (seasonality,):
        holder["clock"] |= {"first_day": 0, "factors": np.ones(1), "leads": np.zeros(1)}
    seasonality["hours"]["daily"] = np.ones((1, 1))
    seasonality["step_seen"] = 0.0
    seasonality["days"] = {
        "counts": np.zeros((0, 1), np.float32),
        "end": 0,
        "factors": np.ones((1, 1)),
        "first_day": 0,
        "due": 0,
        "learned_for": "none",
    }
    tracker["closures"] = {"due_time": tracker["latest"], "due_events": 0, "settled": 0}
    latest = tracker["latest"]
    tracker["totals"] = {"step": 0.0, "recent": np.array([latest]), "latest": latest, "has_weights": False, "misses": 0}
