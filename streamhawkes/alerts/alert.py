"""One alert, as the history keeps it and as users get it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

import pyarrow as pa

from streamhawkes.snapshot import INSTANT, Kind

Json = dict[str, Any]

_TEXT = pa.string()
FORECAST = pa.struct([(name, pa.float64()) for name in ("ahead_seconds", "mean", "low", "high")])
ALERTS = pa.schema(
    [
        *[(name, _TEXT) for name in ("id", "state", "kind", "key", "segment", "title")],
        *[(name, INSTANT) for name in ("at", "started", "peak")],
        ("events", pa.int64()),
        ("members", pa.list_(pa.struct([("kind", _TEXT), ("key", _TEXT)]))),
        ("examples", pa.list_(_TEXT)),
        ("forecast", pa.list_(FORECAST)),
    ]
)
FIRST_WORDS = 3
_TIMES = ("at", "started", "peak")


@dataclass
class Alert:
    """One piece of news. Times are epoch seconds, and every field is a JSON value."""

    id: str
    kind: Kind
    key: Any
    segment: str | None
    title: str
    started: float
    stopped: float | None = None
    members: list[Json] = field(default_factory=list)
    examples: list[Json] = field(default_factory=list)  # each `text`, with its `user`'s hash and its `fit`
    forecast: list[Json] = field(default_factory=list)
    size: Sequence[float] = (0, 0, 0)  # of its largest rise: the events, the peak, and the time of that
    # What grouping needs for as long as any of its rises lasts.
    leading: str = ""  # the rise that raised it
    rises: dict[str, bool] = field(default_factory=dict)  # whether each keeps it open
    calmed: float = 0.0  # when the last of them stopped
    words: list[str] = field(default_factory=list)  # that its texts are known by
    row: Json | None = None  # of the leading key, at the last change in its rise

    def overlap(self, texts: Sequence[set[str]]) -> float:
        """The share of these texts that hold one of its words. A stopped alert is known only by its first words."""
        words = set(self.words if self.stopped is None else self.words[:FIRST_WORDS])
        return sum(not words.isdisjoint(text) for text in texts) / len(texts)

    def fields(self, size: Sequence[float]) -> Json:
        """What a message and a row of the table share, with times in epoch seconds."""
        return {
            "id": self.id,
            "state": "rising" if self.stopped is None else "stopped",
            "kind": self.kind,
            "key": self.key,
            "segment": self.segment,
            "title": self.title,
            "at": self.started if self.stopped is None else self.stopped,
            "started": self.started,
            "peak": size[2],
            "events": round(size[0]),
            "members": [*self.members],
            "examples": [example["text"] for example in self.examples],
            "forecast": self.forecast,
        }


def with_datetimes(fields: Json) -> Json:
    return fields | {name: datetime.fromtimestamp(0, UTC) + timedelta(seconds=fields[name]) for name in _TIMES}


def as_table(alerts: Sequence[Json]) -> pa.Table:
    """The `fields` of some alerts, with every key as text."""
    rows = [
        with_datetimes(alert)
        | {"key": str(alert["key"]), "members": [each | {"key": str(each["key"])} for each in alert["members"]]}
        for alert in alerts
    ]
    return pa.Table.from_pylist(rows, ALERTS)
