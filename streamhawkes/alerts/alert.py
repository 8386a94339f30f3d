"""One alert, as the history keeps it and as users get it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

import pyarrow as pa

from streamhawkes.snapshot import INSTANT, Kind

Json = dict[str, Any]
Size = Sequence[float]  # of a rise: its events, its highest recent count, and the time of that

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
    earlier: float = 0.0  # about how many events led up to it
    members: list[Json] = field(default_factory=list)
    examples: list[Json] = field(default_factory=list)  # each `text`, with its `user`'s hash
    forecast: list[Json] = field(default_factory=list)
    sizes: dict[str, Size] = field(default_factory=dict)  # of all its rises, by name; the leading one is first
    # The rest is needed only while any of its rises lasts.
    lasting: dict[str, bool] = field(default_factory=dict)  # whether each such rise keeps it open
    calmed: float = 0.0  # when the last of them stopped
    words: list[str] = field(default_factory=list)  # its keys, and the words that its texts are known by
    main_words: list[str] = field(default_factory=list)  # its rises' leading keys, and the first one's commonest words
    textless: float | None = None  # when the newest of its rises without texts opened
    has_headline: bool = False  # whether its title is that of an item, which no words can better
    of_queries: bool = True  # whether its texts may be search queries
    row: Json | None = None  # of the leading key, at the last change in its rise

    @property
    def leading(self) -> str:
        return next(iter(self.sizes))

    @property
    def height(self) -> float:
        return max(size[1] for size in self.sizes.values())

    def overlap(self, texts: Sequence[set[str]]) -> float:
        """The share of these texts that fit it.

        A text fits an open alert if it holds one of its main words, or another of its words that several of the texts
        hold. After the stop it must hold the leading key or two of the main words, as later news may reuse one.
        """
        first = set(self.main_words)
        if self.stopped is None:
            counts = Counter(word for text in texts for word in text.intersection(self.words))
            first |= {word for word, count in counts.items() if count > 1}
            return sum(not text.isdisjoint(first) for text in texts) / len(texts)
        return sum(not text.isdisjoint(self.main_words[:1]) or len(first & text) > 1 for text in texts) / len(texts)

    def fields(self, newer: Mapping[str, Size]) -> Json:
        """What a message and a row of the table share, for `published`. `newer` has sizes to use in place of its own.

        The rises of one source have no event in common, so their events add up. Those of two sources may overlap.
        """
        sizes = {rise: newer.get(rise, size) for rise, size in self.sizes.items()}
        events: dict[str, float] = {}
        for rise, size in sizes.items():
            source = rise.rpartition("@")[0]
            events[source] = events.get(source, 0) + size[0]
        return {
            **{name: getattr(self, name) for name in ("id", "kind", "key", "segment", "title", "started", "forecast")},
            "state": "rising" if self.stopped is None else "stopped",
            "at": self.started if self.stopped is None else self.stopped,
            "peak": max(max(sizes.values(), key=lambda size: size[1])[2], self.started),
            "events": round(max(events.values()) + self.earlier),
            "members": [*self.members],
            "examples": [*self.examples],
        }


def published(fields: Json) -> Json:
    """An alert's fields in the order of the table, with times as datetimes and examples as texts."""
    times = {
        name: datetime.fromtimestamp(0, UTC) + timedelta(seconds=fields[name]) for name in ("at", "started", "peak")
    }
    return dict.fromkeys(ALERTS.names) | fields | times | {"examples": [each["text"] for each in fields["examples"]]}


def as_table(alerts: Sequence[Json]) -> pa.Table:
    """The `fields` of some alerts, with every key as text."""
    rows = [
        published(alert)
        | {"key": str(alert["key"]), "members": [each | {"key": str(each["key"])} for each in alert["members"]]}
        for alert in alerts
    ]
    return pa.Table.from_pylist(rows, ALERTS)
