"""One story, as it is kept and as users get it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from typing import Any, Self

import numpy as np
import pyarrow as pa

from streamhawkes.snapshot import INSTANT
from streamhawkes.text.folding import Exclusions

Json = dict[str, Any]

RANGE = [(name, pa.float64()) for name in ("mean", "low", "high")]
MEMBERS = pa.list_(pa.struct([("kind", pa.string()), ("key", pa.string())]))
STORIES = pa.schema(
    [
        *[(name, pa.string()) for name in ("id", "segment", "title")],
        ("examples", pa.list_(pa.string())),
        *[(name, INSTANT) for name in ("began", "peak", "ended")],
        *[(name, pa.int64()) for name in ("events", "users")],
        ("score", pa.float64()),
        ("alerted", INSTANT),
        ("members", MEMBERS),
        ("series", pa.list_(pa.int64())),
        ("step_seconds", pa.float64()),
        ("final_size", pa.struct(RANGE)),
    ]
)
SIZE_POWER = 0.2  # without it, a sharp trifle outranks days of news. With more, size alone ranks
MOST_MEMBERS = 50
TITLE_WORDS = 4  # of a title that is made of keys


@dataclass
class Story:
    """Times are epoch seconds, and every field is a JSON value."""

    id: str
    segment: str | None
    began: float
    peak: float = 0.0
    last: float = 0.0  # the time of its newest event
    stopped: float | None = None  # when it was found to have ended
    events: int = 0
    users: int | None = None
    series: list[int] = field(default_factory=list)  # from `began` until `last`
    points: list[float] = field(default_factory=list)  # times that divide its events evenly. An ended one has none
    usual: float = 0.0  # the events a second that its leading key had before
    step: float = 0.0  # the seconds that a row stands for: in a table of totals its step, and else next to nothing
    evidence: float = 0.0  # the highest so far; 0 for one that comes every day or week, which is not listed
    variety: float = 1.0  # of its texts at that time
    members: list[Json] = field(default_factory=list)  # each `kind` and `key`; the leading one is first
    headline: Json | None = None  # its title's `text`, the hash of its `user`, and whether it `is_title` of an item
    examples: list[Json] = field(default_factory=list)  # likewise
    merged: list[str] = field(default_factory=list)  # the ids that lead to it
    alerted: float | None = None
    lead: Json | None = None  # the member that its alert names
    told: int = 0  # its events at its last message
    forecast: list[Json] = field(default_factory=list)  # at its first message...
    first_told: int = 0  # ...when it had this many events
    parameters: list[float] = field(default_factory=list)  # of its cascade, drawn once it has ended
    misses: list[float] = field(default_factory=list)  # then too: the shares of its ranges that were too high, and low
    is_repeat: bool = False  # whether its alert was not sent, as another list had sent one for the same key

    @property
    def title(self) -> str:
        if self.headline:
            watches = (f" (watch: {each['key']})" for each in self.members[:1] if each["kind"] == "watches")
            return f"{self.headline['text']}{next(watches, '')}"
        kind = self.members[0]["kind"]
        keys = [str(each["key"]) for each in self.members if each["kind"] == kind]
        return " ".join(keys[: TITLE_WORDS if kind == "terms" else 1])

    @property
    def score(self) -> float:
        """Its surprise, on the scale of `rising_score`, times a root of its own events over twice the usual."""
        excess = max(self.variety * (self.events - 2 * self.usual * (self.last - self.began)), 1)
        return self.surprise * float(excess**SIZE_POWER)

    @property
    def surprise(self) -> float:
        return float(np.sqrt(2 * self.evidence))

    def add_members(self, members: Iterable[Json]) -> None:
        distinct = {(each["kind"], each["key"]): each for each in (*self.members, *members)}
        self.members = list(distinct.values())[:MOST_MEMBERS]

    def events_until(self, time: float) -> float:
        """By the series, in each of whose steps the events are spread evenly."""
        edges = np.linspace(self.began, self.last, len(self.series) + 1)
        return float(np.interp(time, edges, np.r_[0, np.cumsum(self.series)], right=self.events))

    def without(self, hidden: Exclusions) -> Self | None:
        """A copy without hidden keys and words; None if it is then no story, as only topics or nothing are left."""
        if not hidden:
            return self
        members = [each for each in self.members if not hidden.blocks(each["key"], each["kind"])]
        if members != self.members and all(each["kind"] == "topics" for each in members):
            return None
        shown = replace(self, members=members, lead=self.lead if self.lead in members else None)
        return shown.without_quotes(lambda quote: hidden.occur_in(quote["text"]))

    def without_quotes(self, goes: Callable[[Json], bool]) -> Self:
        headline = None if self.headline is None or goes(self.headline) else self.headline
        return replace(self, headline=headline, examples=[each for each in self.examples if not goes(each)])

    def row(self) -> Json:
        """In `STORIES`, but for the final size."""
        times = {"began": self.began, "peak": self.peak, "ended": None if self.stopped is None else self.last}
        return {
            **{name: getattr(self, name) for name in ("id", "segment", "title", "events", "users", "score", "series")},
            **{name: instant(time) for name, time in times.items()},
            "alerted": None if self.is_repeat else instant(self.alerted),
            "examples": [each["text"] for each in self.examples],
            "members": as_text(self.members),
            "step_seconds": (self.last - self.began) / max(len(self.series), 1),
        }


def instant(seconds: float | None) -> datetime | None:
    return None if seconds is None else datetime.fromtimestamp(0, UTC) + timedelta(seconds=seconds)


def as_text(members: Iterable[Json]) -> list[Json]:
    """In a table, a topic's key is text like any other."""
    return [each | {"key": str(each["key"])} for each in members]
