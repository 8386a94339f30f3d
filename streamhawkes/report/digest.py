"""A log's top stories as one page for an editor. Its wording and layout are in templates/digest.html."""

from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from streamhawkes.engine.base import BaseEngine
from streamhawkes.events import time_zone
from streamhawkes.report.figures import TEMPLATES

_MEMBERS = 12  # shown for a story
_FAN_STEPS = 12
_LEVELS = (0.05, 0.25, 0.75, 0.95)
_FEWEST_HORIZONS, _MOST_HORIZONS = 6, 168  # that a fan reaches ahead. Between them it is as long as its story is old

Row = dict[str, Any]


class Fan(NamedTuple):
    """A running total and its forecast. Each line is the points of an SVG shape in a box of 100 by 100."""

    past: str
    mean: str
    bands: list[str]
    highest: float  # events, at the top of the box
    last: Row  # the forecast for the longest distance


def digest(engine: BaseEngine, stories: pa.Table, top: int | None, title: str, segment: str | None) -> str:
    """Of the first `top` rows of a table from `engine.stories()`."""
    zone = time_zone(engine.timezone)
    end = datetime.fromtimestamp(engine.latest or 0, zone)
    rows = [
        story | {"names": _names(engine, story), "fan": None if story["ended"] else _fan(engine, story, end)}
        for story in stories.slice(0, top).to_pylist()
    ]
    return TEMPLATES.get_template("digest.html").render(
        kind="Top stories",
        title=title,
        segment=segment,
        stories=rows,
        found=len(stories),
        events=engine.health()["events"],
        start=min((story["began"] for story in rows), default=end),
        end=end,
        zone=zone,
    )


def _names(engine: BaseEngine, story: Row) -> list[str]:
    """Of its first members. A topic would only repeat the story's title and terms."""
    names = []
    for member in [each for each in story["members"] if each["kind"] != "topics"][:_MEMBERS]:
        row = member["kind"] == "items" and engine.lookup("items", member["key"], segment=story["segment"])
        names.append((row and row["title"]) or member["key"])
    return [name for name in dict.fromkeys(names) if name != story["title"]]


def _fan(engine: BaseEngine, story: Row, now: datetime) -> Fan:
    age, horizon = (now - story["began"]).total_seconds(), engine.horizon_seconds
    reach = horizon * np.clip(round(age / horizon), _FEWEST_HORIZONS, _MOST_HORIZONS)
    ahead = np.linspace(0, reach, _FAN_STEPS + 1)
    steps = engine.forecast(story["id"], ahead[1:], kind="stories", quantiles=_LEVELS).to_pylist()
    mean, *levels = story["events"] + np.array([[0] * 5, *([step["mean"], *step["quantiles"]] for step in steps)]).T
    highest = max(levels[-1][-1], mean[-1], 1)

    def points(seconds: Any, totals: Any) -> list[str]:
        return [
            f"{100 * x / (age + reach):.2f},{100 - 100 * y / highest:.2f}" for x, y in zip(seconds, totals, strict=True)
        ]

    edges = np.r_[story["step_seconds"] * np.arange(len(story["series"]) + 1), age]
    low, low_quartile, high_quartile, high = (points(age + ahead, level) for level in levels)
    return Fan(
        past=" ".join(points(edges, np.cumsum([0, *story["series"], 0]))),
        mean=" ".join(points(age + ahead, mean)),
        bands=[" ".join(low + high[::-1]), " ".join(low_quartile + high_quartile[::-1])],
        highest=highest,
        last=steps[-1],
    )
