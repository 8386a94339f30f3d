import math
from functools import cache

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from streamhawkes import CHP, HP, MHP, InputError, Poisson
from streamhawkes.hawkes.likelihood import log_likelihood
from streamhawkes.hawkes.process import Process
from streamhawkes.hawkes.thinning import simulate
from tests.chp import naive
from tests.chp.naive import START, columns

EVERY_MODEL = pytest.mark.parametrize("kind", [CHP, HP, MHP, Poisson])
TRUTH, GROUP, TIME, ITEM = naive.planted(40, 4000, 0)
EARLY, LATE = columns(TIME[:3000], ITEM[:3000]), columns(TIME[3000:], ITEM[3000:])
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@cache
def fitted(kind):
    return kind(sweeps=100).fit(EARLY)


def by_item(model, name):
    items = model.items.to_pydict()
    return np.array(items[name])[np.argsort([int(key[1:]) for key in items["key"]])]


def is_sound(model):
    figures = [model.items[name] for name in ("baseline", "branching", "TSS", "influence")]
    figures.append(model.forecast(60, paths=5)["forecast"])
    return all(np.all(np.isfinite(each) & (np.array(each) >= 0)) for each in figures)


def test_chp_recovers_the_planted_process():
    model = fitted(CHP)
    assert adjusted_rand_score(GROUP, by_item(model, "group")) > 0.9
    assert model.groups["decay"].to_pylist() == pytest.approx(TRUTH.decay[::-1], rel=0.25)
    assert model.groups["branching"].to_pylist() == pytest.approx([0.7, 0.6, 0.5, 0.4], abs=0.1)


def test_richer_models_score_better_and_chp_nears_the_truth():
    scores = [fitted(kind).score(LATE) for kind in (Poisson, HP, MHP, CHP)]
    assert np.all(np.diff([score["PL"] for score in scores]) > 0)
    assert np.argmax([score["LI"] for score in scores]) == np.argmin([score["AR"] for score in scores]) == 3
    best, floor = log_likelihood(TRUTH, TIME, ITEM, 3000, TIME[2999], TIME[-1]), scores[0]["PL"]
    assert 0.93 < (scores[-1]["PL"] - floor) / (best - floor) < 1.02


def test_the_warm_start_finds_groups_among_many_items():
    _, group, time, item = naive.planted(1000, 60_000, 1, groups=8)
    assert adjusted_rand_score(group, by_item(CHP().fit(columns(time, item)), "group")) > 0.9


def test_the_papers_own_run_starts_cold_and_converges():
    model = CHP(sweeps=1000, burn_in=200, warm_start=False).fit(EARLY)
    trace = model.trace.to_pydict()
    assert len(trace["sweep"]) == 1000 and sum(trace["burn_in"]) == 200
    assert np.mean(trace["log_likelihood"][200:]) > trace["log_likelihood"][1] + 300
    assert adjusted_rand_score(GROUP, by_item(model, "group")) > 0.8


def test_hp_learns_each_items_decay_and_scores_as_one_process():
    decay, eye = np.array([0.01, 0.1, 1.0]), np.eye(3)
    truth = Process(np.full(3, 0.002), np.diag(decay * [0.3, 0.5, 0.7]), decay, eye, np.zeros(3), *np.zeros((2, 0)))
    time, item = simulate(truth, naive.at_rest(truth), 1e12, np.random.default_rng(0), 10_060)
    model = HP().fit(columns(time[:-60], item[:-60], 0))
    decays, branching = math.log(2) / by_item(model, "half_life_seconds"), by_item(model, "branching")
    assert decays == pytest.approx(decay, rel=0.2)
    assert branching == pytest.approx([0.3, 0.5, 0.7], abs=0.05)
    assert model.goodness_of_fit().p_value > 0.01
    whole = truth._replace(baseline=by_item(model, "baseline"), weight=np.diag(decays * branching), decay=decays)
    expected = naive.scores(whole, time[-400:], item[-400:], 340, time[-61], time[-1])
    assert model.score(columns(time[-60:], item[-60:], 0)) == pytest.approx(expected)
    links, parents = model.influence_network().to_pydict(), model.parents().drop_null()
    assert links["source"] == links["target"] and len(links["source"]) == 3
    assert np.array_equal(item[parents["event"]], item[parents["parent"]])


