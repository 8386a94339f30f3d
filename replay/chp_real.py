"""The protocol of section 5.3 of the CHP paper, on any log with a time and an item. The paper's own data are private.

The paper cut a year into two periods, and kept the items that had five events or more in a period's first month. Here a
period is half of the log's span, and its "first month" is the first sixth of that.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from replay.chp_protocol import add_options, run_sizes
from streamhawkes.chp.models.history import read_history
from streamhawkes.events import Events, Fields
from streamhawkes_connectors.files import Log

FEWEST_EVENTS = 5


def periods(events: Events) -> Iterator[pa.Table]:
    """Each period's events, of the items that qualify in it."""
    history = read_history(events, None, None, np.random.default_rng(0))
    time = history.time
    item = history.item
    for start in (0, history.span / 2):
        early = (start <= time) & (time < start + history.span / 12)
        kept = np.bincount(item[early], minlength=len(history.keys))[item] >= FEWEST_EVENTS
        kept &= (start <= time) & (time <= start + history.span / 2)
        yield pa.table({"time": history.start + time[kept], "item": history.keys.take(item[kept])})


def main() -> None:
    parser = add_options(argparse.ArgumentParser(description=__doc__))
    parser.add_argument("logs", nargs="+", metavar="LOG")
    parser.add_argument("--time", metavar="COLUMN")
    parser.add_argument("--item", metavar="COLUMN")
    options = parser.parse_args()
    for path in options.logs:
        with Log([path], Fields(time=options.time, item=options.item)) as log:
            events = Events.concat(list(log.batches()))
        for number, period in enumerate(periods(events), 1):
            run_sizes(f"{Path(path).name}, period {number}", [period] * options.trials, options)


if __name__ == "__main__":
    main()
