"""The commands that read or write a finished log. Each class's docstring is its help."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from streamhawkes.cli.options import option
from streamhawkes.cli.options.cluster import ClusterOptions
from streamhawkes.cli.options.engine import AlertOptions, EngineOptions
from streamhawkes.cli.options.records import Files

_result = partial(option, metavar="FILE", panel="Results")
_learning = partial(option, panel="Learning")


@dataclass(frozen=True, kw_only=True)
class Replay(ClusterOptions, AlertOptions):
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

    files: Files
    as_json: Annotated[bool, typer.Option("--json", help="Print the snapshot as JSON, with every column.")] = False
    top: Annotated[int, option("Rows in each list; 0 for every key.", "N", min=0)] = 20
    by: Annotated[Literal["rising", "forecast"], option("What is unusual, or what is big.")] = "rising"
    ahead: Annotated[list[str] | None, option("Forecast this far, not one horizon. Repeatable.", "DURATION")] = None
    show_segment: Annotated[str | None, option("Show this segment's lists.", "VALUE")] = None
    every: Annotated[str | None, option("Also take a snapshot this often.", "DURATION")] = None
    out: Annotated[Path | None, _result("Write the snapshots to a .jsonl, .csv or .parquet file.")] = None
    stories: Annotated[Path | None, _result("Write all stories, best first, likewise.")] = None
    labels: Annotated[Path | None, _result("Write each event's topic and story, likewise.")] = None
    report: Annotated[Path | None, _result("Write the top stories as one HTML page, to hand on.")] = None
    alerts: Annotated[str | None, _result("Write the alerts that `serve` would have sent.")] = None
    state: Annotated[Path | None, _result("Save what was learned, for `serve --state`.", metavar="DIR")] = None

    @property
    def distances(self) -> list[str]:
        return [each.strip() for listed in self.ahead or () for each in listed.split(",")]


@dataclass(frozen=True, kw_only=True)
class Backtest(EngineOptions):
    """Test the engine's forecasts on a log, beside simple baselines. Each is given only the past.

    \b
    Examples:
      streamhawkes backtest shares.jsonl.gz
      streamhawkes backtest orders.csv --item sku --horizon 1d --report backtest.html
      streamhawkes backtest searches.tsv --ahead 1d --origins 50 --json
    """

    files: Files
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON, origin by origin.")] = False
    report: Annotated[Path | None, option("Also write an HTML page, with plots.", "FILE")] = None
    origins: Annotated[int, option("The most times at which to forecast.", "N", min=1)] = 300
    ahead: Annotated[str | None, option("Forecast this far, in place of one horizon.", "DURATION")] = None
    model: Annotated[Literal["learned", "hawkes"], option("hawkes, the slower, is Ogata's paths alone.")] = "learned"


@dataclass(frozen=True, kw_only=True)
class Fit(EngineOptions):
    """Fit one of the papers' models to a whole log, and print what it finds.

    \b
    Examples:
      streamhawkes fit shares.jsonl.gz --report shares.html
      streamhawkes fit orders.csv --item sku --title name --network links.csv
      streamhawkes fit shares.csv --sweeps 1000 --burn-in 200 --cold --no-self-excitation
      streamhawkes fit searches.tsv --model lda-hawkes --max-topics 20
    """

    files: Files
    model: Annotated[
        Literal["chp", "hp", "mhp", "poisson", "lda-hawkes"],
        option("lda-hawkes is for text, and the others for items.", case_sensitive=False),
    ] = "chp"
    top: Annotated[int, option("Rows printed in each table; 0 for all.", "N", min=0)] = 20
    report: Annotated[Path | None, _result("Write the analyses, with plots, as one HTML page.")] = None
    out: Annotated[Path | None, _result("Write every item or term to a .jsonl, .csv or .parquet file.")] = None
    network: Annotated[Path | None, _result("Write the links of the influence network, likewise.")] = None
    save: Annotated[Path | None, _result("Save the model, for `load` in Python.")] = None
    sweeps: Annotated[int | None, _learning("Passes over the events.", "N", "fewer for a longer log", min=1)] = None
    burn_in: Annotated[int | None, _learning("Sweeps left out.", "N", "a fifth", min=0)] = None
    cold: Annotated[
        bool, typer.Option("--cold", help="Start at random, as the paper does.", rich_help_panel="Learning")
    ] = False
    self_excitation: Annotated[
        bool | None,
        _learning("Let chp's items also excite themselves. By default, if that predicts the end of the log better."),
    ] = None


@dataclass(frozen=True, kw_only=True)
class Simulate:
    """Write a made-up log of a news site, with several stories, of which the last breaks near the end.

    \b
    Example:
      streamhawkes simulate --out news.jsonl
      streamhawkes replay news.jsonl --segment lang
    """

    out: Annotated[Path | None, option("A .jsonl, .csv or .parquet file; else JSON Lines on stdout.", "FILE")] = None
    events: Annotated[int, option("About how many events.", "N", min=1)] = 100_000
    start: Annotated[str, option("When the log starts.", "TIME")] = "2025-03-03T18:00Z"
    duration: Annotated[str, option("How long it lasts.", "LENGTH")] = "7d"
    seed: Annotated[int, option("The same seed gives the same log.", "N", min=0)] = 0