@pytest.mark.parametrize("kind", [CHP, HP, MHP])
def test_a_prior_that_is_given_holds(kind):
    model = kind(sweeps=20, priors={"decay": (1e6, 1e6)}).fit(EARLY)
    assert model.items["half_life_seconds"].to_numpy() == pytest.approx(math.log(2), rel=0.02)


@EVERY_MODEL
def test_the_unit_of_time_changes_nothing(kind):
    seconds, days = (kind(sweeps=20).fit(columns(TIME[:1000] / unit, ITEM[:1000], 0)).items for unit in (1, 86400))
    assert days["group"] == seconds["group"]
    assert days["branching"].to_numpy() == pytest.approx(seconds["branching"].to_numpy(), rel=1e-5)
    assert days["baseline"].to_numpy() == pytest.approx(seconds["baseline"].to_numpy() * 86400, rel=1e-5)


@EVERY_MODEL
def test_a_refit_on_a_longer_span_equals_a_first_fit(kind):
    assert kind(sweeps=100).fit(columns(TIME[:200], ITEM[:200])).fit(EARLY).items == fitted(kind).items


@EVERY_MODEL
def test_a_saved_model_goes_on_alike(kind, tmp_path):
    model = fitted(kind)
    model.save(tmp_path / "model")
    loaded = kind.load(tmp_path / "model")
    assert (loaded.items, loaded.groups, loaded.trace) == (model.items, model.groups, model.trace)
    assert loaded.score(LATE) == model.score(LATE)
    assert loaded.simulate("1d") == model.simulate("1d") != model.simulate("1d")
    with pytest.raises(InputError, match=f"holds a saved {kind.__name__}"):
        (HP if kind is CHP else CHP).load(tmp_path / "model")


@EVERY_MODEL
def test_simulations_agree_with_the_forecast(kind):
    model = fitted(kind)
    paths = [model.simulate("5d") for _ in range(20)]
    forecast, time = model.forecast("5d").to_pydict(), paths[0]["time"].to_numpy()
    assert np.mean([len(path) for path in paths]) == pytest.approx(sum(forecast["forecast"]), rel=0.03)
    assert EARLY["time"][-1] < time[0] and np.all(np.diff(time) >= 0) and time[-1] < EARLY["time"][-1] + 5 * 86400
    counts = np.array([[keys.count(key) for key in forecast["key"]] for keys in (p["item"].to_pylist() for p in paths)])
    assert 0.85 < np.mean((counts >= forecast["forecast_low"]) & (counts <= forecast["forecast_high"])) < 0.96


@EVERY_MODEL
def test_a_capped_simulation_warns_and_keeps_the_earliest_events(kind):
    with pytest.warns(UserWarning, match="max_events"):
        path = fitted(kind).simulate("1000d", max_events=1000)
    assert len(path) == 1000 and len(set(path["item"].to_pylist())) > 35
    assert path["time"][-1].as_py() - EARLY["time"][-1] < 2 * 86400


@EVERY_MODEL
def test_an_item_without_events_gets_the_prior(kind):
    later = {"time": LATE["time"][:1], "item": ["new"]}
    score = fitted(kind).score(later)
    assert all(map(math.isfinite, score.values())) and score["AR"] > 20


@EVERY_MODEL
def test_a_row_of_weight_3_equals_three_rows(kind):
    weight = np.arange(300) % 3 + 1
    heavy = kind(sweeps=10).fit(columns(TIME[:300], ITEM[:300]) | {"weight": weight})
    assert heavy.items == kind(sweeps=10).fit(columns(TIME[:300].repeat(weight), ITEM[:300].repeat(weight))).items


