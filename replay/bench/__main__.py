"""Time streamhawkes beside its peers, and print Markdown tables. Run it on a quiet machine.

Contenders take turns, each in a fresh process, and the best of up to three rounds counts. Work that is not a whole
process is timed after a small rehearsal, on both sides, so that imports and loading compiled code are left out.
"""

import argparse
import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from replay.bench import features, limits, live, overheads, races
from replay.bench.rows import Row, markdown
from replay.bench.runner import ROOT, Bench

PARTS = {
    part.__name__.replace("_", "-"): part
    for part in (
        *(races.whole_job, races.items, races.sparse, races.text, live.kafka),
        *(features.stories, features.watches, features.calendar, features.paths),
        *(races.fit, races.simulate, races.likelihood, races.one_item),
        *(races.learn_one, races.learn_many),
        *(overheads.formats, overheads.languages, overheads.commands),
        *(limits.latency, limits.first_run, limits.keys, limits.growth),
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m replay.bench", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; all by default")
    parser.add_argument("--quick", action="store_true", help="only the small inputs")
    parser.add_argument("--cpu", action="store_true", help="processor time of all threads, for a busy machine")
    parser.add_argument("--texts", type=Path, help="JSON Lines with `time` in epoch seconds and `text`, for `kafka`")
    options = parser.parse_args()
    if unknown := [name for name in options.parts if name not in PARTS]:
        parser.error(f"there is no part {unknown[0]!r}; choose among {', '.join(PARTS)}")
    bench = Bench(
        ROOT / "build/bench",
        options.quick,
        "cpu" if options.cpu else "wall",
        options.texts and options.texts.absolute(),
    )
    for line in markdown(_rows(bench, options.parts or PARTS)):
        print(line, flush=True)


def _rows(bench: Bench, names: Iterable[str]) -> Iterator[Row]:
    for name in names:
        start = time.monotonic()
        yield from PARTS[name](bench)
        print(f"{name} took {time.monotonic() - start:.0f} s", file=sys.stderr)


if __name__ == "__main__":
    main()
