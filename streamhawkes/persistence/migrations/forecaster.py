"""A forecaster's learner, and the forecasts that wait for their labels."""

from typing import Any

import numpy as np


def to_3(forecaster: dict[str, Any]) -> None:
    """The blend carries over, so the next horizon's mean does too. The network and the pending examples start anew."""
    old = forecaster.pop("blend")
    weights, exposure = (
        np.tile(old[name].reshape(90, 20), (2, 1)) for name in ("weights", "exposure")
    )  # for keys in groups too
    blend = {"weights": weights, "exposure": exposure, "taken": 0, "dispersion": old["noise"]}
    blend["settled"] = weights * exposure  # the credit that gives these weights, in place of the kept examples
    blend |= {"values": old["counts"][:0], "stage": np.zeros((0, 3)), "label": old["outcome"][:0]}
    forecaster["learner"] = {"blend": blend}
    forecaster["trainer"] = {"record": forecaster.pop("record"), "rng": forecaster.pop("rng")}
    for name in ("intervals", "timetable", "lessons"):
        del forecaster[name]
