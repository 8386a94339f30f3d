"""The options that say how files and records become events."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streamhawkes.cli.options import option, without_none

if TYPE_CHECKING:
    from streamhawkes.events import Fields

_FILES = "JSON, CSV, Excel, Parquet or Avro, compressed or not; a zip, folder or pattern; or - for standard input."
Files = Annotated[list[str], typer.Argument(metavar="FILE...", help=_FILES)]

_field = partial(option, panel="Fields (a name, a number from 1, or a.dotted.path)")
_column = partial(_field, metavar="COLUMN")
_file = partial(option, panel="Files")


@dataclass(frozen=True, kw_only=True)
class RecordOptions:
    time: Annotated[str | None, _column("When it happened. Found by its usual names, like the next three.")] = None
    item: Annotated[str | None, _column("What was shared, bought or searched for, or a list. 'none' for none.")] = None
    text: Annotated[str | None, _column("Text in which to find topics and words.")] = None
    user: Annotated[str | None, _column("Who did it.")] = None
    segment: Annotated[
        str | None, _column("A country, language or the like, or a list of them, to keep separate lists for.")
    ] = None
    title: Annotated[str | None, _column("The item's name, for display.")] = None
    weight: Annotated[str | None, _column("How many events the record stands for. Found in a table of totals.")] = None
    id: Annotated[str | None, _column("The event's id; a repeat is dropped.")] = None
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
        str | None, _field("For times without a zone, for display and for the daily clock.", "ZONE", "UTC")
    ] = None
    since: Annotated[str | None, _file("Leave out events before this time.", "TIME")] = None
    until: Annotated[str | None, _file("Leave out events from this time on.", "TIME")] = None
    encoding: Annotated[str | None, _file("Such as cp1252 or shift_jis. UTF-8 and UTF-16 need none.", "NAME")] = None
    rejected: Annotated[
        Path | None, _file("Write each damaged record here, with its line and reason, without its user.", "FILE")
    ] = None

    def fields(self) -> "Fields":
        from streamhawkes.events import Fields

        return Fields(**without_none(**{name: getattr(self, name) for name in Fields.__dataclass_fields__}))

    def instant(self, text: str | None) -> float | None:
        """An option's time as epoch seconds."""
        from streamhawkes.events import parse_time

        return parse_time(text, self.timezone or "UTC") if text else None
