"""The options that commands share. A command takes a whole group by annotating one parameter with its class."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from streamhawkes.events import Fields

Files = Annotated[
    list[str],
    typer.Argument(
        metavar="FILE...",
        help="JSON Lines, JSON, CSV, TSV or Parquet, compressed or not; a folder; a pattern; or - for standard input.",
    ),
]


def _field(about: str, metavar: str = "COLUMN") -> Any:
    return typer.Option(
        help=about, metavar=metavar, rich_help_panel="Fields (a name, a number from 1, or a.dotted.path)"
    )


def _file(about: str, metavar: str) -> Any:
    return typer.Option(help=about, metavar=metavar, rich_help_panel="Files")


def _model(about: str, metavar: str, default: str | bool = False, **limits: Any) -> Any:
    return typer.Option(help=about, metavar=metavar, show_default=default, rich_help_panel="Model", **limits)


@dataclass(frozen=True)
class FieldOptions:
    """How records become events."""

    time: Annotated[str | None, _field("When the event happened. Found by its usual names, like the next three.")] = (
        None
    )
    item: Annotated[str | None, _field("What was shared, bought or searched for; may be a list. 'none' for none.")] = (
        None
    )
    text: Annotated[str | None, _field("Text in which to find topics and words.")] = None
    user: Annotated[str | None, _field("Who did it.")] = None
    segment: Annotated[str | None, _field("A country, language or the like, to keep separate lists for.")] = None
    title: Annotated[str | None, _field("The item's name, for display.")] = None
    weight: Annotated[str | None, _field("How many events the record stands for.")] = None
    id: Annotated[str | None, _field("The event's id; a repeat is dropped.")] = None
    where: Annotated[
        list[str] | None, _field("Keep only matching records; != drops them. Repeatable.", "FIELD=A,B")
    ] = None
    time_format: Annotated[
        str | None, _field("day-first, month-first, epoch, s, ms, us, ns, excel, or a pattern: %Y%m%d.", "FORMAT")
    ] = None
    timezone: Annotated[
        str | None, _field("For times without a zone, for display and for the daily clock. UTC by default.", "ZONE")
    ] = None

    def fields(self) -> "Fields":
        from streamhawkes.events import Fields

        return Fields(**{name: value for name, value in asdict(self).items() if value is not None})


@dataclass(frozen=True)
class FileOptions:
    """How a log is read."""

    since: Annotated[str | None, _file("Leave out events before this time.", "TIME")] = None
    until: Annotated[str | None, _file("Leave out events from this time on.", "TIME")] = None
    encoding: Annotated[str | None, _file("Such as cp1252 or shift_jis. UTF-8 and UTF-16 need none.", "NAME")] = None
    rejected: Annotated[Path | None, _file("Write each damaged record here, with its line and reason.", "FILE")] = None


@dataclass(frozen=True)
class EngineOptions:
    """The engine's settings. One that the user did not give is None."""

    horizon: Annotated[
        str | None, _model("How far ahead to forecast, such as 15m or 1d.", "DURATION", "to suit a log, else 1h")
    ] = None
    max_topics: Annotated[int | None, _model("Topics kept at a time.", "N", "32", min=1)] = None
    max_keys: Annotated[int | None, _model("Items or words kept; the coldest make way.", "N", "1000000", min=1)] = None
    seed: Annotated[int | None, _model("The same seed and events give the same result.", "N", "0", min=0)] = None

    def given(self, fields: FieldOptions) -> dict[str, Any]:
        """The arguments of `Engine` that the user gave, with the horizon in seconds."""
        from streamhawkes.events import parse_duration

        settings = {
            "horizon": None if self.horizon is None else parse_duration(self.horizon),
            "max_topics": self.max_topics,
            "max_keys": self.max_keys,
            "seed": self.seed,
            "timezone": fields.timezone,
        }
        return {name: value for name, value in settings.items() if value is not None}
