import numpy as np
import pytest

from streamhawkes.chp.observed import observe
from streamhawkes.chp.priors import Gamma
from streamhawkes.chp.soft import Estimate, expect, maximise
from streamhawkes.chp.ungrouped import Ungrouped, echoes_of
from tests.chp import naive


@pytest.fixture
def case():
    rng = np.random.default_rng(0)
    process, (time, item) = naive.random_process(rng), naive.random_events(rng)
    observed = observe(time, item, 5, 21.0)
    observed = echoes_of(observed, process.own_decay).mixed_into(observed, process.own_mix)
    alone = Ungrouped(process.baseline, process.own, Gamma(1.0, 1.0), Gamma(1.0, 1.0))
    return process, observed, Estimate(alone, process.membership, process.weight / process.decay, process.decay)


def test_the_two_passes_equal_sums_over_all_pairs(case):
    process, observed, estimate = case
    time, item, member = observed.time, observed.item, np.eye(5)[observed.item]
    rate = np.array([naive.intensity(process, time, item, at)[row] for at, row in zip(time, item, strict=True)])
    age = (time[:, None] - time).clip(0)[:, :, None]
    share = process.weight[item, None] * process.membership[item] * np.exp(-process.decay * age) * (age > 0)
    share /= rate[:, None, None]  # (child, parent, group)
    expected = expect(observed, estimate)
    assert expected.causes[:, :3] == pytest.approx(member.T @ share.sum(1))
    assert expected.causes.sum(1) == pytest.approx(observed.counts)
    assert expected.children == pytest.approx(member.T @ share.sum(0))
    assert expected.delay == pytest.approx((share * age).sum((0, 1)))
    exposure = process.membership[item] * (1 - np.exp(-np.outer(21 - time, process.decay)))
    assert expected.exposure == pytest.approx(exposure.sum(0))


def test_memberships_still_sum_to_one_after_a_step(case):
    _, observed, estimate = case
    membership = maximise(observed, estimate, expect(observed, estimate), 0.0, True).membership
    assert membership.min() > 0
    assert membership.sum(1) == pytest.approx(1, abs=1e-3)
