"""`streamhawkes replay`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Literal

import typer

from streamhawkes.cli.options.alerts import AlertOptions
from streamhawkes.cli.options.cluster import ClusterOptions
from streamhawkes.cli.options.engine import EngineOptions
from streamhawkes.cli.options.records import FieldOptions, FileOptions, Files
from streamhawkes.cli.startup import hasten
from streamhawkes.errors import InputError


def replay(
    files: Files,
    fields: FieldOptions,
    reading: FileOptions,
    settings: EngineOptions,
    watching: AlertOptions,
    cluster: ClusterOptions,
    as_json: Annotated[bool, typer.Option("--json", help="Print the snapshot as JSON, with every column.")] = False,
    top: Annotated[int, typer.Option(metavar="N", min=0, help="Rows in each list; 0 for every key.")] = 20,
    by: Annotated[Literal["rising", "forecast"], typer.Option(help="What is unusual, or what is big.")] = "rising",
    ahead: Annotated[
        list[str] | None,
        typer.Option(metavar="DURATION", help="Forecast this far, in place of one horizon. May be repeated."),
    ] = None,
    show_segment: Annotated[str | None, typer.Option(metavar="VALUE", help="Show this segment's lists.")] = None,
    every: Annotated[str | None, typer.Option(metavar="DURATION", help="Also take a snapshot this often.")] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the snapshots to a .jsonl, .csv or .parquet file.")
    ] = None,
    stories: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write all stories, best first, likewise.")
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the top stories as one HTML page, to hand on.")
    ] = None,
    labels: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write each event's topic and story, likewise.")
    ] = None,
    alerts: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Write the alerts that `serve` would have sent.", rich_help_panel="Alerts"),
    ] = None,
    state: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Save what was learned, for `serve --state` to continue.")
    ] = None,
) -> None:
    """Run a log through the engine, and print its top stories and what is trending at its end.

    \b
    Examples:
      streamhawkes replay shares.jsonl.gz
      streamhawkes replay posts.jsonl --report digest.html
      streamhawkes replay orders.csv --item sku --title name --weight quantity
      streamhawkes replay 'logs/*.parquet' --where lang=ja --horizon 15m --ahead 1d --json
      streamhawkes replay posts.jsonl --horizon 1h --alerts alerts.jsonl
      streamhawkes replay searches.tsv --every 1d --out trends.csv
    """
    hasten()
    from streamhawkes.cli.commands.replaying import Request, run
    from streamhawkes.cli.logs import keep_apart, open_log

    if alerts and "://" in alerts:
        raise InputError("replay writes --alerts only to a file, so that old news pages nobody; `serve` sends them")
    messages = Path(alerts) if alerts else None
    distances = [each.strip() for listed in ahead or () for each in listed.split(",")]
    title = ", ".join(Path(name).name for name in files)
    outputs = out, stories, report, labels, messages
    request = Request(title, as_json, top or None, by, distances, show_segment, every, *outputs, state)
    given = settings.given(fields)
    given["alert_settings"] = watching.given() | {
        "figures": bool(messages or state or stories or report)
    }  # a timeline shows none
    keep_apart(files, [*outputs, reading.rejected])
    with ExitStack() as stack:
        readers = cluster.connect(stack)
        log = stack.enter_context(open_log(files, fields, reading, given.get("horizon"), elsewhere=readers))
        run(log, lambda: cluster.new_engine(given | {"horizon": log.horizon}), request)
