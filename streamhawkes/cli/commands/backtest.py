"""`streamhawkes backtest`."""

import sys
from contextlib import nullcontext

from rich.table import Column

from streamhawkes.backtest import comparison, wording
from streamhawkes.cli.logs import OpenLog, keep_apart
from streamhawkes.cli.options.offline import Backtest
from streamhawkes.cli.output.cells import new_console, new_table
from streamhawkes.cli.output.terminal import note, progress
from streamhawkes.cli.startup import announce_compiling
from streamhawkes.engine.engine import Engine
from streamhawkes.snapshot import to_json
from streamhawkes_connectors.files.writers import replacing


def run(options: Backtest) -> None:
    settings = options.settings()
    keep_apart(options.files, [options.report, options.rejected])
    with replacing(options.report) if options.report else nullcontext() as file:  # so a wrong path costs no wait
        with OpenLog(options.files, options, settings.get("horizon")) as log:
            events, settings["horizon"] = log.all(), log.horizon
        announce_compiling()
        engine = Engine(**settings, alert_settings={"kinds": []})  # alerts change no forecast
        with progress("backtesting") as advance:
            result = comparison.compare(engine, events, options.origins, advance, options.ahead, options.model)
        if file:
            from streamhawkes.backtest.page import page

            file.write(page(result, log.title, engine.timezone).encode(errors="replace"))
    if options.report:
        note(f"wrote the report to {options.report}")
    if options.as_json:
        sys.stdout.buffer.write(to_json(result) + b"\n")
    else:
        _show(result)


def _show(result: comparison.Backtest) -> None:
    console = new_console()
    for kind, compared in result.kinds.items():
        console.print(wording.verdict(kind, compared), style="bold")
    console.print(f"\n{wording.what_was_forecast(result)}")
    for kind, compared in result.kinds.items():
        table = new_table(kind, *(Column(name, justify="right") for name in wording.COLUMNS[1:]))
        for row in wording.cells(compared):
            table.add_row(*row)
        console.print("", table)
    for meanings in (wording.BASELINES, wording.LEGEND):
        console.print("".join(f"\n{name}: {meaning}." for name, meaning in meanings.items()), style="dim")
