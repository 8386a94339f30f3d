"""POSTed records become events in the journal, under one field mapping for all requests."""

import time
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from streamhawkes.errors import InputError
from streamhawkes.events import Fields, MessageParser
from streamhawkes.events.nesting import only_objects, pluck
from streamhawkes.service.runtime.clock import ServiceClock
from streamhawkes.service.runtime.journal import Journal

_PROBLEMS_NAMED = 10


class Post(NamedTuple):
    """One request's decoded records. A `ValueError` stands for a line that is not JSON."""

    records: list[object]
    lines: list[int] | None = None  # each record's line, in a body of JSON Lines

    def place(self, row: int) -> str:
        return f"line {self.lines[row]}" if self.lines else f"record {row + 1}"


@dataclass
class Receipt:
    """What became of a request's records. `problems` names the first ten that were rejected."""

    accepted: int
    skipped: int
    rejected: int
    problems: list[str]


class Receiver:
    """One thread at a time may store."""

    def __init__(self, journal: Journal, fields: Fields, clock: ServiceClock) -> None:
        self._journal = journal
        self._clock = clock
        self.parser = MessageParser(fields)

    def store(self, posts: Sequence[Post]) -> list[Receipt | InputError]:
        """Parse several requests as one batch, and sync once. After an `OSError`, none of them counts."""
        starts = [0, *accumulate(len(post.records) for post in posts)]
        reasons: dict[int, dict[int, str]] = defaultdict(dict)  # by request, and by row within it

        def on_reject(row: int, reason: str) -> None:
            number = bisect_right(starts, row) - 1
            reasons[number][row - starts[number]] = reason

        arrival = time.time()
        records = [record for post in posts for record in post.records]
        events = self.parser.parse_records(records, arrival, on_reject=on_reject)
        self._journal.append(self._clock.clamp(events, arrival))
        accepted = np.diff(starts if events.row is None else events.row.searchsorted(starts)).tolist()
        return [self._receipt(post, accepted[number], reasons[number]) for number, post in enumerate(posts)]

    def _receipt(self, post: Post, accepted: int, reasons: dict[int, str]) -> Receipt | InputError:
        problems = [f"{post.place(row)}: {reasons[row]}" for row in list(reasons)[:_PROBLEMS_NAMED]]
        if post.records and not accepted and (cause := problems[0] if problems else self._misfit(post)):
            return InputError(cause)
        return Receipt(accepted, len(post.records) - accepted - len(reasons), len(reasons), problems)

    def _misfit(self, post: Post) -> str | None:
        """Why every record was skipped, unless a filter or an empty value explains it."""
        if self.parser.problem:
            return self.parser.problem
        records, _ = only_objects(post.records)
        columns = {role: column for role, column in self.parser.layout.roles.items() if role in ("item", "text")}
        if any(value is not None for column in columns.values() for value in pluck(records, column)):
            return None
        wanted = " or ".join(f"{'.'.join(column)!r} (the {role})" for role, column in columns.items())
        return f"none has the field {wanted}; send that field, or restart the service with --item or --text"
