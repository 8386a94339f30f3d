"""`streamhawkes fit`."""

from dataclasses import replace
from pathlib import Path

import pyarrow as pa
from rich.text import Text

from streamhawkes.chp.models.baselines import HP, MHP, Poisson
from streamhawkes.chp.models.comparison import compare, doubt_about_groups
from streamhawkes.chp.models.cooperative import CHP
from streamhawkes.chp.models.model import BatchModel
from streamhawkes.chp.settings import SamplerSettings
from streamhawkes.cli.logs import OpenLog, keep_apart
from streamhawkes.cli.options import without_none
from streamhawkes.cli.options.offline import Fit
from streamhawkes.cli.output.cells import new_console, new_table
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


def run(options: Fit) -> None:
    """Mistakes in the options show before the log is read, and so before a long fit."""
    settings = options.settings()
    outputs = [options.report, options.out, options.network, options.save]
    keep_apart(options.files, [*outputs, options.rejected])
    for path in filter(None, outputs):
        if path.is_dir() or not path.resolve().parent.is_dir():
            raise InputError(f"{path}: name a file in a folder that exists")
    for path in filter(None, (options.out, options.network)):
        format_of(path)
    announce_compiling()
    if options.model == "lda-hawkes":
        if options.network or options.burn_in is not None or options.cold or options.self_excitation:
            raise InputError("--network, --burn-in, --cold and --self-excitation are for items, not for lda-hawkes")
        chosen = without_none(seed=options.seed, topics=options.max_topics, sweeps=options.sweeps)
        _fit_terms(options, LDAHawkes(**chosen, **settings.get("topic_settings", {})))
    else:
        sampler = without_none(sweeps=options.sweeps, burn_in=options.burn_in, self_excitation=options.self_excitation)
        model = _MODELS[options.model](options.seed or 0, warm_start=not options.cold, **sampler)
        _fit_items(options, model, settings.get("horizon"))


def _fit_items(options: Fit, model: BatchModel, horizon: float | None) -> None:
    with OpenLog(options.files, options, horizon) as log:
        events, horizon = log.all(), log.horizon
    may_choose = options.model == "chp" and options.self_excitation is None
    if events.item is None:
        raise InputError("this log has no items; name their column with --item, or use --model lda-hawkes for text")
    comparison = _comparison(options, model, may_choose, events) if options.report or isinstance(model, CHP) else None
    if may_choose and comparison is not None:
        model = _better_chp(model, comparison)
    model.fit(events, options.instant(options.since), options.instant(options.until))
    items = model.items.sort_by([("influence", "descending"), ("count", "descending")])
    if options.save:
        model.save(options.save)
    if options.out:
        _write(options.out, items)
    if options.network:
        _write(options.network, model.influence_network())
    if options.report:
        from streamhawkes.report.pages import page

        _publish(options.report, page(model, log.title, horizon, comparison, log.fields.timezone))
    if doubt := doubt_about_groups(model, comparison):
        note(doubt)
    _print("groups", model.groups.drop_columns("decay"), options.top)
    _print("items, by influence", items.drop_columns(["SPR", "TSS"]), options.top)
    if model.has_excitation:
        note("branching is over the whole log, daily rhythms included; `replay` gives it as of now, without them")


def _fit_terms(options: Fit, model: LDAHawkes) -> None:
    with OpenLog(options.files, options) as log:
        events = log.all()
    terms = model.fit(events).terms
    if options.save:
        model.save(options.save)
    if options.out:
        _write(options.out, terms)
    if options.report:
        from streamhawkes.report.pages import terms_page

        _publish(options.report, terms_page(model, log.title))
    _print("topics", model.topics, options.top)
    _print("terms, by the paper's forecast", terms, options.top)


def _comparison(options: Fit, model: BatchModel, may_choose: bool, events: Events) -> pa.Table | None:
    """The models on the last tenth of the log, if the rest is enough to learn from."""
    if len(events) < _FEWEST_TO_COMPARE:
        return None
    settings = replace(model.settings, self_excitation=False)
    if model.settings.sweeps is None and model.settings.warm_start:
        settings = replace(settings, sweeps=_COMPARISON_SWEEPS, burn_in=None)
    models: list[BatchModel] = [kind(**vars(settings)) for kind in (CHP, HP, Poisson)]
    if may_choose or model.settings.self_excitation:
        models.insert(1, _self_exciting(settings))
    if isinstance(model, MHP) or (options.report and _distinct_items(events) <= _MOST_FOR_MHP):
        models.insert(-1, MHP(**vars(settings)))
    try:
        return compare(models, events.sorted(), len(events) * 9 // 10, options.instant(options.since))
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


def _print(title: str, rows: pa.Table, top: int) -> None:
    if not len(rows):
        return
    shown = rows[: top or None]
    columns = [field for field in rows.schema if shown[field.name].null_count < len(shown)]
    table = new_table(gap=1)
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
        table.add_row(*(inert(cell(field.name, value)) for field, value in zip(columns, row, strict=True)))
    new_console().print(Text(f"{title} ({len(shown):,} of {len(rows):,})", "bold"), table, "")
