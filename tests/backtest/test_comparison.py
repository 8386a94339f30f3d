import itertools
import json
import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from streamhawkes import Engine
from streamhawkes.backtest.baselines import BLENDS, MEMORIES
from streamhawkes.backtest.comparison import Comparison, Method, compare
from streamhawkes.backtest.rolling import choose_origins
from streamhawkes.backtest.scores import FLOOR
from streamhawkes.backtest.wording import verdict
from streamhawkes.cli import app
from streamhawkes.errors import InputError
from streamhawkes.events import Events
from streamhawkes.simulated import simulate

HOUR, DAY, START = 3600.0, 86400.0, 1.7e9


@pytest.fixture(scope="module")
def news():
    return Events.concat(list(simulate(START, START + 4 * DAY, 1500, break_at=START + 3 * DAY)))


def methods(result, kind="items"):
    return {method.name: method for method in result.kinds[kind].methods}


def deviance(actual, forecast):
    forecast = np.maximum(forecast, FLOOR)
    return 2 * (actual * np.log(np.maximum(actual, 1) / forecast) - actual + forecast).sum()


def test_the_engine_is_asked_having_learned_all_the_past_and_none_of_the_future(news):
    asked = []

    class Watched(Engine):
        def snapshot(self, at, **options):
            asked.append((at, self.latest, self.health()["events"]))
            return super().snapshot(at, **options)

    result = compare(Watched(), replace(news, text=None), 20)
    assert [at for at, _, _ in asked] == pytest.approx([origin.timestamp() for origin in result.origins], abs=1e-5)
    assert all(latest < at and learned == (news.time < at).sum() for at, latest, learned in asked)


def test_another_future_changes_no_forecast_made_before_it(news):
    first = compare(Engine(), news, 20)
    later = news.time >= first.origins[9].timestamp()
    other = {
        name: pa.array(np.where(later, value, getattr(news, name).to_pylist()))
        for name, value in {"item": "flood", "text": "flood warning"}.items()
    }
    second = compare(Engine(), replace(news, **other, weight=np.where(later, 3, 1)), 20)
    for kind, name in itertools.product(("items", "topics", "terms"), ("streamhawkes", "last horizon")):
        before, after = methods(first, kind)[name].forecasts, methods(second, kind)[name].forecasts
        assert before[:10] == after[:10]
        assert before[10] != after[10]


def test_the_engine_and_the_baselines_score_as_by_brute_force_even_with_evicted_keys(news):
    news = replace(news, text=None)
    result = compare(Engine(max_keys=16), news, 8)
    item, engine = np.array(news.item.to_pylist()), Engine(max_keys=16)
    rows, learned = [], 0
    for origin in choose_origins(news.time, HOUR, 8):
        engine.learn_many(news[learned : (learned := int(news.time.searchsorted(origin)))])
        forecast = {row["key"]: row["forecast"] for row in engine.snapshot(origin).items.to_pylist()}
        elapsed = (origin - news.time[0]) / HOUR
        for key in set(item[:learned]):
            age = (origin - news.time[item == key]) / HOUR
            actual, last, yesterday = (((lag - 1 < age) & (age <= lag)).sum() for lag in (0, 1, 24))
            rates = [np.exp(-age[age > 0] / m).sum() / (m * (1 - np.exp(-elapsed / m))) for m in MEMORIES]
            rows.append([actual, forecast.get(key, 0), last, yesterday, (age > 0).sum() / elapsed, *rates])
    actual, forecast, last, yesterday, overall, *rates = np.array(rows).T
    counters = [(1 - blend) * rate + blend * overall for rate in rates for blend in BLENDS]
    found = {name: method.deviance for name, method in methods(result).items()}
    assert found == pytest.approx(
        {
            "streamhawkes": deviance(actual, forecast),
            "tuned counter": min(deviance(actual, each * actual.sum() / each.sum()) for each in counters),
            "last horizon": deviance(actual, last),
            "seasonal naive": deviance(actual, yesterday),
        },
        rel=1e-4,
    )
    assert result.kinds["items"].events == actual.sum()


def test_a_longer_distance_is_scored_on_the_engines_forecast_of_it(news):
    news = replace(news, text=None)
    result, engine, learned, total = compare(Engine(), news, 4, ahead="6h"), Engine(), 0, 0
    for origin in choose_origins(news.time, 6 * HOUR, 4):
        engine.learn_many(news[learned : (learned := int(news.time.searchsorted(origin)))])
        coming = news[learned : int(news.time.searchsorted(origin + 6 * HOUR))].item.to_pylist()
        table = engine.forecast(engine.snapshot().items["key"], "6h", at=origin)
        total += deviance(np.array([coming.count(key) for key in table["key"].to_pylist()]), table["mean"].to_numpy())
    assert result.ahead_seconds == 6 * HOUR and methods(result)["streamhawkes"].deviance == pytest.approx(total)
    with pytest.raises(InputError, match="ahead must be from"):
        compare(Engine(), news, 4, ahead="1s")


@pytest.mark.parametrize(
    ("ours", "naive", "words"),
    [
        ([8, 9, 8, 7, 8], 20, "Items: better than the tuned counter, with 20.0% less error on 50 events of 3 keys.$"),
        ([1, 17, 2, 12, 8], 20, "no clear difference from the tuned counter, with 20.0% less error"),
        ([12, 13, 12, 11, 12], 6, "worse than the tuned counter.* The seasonal naive baseline has 50.0% less error"),
        ([20, 30, 25, 20], 20, "Items: too few to tell.* there were 4"),
    ],
)
def test_the_verdict_claims_only_a_difference_beyond_chance(ours, naive, words):
    each = {"streamhawkes": ours, "tuned counter": [10] * len(ours), "seasonal naive": [naive] * len(ours)}
    found = [Method(name, None, sum(errors), None, 0, None, None, errors, []) for name, errors in each.items()]
    assert re.search(words, verdict("items", Comparison(3, 50, 0, [], found)))


