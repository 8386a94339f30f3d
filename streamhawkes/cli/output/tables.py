"""A snapshot as tables for a terminal."""

from typing import Any

from rich.cells import cell_len
from rich.table import Column, Table

from streamhawkes.cli.output.cells import as_count, as_decimal, as_mean, new_console, new_table, shortened, sparkline
from streamhawkes.cli.output.terminal import inert
from streamhawkes.events import format_duration, time_zone
from streamhawkes.snapshot import KINDS, NEWS, Kind, Ranking, Snapshot

Row = dict[str, Any]

_WIDE = 120  # columns, from which there is room for more figures and the whole history
_NARROW = 72  # below which there is none for the history
_PER_DISTANCE = 18  # columns that each further forecast takes


def show(snapshot: Snapshot, by: Ranking, top: int | None, timezone: str) -> None:
    console = new_console()
    horizon = format_duration(snapshot.horizon_seconds)
    at = f" at {snapshot.at.astimezone(time_zone(timezone)):%Y-%m-%d %H:%M:%S %Z}" if snapshot.at else ""
    segment = f" in {inert(snapshot.segment)}" if snapshot.segment else ""
    console.print(f"Trending{segment}{at}, after {snapshot.events:,} events", style="bold")
    if snapshot.warming:
        console.print("The log is too short to know what is usual, so take `rising` lightly.")
    for kind in KINDS:
        if rows := snapshot.trending(kind, by).slice(0, top).to_pylist():
            console.print("", _table(kind, rows, horizon, console.width))
    legend = (
        f"\nlast, next: events in the last {horizon}, and the forecast, with its 90% range. "
        f"usual: what is normal at this time. rising: {NEWS:.0f} or more is news. "
        f"N∞: one event and all that it sets off. history: the last {format_duration(24 * snapshot.horizon_seconds)}."
    )
    console.print(legend, style="dim")


def _table(kind: Kind, rows: list[Row], horizon: str, width: int) -> Table:
    is_wide = width >= _WIDE
    figures = {
        "last": [as_count(row["recent"]) for row in rows],
        "users": [as_count(row["users"]) for row in rows],
        "usual": [as_mean(row["usual"]) for row in rows],
        **_forecasts(rows, horizon),
        "rising": [as_decimal(row["rising_score"]) for row in rows],
        "N∞": [as_decimal(row["cascade_size"]) for row in rows],
        "total": [as_count(row["count"]) for row in rows],
        "group": [str(row["group"]) if row["group"] is not None else "-" for row in rows],
        "history": [sparkline(row.get("history") or [], 1 if is_wide else 2) for row in rows],
    }
    hidden = {name for name in ("users", "total", "group") if not is_wide or set(figures[name]) == {"-"}}
    narrow = _NARROW + _PER_DISTANCE * len(rows[0].get("forecasts", ())[1:])
    if width < narrow or not any(figures["history"]):
        hidden.add("history")
    figures = {name: cells for name, cells in figures.items() if name not in hidden}
    gap = 2 if is_wide else 1
    room = max(width - sum(max(map(cell_len, [name, *cells])) + gap for name, cells in figures.items()), 8)
    table = new_table(Column(kind, max_width=room, overflow="fold"), gap=gap)
    for name in figures:
        table.add_column(name, justify="left" if name == "history" else "right", no_wrap=True)
    for row, *cells in zip(rows, *figures.values(), strict=True):
        style = "bold yellow" if (row["rising_score"] or 0) >= NEWS else None
        table.add_row(shortened(_name(kind, row, is_wide), 2 * room - 2), *cells, style=style)
        if row.get("examples"):
            table.add_row(shortened(row["examples"][0], room, "dim"))
    return table


def _forecasts(rows: list[Row], horizon: str) -> dict[str, list[str]]:
    """Two columns for each distance that was asked for, or else for one horizon."""
    steps = {horizon: [(row["forecast"], row["forecast_low"], row["forecast_high"]) for row in rows]}
    if "forecasts" in rows[0]:
        steps = {
            format_duration(each[0]["ahead_seconds"]): [(f["mean"], *(f["quantiles"] or [None] * 3)[::2]) for f in each]
            for each in zip(*(row["forecasts"] for row in rows), strict=True)
        }
    columns = {}
    for distance, each in steps.items():
        columns[f"next {distance}"] = [as_mean(mean) for mean, _, _ in each]
        heading = "90%" if len(steps) == 1 else f"90% {distance}"
        columns[heading] = [f"{as_count(low)}–{as_count(high)}" for _, low, high in each]
    return columns


def _name(kind: Kind, row: Row, is_wide: bool) -> str:
    if kind == "topics":
        return f"{row['key']}: {row['title']}"
    if title := row["title"]:
        return f"{title} ({row['key']})" if is_wide and kind == "items" and title != row["key"] else str(title)
    return str(row["key"])
