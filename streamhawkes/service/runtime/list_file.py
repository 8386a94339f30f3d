"""Files of lines that an operator may change while the service runs."""

import logging
from pathlib import Path

from streamhawkes.errors import InputError
from streamhawkes.service.runtime.ingest import Ingest

log = logging.getLogger(__name__)


class ListFile:
    """Without a path it has no lines. `name` is what messages call it."""

    def __init__(self, path: Path | None, name: str) -> None:
        self._path = path
        self._name = name
        self._lines: list[str] = []
        self._version: object = None
        self._unreadable = False
        try:
            self._read()
        except (OSError, UnicodeError) as error:
            raise InputError(f"{path}: the {name} must be a UTF-8 text file ({error})") from error

    def lines(self) -> list[str]:
        """As they are now. While the file cannot be read, the last ones hold."""
        try:
            self._read()
            self._unreadable = False
        except (OSError, UnicodeError) as error:
            if not self._unreadable:
                log.warning("%s cannot be read (%s); the last %s still holds", self._path, error, self._name)
            self._unreadable = True
        return self._lines

    def _read(self) -> None:
        if self._path:
            status = self._path.stat()
            if (version := (status.st_ino, status.st_size, status.st_mtime_ns)) != self._version:
                self._lines = self._path.read_text(encoding="utf-8-sig").splitlines()
                self._version = version


class WatchlistFile:
    """Keeps the engine's watchlist as the file has it."""

    def __init__(self, path: Path, ingest: Ingest) -> None:
        self._file = ListFile(path, "watchlist")
        self._ingest = ingest
        self._taken = self._seen = ingest.engine.settings()["alert_settings"]["watchlist"]

    def refresh(self) -> None:
        """A change counts once two looks agree: a half-written file would cost watches their counts."""
        lines = self._file.lines()
        if lines == self._seen != self._taken:
            log.info("The watchlist has changed")
            with self._ingest.learning:
                self._ingest.engine.set_watchlist(lines)
                self._ingest.changes += 1
            self._taken = lines
        self._seen = lines
