"""When checkpoints are taken, and what follows from them."""

import logging
import threading
import time

from streamhawkes.service.runtime.ingest import Ingest
from streamhawkes.service.runtime.journal import Journal
from streamhawkes.service.runtime.state import StateFolder

log = logging.getLogger(__name__)


class Saver:
    """Without a folder nothing is saved, and the journal is still trimmed."""

    def __init__(self, ingest: Ingest, folder: StateFolder | None) -> None:
        self.problem: str | None = None
        self.failures = 0
        self.saved_at: float | None = None  # epoch seconds
        self._ingest = ingest
        self._folder = folder
        self._changes = 0
        self._position = ingest.position  # the newest checkpoint's
        self._lock = threading.RLock()

    def save_if_changed(self) -> None:
        """Save if events have come, or if the journal holds texts only because the older checkpoint lacks them.

        Records that gave no event are not progress: under a wrong mapping they must still be there to reread.
        """
        source = self._ingest.source
        if self._ingest.changes != self._changes or (isinstance(source, Journal) and source.holds_read_events):
            self.save()

    def finish(self) -> None:
        """At a clean stop: both checkpoints take in every POST, which leaves the journal empty."""
        self._ingest.drain_journal()
        self.save_if_changed()
        self.save_if_changed()

    def save(self, *, replace_all: bool = False) -> None:
        """A failure, as on a full disk, leaves the earlier checkpoints and the service as they are."""
        with self._lock:
            try:
                (self.replace_all if replace_all else self._save)()
                self.problem = None
            except OSError as error:
                self.failures += 1
                self.problem = f"the state cannot be saved ({error.strerror}); the last checkpoint is kept"
                log.error("%s", self.problem)

    def replace_all(self) -> None:
        """Leave no checkpoint, and no learned part of the journal, from before this call, or raise `OSError`."""
        with self._lock:
            self._save()
            self._save()  # which takes the place of the fallback
            if self._folder:
                self._folder.delete_damaged()

    def _save(self) -> None:
        source = self._ingest.source
        changes = self._ingest.changes
        position = self._ingest.position
        if self._folder:
            tree = self._ingest.checkpoint()
            self._folder.save(tree)
            position = tree["sources"][source.name]["position"]
            self.saved_at = time.time()
        if isinstance(source, Journal) and self._position:
            source.trim(self._position)  # the checkpoint before this one is the fallback, and needs what followed it
        self._position = position
        self._changes = changes
