"""`streamhawkes simulate`."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from streamhawkes.cli.output.terminal import note, progress


def simulate(
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A .jsonl, .csv or .parquet file; else JSON Lines on stdout.")
    ] = None,
    events: Annotated[int, typer.Option(metavar="N", min=1, help="About how many events.")] = 100_000,
    start: Annotated[str, typer.Option(metavar="TIME", help="When the log starts.")] = "2025-03-03T18:00Z",
    duration: Annotated[str, typer.Option(metavar="LENGTH", help="How long it lasts.")] = "7d",
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="The same seed gives the same log.")] = 0,
) -> None:
    """Write a made-up log of a news site, with several stories, of which the last breaks near the end.

    \b
    Example:
      streamhawkes simulate --out news.jsonl
      streamhawkes replay news.jsonl --segment lang
    """
    import numpy as np
    import pyarrow as pa

    from streamhawkes import simulated
    from streamhawkes.cli.startup import announce_compiling
    from streamhawkes.events import parse_duration, parse_time
    from streamhawkes.snapshot import INSTANT
    from streamhawkes_connectors.files.writers import json_lines, table_writer

    announce_compiling()
    first, span, count = parse_time(start), parse_duration(duration), 0
    schema = pa.schema(
        [("time", INSTANT), *((name, pa.string()) for name in ("item", "title", "text", "user", "lang"))]
    )
    to_stdout = nullcontext(lambda table: sys.stdout.buffer.write(json_lines(table)))
    with table_writer(out, schema) if out else to_stdout as write, progress("simulating" if out else None) as advance:
        for batch in simulated.simulate(first, first + span, events, seed=seed):
            micros = np.round(batch.time * 1e6).astype(np.int64)
            write(pa.table([micros, batch.item, batch.title, batch.text, batch.user, batch.segment], schema=schema))
            count += len(batch)
            advance((batch.time[-1] - first) / span, count)
    if out:
        note(f"wrote {count:,} events; try: streamhawkes replay {out} --segment lang")
