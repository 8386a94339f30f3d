"""The harness reports what happened. No figure is judged here, and no peer is needed."""

import pytest

from replay.bench import races, runner
from replay.bench.jobs import inputs
from replay.bench.jobs.cascades import Cascades
from replay.bench.rows import markdown, versus
from replay.bench.runner import Bench


def taking(*seconds, events=10):
    runs = iter(seconds)
    return lambda: {"wall": next(runs), "events": events}


def test_the_best_round_of_the_fastest_peer_that_did_the_job_counts(tmp_path):
    contenders = {
        "ours": taking(3, 2, 4),
        "slow": taking(9, 9, 9),
        "quick": taking(6, 7, 5),
        "lazy": taking(1, events=9),
    }
    assert list(markdown([versus("work", 10, Bench(tmp_path).race(contenders, 10), 2)]))[1:] == [
        "| work | events | streamhawkes | beside | its time | ratio | goal | met | notes |",
        "| --- | --- | --- | --- | --- | --- | --- | --- | --- |",
        "| work | 10 | 2.00 s | quick | 5.00 s | 2.50x | 2x | yes | slow: 9.00 s; "
        "lazy: failed (took in 9 events of 10) |",
    ]


def test_a_run_that_compiled_is_repeated(tmp_path):
    runs = iter([{"wall": 50, "process_seconds": 50, "stderr": "compiling"}, {"wall": 30, "process_seconds": 30}])
    assert Bench(tmp_path).race({"ours": lambda: next(runs)})["ours"]["seconds"] == 30


def test_a_peer_that_cannot_be_installed_gets_no_figure(tmp_path, monkeypatch):
    (pins := tmp_path / "peers.txt").write_text("orjson==3.13.0\n")
    monkeypatch.setattr(runner, "PINS", pins)
    monkeypatch.setenv("UV_OFFLINE", "1")
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "empty"))
    monkeypatch.setattr(Bench, "command", lambda *_: taking(1, 1, 1, events=2000))
    monkeypatch.setattr(Bench, "sizes", lambda *_: [2000])
    (row,) = races.items(Bench(tmp_path))
    assert "orjson could not be installed" in row["its time"]
    assert (row["streamhawkes"], row["ratio"], row["met"]) == ("1.00 s", "", "not measured")


def test_peers_are_scored_as_our_own_models_are(tmp_path):
    inputs.one_decay(path := str(tmp_path / "log.npz"), 2000, 20)
    log = Cascades(path)
    assert log.judge(log.score(log.baseline, log.adjacency, log.decay))["gain"] == pytest.approx(1)
    assert log.judge(log.score(log.baseline, log.adjacency.T, log.decay))["gain"] < 0.9
