"""The work of `streamhawkes fit`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
from rich.console import Console
from rich.table import Table
from rich.text import Text

from streamhawkes.chp.models.baselines import HP, MHP, Poisson
from streamhawkes.chp.models.comparison import compare
from streamhawkes.chp.models.cooperative import CHP
from streamhawkes.chp.models.model import BatchModel
from streamhawkes.cli.output.terminal import inert, note
from streamhawkes.cli.startup import announce_compiling
from streamhawkes.errors import InputError
from streamhawkes.events import Events
from streamhawkes.report.figures import cell
from streamhawkes.topics.batch.model import LDAHawkes
from streamhawkes_connectors.files.writers import format_of, replacing, table_writer

_MODELS: dict[str, type[BatchModel]] = {"chp": CHP, "hp": HP, "mhp": MHP, "poisson": Poisson}
_FEWEST_TO_COMPARE = 100  # events
_MOST_FOR_MHP = 300  # items, beyond which it would take longer than all the rest of a report


class FitRequest(NamedTuple):
    """What the user asked for."""

    model: str
    title: str
    top: int | None
    report: Path | None
    out: Path | None
    network: Path | None
    save: Path | None


def prepare(request: FitRequest, given: dict[str, Any], sampler: dict[str, Any]) -> Callable[[Events, float], None]:
    """A function of the events and the horizon. Mistakes in the options show here, before a long fit."""
    for path in filter(None, (request.report, request.out, request.network, request.save)):
        if path.is_dir() or not path.resolve().parent.is_dir():
            raise InputError(f"{path}: name a file in a folder that exists")
    for path in filter(None, (request.out, request.network)):
        format_of(path)
    announce_compiling()
    seed = given.get("seed", 0)
    if request.model == "lda-hawkes":
        if request.network or sampler["burn_in"] is not None or not sampler["warm_start"]:
            raise InputError("--network, --burn-in and --cold are for the models of items, not for lda-hawkes")
        chosen = {"topics": given.get("max_topics"), "sweeps": sampler["sweeps"]}
        chosen |= vars(given["topic_settings"]) if "topic_settings" in given else {}
        arguments: dict[str, Any] = {name: value for name, value in chosen.items() if value is not None}
        return partial(_fit_terms, request, LDAHawkes(seed=seed, **arguments))
    model = _MODELS[request.model](seed, **sampler)
    return partial(_fit_items, request, model, given.get("timezone", "UTC"))


def _fit_items(request: FitRequest, model: BatchModel, timezone: str, events: Events, horizon: float) -> None:
    if events.item is None:
        raise InputError("this log has no items; name their column with --item, or use --model lda-hawkes for text")
    items = model.fit(events).items.sort_by([("influence", "descending"), ("count", "descending")])
    if request.save:
        model.save(request.save)
    if request.out:
        _write(request.out, items)
    if request.network:
        _write(request.network, model.influence_network())
    if request.report:
        from streamhawkes.report.pages import page

        _publish(request.report, page(model, request.title, horizon, _comparison(model, events, len(items)), timezone))
    _print("groups", model.groups.drop_columns("decay"), request.top)
    _print("items, by influence", items.drop_columns(["SPR", "TSS"]), request.top)


def _fit_terms(request: FitRequest, model: LDAHawkes, events: Events, horizon: float) -> None:
    terms = model.fit(events).terms
    if request.save:
        model.save(request.save)
    if request.out:
        _write(request.out, terms)
    if request.report:
        from streamhawkes.report.pages import terms_page

        _publish(request.report, terms_page(model, request.title))
    _print("topics", model.topics, request.top)
    _print("terms, by the paper's forecast", terms, request.top)


def _comparison(model: BatchModel, events: Events, items: int) -> pa.Table | None:
    """The models on the last tenth of the log, if the rest is enough to learn from."""
    if len(events) < _FEWEST_TO_COMPARE:
        return None
    kinds = [kind for kind in _MODELS.values() if kind is not MHP or items <= _MOST_FOR_MHP or isinstance(model, MHP)]
    try:
        return compare((kind(**vars(model.settings)) for kind in kinds), events, len(events) * 9 // 10)
    except InputError as error:
        note(f"the report compares no models, since in a part of the log {error}")
        return None


def _write(path: Path, table: pa.Table) -> None:
    with table_writer(path, table.schema) as write:
        write(table)


def _publish(path: Path, html: str) -> None:
    with replacing(path) as file:
        file.write(html.encode())
    note(f"report: {path}")


def _print(title: str, rows: pa.Table, top: int | None) -> None:
    if not len(rows):
        return
    console = Console(highlight=False)
    shown = rows[:top]
    columns = [field for field in rows.schema if shown[field.name].null_count < len(shown)]
    table = Table(box=None, padding=(0, 0, 0, 1), pad_edge=False, header_style="bold underline")
    for field in columns:
        is_number = pa.types.is_integer(field.type) or pa.types.is_floating(field.type)
        label = field.name.removesuffix("_seconds")
        table.add_column(label, justify="right" if is_number else "left", no_wrap=is_number, overflow="fold")
    for row in shown.to_pylist():
        texts = (inert(cell(field.name, row[field.name])) for field in columns)
        table.add_row(
            *(Text(text.encode(console.encoding, "backslashreplace").decode(console.encoding)) for text in texts)
        )
    console.print(Text(f"{title} ({len(shown):,} of {len(rows):,})", "bold"), table, "")
