"""A tracker's Hawkes model and its refresh."""

from typing import Any

import numpy as np


def to_3(hawkes: dict[str, Any], tracker: dict[str, Any]) -> None:
    """Format 2 gave every new key the same parameters, and did not know which events were of one text."""
    hawkes["model"]["new_keys"] = hawkes.pop("blank").repeat(16)
    refresher = hawkes["refresher"]
    refresher["searched"] = 0
    refresher["window"] |= _events(refresher["window"]["time"], refresher["window"]["key"])
    if flight := refresher["flight"]:
        flight["window"] = _events(flight.pop("time"), flight.pop("key"))
        flight["panel"] = _events(flight.pop("panel_time"), flight.pop("panel_key"))
        no_profiles = {"keys": np.zeros(0, np.uint64), "profile": np.zeros((0, 168))}
        flight["rhythms"] = {"clock": flight.pop("clock"), **no_profiles}
        flight["search"] = "several"


def _events(time: Any, key: Any) -> dict[str, Any]:
    return {"time": time, "key": key, "source": np.arange(len(time)).astype(np.uint16)}
