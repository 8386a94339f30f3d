"""A log's top stories as one page for an editor. Its wording and charts are in templates/digest.html."""

from datetime import datetime
from typing import Any

import numpy as np
import pyarrow as pa

from streamhawkes.engine.base import BaseEngine
from streamhawkes.events import time_zone
from streamhawkes.report.figures import TEMPLATES

_FAN_STEPS, _FAN_LEVELS = 12, (0.05, 0.25, 0.75, 0.95)
_FAN_HORIZONS = 6, 168  # the fewest and the most that a fan reaches ahead. Between them, as far as its story is old


def digest(engine: BaseEngine, stories: pa.Table, top: int | None, title: str, segment: str | None) -> str:
    """Of the first `top` rows of a table from `engine.stories()`."""
    end = datetime.fromtimestamp(engine.latest or 0, time_zone(engine.timezone))

    def fan(story: dict[str, Any]) -> Any:
        horizons = np.clip((end - story["began"]).total_seconds() // engine.horizon_seconds, *_FAN_HORIZONS)
        ahead = np.linspace(0, horizons * engine.horizon_seconds, _FAN_STEPS + 1)[1:]
        return engine.forecast(story["id"], ahead, kind="stories", quantiles=_FAN_LEVELS).to_pylist()

    return TEMPLATES.get_template("digest.html").render(
        kind="Top stories",
        title=title,
        segment=segment,
        stories=stories.slice(0, top).to_pylist(),
        found=len(stories),
        events=engine.health()["events"],
        end=end,
        fan_of=fan,
        item_of=lambda key: engine.lookup("items", key, segment=segment),
    )
