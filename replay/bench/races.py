"""streamhawkes beside the fastest other way to do the same work."""

from collections.abc import Iterator
from pathlib import Path

from replay.bench.rows import Row, versus
from replay.bench.runner import Bench, Contender
from replay.bench.worker import Facts

AS_JSON = "--horizon", "1h", "--json"
_HAWKES_PEERS = {"intensify": "intensify", "hawkes-rs": "hawkes_rs", "tick": "tick"}  # packages, and their jobs
_TICK_STEPS = {4_000: 1, 100_000: 5}  # for so many events of 100 items; more steps predict no better
_PATIENCE = 25  # seconds, for the races of whole processes
_CLOSE = 3  # a peer this many times slower than the fastest on the small input is spared the large one


def whole_job(bench: Bench) -> Iterator[Row]:
    for events in bench.sizes(50_000, 300_000):
        log, _ = bench.input("breaking", ".jsonl", events, events // 150)
        contenders = {
            "ours": bench.command(
                "replay", log, "--horizon", "15m", "--json", "--stories", log.with_name("stories.jsonl")
            ),
            "TF-IDF, a burst test and LightGBM": bench.peer("lightgbm", "libraries.whole_job", log, 900),
        }
        runs = bench.race(contenders, events, _PATIENCE)
        yield versus("`replay` of tweet-length texts: topics, news and forecasts, whole process", events, runs, 2)


def items(bench: Bench) -> Iterator[Row]:
    for events in bench.sizes(200_000, 10_000_000):
        yield _beside_counter(bench, "`replay` of items, whole process", "shares", events)


def sparse(bench: Bench) -> Iterator[Row]:
    for events in bench.sizes(500_000, 5_000_000):
        yield _beside_counter(bench, "`replay` of a sparse, bursty year, whole process", "sparse", events)


def text(bench: Bench) -> Iterator[Row]:
    for topics in (20, 100):
        for events in bench.sizes(100_000, 3_000_000):
            log, ready_made = (bench.input("queries", suffix, events, topics)[0] for suffix in (".jsonl", ".vw"))
            ours = bench.command("replay", log, "--max-topics", topics, *AS_JSON)
            wabbit = bench.peer("vowpalwabbit", "stream_peers.wabbit_lda", ready_made, events, topics)
            runs = bench.race({"ours": ours, "Vowpal Wabbit": wabbit}, events, _PATIENCE)
            yield versus(f"`replay` of queries, {topics} topics, whole process", events, runs, 2)


def fit(bench: Bench) -> Iterator[Row]:
    for events in bench.sizes(*_TICK_STEPS):
        log, _ = bench.input("cascades", ".npz", events, 100)
        tick = bench.peer("tick", "hawkes_peers.tick_fit", log, _TICK_STEPS[events])
        sweeps = _sweeps_to_reach(bench, log, bench.once(tick))
        runs = bench.race({"ours": bench.job("models.fit", "CHP", log, sweeps), "tick": tick})
        _require_as_good(runs, "tick", 0)
        yield versus(f"`CHP(sweeps={sweeps}).fit`, 100 items, to the peer's likelihood", events, runs, 2)
    for events in bench.sizes(10_000, 100_000):
        log, _ = bench.input("cascades", ".npz", events, 1000)
        tick = bench.peer("tick", "hawkes_peers.tick_fit", log, 1)
        runs = bench.race({"ours": bench.job("models.fit", "CHP", log, None), "tick": tick})
        _require_as_good(runs, "tick", 0)
        yield versus("`CHP().fit`, 1,000 items", events, runs, 2)


def simulate(bench: Bench) -> Iterator[Row]:
    for events, runs in _against_hawkes_peers(bench, "simulate"):
        for name in runs:
            _require(runs, name, "events", events, 0.1)
        yield versus("simulation, 100 items", events, runs, 2)


def likelihood(bench: Bench) -> Iterator[Row]:
    for events, runs in _against_hawkes_peers(bench, "likelihood"):
        for name in runs if "failed" not in runs["ours"] else ():
            _require(runs, name, "log_likelihood", runs["ours"]["log_likelihood"], 1e-6)
        yield versus("log-likelihood, 100 items", events, runs, 2)


def one_item(bench: Bench) -> Iterator[Row]:
    for events in bench.sizes(20_000, 1_000_000):
        log, _ = bench.input("cascades", ".npz", events, 1)
        peer = bench.peer("intensify", "hawkes_peers.intensify_fit", log)
        runs = bench.race({"ours": bench.job("models.fit", "HP", log, None), "intensify": peer})
        _require_as_good(runs, "intensify", 0.005)
        yield versus("`HP().fit`, one item", events, runs, 2)


def learn_one(bench: Bench) -> Iterator[Row]:
    for events in bench.sizes(50_000, 1_000_000):
        log, _ = bench.input("shares", ".jsonl", events)
        contenders = {"ours": bench.job("engine.learn_one", log), "a dict": bench.job("stream_peers.count_each", log)}
        yield versus("`learn_one` with an item", events, bench.race(contenders, events), 0.3)
    for events in bench.sizes(10_000, 100_000):
        log, _ = bench.input("queries", ".jsonl", events, 20)
        river = bench.peer("river", "stream_peers.river_lda", log, 20)
        runs = bench.race({"ours": bench.job("engine.learn_one", log, 20), "river's LDA": river}, events)
        yield versus("`learn_one` with a text, 20 topics", events, runs, 100)


def learn_many(bench: Bench) -> Iterator[Row]:
    forms = "pandas", "polars", "a dict of lists", "a list of dicts"
    for events in bench.sizes(50_000, 1_000_000):
        log, _ = bench.input("shares", ".arrow", events)
        runs = bench.race({form: bench.job("engine.learn_many", log, form) for form in ("Arrow", *forms)}, events)
        for form in forms:
            yield versus(f"`learn_many` from {form}", events, {"ours": runs[form], "from Arrow": runs["Arrow"]}, 0.5)


def _beside_counter(bench: Bench, work: str, made_by: str, events: int) -> Row:
    log, truth = bench.input(made_by, ".jsonl", events)
    counter = bench.peer("orjson", "stream_peers.count_file", log)
    runs = bench.race(
        {"ours": bench.command("replay", log, *AS_JSON), "orjson and a dict": counter}, patience=_PATIENCE
    )
    _require(runs, "ours", "events", events)
    _require(runs, "orjson and a dict", "keys", truth["keys"])
    return versus(work, events, runs, 2)


def _against_hawkes_peers(bench: Bench, work: str) -> Iterator[tuple[int, dict[str, Facts]]]:
    peers = list(_HAWKES_PEERS)
    for events in bench.sizes(20_000, 1_000_000):
        log, _ = bench.input("one_decay", ".npz", events, 100)
        contenders: dict[str, Contender] = {"ours": bench.job(f"models.{work}", log)}
        contenders |= {name: bench.peer(name, f"hawkes_peers.{_HAWKES_PEERS[name]}_{work}", log) for name in peers}
        runs = bench.race(contenders)
        yield events, runs
        seconds = {name: runs[name].get("seconds", float("inf")) for name in peers}
        peers = [name for name in peers if seconds[name] <= _CLOSE * min(seconds.values())]


def _sweeps_to_reach(bench: Bench, log: Path, peer: Facts) -> int | None:
    """The fewest sweeps, roughly, that predict as well as the peer. None is the default."""
    for sweeps in (1, 3, 10, 30):
        if bench.once(bench.job("models.fit", "CHP", log, sweeps)).get("gain", 0) >= peer.get("gain", 0):
            return sweeps
    return None


def _require(runs: dict[str, Facts], name: str, key: str, right: float, tolerance: float = 0) -> None:
    """Take away the figure of a run whose `key` is further from the right value than this share of it."""
    if "failed" not in runs[name] and not abs(runs[name][key] - right) <= tolerance * abs(right):
        runs[name] = {"failed": f"its {key} came to {runs[name][key]}, not {right}"}


def _require_as_good(runs: dict[str, Facts], peer: str, tolerance: float) -> None:
    """Speed counts only if our fit predicts as well as the peer's."""
    if "gain" in runs["ours"] and not runs["ours"]["gain"] >= runs[peer].get("gain", 0) - tolerance:
        runs["ours"] = {"failed": f"only {runs['ours']['note']}"}
