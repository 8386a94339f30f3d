"""A forecaster's learner, and the forecasts that wait for their labels."""

from typing import Any


def to_3(forecaster: dict[str, Any]) -> None:
    """The blend carries over, so the next horizon's mean does too. The network and the pending examples start anew."""
    blend = forecaster.pop("blend")
    for old, new in (("lessons", "updates"), ("noise", "dispersion"), ("counts", "values"), ("outcome", "label")):
        blend[new] = blend.pop(old)
    for name in ("weights", "exposure", "settled"):
        blend[name] = blend[name].reshape(-1, blend[name].shape[-1])
    forecaster["learner"] = {"blend": blend}
    forecaster["trainer"] = {"record": forecaster.pop("record"), "rng": forecaster.pop("rng")}
    for name in ("intervals", "timetable", "lessons"):
        del forecaster[name]
