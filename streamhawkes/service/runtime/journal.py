"""POSTed events, on disk before they are acknowledged, and read from there like any growing file.

The journal is a folder of numbered files. Each line holds, as columns, the events of the requests that shared a sync,
so a request that a crash cuts short is left out whole. Users are hashed. Each process starts a new file, and never adds
to a torn line.
"""

import errno
import logging
import os
import threading
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import pyarrow as pa

from streamhawkes._numba.hashing import hash_strings
from streamhawkes.events import Events
from streamhawkes.persistence.checkpoint import sync_folder

log = logging.getLogger(__name__)

MAX_BACKLOG_BYTES = 256 << 20
_READ_BYTES = 1 << 20
_ATTRIBUTES = ("skipped", "rejected", "fold", "private", "private_items")  # of `Events`, beside its columns


class Journal:
    """A source. Its position is a file's number and an offset. Any thread may append."""

    name = "posts"
    unit = "bytes"
    lost = 0

    def __init__(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, exist_ok=True)
        sync_folder(folder.parent)
        self.problem: str | None = None
        self._folder = folder
        self._sizes = {int(path.stem): path.stat().st_size for path in sorted(folder.glob(f"{'[0-9]' * 10}.jsonl"))}
        self.backlog = sum(self._sizes.values())
        self._writing = max(self._sizes, default=0) + 1
        self._reading = 0
        self._offset = 0
        self._lock = threading.Lock()

    def resume(self, position: list[int]) -> None:
        self._reading, self._offset = position
        self._writing = max(self._writing, self._reading + 1)

    def position(self) -> list[int]:
        return [self._reading, self._offset]

    def append(self, events: Events) -> None:
        """Return once the events would survive a power cut. After an `OSError`, none of them counts."""
        line = _encode(events)
        with self._lock:
            if self.backlog > MAX_BACKLOG_BYTES:
                raise BlockingIOError(errno.EAGAIN, "events arrive faster than they are learned")
            path = self._path(self._writing)
            size = self._sizes.get(self._writing, 0)
            try:
                with path.open("ab") as file:
                    file.write(line)
                    file.flush()
                    os.fsync(file.fileno())
                if not size:
                    sync_folder(self._folder)
            except OSError as error:
                self._abandon(path, size, error)
                raise
            self._sizes[self._writing] = size + len(line)
            self.backlog += len(line)
            self.problem = None

    def read(self) -> Events:
        with self._lock:
            unread = {n: size for n, size in self._sizes.items() if (n, size) > (self._reading, self._offset)}
            lines = []
            if unread:
                if (number := min(unread)) != self._reading:
                    self._reading, self._offset = number, 0
                with self._path(number).open("rb") as file:
                    file.seek(self._offset)
                    lines = file.readlines(_READ_BYTES)
                    self._offset = file.tell()
            self.backlog = max(sum(unread.values()) - self._offset, 0)
        return Events.concat([_decode(line) for line in lines if line.endswith(b"\n")])

    def seal(self) -> list[int]:
        """Start a new file, and return the position at which the earlier ones end."""
        with self._lock:
            self._writing += self._writing in self._sizes
            return max(([number, size] for number, size in self._sizes.items()), default=[0, 0])

    @property
    def holds_read_events(self) -> bool:
        with self._lock:
            return any(number <= self._reading for number in self._sizes)

    def trim(self, position: list[int]) -> None:
        """Erase all that lies before `position`, and start a new file for a later trim to take.

        In the file that `position` falls in, spaces take its place, so that the later lines keep their offsets.
        """
        self.seal()
        with self._lock:
            for number in [number for number, size in self._sizes.items() if [number, size] <= position]:
                self._path(number).unlink(missing_ok=True)
                del self._sizes[number]
        number, offset = position
        if number in self._sizes:
            with self._path(number).open("r+b") as file:
                for start in range(0, offset, _READ_BYTES):
                    file.write(b" " * min(_READ_BYTES, offset - start))
        sync_folder(self._folder)

    def close(self) -> None:
        """Nothing stays open."""

    def _abandon(self, path: Path, size: int, error: OSError) -> None:
        if not self.problem:
            log.error("%s cannot be written (%s); POSTs are refused until it can", path, error.strerror)
        self.problem = f"the journal cannot be written ({error.strerror})"
        if path.exists():
            os.truncate(path, size)

    def _path(self, number: int) -> Path:
        return self._folder / f"{number:010}.jsonl"


def _encode(events: Events) -> bytes:
    batch = events.to_arrow()
    columns = batch.drop_columns({"row", "user"}.intersection(batch.schema.names)).to_pydict()
    if events.user is not None:
        columns["user"] = hash_strings(events.user).tolist()
    return orjson.dumps({"columns": columns} | {name: getattr(events, name) for name in _ATTRIBUTES}) + b"\n"


def _decode(line: bytes) -> Events:
    try:
        entry = orjson.loads(line)
        columns = {name: pa.array(values, _type(name, values)) for name, values in entry["columns"].items()}
        attributes: dict[str, Any] = {
            "fold": "exact" if "item" in columns else None
        }  # as up to format 2, whose lines name none
        attributes |= {name: entry[name] for name in _ATTRIBUTES if name in entry}
        return replace(Events.from_arrow(pa.record_batch(columns)), **attributes)
    except (KeyError, TypeError, ValueError):
        log.warning("a line of the journal is damaged, and the events of the requests in it are lost")
        return Events(np.empty(0), rejected=1)


def _type(name: str, values: list[object]) -> pa.DataType:
    if name in ("item", "segment") and any(isinstance(value, list) for value in values):
        return pa.list_(pa.string())
    return {"time": pa.float64(), "weight": pa.int64(), "user": pa.uint64()}.get(name, pa.string())
