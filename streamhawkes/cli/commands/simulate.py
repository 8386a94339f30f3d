"""`streamhawkes simulate`."""

import sys
from contextlib import nullcontext

import numpy as np
import pyarrow as pa

from streamhawkes import simulated
from streamhawkes.cli.options.offline import Simulate
from streamhawkes.cli.output.terminal import note, progress
from streamhawkes.cli.startup import announce_compiling
from streamhawkes.events import parse_duration, parse_time
from streamhawkes.snapshot import INSTANT
from streamhawkes_connectors.files.writers import json_lines, table_writer

_LOG = pa.schema([("time", INSTANT), *((name, pa.string()) for name in ("item", "title", "text", "user", "lang"))])


def run(options: Simulate) -> None:
    announce_compiling()
    out, first, span = options.out, parse_time(options.start), parse_duration(options.duration)
    count = 0
    to_stdout = nullcontext(lambda table: sys.stdout.buffer.write(json_lines(table)))
    with table_writer(out, _LOG) if out else to_stdout as write, progress("simulating" if out else None) as advance:
        for batch in simulated.simulate(first, first + span, options.events, seed=options.seed):
            micros = np.round(batch.time * 1e6).astype(np.int64)
            write(pa.table([micros, batch.item, batch.title, batch.text, batch.user, batch.segment], schema=_LOG))
            count += len(batch)
            advance((batch.time[-1] - first) / span, count)
    if out:
        note(f"wrote {count:,} events; try: streamhawkes replay {out} --segment lang")
