"""`streamhawkes backtest`."""

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from streamhawkes.cli.options.engine import EngineOptions
from streamhawkes.cli.options.records import FieldOptions, FileOptions, Files
from streamhawkes.cli.output.terminal import note, progress
from streamhawkes.cli.startup import announce_compiling, hasten

if TYPE_CHECKING:
    from streamhawkes.backtest.comparison import Backtest


def backtest(
    files: Files,
    fields: FieldOptions,
    reading: FileOptions,
    settings: EngineOptions,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON, origin by origin.")] = False,
    report: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write an HTML page, with plots.")] = None,
    origins: Annotated[int, typer.Option(metavar="N", min=1, help="The most times at which to forecast.")] = 300,
    ahead: Annotated[
        str | None, typer.Option(metavar="DURATION", help="Forecast this far, in place of one horizon.")
    ] = None,
    model: Annotated[
        Literal["learned", "hawkes"], typer.Option(help="With hawkes, test Ogata's paths alone. That is slower.")
    ] = "learned",
) -> None:
    """Test the engine's forecasts on a log, beside simple baselines. Each is given only the past.

    \b
    Examples:
      streamhawkes backtest shares.jsonl.gz
      streamhawkes backtest orders.csv --item sku --horizon 1d --report backtest.html
      streamhawkes backtest searches.tsv --ahead 1d --origins 50 --json
    """
    hasten()
    from streamhawkes.backtest.comparison import compare
    from streamhawkes.cli.logs import keep_apart, open_log
    from streamhawkes.engine.engine import Engine
    from streamhawkes.snapshot import to_json
    from streamhawkes_connectors.files.writers import replacing

    given = settings.given(fields)
    keep_apart(files, [report, reading.rejected])
    with ExitStack() as stack:
        file = stack.enter_context(replacing(report)) if report else None  # now, so that a wrong path costs no wait
        with open_log(files, fields, reading, given.get("horizon")) as log:
            events, given["horizon"] = log.all(), log.horizon
        announce_compiling()
        engine = Engine(**given, alert_settings={"kinds": []})  # alerts change no forecast
        with progress("backtesting") as advance:
            result = compare(engine, events, origins, advance, ahead, model)
        if file:
            from streamhawkes.backtest.page import page

            file.write(
                page(result, ", ".join(Path(name).name for name in files[:3]), engine.timezone).encode(errors="replace")
            )
    if report:
        note(f"wrote the report to {report}")
    if as_json:
        sys.stdout.buffer.write(to_json(result) + b"\n")
    else:
        _show(result)


def _show(result: "Backtest") -> None:
    from rich.console import Console
    from rich.table import Column, Table

    from streamhawkes.backtest.wording import BASELINES, COLUMNS, LEGEND, cells, verdict, what_was_forecast

    console = Console(highlight=False)
    tau = "τ" if console.encoding.startswith("utf") else "tau"
    for kind, comparison in result.kinds.items():
        console.print(verdict(kind, comparison), style="bold")
    console.print(f"\n{what_was_forecast(result)}")
    for kind, comparison in result.kinds.items():
        columns = (Column(name.replace("τ", tau), justify="right") for name in COLUMNS[1:])
        table = Table(kind, *columns, box=None, pad_edge=False, header_style="bold underline")
        for row in cells(comparison):
            table.add_row(*row)
        console.print("", table, sep="\n")
    for meanings in (BASELINES, LEGEND):
        lines = "".join(f"\n{name}: {meaning}." for name, meaning in meanings.items())
        console.print(lines.replace("τ", tau), style="dim")
