"""What the engine knows at one time, and its one JSON form."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

import orjson
import pyarrow as pa
import pyarrow.compute as pc

from streamhawkes.display import MOST_ROWS, Displayed

Kind = Literal["items", "topics", "terms", "watches"]
ForecastKind = Literal[Kind, "stories"]
Ranking = Literal["rising", "forecast"]
FOUND_KINDS: tuple[Kind, ...] = ("items", "topics", "terms")  # whose keys are found in the events
KINDS: tuple[Kind, ...] = (*FOUND_KINDS, "watches")
NEWS = 3.0  # the `rising_score` from which a key is news

INSTANT = pa.timestamp("us", "UTC")
_TEXTS = pa.list_(pa.string())
FIGURES = [
    ("count", pa.int64()),
    ("tracked_since", INSTANT),
    ("recent", pa.float64()),
    ("users", pa.float64()),
    ("usual", pa.float64()),
    ("intensity", pa.float64()),
    ("forecast", pa.float64()),
    ("forecast_low", pa.float64()),
    ("forecast_high", pa.float64()),
    ("rising_score", pa.float64()),
    ("branching", pa.float64()),
    ("cascade_size", pa.float64()),
    ("remaining", pa.float64()),
    ("group", pa.int64()),
]
SCHEMAS = {
    "items": pa.schema([("key", pa.string()), ("title", pa.string()), *FIGURES]),
    "topics": pa.schema(
        [("key", pa.int64()), ("title", pa.string()), ("words", _TEXTS), ("examples", _TEXTS), *FIGURES]
    ),
    "terms": pa.schema([("key", pa.string()), ("title", pa.string()), ("topic", pa.int64()), *FIGURES]),
    "watches": pa.schema([("key", pa.string()), ("title", pa.string()), *FIGURES]),
}

# With `top`, these tables also have these. `history` holds the counts of the last 24 horizons, oldest first; the
# last is `recent`. `path` holds the events expected from `at` until `seconds` later, at steps through the horizon.
STEP = pa.struct([(name, pa.float64()) for name in ("seconds", "forecast", "forecast_low", "forecast_high")])
CURVES = pa.schema([("history", pa.list_(pa.float64())), ("path", pa.list_(STEP))])

# The result of `Engine.forecast` has `key`, and then these.
FORECASTS = pa.schema(
    [
        ("ahead_seconds", pa.float64()),
        ("mean", pa.float64()),
        ("quantiles", pa.list_(pa.int64())),
        ("chance", pa.float64()),
    ]
)

# `members` are the busiest keys of the group, as text, `titles` their titles or words, and `size` counts them all.
# `excites` holds, strongest first, the `events` of each `group` that one event of this group directly begets.
GROUPS = pa.schema(
    [
        ("key", pa.int64()),
        ("kind", pa.string()),
        ("size", pa.int64()),
        ("members", _TEXTS),
        ("titles", _TEXTS),
        ("forecast", pa.float64()),
        ("branching", pa.float64()),
        ("half_life_seconds", pa.float64()),
        ("excites", pa.list_(pa.struct([("group", pa.int64()), ("events", pa.float64())]))),
    ]
)

_PREVIEWED = ["key", "title", "recent", "usual", "forecast", "forecast_low", "forecast_high", "rising_score"]


@dataclass(frozen=True, repr=False)
class Snapshot(Displayed):
    """An immutable view of the stream at one time. docs/forecasts.md explains each column."""

    at: datetime | None  # in UTC; None before the first event
    horizon_seconds: float
    segment: str | None
    warming: bool  # too little has been seen to know what is usual
    events: int
    skipped: int
    rejected: int
    items: pa.Table
    topics: pa.Table
    terms: pa.Table
    watches: pa.Table
    groups: pa.Table

    def ranked(self, kind: Kind, by: Ranking = "rising", limit: int | None = None) -> pa.Table:
        """The first `limit` rows of one table, highest first."""
        columns = ("rising_score", "forecast") if by == "rising" else ("forecast", "rising_score")
        table = getattr(self, kind).sort_by([*((column, "descending") for column in columns), ("key", "ascending")])
        return table.slice(0, limit)

    def trending(self, kind: Kind, by: Ranking = "rising") -> pa.Table:
        """As `ranked`, but an item, term or topic without events in the last horizon is not rising."""
        table = self.ranked(kind, by)
        return table.filter(pc.field("recent") > 0) if by == "rising" and kind != "watches" else table

    def header(self) -> dict[str, Any]:
        """Everything but the tables."""
        names = ("at", "horizon_seconds", "segment", "warming", "events", "skipped", "rejected")
        return {name: getattr(self, name) for name in names}

    def to_dict(self) -> dict[str, Any]:
        """The header, and each table as a list of rows."""
        return self.header() | {name: getattr(self, name).to_pylist() for name in (*KINDS, "groups")}

    def to_json(self) -> bytes:
        return to_json(self.to_dict())

    def _facts(self) -> str:
        if self.at is None:
            return "no events yet"
        sizes = [f"{len(table):,} {name}" for name in (*FOUND_KINDS, "groups") if len(table := getattr(self, name))]
        where = "" if self.segment is None else f" in {self.segment!r}"
        return ", ".join([f"{self.events:,} events{where} until {self.at:%Y-%m-%d %H:%M:%S} UTC", *sizes])

    def _previews(self) -> dict[str, pa.Table]:
        return {
            f"{kind}, by rising score": self.ranked(kind, limit=MOST_ROWS).select(_PREVIEWED) for kind in FOUND_KINDS
        }


def to_json(value: object) -> bytes:
    """A snapshot's dictionary, or a part of it, as UTF-8 with times in ISO 8601."""
    return orjson.dumps(value, option=orjson.OPT_UTC_Z)
