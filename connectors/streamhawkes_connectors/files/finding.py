"""The files that a command line names."""

import glob
import shutil
import sys
from collections.abc import Sequence
from contextlib import ExitStack, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

from streamhawkes.errors import InputError
from streamhawkes_connectors.files.sources import InputFile


def find_sources(names: Sequence[str], encoding: str | None, cleanup: ExitStack) -> list[InputFile]:
    """The files that names, folders and patterns stand for, each once. A pipe is first copied to a temporary file."""
    sources = {}
    for name in (match for given in names for match in expand(given)):
        path = Path(name)
        if name == "-" or not path.is_file():
            # A closed file in a folder of its own, as Windows cannot open a temporary file a second time.
            copy = Path(cleanup.enter_context(TemporaryDirectory(prefix="streamhawkes-"))) / "copy"
            with nullcontext(sys.stdin.buffer) if name == "-" else path.open("rb") as pipe, copy.open("wb") as file:
                shutil.copyfileobj(pipe, file)
            path = copy
        sources[path.resolve()] = InputFile("standard input" if name == "-" else name, path, encoding)
    return list(sources.values())


def expand(name: str) -> list[str]:
    """The files that one name stands for."""
    path = Path(name)
    if name == "-" or (path.exists() and not path.is_dir()):
        return [name]
    pattern = f"{glob.escape(name)}/**/*" if path.is_dir() else name
    matches = [match for match in glob.glob(pattern, recursive=True) if Path(match).is_file()]  # noqa: PTH207
    if not (matches := sorted(match for match in matches if not _is_bookkeeping(Path(match), path))):
        raise InputError(f"{name}: {'no files in this folder' if path.is_dir() else 'no such file'}")
    return matches


def _is_bookkeeping(match: Path, given: Path) -> bool:
    """Hadoop's rule, by which Spark's `_SUCCESS` and `_temporary` are no data, unless the user spelled out the `_`."""
    hidden = [part for part in match.parts if part.startswith("_") and "=" not in part]
    return len(hidden) > sum(part.startswith("_") and "=" not in part for part in given.parts)
