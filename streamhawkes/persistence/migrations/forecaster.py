"""A forecaster's learner, and the forecasts that wait for their outcomes."""

from typing import Any


def to_3(forecaster: dict[str, Any]) -> None:
    for lesson in forecaster["lessons"]:
        lesson["dispersion"] = lesson.pop("clumping")
