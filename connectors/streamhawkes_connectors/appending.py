"""Messages appended to a file, one a line."""

import os
from collections.abc import Sequence
from pathlib import Path

from streamhawkes.errors import InputError


class FileSink:
    """Opens the file for each write, so that it can be rotated at any time."""

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            path.open("ab").close()
        except OSError as error:
            raise InputError(f"{path}: cannot be written ({error.strerror}); name another file") from error

    def __str__(self) -> str:
        return str(self._path)

    def write(self, messages: Sequence[bytes], key: bytes | None = None) -> None:
        """Append whole lines, or raise `OSError` and leave none. Only Kafka has a use for `key`."""
        size = self._path.stat().st_size if self._path.exists() else 0
        try:
            with self._path.open("ab") as file:
                file.write(b"\n".join(messages) + b"\n")
        except OSError:
            if self._path.is_file():
                os.truncate(self._path, size)
            raise

    def close(self) -> None:
        """Nothing stays open."""
