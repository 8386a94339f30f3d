"""A day's backlog of messages, and `serve` catching up on it. Linux only."""

import re
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import orjson
import pyarrow as pa

from replay.bench.worker import Facts
from replay.live import traffic
from tests.live.process import Server


def write_messages(path: str, events: int) -> Facts:
    rng = np.random.default_rng(0)
    now = time.time()
    with Path(path).open("wb") as file:
        for times in np.array_split(np.linspace(now - 86400, now, events), events // 100_000):
            file.write(b"\n".join(traffic.messages(times, False, rng)) + b"\n")
    return {}


def repeat_log(path: str, source: str, events: int) -> Facts:
    """The log at `source`, and copies of it one after another in time, until there are so many events."""
    records = list(map(orjson.loads, pa.input_stream(source).read().splitlines()))
    span = records[-1]["time"] - records[0]["time"]
    with Path(path).open("wb") as file:
        for number in range(events):
            copy, row = divmod(number, len(records))
            file.write(orjson.dumps(records[row] | {"time": records[row]["time"] + copy * span}) + b"\n")
    return {}


def serve(url: str, events: int) -> Facts:
    """The first tenth, which has the start-up in it, is not timed, and the rest is scaled up."""

    def mark(most: float) -> tuple[int, float, float]:
        """The backlog and both clocks, once the backlog is down to `most`."""
        while (backlog := server.get("/v1/status")["backlog"]) is None or backlog > most:
            time.sleep(0.05)
        return backlog, time.perf_counter(), traffic.metric(server, "cpu_seconds_total")

    with TemporaryDirectory() as state, Server(url, "--state", state, "--clock", "event") as server:
        backlog, wall, cpu = mark(0.9 * events)
        _, last_wall, last_cpu = mark(0)
        server.get("/readyz")
        status = server.get("/v1/status")
        peak = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())[0]
    return {
        "wall": (last_wall - wall) * events / backlog,
        "cpu": (last_cpu - cpu) * events / backlog,
        "events": status["events"] + status["skipped"],
        "note": f"at most {int(peak) * 1024 / 1e6:,.0f} MB",
    }
