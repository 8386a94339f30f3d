"""Stores what a release saves, with what it then answers, under `states/FORMAT`.

Run this file from another folder, with that release's packages installed: `python store.py FORMAT`. It uses only what
the manual of every release shows, and the stored files never change afterwards.
"""

import json
import re
import subprocess
import sys
import tempfile
import time
import zipfile
from importlib.util import find_spec
from pathlib import Path

import httpx
import numpy as np

import streamhawkes

START, HOUR = 1_700_000_000.0, 3600.0
BATCH_MODELS = ("CHP", "HP", "MHP", "Poisson")
COMMAND = [sys.executable, "-m", "streamhawkes"]
SETTINGS = ["--horizon", "6h", "--max-topics", "4", "--max-keys", "100", "--segment", "segment"]


def records():
    """Four days of pairs of events, on two subjects."""
    rng = np.random.default_rng(0)
    first, subject = rng.uniform(0, 96 * HOUR, 200), rng.integers(0, 2, 200)
    times = START + np.r_[first, first + rng.exponential(60, 200)]
    rows = zip(times.tolist(), np.r_[subject, subject].tolist(), rng.integers(0, 60, 400).tolist(), strict=True)
    texts = "football goal", "volcano lava"
    return [
        {"time": time, "item": f"k{about + 2 * (user % 3)}", "text": texts[about], "user": f"u{user}", "segment": "en"}
        for time, about, user in sorted(rows)
    ]


def burst(count):
    start = START + 97 * HOUR
    return [{"time": start + n, "item": "news", "user": f"new{n}", "segment": "en"} for n in range(count)]


def deflate(path):
    with zipfile.ZipFile(path) as plain:
        members = {name: plain.read(name) for name in plain.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as packed:
        for name, content in members.items():
            packed.writestr(name, content)


def store_engine(folder):
    if not (folder / "engine.zip").exists():  # those of formats 1 and 2 hold other events
        engine = streamhawkes.Engine(horizon="6h", max_topics=4, max_keys=100)
        engine.learn_many(records())
        engine.save(folder / "engine.zip")
        (folder / "engine.json").write_bytes(engine.snapshot().to_json())


def store_alerts(folder):
    """An engine with one alert that has stopped, and one that is open. Engines keep alerts from format 3 on."""
    quake = [f"earthquake strikes Chile, says witness{n}" for n in range(30)]
    told = [{"time": START + 50 * HOUR + 20 * n, "text": text, "user": f"q{n}"} for n, text in enumerate(quake)]
    engine = streamhawkes.Engine(horizon="1h", max_topics=8, max_keys=100, alert_settings={"watchlist": ["k 1"]})
    engine.learn_many(records() + told + burst(30))
    engine.save(folder / "alerts.zip")
    (folder / "alerts.json").write_text(json.dumps(engine.alerts().to_pylist(), default=str))


def store_batch_models(folder):
    answers = {}
    for name in BATCH_MODELS:
        model = getattr(streamhawkes, name)(seed=0).fit(records())
        model.save(folder / f"{name}.zip")
        answers[name] = {"score": model.score(burst(2))["PL"], "items": model.items.to_pylist()}
    model = streamhawkes.LDAHawkes(topics=2).fit(records())
    model.save(folder / "LDAHawkes.zip")
    answers["LDAHawkes"] = {"terms": model.terms.to_pylist()}
    (folder / "models.json").write_text(json.dumps(answers, default=str))


def store_cluster(folder):
    with tempfile.TemporaryDirectory() as scratch:
        (log := Path(scratch, "log.jsonl")).write_text("\n".join(map(json.dumps, records())))
        cluster = ["--ray", "local", "--shards", "2", "--state", folder / "cluster", "--json", "--top", "0"]
        (folder / "cluster.json").write_bytes(subprocess.check_output([*COMMAND, "replay", log, *SETTINGS, *cluster]))


def store_service(folder):
    """A service that was killed with one alert open, and with the events that raised it only in its journal."""
    alerts = folder / "service-alerts.jsonl"
    line = [*COMMAND, "serve", "--state", folder / "service", "--port", "0", "--clock", "event", "--alerts", alerts]
    for posted in (records(), burst(30)):
        with subprocess.Popen([*line, *SETTINGS, "--checkpoint-every", "1h"], stderr=subprocess.PIPE, text=True) as run:
            url = next(filter(None, (re.search(r"http://127\.0\.0\.1:\d+", each) for each in run.stderr)))[0]
            httpx.post(f"{url}/v1/events", json=posted, timeout=300).raise_for_status()
            while httpx.get(f"{url}/v1/status").json().get("events", 0) < 400:
                time.sleep(0.2)
            if len(posted) == 400:
                run.terminate()
                continue
            while not alerts.exists() or "news" not in alerts.read_text():
                time.sleep(0.2)
            time.sleep(1)
            (folder / "service.json").write_bytes(httpx.get(f"{url}/v1/snapshot").content)
            run.kill()


if __name__ == "__main__":
    (folder := Path(__file__).parent / "states" / sys.argv[1]).mkdir(exist_ok=True)
    store_engine(folder)
    if hasattr(streamhawkes.Engine, "alerts"):
        store_alerts(folder)
    store_batch_models(folder)
    store_service(folder)
    if find_spec("streamhawkes.cluster"):
        store_cluster(folder)
    for path in folder.rglob("*.zip"):
        deflate(path)
    for path in folder.rglob("lock"):
        path.unlink()
