"""`streamhawkes serve`: a source, the engine and the service, wired together."""

import logging
import math
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from streamhawkes.cli.commands import wiring
from streamhawkes.cli.logs import OpenLog
from streamhawkes.cli.options.live import Serve
from streamhawkes.cli.output.terminal import start_logging
from streamhawkes.cli.startup import announce_compiling
from streamhawkes.engine.base import BaseEngine
from streamhawkes.errors import InputError
from streamhawkes.events import format_duration, parse_duration
from streamhawkes.persistence.checkpoint import Tree
from streamhawkes.service import run as service
from streamhawkes.service.http import guard, server
from streamhawkes.service.runtime.blocklist import Blocklist
from streamhawkes.service.runtime.ingest import Ingest, Source
from streamhawkes.service.runtime.parts import Plan
from streamhawkes.service.runtime.state import StateFolder
from streamhawkes_connectors.kafka import KafkaSource
from streamhawkes_connectors.kafka.bookmarks import carried_over
from streamhawkes_connectors.playback import Playback
from streamhawkes_connectors.reading import Reader

log = logging.getLogger(__name__)


def run(options: Serve) -> None:
    start_logging()
    guard.check_exposure(options.host, options.token)
    wiring.check_combination(options)
    settings = options.settings()
    with ExitStack() as stack:
        folder = stack.enter_context(StateFolder(options.state)) if options.state else None
        listener = stack.enter_context(server.listen(options.host, options.port))
        plan = Plan(
            top=options.top,
            token=options.token,
            blocklist=Blocklist(options.blocklist),
            watchlist=options.watchlist,
            folder=folder,
            checkpoint_seconds=parse_duration(options.checkpoint_every),
            out_seconds=parse_duration(options.every),
            out=wiring.open_sink(options.out, options) if options.out else None,
            public_url=options.public_url and options.public_url.rstrip("/"),
            duration=parse_duration(options.duration) if options.duration else None,
            on_ready=lambda: log.info("Ready: the service has caught up with its source"),
        )
        saved = (folder and folder.load()) or {}
        saved_settings = BaseEngine.changed_settings(saved["engine"], {}) if saved else None
        ingest = _ingest(_continued(saved["engine"], settings, options) if saved else options, settings, saved, stack)
        if saved_settings not in (None, ingest.engine.settings()):
            log.info("The changed settings apply from now on, and all that was learned is kept")
            ingest.changes += 1
            plan = replace(plan, has_new_settings=True)
        plan = replace(plan, alerts=wiring.open_alert_sinks(options, ingest.engine.horizon_seconds))
        _tell(ingest, server.address(listener), options)
        announce_compiling()
        service.run(ingest, listener, plan)


def _ingest(options: Serve, settings: dict[str, Any], saved: Tree, stack: ExitStack) -> Ingest:
    """The source and the engine. The engine's tree is taken out of `saved`, so that its memory is freed."""
    start: Any = options.start or "earliest"
    start = start if start in ("earliest", "latest") else options.instant(start)
    readers = options.connect(stack, saved.get("engine"))
    source: Source
    reader = Reader(options.fields(), None if options.speed else options.rejected)
    if options.source and options.speed:
        played = stack.enter_context(OpenLog([options.source], options, settings.get("horizon"), readers)).finish()
        name = f"log:{Path(options.source).absolute()}:{played.first}"
        source = Playback(name, played.batches(), options.speed)
        reader.failures = played.failures
        settings = settings if saved else settings | {"horizon": played.horizon}
    else:
        source = wiring.open_source(options, start, reader, readers, stack)
    engine = options.engine(settings, saved.pop("engine", None))
    bookmarks = saved.get("sources", {})
    if isinstance(source, KafkaSource):
        bookmarks = carried_over(bookmarks, source.address.topics)
    after = engine.latest if options.source and not options.start else None  # a warmed state has learned these
    if isinstance(start, float):
        after = math.nextafter(start, -math.inf)
    return Ingest(engine, source, bookmarks, options.clock or ("event" if options.speed else "wall"), reader, after)


def _continued(saved: Tree, settings: dict[str, Any], options: Serve) -> Serve:
    """Refuse settings that a saved engine cannot take on. Records are read as before, unless options say otherwise."""
    if saved["fold"] and options.fold not in (None, saved["fold"]):
        raise InputError(
            f"this state was learned with --fold {saved['fold']}, which cannot become {options.fold} because its items "
            "are counted under those spellings; leave that option out to continue, or name a new --state"
        )
    timezone = BaseEngine.changed_settings(saved, settings)["timezone"]
    return replace(options, timezone=timezone, fold=saved["fold"] or options.fold)


def _tell(ingest: Ingest, address: str, options: Serve) -> None:
    engine = ingest.engine
    log.info("Serving at %s, with a horizon of %s", address, format_duration(engine.horizon_seconds))
    if not options.source:
        log.info("POST events to %s/v1/events", address)
    if not options.state and not options.speed:
        log.warning("Without --state, all that is learned is forgotten at exit")
    if engine.latest is not None:
        log.info("Continuing from %s, which holds %s events", options.state, f"{engine.health()['events']:,.0f}")
    if options.start and not ingest.is_new:
        log.info("--start has no effect, as the state knows how far this source was read")
    if ingest.is_new and not options.start and engine.latest is not None and ingest.after == engine.latest:
        log.info("Events no later than the state's newest are skipped as known; --start earliest would count them")
