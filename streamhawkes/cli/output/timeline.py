"""Past alerts as a timeline for a terminal."""

from datetime import datetime
from typing import Any

import pyarrow as pa
from rich.console import Console
from rich.table import Table
from rich.text import Text

from streamhawkes.cli.output.cells import printable, shortened
from streamhawkes.cli.output.terminal import inert
from streamhawkes.events import time_zone

MOST_ENTRIES = 60


def show_timeline(alerts: pa.Table, timezone: str, console: Console | None = None) -> None:
    """Print a table from `engine.alerts()`. Of a long one, only the entries with the most events are shown."""
    console = console or Console(highlight=False)
    if not len(alerts):
        return
    largest = alerts.sort_by([("events", "descending")]).slice(0, MOST_ENTRIES).sort_by("started").to_pylist()
    zone = time_zone(timezone)
    started = [alert["started"].astimezone(zone) for alert in largest]
    columns = {
        "began": [f"{time:%Y-%m-%d %H:%M}" for time in started],
        "peak": [_peak(time, alert["peak"].astimezone(zone)) for time, alert in zip(started, largest, strict=True)],
        "events": [f"{alert['events']:,}{'+' * (alert['state'] == 'rising')}" for alert in largest],
    }
    room = max(console.width - sum(max(map(len, [name, *cells])) + 2 for name, cells in columns.items()), 12)
    table = Table(box=None, padding=(0, 0, 0, 2), pad_edge=False, header_style="bold underline")
    for name in ("began", "news", "peak", "events"):
        table.add_column(name, justify="left" if name in ("began", "news") else "right", no_wrap=True)
    for alert, began, *figures in zip(largest, *columns.values(), strict=True):
        title, *about = (shortened(printable(inert(line), console), room, console) for line in _lines(alert))
        table.add_row(began, Text("\n").join([Text(title, "bold"), *(Text(line, "dim") for line in about)]), *figures)

    shown = f"the {len(largest)} largest of " if len(largest) < len(alerts) else ""
    console.print(Text(f"Timeline: {shown}{len(alerts):,} alert{'s' * (len(alerts) > 1)}, in {timezone} time", "bold"))
    console.print(table)
    if any(alert["state"] == "rising" for alert in largest):
        console.print(Text("+: still rising.", "dim"))
    console.print()


def _lines(alert: dict[str, Any]) -> list[str]:
    """The title, and an example or else the other items that rose."""
    title = alert["title"] + (f" [{alert['segment']}]" if alert["segment"] is not None else "")
    items = [member["key"] for member in alert["members"] if member["kind"] == "items"]
    if alert["examples"]:
        return [title, alert["examples"][0].removeprefix("RT @…: ")]
    return [title, f"with {', '.join(items)}"] if items else [title]


def _peak(started: datetime, peak: datetime) -> str:
    return f"{peak:%H:%M}" if peak.date() == started.date() else f"{peak:%m-%d %H:%M}"
