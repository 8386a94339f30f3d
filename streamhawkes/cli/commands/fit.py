"""`streamhawkes fit`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from streamhawkes.cli.options.engine import EngineOptions
from streamhawkes.cli.options.records import FieldOptions, FileOptions, Files
from streamhawkes.cli.startup import hasten


def _output(about: str) -> Any:
    return typer.Option(metavar="FILE", help=about, rich_help_panel="Results")


def _sampler(about: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=about, rich_help_panel="Learning", **more)


def fit(
    files: Files,
    fields: FieldOptions,
    reading: FileOptions,
    settings: EngineOptions,
    model: Annotated[
        Literal["chp", "hp", "mhp", "poisson", "lda-hawkes"],
        typer.Option(case_sensitive=False, help="lda-hawkes is for text, and the others for items."),
    ] = "chp",
    top: Annotated[int, typer.Option(metavar="N", min=0, help="Rows printed in each table; 0 for all.")] = 20,
    report: Annotated[Path | None, _output("Write the analyses, with plots, as one HTML page.")] = None,
    out: Annotated[Path | None, _output("Write every item or term to a .jsonl, .csv or .parquet file.")] = None,
    network: Annotated[Path | None, _output("Write the links of the influence network, likewise.")] = None,
    save: Annotated[Path | None, _output("Save the model, for `load` in Python.")] = None,
    sweeps: Annotated[
        int | None, _sampler("Passes over the events. By default, a longer log gets fewer.", metavar="N", min=1)
    ] = None,
    burn_in: Annotated[int | None, _sampler("Sweeps left out; a fifth by default.", metavar="N", min=0)] = None,
    cold: Annotated[bool, _sampler("Start at random, as the paper does.", "--cold")] = False,
    self_excitation: Annotated[
        bool | None,
        _sampler("Let chp's items also excite themselves. By default, if that predicts the end of the log better."),
    ] = None,
) -> None:
    """Fit one of the papers' models to a whole log, and print what it finds.

    \b
    Examples:
      streamhawkes fit shares.jsonl.gz --report shares.html
      streamhawkes fit orders.csv --item sku --title name --network links.csv
      streamhawkes fit shares.csv --sweeps 1000 --burn-in 200 --cold --no-self-excitation
      streamhawkes fit searches.tsv --model lda-hawkes --max-topics 20
    """
    hasten()
    from streamhawkes.cli.commands.fitting import FitRequest, prepare
    from streamhawkes.cli.logs import keep_apart, open_log
    from streamhawkes.events import parse_time

    given = settings.given(fields)
    title = ", ".join(Path(name).name for name in files[:3])
    keep_apart(files, [report, out, network, save, reading.rejected])
    start, end = (
        parse_time(time, fields.fields().timezone) if time else None for time in (reading.since, reading.until)
    )
    sampler = {"sweeps": sweeps, "burn_in": burn_in, "warm_start": not cold, "self_excitation": self_excitation}
    run = prepare(FitRequest(model, title, top or None, report, out, network, save, start, end), given, sampler)
    with open_log(files, fields, reading, given.get("horizon"), has_horizon=model != "lda-hawkes") as log:
        events = log.all()
        horizon = log.horizon
    run(events, horizon)
