"""`streamhawkes serve`: a source, the engine and the service, wired together."""

import logging
import math
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from streamhawkes.cli.commands import live, wiring
from streamhawkes.cli.commands.wiring import OutputOptions, SourceOptions
from streamhawkes.cli.options.alerts import AlertOptions
from streamhawkes.cli.options.cluster import ClusterOptions
from streamhawkes.cli.options.engine import EngineOptions
from streamhawkes.cli.options.records import FieldOptions, FileOptions
from streamhawkes.errors import InputError

if TYPE_CHECKING:
    from streamhawkes.engine.base import BaseEngine
    from streamhawkes.persistence.checkpoint import Tree
    from streamhawkes.service.runtime.ingest import Ingest

log = logging.getLogger(__name__)


def serve(
    origin: SourceOptions,
    outputs: OutputOptions,
    fields: FieldOptions,
    reading: FileOptions,
    settings: EngineOptions,
    watching: AlertOptions,
    cluster: ClusterOptions,
    state: Annotated[Path | None, typer.Option(metavar="DIR", help="Keep checkpoints here, and continue.")] = None,
    checkpoint_every: Annotated[str, typer.Option(metavar="DURATION", help="How often to save.")] = "30s",
    port: live.Port = live.PORT,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="Any but loopback needs a token.")] = "127.0.0.1",
    token: Annotated[
        str | None, typer.Option(metavar="SECRET", help="What clients must send. Best set as STREAMHAWKES_TOKEN.")
    ] = None,
    duration: live.Duration = None,
) -> None:
    """Run live, and answer over HTTP what is trending.

    \b
    streamhawkes serve --state state
    streamhawkes serve kafka://localhost:9092/events --state state --alerts alerts.jsonl
    streamhawkes serve last-week.csv --speed 600
    """
    from streamhawkes.cli.startup import announce_compiling, hasten
    from streamhawkes.events import parse_duration
    from streamhawkes.service.http import guard, server
    from streamhawkes.service.runtime.blocklist import Blocklist
    from streamhawkes.service.runtime.state import StateFolder

    hasten()
    live.start_logging()
    guard.check_exposure(host, token)
    wiring.check_combination(origin, outputs, reading)
    given: dict[str, Any] = settings.given(fields) | {"alert_settings": watching.given()}
    with ExitStack() as stack:
        folder = stack.enter_context(StateFolder(state)) if state else None
        listener = stack.enter_context(server.listen(host, port))
        blocklist = Blocklist(outputs.blocklist)
        saved = (folder and folder.load()) or {}
        if saved:
            fields = _continued(saved["engine"], given, fields)
        start = wiring.start_time(origin.start, fields)
        readers = cluster.connect(stack, saved.get("engine"))

        # These load the engine, which a refusal need not wait for.
        from streamhawkes.engine.base import BaseEngine
        from streamhawkes.service.run import Plan, run
        from streamhawkes.service.runtime.ingest import Ingest

        plan = Plan(
            top=outputs.top,
            token=token,
            blocklist=blocklist,
            watchlist=watching.watchlist,
            folder=folder,
            checkpoint_seconds=parse_duration(checkpoint_every),
            out_seconds=parse_duration(outputs.every),
            out=wiring.open_sink(outputs.out, origin.kafka_config) if outputs.out else None,
            public_url=outputs.public_url and outputs.public_url.rstrip("/"),
            duration=parse_duration(duration) if duration else None,
            on_ready=lambda: log.info("Ready: the service has caught up with its source"),
        )
        source, reader, horizon = wiring.open_source(
            stack, origin, start, fields, reading, state, given.get("horizon"), readers
        )
        suited = {"horizon": horizon} if horizon else {}
        saved_settings = BaseEngine.changed_settings(saved["engine"], {}) if saved else None
        engine = cluster.saved_engine(saved.pop("engine"), **given) if saved else cluster.new_engine(suited | given)
        alerts = wiring.open_alert_sinks(outputs.alerts or [], origin.kafka_config, engine.horizon_seconds)
        clock = origin.clock or ("event" if origin.speed else "wall")
        bookmarks = wiring.bookmarks_for(origin, saved.get("sources", {}))
        ingest = Ingest(engine, source, bookmarks, clock, reader, _known_until(origin, start, engine))
        if saved_settings not in (None, engine.settings()):
            log.info("The changed settings apply from now on, and all that was learned is kept")
            ingest.changes += 1
            plan = replace(plan, has_new_settings=True)
        _tell(ingest, server.address(listener), origin, state)
        announce_compiling()
        run(ingest, listener, replace(plan, alerts=alerts))


def _continued(saved: "Tree", given: dict[str, Any], fields: FieldOptions) -> FieldOptions:
    """Refuse settings that a saved engine cannot take on. Records are read as before, unless options say otherwise."""
    from streamhawkes.engine.base import BaseEngine

    if saved["fold"] and fields.fold not in (None, saved["fold"]):
        raise InputError(
            f"this state was learned with --fold {saved['fold']}, which cannot become {fields.fold} because its items "
            "are counted under those spellings; leave that option out to continue, or name a new --state"
        )
    timezone = BaseEngine.changed_settings(saved, given)["timezone"]
    return replace(fields, timezone=timezone, fold=saved["fold"] or fields.fold)


def _known_until(origin: SourceOptions, start: str | float, engine: "BaseEngine") -> float | None:
    """The time up to which a new source's events are left out: a warmed state has learned them already."""
    if isinstance(start, float):
        return math.nextafter(start, -math.inf)
    return engine.latest if origin.source and not origin.start else None


def _tell(ingest: "Ingest", address: str, origin: SourceOptions, state: Path | None) -> None:
    from streamhawkes.events import format_duration

    engine = ingest.engine
    log.info("Serving at %s, with a horizon of %s", address, format_duration(engine.horizon_seconds))
    if not origin.source:
        log.info("POST events to %s/v1/events", address)
    if not state and not origin.speed:
        log.warning("Without --state, all that is learned is forgotten at exit")
    if engine.latest is not None:
        log.info("Continuing from %s, which holds %s events", state, f"{engine.health()['events']:,.0f}")
    if origin.start and not ingest.is_new:
        log.info("--start has no effect, as the state knows how far this source was read")
    if ingest.is_new and not origin.start and engine.latest is not None and ingest.after == engine.latest:
        log.info("Events no later than the state's newest are skipped as known; --start earliest would count them")
