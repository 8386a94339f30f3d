"""The work of `streamhawkes fit`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
from rich.console import Console
from rich.table import Table
from rich.text import Text

from streamhawkes.chp.models.baselines import HP, MHP, Poisson
from streamhawkes.chp.models.comparison import compare, doubt_about_groups
from streamhawkes.chp.models.cooperative import CHP
from streamhawkes.chp.models.model import BatchModel
from streamhawkes.chp.settings import SamplerSettings
from streamhawkes.cli.output.terminal import inert, note
from streamhawkes.cli.startup import announce_compiling
from streamhawkes.errors import InputError
from streamhawkes.events import Events
from streamhawkes.report.figures import cell, short_names
from streamhawkes.topics.batch.model import LDAHawkes
from streamhawkes_connectors.files.writers import format_of, replacing, table_writer

_MODELS: dict[str, type[BatchModel]] = {"chp": CHP, "hp": HP, "mhp": MHP, "poisson": Poisson}
_FEWEST_TO_COMPARE = 100  # events
_COMPARISON_SWEEPS = 20  # unless the user gives a number. The warm start has done most of the work
_CLEAR_GAIN = 5  # in log-likelihood. Two seeds of one model differ by a few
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
    start: float | None  # the observation window, where --since and --until give it
    end: float | None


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
        if request.network or sampler["burn_in"] is not None or not sampler["warm_start"] or sampler["self_excitation"]:
            raise InputError("--network, --burn-in, --cold and --self-excitation are for items, not for lda-hawkes")
        chosen = {"topics": given.get("max_topics"), "sweeps": sampler["sweeps"]}
        chosen |= given.get("topic_settings", {})
        arguments: dict[str, Any] = {name: value for name, value in chosen.items() if value is not None}
        return partial(_fit_terms, request, LDAHawkes(seed=seed, **arguments))
    model = _MODELS[request.model](seed, **sampler)
    may_choose = request.model == "chp" and sampler["self_excitation"] is None
    return partial(_fit_items, request, model, may_choose, given.get("timezone", "UTC"))


def _fit_items(
    request: FitRequest, model: BatchModel, may_choose: bool, timezone: str, events: Events, horizon: float
) -> None:
    if events.item is None:
        raise InputError("this log has no items; name their column with --item, or use --model lda-hawkes for text")
    comparison = _comparison(request, model, may_choose, events) if request.report or isinstance(model, CHP) else None
    if may_choose and comparison is not None:
        model = _better_chp(model, comparison)
    items = model.fit(events, request.start, request.end).items.sort_by(
        [("influence", "descending"), ("count", "descending")]
    )
    if request.save:
        model.save(request.save)
    if request.out:
        _write(request.out, items)
    if request.network:
        _write(request.network, model.influence_network())
    if request.report:
        from streamhawkes.report.pages import page

        _publish(request.report, page(model, request.title, horizon, comparison, timezone))
    if doubt := doubt_about_groups(model, comparison):
        note(doubt)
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


def _comparison(request: FitRequest, model: BatchModel, may_choose: bool, events: Events) -> pa.Table | None:
    """The models on the last tenth of the log, if the rest is enough to learn from."""
    if len(events) < _FEWEST_TO_COMPARE:
        return None
    settings = replace(model.settings, self_excitation=False)
    if model.settings.sweeps is None and model.settings.warm_start:
        settings = replace(settings, sweeps=_COMPARISON_SWEEPS, burn_in=None)
    models: list[BatchModel] = [kind(**vars(settings)) for kind in (CHP, HP, Poisson)]
    if may_choose or model.settings.self_excitation:
        models.insert(1, _self_exciting(settings))
    if isinstance(model, MHP) or (request.report and _distinct_items(events) <= _MOST_FOR_MHP):
        models.insert(-1, MHP(**vars(settings)))
    try:
        return compare(models, events.sorted(), len(events) * 9 // 10, request.start)
    except InputError as error:
        note(f"no models are compared, since in a part of the log {error}")
        return None


def _better_chp(paper: BatchModel, comparison: pa.Table) -> BatchModel:
    """CHP with self-excitation if that predicted better. The two are the comparison's first rows."""
    without, with_own = comparison["PL"].to_pylist()[:2]
    model = _self_exciting(paper.settings) if with_own > without + _CLEAR_GAIN else paper
    note(f"model: {model.name} (self-excitation changes the last tenth's log-likelihood by {with_own - without:+,.0f})")
    return model


def _self_exciting(settings: SamplerSettings) -> CHP:
    return CHP(**vars(replace(settings, self_excitation=True)))


def _distinct_items(events: Events) -> int:
    assert events.item is not None
    return len((events.item.flatten() if pa.types.is_list(events.item.type) else events.item).unique())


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
    values = [[row[field.name] for field in columns] for row in shown.to_pylist()]
    entries = [entry for row in values for value in row for entry in (value if isinstance(value, list) else [value])]
    short = short_names(entry for entry in entries if isinstance(entry, str))
    for row in values:
        row = [
            [short[entry] for entry in value] if isinstance(value, list) else short.get(value, value) for value in row
        ]
        texts = (inert(cell(field.name, value)) for field, value in zip(columns, row, strict=True))
        table.add_row(
            *(Text(text.encode(console.encoding, "backslashreplace").decode(console.encoding)) for text in texts)
        )
    console.print(Text(f"{title} ({len(shown):,} of {len(rows):,})", "bold"), table, "")
