"""The options that choose what raises an alert."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from streamhawkes.cli.options.engine import read_lines
from streamhawkes.cli.options.records import without_none


def _option(about: str, metavar: str, default: str | bool = False) -> Any:
    return typer.Option(help=about, metavar=metavar, show_default=default, rich_help_panel="Alerts")


@dataclass(frozen=True)
class AlertOptions:
    alert_budget: Annotated[float | None, _option("False alerts allowed in a horizon.", "RATE", "0.01")] = None
    alert_kind: Annotated[
        list[str] | None, _option("Watch only items, topics or terms. May be repeated.", "KIND", "all")
    ] = None
    alert_segment: Annotated[
        list[str] | None,
        _option("Watch this segment, not the whole stream. May be repeated; * is the stream and each one.", "VALUE"),
    ] = None
    alert_min_users: Annotated[int | None, _option("Tell only of stories with so many users.", "N", "4")] = None
    alert_min_events: Annotated[int | None, _option("Tell only of stories with so many events.", "N", "1")] = None
    watchlist: Annotated[Path | None, _option("Queries to count and alert on, one a line.", "FILE")] = None

    def given(self) -> dict[str, Any]:
        """The `alert_settings` that the user gave. A bad one is refused here, before anything is read."""
        from streamhawkes.alerts.settings import AlertSettings

        chosen = {
            "budget": self.alert_budget,
            "kinds": self.alert_kind or None,
            "segments": self.alert_segment or None,
            "min_users": self.alert_min_users,
            "min_events": self.alert_min_events,
            "watchlist": self.watchlist and read_lines(self.watchlist),
        }
        AlertSettings(**(chosen := without_none(chosen)))
        return chosen
