"""The files that a command line names."""

import glob
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

from streamhawkes.errors import InputError
from streamhawkes_connectors.files.sources import InputFile
from streamhawkes_connectors.files.unpacking import kind_of, members, sheets


def find_sources(names: Sequence[str], encoding: str | None, cleanup: ExitStack) -> list[InputFile]:
    """The files that names, folders, patterns and archives stand for, each once. A pipe is first copied."""

    def new_folder() -> Path:
        return Path(cleanup.enter_context(TemporaryDirectory(prefix="streamhawkes-")))

    def within(name: str, path: Path, is_named: bool, may_unpack: bool = True) -> Iterator[InputFile]:
        if (kind := kind_of(name, path)) == "workbook":
            for sheet, copy in sheets(name, path, new_folder()):
                yield InputFile(f"{name}, sheet {sheet}", copy, None, is_named=False)
        elif kind == "archive" and may_unpack:
            folder = new_folder()
            inner = {each.relative_to(folder): each for each in members(name, path, folder)}
            for each in [each for each in inner if not _is_bookkeeping(each, Path())] or inner:
                yield from within(f"{name}/{each}", inner[each], is_named=False, may_unpack=False)
        else:
            yield InputFile(name, path, encoding, is_named=is_named)

    files = {}
    for given in names:
        for name in expand(given):
            path = Path(name)
            if name == "-" or not path.is_file():
                copy = new_folder() / "copy"  # Windows cannot open a temporary file a second time
                with nullcontext(sys.stdin.buffer) if name == "-" else path.open("rb") as pipe, copy.open("wb") as file:
                    shutil.copyfileobj(pipe, file)
                path = copy
            files[path.resolve()] = ("standard input" if name == "-" else name, path, not Path(given).is_dir())
    return [source for file in files.values() for source in within(*file)]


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
