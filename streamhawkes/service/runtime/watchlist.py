"""The engine's watchlist, kept as its file has it."""

import logging
from pathlib import Path

from streamhawkes.service.runtime.ingest import Ingest
from streamhawkes.service.runtime.list_file import ListFile

log = logging.getLogger(__name__)


class WatchlistFile:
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
