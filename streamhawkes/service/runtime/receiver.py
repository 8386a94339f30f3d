"""POSTed records become events in the journal, under one field mapping for all requests."""

import time
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from streamhawkes.errors import InputError
from streamhawkes.events.columns.nesting import pluck
from streamhawkes.events.messages.decoding import only_objects
from streamhawkes.service.runtime.clock import ServiceClock
from streamhawkes.service.runtime.journal import Journal
from streamhawkes.service.runtime.state import SideFile
from streamhawkes_connectors.reading import Reader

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

    def __init__(self, journal: Journal, reader: Reader, clock: ServiceClock, mapping_file: SideFile) -> None:
        self._journal = journal
        self._reader = reader
        self._clock = clock
        self._mapping_file = mapping_file  # newer than a checkpoint's, as requests are parsed before they are learned
        self._saved_mapping = mapping_file.read()
        reader.restore(self._saved_mapping)

    def store(self, posts: Sequence[Post]) -> list[Receipt | InputError]:
        """Parse several requests as one batch, and sync once. After an `OSError`, none of them counts."""
        starts = [0, *accumulate(len(post.records) for post in posts)]
        rejected: list[int] = []  # the request of each rejected record

        def place(row: int) -> str:
            rejected.append(number := bisect_right(starts, row) - 1)
            return posts[number].place(row - starts[number])

        arrival = time.time()
        records = [record for post in posts for record in post.records]
        events, remarks = self._reader.parse(records, arrival, place)
        if len(events) and remarks.mapping != self._saved_mapping:
            self._mapping_file.write(remarks.mapping)
            self._saved_mapping = remarks.mapping
        self._journal.append(self._clock.clamp(events, arrival))

        problems: list[list[str]] = [[] for _ in posts]
        for number, (where, reason, _) in zip(rejected, remarks.rejections, strict=True):
            problems[number].append(f"{where}: {reason}")
        accepted = np.diff(starts if events.row is None else events.row.searchsorted(starts)).tolist()
        return list(map(self._receipt, posts, accepted, problems))

    def _receipt(self, post: Post, accepted: int, problems: list[str]) -> Receipt | InputError:
        if post.records and not accepted and (cause := problems[0] if problems else self._misfit(post)):
            return InputError(cause)
        skipped = len(post.records) - accepted - len(problems)
        return Receipt(accepted, skipped, len(problems), problems[:_PROBLEMS_NAMED])

    def _misfit(self, post: Post) -> str | None:
        """Why every record was skipped, unless a filter or an empty value explains it."""
        layout = self._reader.parser.mapping.layout
        if problem := layout.problem(needs_time=False):
            return problem
        records, _ = only_objects(post.records)
        columns = {role: column for role, column in layout.roles.items() if role in ("item", "text")}
        if any(value is not None for column in columns.values() for value in pluck(records, column)):
            return None
        wanted = " or ".join(f"{'.'.join(column)!r} (the {role})" for role, column in columns.items())
        return f"none has the field {wanted}; send that field, or restart the service with --item or --text"
