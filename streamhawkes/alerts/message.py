"""An alert as users get it: a message, or a row of the table of alerts."""

from collections.abc import Iterable

import pyarrow as pa

from streamhawkes.snapshot import INSTANT
from streamhawkes.stories.story import MEMBERS, RANGE, Json, Story, as_text, instant

FORECAST = pa.struct([("ahead_seconds", pa.float64()), *RANGE])
ALERTS = pa.schema(
    [
        *[(name, pa.string()) for name in ("id", "state", "kind", "key", "segment", "title")],
        *[(name, INSTANT) for name in ("at", "started", "peak")],
        ("events", pa.int64()),
        ("members", MEMBERS),
        ("examples", pa.list_(pa.string())),
        ("forecast", pa.list_(FORECAST)),
    ]
)


def fields(story: Story) -> Json:
    """What the messages and the table share."""
    lead, started = story.lead or story.members[0], story.alerted or story.began
    return {
        "id": story.id,
        "state": "rising" if story.stopped is None else "stopped",
        **lead,
        "segment": story.segment,
        "title": story.title,
        "at": instant(started if story.stopped is None else max(story.last, started)),
        "started": instant(started),
        "peak": instant(story.peak),
        "events": story.events,
        "members": [member for member in story.members if member != lead],
        "examples": [example["text"] for example in story.examples],
        "forecast": story.forecast,
    }


def as_table(stories: Iterable[Story]) -> pa.Table:
    rows = (row | {"key": str(row["key"]), "members": as_text(row["members"])} for row in map(fields, stories))
    return pa.Table.from_pylist(list(rows), ALERTS)
