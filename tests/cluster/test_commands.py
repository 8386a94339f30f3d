"""`replay` and `serve` with `--ray`, as real processes."""

import json
import os
import signal
import subprocess
import sys
import threading
from collections import Counter
from pathlib import Path

import pytest

from replay.cluster.nodes import descendants
from streamhawkes import InputError
from streamhawkes.cluster.connection import connect
from tests.live.broker import PASSWORD, free_port
from tests.live.process import COMMAND, Server, run, wait_for
from tests.live.support import counts, message
from tests.live.test_kafka_serve import stream, trickle


def listeners(pids):
    """The addresses, in the kernel's hexadecimal, on which some processes listen."""
    links = {os.path.realpath(link).rpartition("/")[2] for pid in pids for link in Path(f"/proc/{pid}/fd").glob("*")}
    rows = [line.split() for name in ("tcp", "tcp6") for line in Path("/proc/net", name).read_text().splitlines()]
    return {row[1].partition(":")[0] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in links}


def test_a_private_cluster_replays_files_as_one_process_does_and_leaves_nothing(tmp_path):
    values = stream(6000)
    for number in range(3):  # they overlap in time, and the last has a stray row
        (tmp_path / f"{number}.jsonl").write_bytes(
            b"\n".join(values[number::3] + [message("k1", -1e8)] * (number == 2))
        )
    arguments = ["replay", str(tmp_path), "--json", "--top", "0"]
    line = [*COMMAND, *arguments, "--ray", "local", "--shards", "2"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        wait_for(lambda: process.poll() is not None or "ray::Shard" in str(descendants(process.pid)))
        started = descendants(process.pid)
        addresses = listeners([process.pid, *(each.pid for each in started)])
        out, errors = process.communicate()
    assert process.returncode == 0, errors
    assert addresses and all(address.endswith("0100007F") for address in addresses)
    assert not any("dashboard/dashboard.py" in each.title for each in started)
    alone = run(*arguments)
    assert [line for line in errors.splitlines() if "compiling" not in line] == [
        line for line in alone.stderr.splitlines() if "compiling" not in line
    ]
    one, many = json.loads(alone.stdout), json.loads(out)
    assert counts(many) == counts(one) and (many["events"], many["rejected"]) == (5940, 61)
    folder = next(word for each in started for word in each.title.split() if word.startswith("--temp-dir="))
    assert not Path(folder.removeprefix("--temp-dir=")).exists()
    wait_for(lambda: not any(Path(f"/proc/{each.pid}/fd/0").exists() for each in started))


def test_kafka_is_counted_exactly_through_killed_workers_and_a_killed_driver(nodes, broker, topic, kill, tmp_path):
    broker.create(topic, 3)
    values, (url, login) = stream(6000), broker.signed_in(topic, tmp_path)
    source = (url, "--kafka-config", login, "--state", tmp_path / "state")
    arguments = (*source, "--ray", nodes.address, "--clock", "event", "--checkpoint-every", "1s")
    trickle(broker, topic, values[:2000], 3)
    with Server(*arguments, "--shards", 2) as server:
        server.reach(1000)
        feeder = threading.Thread(target=trickle, args=(broker, topic, values[2000:4000], 3))
        feeder.start()
        for title in ("ray::Reader", "ray::Shard", "ray::TopicWorker"):
            kill(title)
        feeder.join()
        assert server.reach(3960)["events"] == 3960
        assert "restarted" in server.log and "rejected: not valid JSON" in server.log
        trickle(broker, topic, values[4000:], 3)
        server.process.send_signal(signal.SIGKILL)
        server.process.wait()

    refusal = run("serve", *arguments, "--port", 0, "--shards", 3)
    assert refusal.returncode == 1 and "learned with --shards 2, not 3" in refusal.stderr
    with Server(*arguments, "--readers", 1) as server:
        snapshot = server.reach(5940)
        assert "Continuing from" in server.log and server.stop() == 0
    assert counts(snapshot) == Counter(json.loads(value)["item"] for value in values if value != b"{")
    assert (snapshot["events"], snapshot["rejected"]) == (5940, 60)
    logs = [path for path in Path(os.environ["RAY_TMPDIR"]).rglob("*") if path.is_file()]
    assert len(logs) > 10 and not any(PASSWORD.encode() in path.read_bytes() for path in logs)


@pytest.mark.parametrize(
    ("address", "advice"),
    [("ray://127.0.0.1:10001", "HOST:PORT"), ("127.0.0.1", "HOST:PORT"), ("127.0.0.1:{}", "no answer")],
)
def test_a_wrong_address_is_refused(address, advice):
    with pytest.raises(InputError, match=advice), connect(address.format(free_port())):
        pass


def test_without_ray_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(InputError, match=r"pip install '\.\[ray\]'"), connect("local"):
        pass
