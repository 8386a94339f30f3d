"""`streamhawkes serve` as a real process, for tests and benchmarks."""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self, TypeVar

import httpx

COMMAND = [sys.executable, "-m", "streamhawkes"]
Value = TypeVar("Value")


def wait_for(condition: Callable[[], Value | None], seconds: float = 240) -> Value:
    """The first true value of `condition`. The limit only keeps a failure from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return value


def run(*arguments: object) -> subprocess.CompletedProcess[str]:
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=240)


class Server:
    """A context manager that starts the command on a free loopback port, and kills it at the end."""

    def __init__(self, *arguments: object, command: str = "serve", **environment: str) -> None:
        self._folder = tempfile.TemporaryDirectory()
        self._log = Path(self._folder.name, "log")
        with self._log.open("wb") as log:
            line = [*COMMAND, command, "--port", "0", *map(str, arguments)]
            variables = os.environ | {"TMPDIR": self._folder.name} | environment
            self.process = subprocess.Popen(line, stdout=log, stderr=log, env=variables)
        self.client = httpx.Client(timeout=60, trust_env=False)

    def __enter__(self) -> Self:
        try:
            self.url = self.until(lambda: re.search(r"http://127\.0\.0\.1:\d+", self.log))[0]
        except BaseException:
            self.__exit__()
            raise
        self.client.base_url = httpx.URL(self.url)
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()
        self.client.close()
        self._folder.cleanup()

    @property
    def log(self) -> str:
        return self._log.read_text()

    def until(self, condition: Callable[[], Value | None]) -> Value:
        def checked() -> Value | None:
            assert self.process.poll() is None, self.log
            return condition()

        return wait_for(checked)

    def get(self, path: str) -> Any:
        """The answer as JSON, once the service has a snapshot."""
        return self.until(lambda: answer if (answer := self.client.get(path)).status_code != 503 else None).json()

    def reach(self, events: int) -> Any:
        """The first snapshot to hold so many events."""
        self.until(lambda: self.get("/v1/status")["events"] >= events)
        return self.get("/v1/snapshot")

    def stop(self) -> int:
        self.process.terminate()
        return self.process.wait(120)
