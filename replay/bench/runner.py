"""Starts every contender as a process of its own, and times them in turns.

This process loads no data, because a child's peak memory starts from its parent's.
"""

import json
import os
import resource
import subprocess
import sys
import time
import venv
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from replay.bench.worker import Facts

ROOT = Path(__file__).parents[2]
PINS = Path(__file__).with_name("peers.txt")
ROUNDS = 3

COMPILING = "compiling"  # in what a process says when kernels were not yet cached

Contender = Callable[[], Facts]


class Failed(Exception):
    """A contender could not be installed, crashed, or did not do the job. It gets no figure."""


@dataclass(frozen=True)
class Bench:
    """Inputs, outputs and the peers' environment are kept in `folder`. `quick` leaves out the large inputs."""

    folder: Path
    quick: bool = False
    clock: Literal["wall", "cpu"] = "wall"
    texts: Path | None = None  # a real log, in place of made-up texts on Kafka

    def sizes(self, small: int, large: int) -> list[int]:
        return [small] if self.quick else [small, large]

    def input(self, name: str, suffix: str, *arguments: object) -> tuple[Path, Facts]:
        """The file that a function of `jobs.inputs` writes, and what is true of it. It is made only once."""
        path = self.folder / "inputs" / ("-".join(map(str, (name, *arguments))) + suffix)
        record = path.with_name(f"{path.name}.facts")
        if not record.exists():
            print(f"making {path.name}", file=sys.stderr)
            path.parent.mkdir(parents=True, exist_ok=True)
            record.write_text(json.dumps(self.job(f"inputs.{name}", path, *arguments)()))
        return path, json.loads(record.read_text())

    def command(self, *words: object, **variables: str) -> Contender:
        """The command line, timed as a whole process."""
        return lambda: _run([Path(sys.executable).with_name("streamhawkes"), *words], variables)

    def job(self, name: str, *arguments: object, python: Path | str = sys.executable) -> Contender:
        """A function in `jobs`. Unless it times itself, the whole process is timed."""
        return lambda: _run([python, "-m", "replay.bench.worker", name, json.dumps(arguments, default=str)], {})

    def peer(self, package: str, name: str, *arguments: object) -> Contender:
        """A job in the peers' environment."""

        def run() -> Facts:
            if package in self._missing:
                raise Failed(f"{package} could not be installed: {self._missing[package]}")
            return self.job(name, *arguments, python=self._peers / "bin/python")()

        return run

    def race(
        self, contenders: Mapping[str, Contender], events: int | None = None, patience: float = 8
    ) -> dict[str, Facts]:
        """Each contender's fastest run with its `seconds`, or why it `failed`. Each must report so many `events`.

        No further round starts after `patience` seconds.
        """
        best: dict[str, Facts] = {}
        spent = 0.0
        for _ in range(ROUNDS):
            for name, contender in contenders.items():
                before = best.get(name, {"seconds": float("inf")})
                if "failed" not in before:
                    run = self.once(contender, events)
                    if COMPILING in run.get("stderr", ""):
                        run = self.once(contender, events)
                    best[name] = before if run.get("seconds", 0) > before["seconds"] else run
                    spent += run.get("process_seconds", 0)
            if spent > patience:
                break
        return best

    def once(self, contender: Contender, events: int | None = None) -> Facts:
        """One run's facts, as `race` gives them."""
        try:
            facts = contender()
        except Failed as failure:
            return {"failed": str(failure)}
        if events is not None and facts.get("events") != events:
            return {"failed": f"took in {facts.get('events')} events of {events}"}
        return facts | {"seconds": facts[self.clock]}

    @property
    def _peers(self) -> Path:
        return self.folder / "peers"

    @cached_property
    def _missing(self) -> dict[str, str]:
        """Install the peers, and say why for each that cannot be."""
        if not (python := self._peers / "bin/python").exists():
            print("installing the peers", file=sys.stderr)
            venv.create(self._peers, symlinks=True)
        missing = {}
        for pin in (line for line in PINS.read_text().splitlines() if line and not line.startswith("#")):
            try:
                _run([sys.executable, "-m", "uv", "pip", "install", "--compile-bytecode", "--python", python, pin], {})
            except Failed as failure:
                missing[pin.split("==")[0]] = str(failure)
        return missing


def _run(words: list[object], variables: dict[str, str]) -> Facts:
    """The process's seconds and standard error, overlaid with the JSON object that it prints, if any."""
    wall, cpu = time.perf_counter(), _children_cpu()
    done = subprocess.run(list(map(str, words)), cwd=ROOT, env=os.environ | variables, capture_output=True, text=True)
    wall, cpu = time.perf_counter() - wall, _children_cpu() - cpu
    if done.returncode:
        raise Failed(done.stderr.strip().rpartition("\n")[2] or f"exit status {done.returncode}")
    printed = json.loads(done.stdout) if done.stdout.startswith("{") else {}
    return {"wall": wall, "cpu": cpu, "process_seconds": wall, "stderr": done.stderr, **printed}


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