def test_rounded_integer_times_still_show_the_cascades():
    _, _, time, item = naive.planted(8, 10_000, 2)
    exact, rounded = (CHP(sweeps=30).fit(columns(each, item, 0)) for each in (time, (time // 30 * 30).astype(int)))
    assert by_item(rounded, "branching").mean() == pytest.approx(by_item(exact, "branching").mean(), abs=0.05)


def test_lists_titles_gaps_and_disorder():
    rows = [
        {"time": START + 9, "item": ["a", "b"], "title": "later"},
        {"time": START, "item": ["a"], "title": "first"},
        {"time": START + 5, "item": ["c"]},
        {"time": None, "item": ["d"]},
    ]
    assert Poisson().fit(rows).items.select(["key", "title", "count"]).to_pydict() == {
        "key": ["a", "c", "b"],
        "title": ["later", None, "later"],
        "count": [2, 1, 1],
    }


def test_later_items_are_folded_as_the_fitted_ones_were(tmp_path):
    Poisson().fit({"time": START + np.arange(4), "query": ["Snow Day", "snow day", "snow day", "rain"]}).save(
        tmp_path / "m"
    )
    model = Poisson.load(tmp_path / "m")
    scores = [model.score({"time": [START + 5], "item": [name]}) for name in ("SNOW  day", "snow day")]
    assert scores[0] == scores[1]
    assert scores[0]["AR"] == 1


def test_start_and_end_bound_the_events_and_the_span():
    model = Poisson().fit(columns(np.arange(1000.0), np.zeros(1000, int)), start=START + 500, end=START + 1500)
    assert model.items["count"].to_pylist() == [500]
    assert model.items["baseline"].to_pylist() == pytest.approx([0.5], rel=1e-3)


@EVERY_MODEL
@pytest.mark.parametrize(
    ("time", "item"),
    [
        ([5], [0]),
        ([5] * 50, range(50)),
        ([0] * 50, [0] * 50),
        (range(20), [0] * 20),
        ([*[3] * 97, 4, 5, 6], np.arange(100) % 3),
        (100 - 100 / np.arange(1, 500), np.arange(499) % 2),
    ],
    ids=["one event", "all at one time", "all at the start", "twenty from 0", "97% ties", "an explosion"],
)
def test_hard_logs_give_finite_figures(kind, time, item):
    model = kind(sweeps=30).fit(columns(np.array(time), item, 0), start=0, end=100)
    assert is_sound(model)
    assert all(map(math.isfinite, model.score({"time": [100, 101], "item": ["k0", "new"]}).values()))


def test_forty_thousand_items():
    rng = np.random.default_rng(0)
    events = columns(np.sort(rng.uniform(0, 1e6, 50_000)), rng.permutation(50_000) % 40_000)
    assert is_sound(CHP(sweeps=3).fit(events))
    assert len(HP(sweeps=3).fit(events).events) == 50_000
    with pytest.raises(InputError, match="use CHP"):
        MHP().fit(events)


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda: CHP().fit({"time": [], "item": []}), "no event"),
        (lambda: CHP().fit({"time": [1, 2], "text": ["a", "b"]}), "no event with a time and an item"),
        (lambda: CHP().fit(EARLY, start=START + 9, end=START), "from `start` to `end`"),
        (lambda: CHP().fit({"time": [1], "item": ["a"]}), "at one time"),
        (lambda: CHP().fit({"time": [1, 2], "item": ["a", "b"], "weight": [10**9, 1]}), "1,000,000,001 events"),
        (lambda: CHP().items, "call `fit`"),
        (lambda: fitted(Poisson).score(EARLY), "2,999 events come before"),
        (lambda: fitted(Poisson).simulate(-1), "positive length"),
        (lambda: fitted(Poisson).forecast("1h", paths=0), "paths"),
        (lambda: fitted(Poisson).parents(0), "least"),
        (lambda: CHP(seed=None), "seed"),
        (lambda: CHP(sweeps=0), "sweeps"),
        (lambda: CHP(sweeps=10, burn_in=10), "burn-in"),
        (lambda: CHP(concentration=math.nan), "concentration"),
        (lambda: CHP(priors={"decay": (1, -1)}), "positive shape and rate"),
        (lambda: CHP(priors={"gamma": (1, 1)}), "no prior 'gamma'"),
    ],
)
def test_mistakes_get_a_clear_error(act, message):
    with pytest.raises(InputError, match=message):
        act()
