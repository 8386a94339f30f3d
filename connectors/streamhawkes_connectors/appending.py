"""Messages appended to a file, one a line."""

import os
import stat
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from streamhawkes.errors import InputError


class FileSink:
    """Opens the file for each write, so that it can be rotated at any time. Only its owner can read a `private` one."""

    def __init__(self, path: Path, *, private: bool = False) -> None:
        self._path = path
        self._private = private
        try:
            self._open().close()
        except OSError as error:
            raise InputError(f"{path}: cannot be written ({error.strerror}); name another file") from error

    def __str__(self) -> str:
        return str(self._path)

    def write(self, messages: Sequence[bytes], key: bytes | None = None) -> None:
        """Append whole lines, or raise `OSError` and leave none. Only Kafka has a use for `key`."""
        size = self._path.stat().st_size if self._path.exists() else 0
        try:
            with self._open() as file:
                file.write(b"\n".join(messages) + b"\n")
        except OSError:
            if self._path.is_file():
                os.truncate(self._path, size)
            raise

    def close(self) -> None:
        """Nothing stays open."""

    def _open(self) -> IO[bytes]:
        return open_private(self._path, "ab") if self._private else self._path.open("ab")


def open_private(path: Path, mode: str) -> IO[bytes]:
    """Open a file for writing in a binary `mode`, and let no one but its owner read it."""
    file = open(path, mode, opener=lambda name, flags: os.open(name, flags, 0o600))  # noqa: SIM115
    status = os.fstat(file.fileno())
    if stat.S_ISREG(status.st_mode) and status.st_mode & 0o077:  # it was there before
        with suppress(PermissionError):  # and is another user's
            path.chmod(0o600)
    return file
