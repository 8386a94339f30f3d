"""What the reader of each format hands on."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

from streamhawkes.errors import InputError
from streamhawkes.events.chunk import Chunk
from streamhawkes.events.columns.content import Sample, by_content
from streamhawkes.events.columns.layout import Layout
from streamhawkes.events.messages.decoding import NOT_TEXT
from streamhawkes.events.totals import with_totals
from streamhawkes_connectors.files.sources import InputFile


class FileReader(Protocol):
    source: InputFile
    unit: str  # what a place counts: "line", "record" or "row"
    layout: Layout

    def tasks(self) -> Iterator[Callable[[], Chunk]]:
        """Go through the file, leaving what work can be done on other threads to the functions that are yielded."""


class Rejection(NamedTuple):
    file: str
    unit: str
    place: int
    reason: str
    record: str | None  # what may be kept of it

    def __str__(self) -> str:
        return f"{self.file}, {self.unit} {self.place}: {self.reason}"


def for_a_file(reason: str) -> str:
    """A reason with the remedy that files have, and other sources lack."""
    return f"{reason}; see --encoding" if reason == NOT_TEXT else reason


class NotALogError(InputError):
    """A file holds something else than events, such as a list of users or a picture."""


def surveyed(layout: Layout, sample: Sample) -> Layout:
    """The layout that a file's names gave, after its first rows have had their say."""
    return with_totals(by_content(layout, sample, is_file=True), sample)


def usable(layout: Layout, source: InputFile) -> Layout:
    if problem := layout.problem():
        raise (NotALogError if layout.step is None else InputError)(f"{source.name}: {problem}")
    return layout
