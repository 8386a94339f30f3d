"""Files parsed in other processes, a file to each, and given back as if they had been parsed here."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from streamhawkes.events import Fields
from streamhawkes.events.times.reader import TimeReader
from streamhawkes.threads import THREADS
from streamhawkes_connectors.files.chunks import FileReader
from streamhawkes_connectors.files.formats.detection import open_reader
from streamhawkes_connectors.files.parsing import Parsed, clocks, parse_file
from streamhawkes_connectors.files.sources import InputFile

Job = Callable[[], Iterator[Any]]


class Elsewhere(Protocol):
    """Runs jobs in other processes: those where `probe` gives what it gives here."""

    def streams(self, jobs: Iterable[Job], probe: Callable[[], object]) -> Iterator[Iterator[Any]]: ...


def parse_elsewhere(
    readers: Sequence[FileReader], fields: Fields, span: tuple[float, float], encoding: str | None, elsewhere: Elsewhere
) -> Iterator[Parsed]:
    """What `parse_files` gives."""
    jobs = (
        partial(_parse, reader.source.name, reader.source.path.resolve(), encoding, fields, clock, span)
        for reader, clock in clocks(readers, fields)
    )
    streams = elsewhere.streams(jobs, partial(_stamps, [reader.source.path.resolve() for reader in readers]))
    for reader, chunks in zip(readers, streams, strict=True):
        for reader.source.position, outcome in chunks:
            yield Parsed(reader, *outcome)


def _parse(
    name: str, path: Path, encoding: str | None, fields: Fields, clock: TimeReader, span: tuple[float, float]
) -> Iterator[tuple[int, tuple[Any, ...]]]:
    if reader := open_reader(InputFile(name, path, encoding), fields):
        with ThreadPoolExecutor(THREADS, "reader") as pool:
            for parsed in parse_file(reader, clock, span, pool):
                yield reader.source.position, parsed[1:]


def _stamps(paths: Sequence[Path]) -> list[tuple[int, int]]:
    """Another machine may have another file under the same name."""
    return [(status.st_size, int(status.st_mtime)) for status in map(Path.stat, paths)]
