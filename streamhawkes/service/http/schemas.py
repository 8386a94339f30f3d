"""The shapes of the answers, for /openapi.json. Rows are derived from the Arrow schemas that the engine fills.

No answer is built from these models or checked against them at run time; the tests hold the two together.
"""

from collections.abc import Iterable
from datetime import datetime
from typing import Any, Literal, get_type_hints

import pyarrow as pa
from pydantic import BaseModel, ConfigDict, Field, create_model

from streamhawkes import snapshot
from streamhawkes.alerts.message import ALERTS
from streamhawkes.snapshot import KINDS, ForecastKind, Kind, Ranking
from streamhawkes.stories.story import STORIES

_SCALARS = {pa.string(): str, pa.int64(): int, pa.float64(): float, pa.bool_(): bool, snapshot.INSTANT: datetime}
_NEVER_NULL = ("key", "kind", "id", "ahead_seconds")
_STRUCTS = {
    "path": "PathStep",
    "excites": "Excitation",
    "members": "Member",
    "forecast": "AlertForecast",
    "final_size": "FinalSize",
}  # the name of one entry of each list


def _python_type(name: str, arrow: pa.DataType) -> Any:
    if pa.types.is_struct(arrow):
        return _model(_STRUCTS[name], arrow)
    if pa.types.is_list(arrow):
        entry = _python_type(name, arrow.value_type)
        return list[entry | None] if name == "titles" else list[entry]  # type: ignore[valid-type]
    return _SCALARS[arrow]


def _annotations(columns: Iterable[pa.Field]) -> dict[str, Any]:
    types = {column.name: _python_type(column.name, column.type) for column in columns}
    return {name: each if name in _NEVER_NULL else each | None for name, each in types.items()}


def _model(name: str, columns: Iterable[pa.Field], **more: Any) -> Any:
    return create_model(name, **_annotations(columns) | more)


_CURVES = _annotations(snapshot.CURVES)
_COLUMNS = {kind: _annotations(snapshot.SCHEMAS[kind]) | _CURVES for kind in KINDS}
_ANY_COLUMN = _COLUMNS["items"] | _COLUMNS["topics"] | _COLUMNS["terms"]
ColumnName: Any = Literal[tuple(_ANY_COLUMN)]
Key = str | int

ItemRow: Any = create_model("ItemRow", **_COLUMNS["items"])
TopicRow: Any = create_model("TopicRow", **_COLUMNS["topics"])
TermRow: Any = create_model("TermRow", **_COLUMNS["terms"])
WatchRow: Any = create_model("WatchRow", **_COLUMNS["watches"])
GroupRow: Any = _model("GroupRow", snapshot.GROUPS)
Header: Any = create_model(
    "Header", **{name: each for name, each in get_type_hints(snapshot.Snapshot).items() if each is not pa.Table}
)


KeyForecast: Any = create_model(
    "KeyForecast",
    __doc__="One key's events from `at` until `ahead_seconds` later. The figures are null if the key is not tracked.",
    key=Key,
    **_annotations(snapshot.FORECASTS),
)

_ROW_FIELDS: dict[str, Any] = {name: (each, None) for name, each in _ANY_COLUMN.items()}
_ROW_FIELDS |= {"key": Key, "forecasts": (list[KeyForecast], None)}
Row: Any = create_model(
    "Row",
    __doc__="An item, topic, term or watch. It has the columns of its kind, or those of them that `fields` names.",
    **_ROW_FIELDS,
)


AlertRow: Any = _model("AlertRow", ALERTS, state=Literal["rising", "stopped"], kind=Kind)
FinalSize: Any = _model("FinalSize", STORIES.field("final_size").type)
StoryRow: Any = _model("StoryRow", STORIES, final_size=FinalSize | None)
AlertMember: Any = create_model("AlertMember", kind=Kind, key=Key)


class AlertMessage(AlertRow):  # type: ignore[misc]
    """What the event stream and `--alerts` send. A topic's key is a number here, and a key that is blocked is null."""

    state: Literal["rising", "grown", "stopped"]
    key: Key | None
    members: list[AlertMember]
    final_size: FinalSize | None
    row: Row | None
    link: str = Field("", description="To the story on the dashboard. Only with --public-url.")


AlertsAnswer = create_model("AlertsAnswer", __base__=Header, alerts=list[AlertRow])
StoriesAnswer = create_model("StoriesAnswer", __base__=Header, stories=list[StoryRow])
StoryAnswer = create_model("StoryAnswer", __base__=Header, story=StoryRow)
SearchAnswer = create_model("SearchAnswer", __base__=Header, kind=Kind, rows=list[Row])
TrendingAnswer = create_model("TrendingAnswer", __base__=SearchAnswer, by=Ranking)


class SnapshotAnswer(Header):  # type: ignore[misc]
    items: list[ItemRow]
    topics: list[TopicRow]
    terms: list[TermRow]
    watches: list[WatchRow]
    groups: list[GroupRow]
    stories: list[StoryRow] = Field(default_factory=list, description="Only with `stories=true`.")


class ForecastAnswer(Header):  # type: ignore[misc]
    kind: ForecastKind
    row: Row = Field(None, description="For one key, without `ahead`, `quantiles` and `reach`.")
    forecasts: list[KeyForecast] = Field(default_factory=list, description="Otherwise: for each key and `ahead`.")


class Event(BaseModel):
    """An item, a text or both. These are the usual names; the service's options, such as `--item`, can name others."""

    model_config = ConfigDict(extra="allow")

    time: Any = Field(None, description="ISO 8601, or a number since 1970. The time of arrival by default.")
    item: Any = Field(None, description="What the event is about: a string, a number or a list of them.")
    text: Any = Field(None, description="A query, headline or post.")
    user: Any = Field(None, description="Who did it. Only a hash is kept.")


class Probe(BaseModel):
    status: Literal["ok", "ready"]


class Error(BaseModel):
    error: str = Field(description="What was wrong, and what to do.")
