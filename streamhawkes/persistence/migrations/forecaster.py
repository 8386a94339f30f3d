"""A forecaster's learner, and the forecasts that wait for their labels."""

from typing import Any

import numpy as np


def to_3(forecaster: dict[str, Any]) -> None:
    """The blend carries over, so the next horizon's mean does too. The network and the pending examples start anew."""
    old = forecaster.pop("blend")
    weights, exposure = (
        np.tile(old[name].reshape(90, 20), (2, 1)) for name in ("weights", "exposure")
    )  # for keys in groups too
    blend = {"weights": weights, "exposure": exposure, "taken": old["taken"]}
    blend["settled"] = weights * exposure  # the credit that gives these weights, in place of the kept examples
    kept = min(old["taken"], 4096)  # they stay as blanks, since shards are pooled by their number
    blend |= {"values": np.ones((kept, 32)), "stage": np.zeros((kept, 3)), "label": np.zeros(kept)}
    forecaster["learner"] = {"blend": blend}
    forecaster["trainer"] = {"record": forecaster.pop("record"), "rng": forecaster.pop("rng")}
    for name in ("intervals", "timetable", "lessons"):
        del forecaster[name]


def to_4(forecaster: dict[str, Any]) -> None:
    """The blend keeps 12 of its 20 features. The weights of three others go to the memories that are most like them."""
    if not forecaster["learner"]:
        return
    blend = forecaster["learner"]["blend"]
    kept = [*range(9), 11, 12, 13]
    for name in ("weights", "settled"):
        for lost, nearest in ((9, 7), (18, 2), (19, 3)):
            blend[name][:, nearest] += blend[name][:, lost]
    blend |= {name: np.ascontiguousarray(blend[name][:, kept]) for name in ("weights", "settled", "exposure")}
    blend["values"] = np.pad(blend["values"][:, kept], [(0, 0), (0, 4)])
    if pending := forecaster["trainer"].get("for_blend"):
        pending["columns"][0] = pending["columns"][0][:, kept]
    if pending := forecaster["trainer"].get("for_network"):
        pending["columns"].append(np.zeros_like(pending["columns"][-1]))  # whether each key was in a group
