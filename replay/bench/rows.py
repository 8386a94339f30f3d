"""Results as rows of Markdown tables."""

from collections.abc import Iterable, Iterator

from replay.bench.worker import Facts

Row = dict[str, str]  # a column's heading, and the cell


def markdown(rows: Iterable[Row]) -> Iterator[str]:
    """The lines of the rows. A new table starts wherever the headings change."""
    headings: list[str] = []
    for row in rows:
        if list(row) != headings:
            headings = list(row)
            yield from ("", _line(headings), _line("---" for _ in headings))
        yield _line(row.values())


def versus(work: str, events: int, runs: dict[str, Facts], goal: float) -> Row:
    """The run named "ours" beside the fastest of the others. The ratio is how many times as fast ours is."""
    ours, peers = runs["ours"], {name: run for name, run in runs.items() if name != "ours"}
    fastest = min(peers, key=lambda name: peers[name].get("seconds", float("inf")))
    times = ratio(peers[fastest], ours)
    notes = [f"{name}: {run['note']}" for name, run in (("ours", ours), (fastest, peers[fastest])) if "note" in run]
    notes += [f"{name}: {duration(run)}" for name, run in peers.items() if name != fastest]
    return {
        "work": work,
        "events": f"{events:,}",
        "streamhawkes": duration(ours),
        "beside": fastest,
        "its time": duration(peers[fastest]),
        "ratio": multiple(times),
        "goal": f"{goal:g}x",
        "met": verdict(None if times is None else times >= goal),
        "notes": "; ".join(notes),
    }


def within(what: str, run: Facts, key: str, limit: float) -> Row:
    """A run's `key`, which is `bytes` or a number of seconds, beside the most that it may be."""
    written = size if key == "bytes" else duration
    return {
        "what": what,
        "measured": written(run if "failed" in run else {"seconds": run[key], "bytes": run[key]}),
        "goal": written({"seconds": limit, "bytes": limit}),
        "met": verdict(None if "failed" in run else run[key] <= limit),
    }


def ratio(over: Facts, under: Facts) -> float | None:
    return None if "failed" in over or "failed" in under else float(over["seconds"] / under["seconds"])


def multiple(times: float | None) -> str:
    return "" if times is None else f"{times:.{2 if times < 10 else 0}f}x"


def verdict(is_met: bool | None) -> str:
    return "not measured" if is_met is None else "yes" if is_met else "no"


def duration(run: Facts) -> str:
    if "failed" in run:
        return f"failed ({run['failed']})"
    return f"{run['seconds']:.2f} s" if run["seconds"] >= 0.9995 else f"{run['seconds'] * 1000:.3g} ms"


def size(run: Facts) -> str:
    return duration(run) if "failed" in run else f"{run['bytes'] / 1e6:,.0f} MB"


def _line(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"
