"""The batch CHP with self-excitation, tick's input, and what a model shows of itself."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from streamhawkes import CHP, HP, MHP, InputError, Poisson
from streamhawkes.chp.analysis.certainty import group_probabilities
from streamhawkes.hawkes.likelihood import intensities
from tests.chp import naive
from tests.chp.test_models import by_item

TRUTH, GROUP, TIME, ITEM = naive.planted(40, 12_000, 0, own=0.25)
EARLY, LATE = naive.columns(TIME[:10_000], ITEM[:10_000]), naive.columns(TIME[10_000:], ITEM[10_000:])


@pytest.fixture(scope="module")
def model():
    return CHP(sweeps=30, self_excitation=True).fit(EARLY)


def test_it_tells_self_excitation_from_groups_and_predicts_best(model):
    assert adjusted_rand_score(GROUP, by_item(model, "group")) > 0.95
    assert np.median(by_item(model, "self_excitation")) == pytest.approx(0.25, abs=0.05)
    assert by_item(model, "branching") == pytest.approx(np.linspace(0.65, 0.95, 4)[GROUP], abs=0.12)
    assert model.score(LATE)["PL"] > max(kind(sweeps=30).fit(EARLY).score(LATE)["PL"] for kind in (CHP, HP)) + 10


def test_it_is_saved_with_its_self_excitation(model, tmp_path):
    model.save(tmp_path / "model")
    loaded = CHP.load(tmp_path / "model")
    assert (loaded.name, loaded.score(LATE)) == ("CHP with self-excitation", model.score(LATE))


@pytest.mark.parametrize("time", [[5], [5] * 50, range(20), [*[3] * 97, 4, 5, 6]])
def test_hard_logs_give_finite_figures(time):
    events = naive.columns(np.array(time), np.arange(len(time)) % 3, 0)
    assert np.isfinite(CHP(sweeps=10, self_excitation=True).fit(events, 0, 100).items["branching"]).all()


def test_only_chp_takes_the_option():
    with pytest.raises(InputError, match="option of CHP"):
        HP(self_excitation=True)


@pytest.mark.parametrize("kind", [CHP, HP, MHP, Poisson])
def test_a_list_of_arrays_of_times_is_one_item_each(kind):
    time, item = TIME[:1000], ITEM[:1000] % 3
    arrays = [time[item == 0], np.zeros(0), time[item == 1].tolist(), time[item == 2][::-1]]
    items = kind(sweeps=10).fit(arrays, start=0).items.to_pydict()
    assert items["key"] == ["0", "1", "2", "3"]
    assert items["count"] == [len(each) for each in arrays]
    assert np.isfinite(items["branching"]).all()
    assert 0 < items["baseline"][1] < min(items["baseline"][::2])


@pytest.mark.parametrize("arrays", [[np.array([1, np.nan])], [[np.ones(2), np.ones(2)]], [["a"], ["b"]]])
def test_other_lists_get_a_clear_error(arrays):
    with pytest.raises(InputError, match="one array of finite times"):
        HP().fit(arrays)


def test_a_model_shows_itself(model):
    assert repr(HP()) == "<HP: not fitted>"
    assert repr(model).startswith("<CHP: 10,000 events of 40 items in ")
    assert repr(model).endswith(", 4 groups, self-excitation>")
    assert model._repr_html_().count("<table>") == 2
    assert model.plot().axes[0].get_xlabel() == "from group"
    assert model.plot("goodness_of_fit")._repr_png_().startswith(b"\x89PNG")
    with pytest.raises(InputError, match=r"no plot 'network'; choose among goodness_of_fit$"):
        Poisson().fit(EARLY).plot("network")


def test_a_groups_probability_follows_the_likelihood_with_the_item_moved_there():
    rng = np.random.default_rng(0)
    process, (time, item) = naive.random_process(rng, scales=0), naive.random_events(rng)
    rate = intensities(process, time, item)
    children = np.eye(5)[item].T @ naive.parents(process, time, item)[:, :-1] @ (item == 0)
    share, events = process.membership[0], np.bincount(item) @ process.membership
    weight = process.weight * (events + 1) - np.outer(children, share * process.decay)
    weight /= events - share * np.sum(item == 0) + 1
    weight = np.maximum(weight, (process.weight / process.decay).min(1, keepdims=True) * process.decay)
    age = (time[:, None] - time[item == 0])[:, :, None]
    level = (np.exp(-process.decay * age.clip(0)) * (age > 0)).sum(1)
    others = rate - (process.weight[item] * level) @ share
    spent = 1 - np.exp(-np.outer(21 - time[item == 0], process.decay))
    log_odds = np.log(others[:, None] + weight[item] * level).sum(0) - weight.sum(0) / process.decay * spent.sum(0)
    odds = np.exp(log_odds - log_odds.max()) * (process.membership[1:].sum(0) + 0.5)
    assert group_probabilities(process, time, item, 21.0, np.array([0]))[0] == pytest.approx(
        odds / odds.sum(), abs=1e-3
    )


def test_misplaced_items_are_not_called_sure():
    _, group, time, item = naive.planted(600, 9000, 0, groups=6)
    table = CHP().fit(naive.columns(time, item)).group_certainty().to_pydict()
    true, found = group[[int(key[1:]) for key in table["key"]]], np.array(table["group"])
    is_wrong = np.array([np.bincount(true[found == each]).argmax() for each in found]) != true
    is_sure = np.array(table["probability"]) > 0.95
    assert is_wrong.sum() > 20
    assert is_sure.mean() > 0.3
    assert is_wrong[is_sure].mean() < 0.05
