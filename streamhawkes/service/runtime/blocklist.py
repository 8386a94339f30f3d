"""Keys that no output may show, from a file that can change at any time."""

import logging
import unicodedata
from pathlib import Path
from typing import Any

from streamhawkes.errors import InputError

log = logging.getLogger(__name__)


class Blocklist:
    """One key a line, in any letter case. A line that starts with `# ` is a comment, and `#tag` is a key."""

    def __init__(self, path: Path | None) -> None:
        self.keys: frozenset[str] = frozenset()
        self._path = path
        self._version: object = None
        self._unreadable = False
        try:
            self._read()
        except (OSError, UnicodeError) as error:
            raise InputError(f"{path}: the blocklist must be a UTF-8 text file ({error})") from error

    def refresh(self) -> None:
        """Take in a change. While the file cannot be read, the last list holds."""
        try:
            self._read()
            self._unreadable = False
        except (OSError, UnicodeError) as error:
            if not self._unreadable:
                log.warning("%s cannot be read (%s); the last blocklist still holds", self._path, error)
            self._unreadable = True

    def blocks(self, key: str | int) -> bool:
        return str(key).lower() in self.keys

    def censor(self, row: dict[str, Any] | None) -> dict[str, Any] | None:
        """A looked-up row without blocked words, or None if its key is blocked."""
        if row is None or self.blocks(row["key"]):
            return None
        return row | {"words": [word for word in row["words"] if not self.blocks(word)]} if "words" in row else row

    def _read(self) -> None:
        if self._path is None:
            return
        status = self._path.stat()
        version = (status.st_ino, status.st_size, status.st_mtime_ns)
        if version != self._version:
            lines = (line.strip() for line in self._path.read_text(encoding="utf-8-sig").splitlines())
            keys = [line for line in lines if line and not line.startswith("# ")]
            # Terms are normalised and items are not, so both spellings are kept.
            self.keys = frozenset(form.lower() for key in keys for form in (key, unicodedata.normalize("NFKC", key)))
            self._version = version
