"""The options that say how files and records become events."""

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
        help="JSON, CSV, Excel, Parquet or Avro, compressed or not; a zip, folder or pattern; or - for standard input.",
    ),
]


def _field(about: str, metavar: str = "COLUMN") -> Any:
    return typer.Option(
        help=about, metavar=metavar, rich_help_panel="Fields (a name, a number from 1, or a.dotted.path)"
    )


def _file(about: str, metavar: str) -> Any:
    return typer.Option(help=about, metavar=metavar, rich_help_panel="Files")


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
    segment: Annotated[
        str | None, _field("A country, language or the like, or a list of them, to keep separate lists for.")
    ] = None
    title: Annotated[str | None, _field("The item's name, for display.")] = None
    weight: Annotated[str | None, _field("How many events the record stands for. Found in a table of totals.")] = None
    id: Annotated[str | None, _field("The event's id; a repeat is dropped.")] = None
    fold: Annotated[
        str | None, _field("Items are exact, hashtags, tags, queries or links. Told from the column's name.", "KIND")
    ] = None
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

        return Fields(**without_none(asdict(self)))


@dataclass(frozen=True)
class FileOptions:
    """How a log is read."""

    since: Annotated[str | None, _file("Leave out events before this time.", "TIME")] = None
    until: Annotated[str | None, _file("Leave out events from this time on.", "TIME")] = None
    encoding: Annotated[str | None, _file("Such as cp1252 or shift_jis. UTF-8 and UTF-16 need none.", "NAME")] = None
    rejected: Annotated[
        Path | None, _file("Write each damaged record here, with its line and reason, without its user.", "FILE")
    ] = None


def without_none(settings: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value is not None}
