"""The state folder: the last two checkpoints, held by one process at a time."""

import logging
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from streamhawkes.errors import InputError
from streamhawkes.persistence import checkpoint

log = logging.getLogger(__name__)


class StateFolder:
    """A context manager that makes and locks the folder. The system frees the lock when the process dies."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = FileLock(path / "lock", blocking=False)

    def __enter__(self) -> Self:
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._lock.acquire()
        except Timeout:
            raise InputError(f"{self.path}: in use by another streamhawkes; stop it, or name another --state") from None
        except OSError as error:
            raise InputError(f"{self.path}: cannot be a state folder ({error.strerror}); name another") from error
        for draft in self.path.glob(".*.zip.*.draft"):  # left by a crash in the middle of a save
            draft.unlink()
        return self

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    def require_empty(self) -> None:
        if self._checkpoints():
            raise InputError(f"{self.path}: already holds a state; name a new folder, or delete this one first")

    def load(self) -> checkpoint.Tree | None:
        """The newest checkpoint that is whole, or None in a new folder. Damaged ones are renamed, not deleted."""
        damaged: list[Path] = []
        for path in reversed(self._checkpoints()):
            try:
                tree = checkpoint.read(path)
            except checkpoint.DamagedError:
                damaged.append(path)
                continue
            for newer in damaged:
                log.warning("%s is damaged; continuing from %s, and reading again what came since", newer, path.name)
                newer.replace(newer.with_suffix(".damaged"))
            return tree
        if damaged:
            raise InputError(f"{self.path}: every checkpoint is damaged; restore a backup, or name a new --state")
        return None

    def save(self, tree: checkpoint.Tree) -> None:
        """Add a checkpoint, and keep the one before it."""
        earlier = self._checkpoints()
        number = int(earlier[-1].stem.removeprefix("checkpoint-")) + 1 if earlier else 1
        checkpoint.write(self.path / f"checkpoint-{number:010}.zip", tree)
        for path in earlier[:-1]:
            path.unlink()

    def delete_damaged(self) -> None:
        for path in self.path.glob("checkpoint-*.damaged"):
            path.unlink()
        checkpoint.sync_folder(self.path)

    def _checkpoints(self) -> list[Path]:
        return sorted(self.path.glob(f"checkpoint-{'[0-9]' * 10}.zip"))


class SideFile:
    """A small tree beside the checkpoints, saved whenever it changes. Without a folder, nothing is kept."""

    def __init__(self, folder: StateFolder | None, name: str) -> None:
        self.path = folder.path / name if folder else None

    def read(self) -> checkpoint.Tree | None:
        if self.path and self.path.exists():
            try:
                return checkpoint.read(self.path)
            except checkpoint.DamagedError:
                log.warning("%s is damaged, and is started anew", self.path)
        return None

    def write(self, tree: checkpoint.Tree) -> None:
        if self.path:
            checkpoint.write(self.path, tree)
