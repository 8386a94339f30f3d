"""A tree of named arrays, saved to one file atomically. It knows no model.

The file is a zip archive. `tree.json` holds the format's version and the tree, in which each array is replaced by the
name of the member that holds it: `.npy` for numpy, `.arrow` for Arrow. Nothing is pickled, and zip's checksums reveal
damage.
"""

import io
import json
import os
import tempfile
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from streamhawkes.errors import InputError
from streamhawkes.persistence.migrations import upgrade

VERSION = 4
Tree = dict[str, Any]  # leaves: numpy arrays (records must be aligned), Arrow arrays, and whatever JSON holds
_MEMBER = "$member"


class DamagedError(InputError):
    """The file is cut short, altered, or no saved state at all."""


def write(path: str | os.PathLike[str], tree: Tree) -> None:
    """Replace `path` with `tree`. After a crash at any moment it holds either the old tree or the new one."""
    path = Path(path)
    descriptor, draft = tempfile.mkstemp(prefix=f".{path.name}.", suffix=".draft", dir=path.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            with zipfile.ZipFile(file, "w") as archive:
                outline = json.dumps({"version": VERSION, "tree": tree}, default=lambda leaf: _store(archive, leaf))
                archive.writestr("tree.json", outline)
            file.flush()
            os.fsync(file.fileno())
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)
    sync_folder(path.parent)


def read(path: str | os.PathLike[str]) -> Tree:
    """The tree that `write` saved, in the present format. Tuples come back as lists."""
    with Path(path).open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                outline = archive.read("tree.json")
                version = json.loads(outline)["version"]
                is_known = version in range(1, VERSION + 1)
                tree = json.loads(outline, object_hook=lambda node: _fetch(archive, node))["tree"] if is_known else {}
        except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, EOFError, OSError, RuntimeError) as error:
            raise DamagedError(f"{path}: damaged, or not a saved streamhawkes state ({error})") from error
    if not is_known:
        raise InputError(
            f"{path}: saved in format {version}, and this release reads up to {VERSION}; upgrade streamhawkes"
        )
    return upgrade(tree, version)


def sync_folder(folder: Path) -> None:
    """Make a new or renamed entry of `folder` survive a power cut. Windows has no such call."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _store(archive: zipfile.ZipFile, leaf: object) -> object:
    if isinstance(leaf, np.generic):
        return leaf.item()
    name = f"{len(archive.filelist)}.{'npy' if isinstance(leaf, np.ndarray) else 'arrow'}"
    with archive.open(name, "w", force_zip64=True) as member:
        if isinstance(leaf, np.ndarray):
            np.save(member, leaf, allow_pickle=False)
        else:
            table = pa.table({"values": leaf})
            with pa.ipc.new_stream(member, table.schema) as stream:
                stream.write_table(table)
    return {_MEMBER: name}


def _fetch(archive: zipfile.ZipFile, node: Tree) -> object:
    if _MEMBER not in node:
        return node
    member = archive.read(node[_MEMBER])  # whole, so that its checksum is compared before any of it is parsed
    if node[_MEMBER].endswith(".arrow"):
        return pa.ipc.open_stream(member).read_all()["values"].combine_chunks()
    array = np.lib.format.read_array(io.BytesIO(member), allow_pickle=False)
    return _aligned(array) if array.dtype.names else array


def _aligned(records: NDArray[Any]) -> NDArray[Any]:
    """`.npy` forgets that a record type is aligned, and numba would compile every kernel again for the other type."""
    return records.view(np.dtype([(name, records.dtype[name]) for name in records.dtype.names or ()], align=True))