def test_topics_are_scored_on_those_that_are_live_at_the_origin(news):
    news = replace(news, item=None, segment=None)
    result, engine, learned, actuals = compare(Engine(max_topics=3), news, 10), Engine(max_topics=3), 0, []
    for origin in choose_origins(news.time, HOUR, 10):
        now, later = news.time.searchsorted([origin, origin + HOUR])
        engine.learn_many(news[learned:now])
        live = engine.snapshot(origin).topics["key"].to_pylist()
        labels = engine.learn_transform_many(news[now : (learned := later)])["topic"].to_pylist()
        actuals.append(sum(label in live for label in labels))
    assert result.kinds["topics"].actuals == actuals


def test_weights_lists_and_repeats_count_as_the_rows_that_they_stand_for():
    rng = np.random.default_rng(0)
    time, weight = START + 600.0 * np.arange(300), rng.integers(1, 4, 300)
    baskets = [list(rng.choice(list("abcdef"), 2, replace=False)) for _ in time]
    packed = Events(time, pa.array(baskets), weight=weight, id=pa.array(time.astype(str)))
    plain = Events(time.repeat(2), pa.array(baskets).flatten()).take(np.arange(600).repeat(weight.repeat(2)))
    origins = choose_origins(time, HOUR, 10)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("streamhawkes.backtest.comparison.choose_origins", lambda *_: origins)
        first, second = (compare(Engine(), log, 10) for log in (packed.take(np.arange(300).repeat(2)), plain))
    assert first.kinds["items"].actuals == second.kinds["items"].actuals
    for name, method in methods(first).items():
        assert method.deviance == pytest.approx(methods(second)[name].deviance, rel=0.05), name


def test_ogatas_paths_match_the_counter_where_a_hawkes_process_is_the_truth():
    rng = np.random.default_rng(0)
    time, item = rng.uniform(0, 300 * HOUR, 2000), rng.integers(0, 40, 2000)
    generations = []
    while len(time):
        generations.append((time, item))
        children = rng.poisson(0.7, len(time))
        time, item = time.repeat(children) + rng.exponential(HOUR, children.sum()), item.repeat(children)
    time, item = map(np.concatenate, zip(*generations, strict=True))
    events = Events(START + time, pa.array(item.astype(str))).take(np.flatnonzero(time < 300 * HOUR)).sorted()
    paths, learned = (
        methods(compare(Engine(), events, 30, model=each))["streamhawkes"] for each in ("hawkes", "learned")
    )
    assert 0.9 < paths.ratio < 1.02 and paths.deviance != learned.deviance


@pytest.mark.parametrize("size", [50, 5000])
def test_daily_counts_are_forecast_as_they_land_and_the_baselines_stay_sensible(size):
    day, key = np.arange(40).repeat(20), np.tile(np.arange(20), 40)
    weight = np.random.default_rng(0).poisson(size * (key + 1))
    result = compare(Engine("1d"), Events(START + DAY * day, pa.array(key.astype(str)), weight=weight), 300)
    assert all(0 < (origin.timestamp() - START) % DAY < 1 for origin in result.origins)
    assert result.kinds["items"].actuals == [
        weight[day == (origin.timestamp() - START) // DAY + 1].sum() for origin in result.origins
    ]
    assert methods(result)["last horizon"].ratio == pytest.approx(2, rel=0.2)  # its noise, on top of the count's


@pytest.mark.parametrize("most", [1, 7, 10_000])
def test_horizons_lie_within_the_log_and_do_not_overlap(news, most):
    origins = choose_origins(news.time, HOUR, most)
    assert min(most, 55) <= len(origins) <= most
    assert (np.diff([*origins, news.time[-1]]) >= HOUR - 1e-6).all()


def test_a_log_with_nothing_to_judge_is_refused():
    time = START + 60.0 * np.arange(100)
    with pytest.raises(InputError, match="shorter --horizon"):
        compare(Engine("1d"), Events(time, pa.array(["a"] * 100)), 10)
    with pytest.raises(InputError, match="no key"):
        compare(Engine("5m"), Events(time, pa.array(time.astype(str))), 10)


def test_the_command_prints_a_table_or_json_and_writes_a_page(news, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("streamhawkes.cli.app.hasten", lambda: None)
    (tmp_path / "a&b.json").write_text(json.dumps(news.to_arrow().to_pylist()))
    line = ["backtest", "a&b.json", "--origins", "10"]
    app.build()([*line, "--json"], standalone_mode=False)
    kinds = json.loads(capsys.readouterr().out)["kinds"]
    app.build()([*line, "--report", "out.html"], standalone_mode=False)
    table, page = capsys.readouterr().out, (tmp_path / "out.html").read_text("utf-8")

    assert list(kinds) == ["items", "topics", "terms"]
    for method in (method for comparison in kinds.values() for method in comparison["methods"]):
        assert re.search(rf"{method['name']} +{method['deviance']:,.0f} +{method['ratio']:.3f}", table)
        assert f"<td>{method['ratio']:.3f}" in page
    assert table.startswith("Items: ") and "tuned counter: " in table and "at a horizon of" in table
    assert "a&amp;b.json" in page
    assert re.findall(r'(?:src|href)="(\w+)', page) == ["data"] * 6
