"""The analyses and scores equal values worked out by brute force on a tiny log."""

import numpy as np
import pytest

from streamhawkes import CHP, InputError
from tests.chp import naive

KEYS = [f"k{index}" for index in range(5)]
RNG = np.random.default_rng(0)
PROCESS, (TIME, ITEM) = naive.random_process(RNG), naive.random_events(RNG)
XI = naive.parents(PROCESS, TIME, ITEM)
INF = np.eye(5)[ITEM].T @ XI[:, :-1] @ np.eye(5)[ITEM]  # (target, source)


@pytest.fixture
def model():
    return CHP.from_process(KEYS, TIME, ITEM, PROCESS)


@pytest.mark.parametrize("least", [1e-9, 0.05])
def test_parents(model, least):
    found = np.zeros_like(XI)
    for row in model.parents(least).to_pylist():
        found[row["event"], -1 if row["parent"] is None else row["parent"]] = row["probability"]
    assert found == pytest.approx(XI * (least <= XI), abs=2e-9)


def test_influence_network(model):
    links = {(row["source"], row["target"]): row["influence"] for row in model.influence_network(0.5).to_pylist()}
    expected = {(KEYS[source], KEYS[target]): INF[target, source] for target, source in np.argwhere(INF >= 0.5)}
    assert 5 < len(expected) < 25 and links == pytest.approx(expected)
    assert set(model.influence_network(1e-9, sources=1)["source"].to_pylist()) == {KEYS[INF.sum(0).argmax()]}


def test_items(model):
    items, share = model.items.to_pydict(), PROCESS.weight[:4] / PROCESS.weight[:4].sum(1, keepdims=True)
    assert items["influence"] == pytest.approx(INF.sum(0), rel=1e-5)
    assert items["TSS"] == pytest.approx([sum(row) for row in PROCESS.weight])
    assert items["SPR"][:4] == pytest.approx([-sum(each * np.log(each) for each in row) for row in share])
    assert items["group"] == [*PROCESS.membership[:4].argmax(1), None]
    assert items["SPR"][4] is items["half_life_seconds"][4] is None


def test_group_influence(model):
    theta, weight = PROCESS.membership, PROCESS.weight
    mean = np.array([[theta[:, k] @ weight[:, source] / theta[:, k].sum() for source in range(3)] for k in range(3)])
    assert model.group_influence == pytest.approx(mean / mean.max())


def test_groups_list_their_surest_members_first(model):
    theta = {(row["key"], row["group"]): row["probability"] for row in model.memberships.to_pylist()}
    assert len(theta) == 12 and sum(model.groups["size"].to_pylist()) == 4
    for group in model.groups.to_pylist():
        sureness = [theta[key, group["key"]] for key in group["members"]]
        assert sureness == sorted(sureness, reverse=True)
        curve = [row for row in model.decay_curves.to_pylist() if row["group"] == group["key"]]
        assert [row["left"] for row in curve] == pytest.approx(
            [0.5 ** (row["delay_seconds"] / group["half_life_seconds"]) for row in curve]
        )


@pytest.mark.parametrize("groups", [0, 3])
def test_scores(groups):
    process = naive.random_process(np.random.default_rng(1), groups=groups, scales=min(groups, 2))
    process = process._replace(baseline=np.array([0.1, 0.1, 0.2, 0.3, 0.1]))  # constant rates then tie in rank
    time = np.sort(np.random.default_rng(1).uniform(0, 20, 60))
    score = CHP.from_process(KEYS, time[:40], ITEM[:40], process).score(naive.columns(time[40:], ITEM[40:], 0), end=25)
    assert score == pytest.approx(naive.scores(process, time, ITEM, 40, time[39], 25))


def test_goodness_of_fit_passes_the_truth_and_fails_a_wrong_decay():
    process, _, time, item = naive.planted(5, 5000, 0)
    wrong = process._replace(decay=process.decay * 3, weight=process.weight * 3)
    assert CHP.from_process(KEYS, time, item, process).goodness_of_fit().p_value > 0.01
    assert CHP.from_process(KEYS, time, item, wrong).goodness_of_fit().p_value < 1e-6


def test_a_negative_decay_is_refused():
    with pytest.raises(InputError, match="decay"):
        CHP.from_process(KEYS, TIME, ITEM, PROCESS._replace(decay=-PROCESS.decay))


def test_events_out_of_order_are_refused():
    with pytest.raises(InputError, match="in order"):
        CHP.from_process(KEYS, TIME[::-1], ITEM, PROCESS)
