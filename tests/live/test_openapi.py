"""/openapi.json is true: a generated client works, and a fuzzer finds no answer that it does not describe."""

import importlib
import json
import subprocess
import sys
import time
from importlib.resources import files

import pytest

from tests.live.process import Server
from tests.live.support import burst, program, steady

TOKEN = "0123456789abcdef"
HOURS = 72
# A schema cannot say which records are usable, which keys are a topic's, or how far ahead a horizon allows.
FUZZING = """
[[operations]]
include-operation-id = "post_events"
checks.positive_data_acceptance.expected-statuses = [200, 400]

[[operations]]
include-operation-id = ["forecast", "trending"]
checks.positive_data_acceptance.expected-statuses = [200, 404, 422]

[[operations]]
include-operation-id = "stream"  # which never ends
enabled = false
"""


@pytest.fixture(scope="module")
def server():
    start = int(time.time()) - HOURS * 3600 - 600
    records = steady(start, HOURS) + burst(start + HOURS * 3600, "volcano")
    with Server("--clock", "event", "--top", 3, STREAMHAWKES_TOKEN=TOKEN) as started:
        started.client.headers["authorization"] = f"Bearer {TOKEN}"
        texts = [record | {"text": f"{record['item']}news {record['item']}story"} for record in records]
        started.client.post("/v1/events", json=texts).raise_for_status()
        started.reach(len(records))
        yield started


def test_a_generated_client_posts_and_reads(server, tmp_path, monkeypatch):
    (tmp_path / "openapi.json").write_text(json.dumps(server.get("/openapi.json")))
    generator = [
        program("java"),
        "-XX:TieredStopAtLevel=1",
        "-jar",
        files("openapi_generator_cli") / "openapi-generator.jar",
    ]
    options = ["-g", "python", "-i", "openapi.json", "--package-name", "generated", "-p", "generateSourceCodeOnly=true"]
    subprocess.run([*generator, "generate", *options], cwd=tmp_path, check=True, capture_output=True)
    monkeypatch.syspath_prepend(tmp_path)
    generated = importlib.import_module("generated")
    api = generated.DefaultApi(generated.ApiClient(generated.Configuration(server.url, access_token=TOKEN)))

    [row] = api.trending(min_score=3, fields=["rising_score", "count"]).rows
    assert (row.key.actual_instance, row.count, row.forecast) == ("volcano", 300, None)
    snapshot = api.snapshot()
    assert {row.key for row in snapshot.items} >= {"volcano"} and len(snapshot.terms[0].path) == 8
    assert api.status().at == snapshot.at
    assert api.search(text="volc").rows[0].count == api.forecast(key=["volcano"]).row.count == 300
    [hour, day] = api.forecast(key=["volcano"], ahead=["1h", "1d"], quantiles=[0.5], reach=400).forecasts
    assert hour.mean <= day.mean and hour.quantiles <= day.quantiles and 0 <= hour.chance <= day.chance <= 1
    [alert], [story] = api.alerts().alerts, api.stories(text="volc").stories
    assert (alert.state, alert.id, story.events) == ("rising", story.id, 300)
    assert api.story(story.id).story == story and story.final_size.low >= 300
    assert api.forget(generated.Forget(users=["ann"])) is None
    assert api.post_events(generated.Events([generated.Event(item="a", user="ann")])).accepted == 1
    with pytest.raises(generated.exceptions.NotFoundException) as refusal:
        api.forecast(key=["unseen"])
    assert "no such key" in refusal.value.data.error


def test_schemathesis_finds_no_mismatch(server, tmp_path):
    (tmp_path / "schemathesis.toml").write_text(FUZZING)
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json", "--no-color"]
    options = ["--header", f"Authorization: Bearer {TOKEN}", "--seed", "0", "--max-examples", "10"]
    options += ["--phases", "examples,coverage,fuzzing", "--suppress-health-check", "all"]
    fuzzed = subprocess.run([*command, *options], cwd=tmp_path, capture_output=True, text=True)
    assert fuzzed.returncode == 0, fuzzed.stdout + fuzzed.stderr
    assert "Traceback" not in server.log
