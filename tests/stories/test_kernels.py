"""The stories' kernels against slow twins."""

from itertools import pairwise

import numpy as np
import pytest
from scipy import stats

from streamhawkes.stories import bursts, cascade, originality
from streamhawkes.stories.review import _lead_in
from streamhawkes.stories.summary import Summary
from streamhawkes.tracking.surprise import evidence, surprise


@pytest.mark.parametrize(("seen", "mean", "shape"), [(5, 0.1, 1.5), (40, 20.0, 8.0), (3000, 1000.0, 200.0)])
def test_evidence_is_a_negative_binomials_likelihood_ratio(seen, mean, shape):
    at_best, at_mean = (stats.nbinom.logpmf(seen, shape, shape / (shape + each)) for each in (seen, mean))
    assert evidence(float(seen), mean, 1 / shape) == pytest.approx(at_best - at_mean)


def test_surprise_is_about_standard_normal_without_news_and_never_overflows():
    counts = stats.nbinom.rvs(20, 20 / 120, size=20_000, random_state=0).astype(float)
    scores = surprise(counts, np.full(20_000, 100.0), np.full(20_000, 1 / 20))
    assert abs(scores.mean()) < 0.12 and scores.std() == pytest.approx(1, abs=0.03) and (scores > 3).mean() < 0.002
    scores = surprise(np.r_[0, np.geomspace(1, 1e9, 200)], np.full(201, 5000.0), np.full(201, 0.001))
    assert np.isfinite(scores).all() and (np.diff(scores) > 0).all()


def test_a_keys_evidence_is_that_of_its_windows_counted_afresh():
    rng = np.random.default_rng(0)
    own, others = np.r_[rng.uniform(0, 9000, 30), rng.uniform(9000, 9100, 12)], rng.uniform(0, 9100, 2000)
    time = np.sort(np.r_[own, others])
    key, stream = bursts.new_key()[0], np.zeros(1, bursts.STREAM)[0]
    stream["memory"] = 1e15
    for position, now in enumerate(time):
        bursts.advance(stream, now - stream["now"])
        if now in own:
            bursts.count(key, stream, 0, 1.0, position)
            if now == own.max():
                break
        stream["volume"] += 1
        stream["past"] += 1
    slow = []
    for first in key["first"]:
        start, inside = time[first - 1], (own >= time[first]).sum()
        past, others_inside = len(own) - inside + 1, position + 1 - first - inside
        rest = (before := (others <= start).sum()) / (before + past)
        by_rate, by_share = (now - start) / start, (others_inside + rest) / (before + 1 + past / 20)
        doubt = 1 / past + key["doubt"] + max(1 - by_rate / by_share, 0) * rest / (others_inside + 1)
        slow.append(evidence(float(inside), past * max(by_rate, by_share) + bursts.ALLOWANCE, doubt))
    assert key["evidence"] == pytest.approx(max(slow), rel=1e-3) and max(slow) > 14


def test_originality_is_the_share_of_new_pairs():
    rng = np.random.default_rng(0)
    texts = [rng.permutation(12)[: rng.integers(1, 7)] for _ in range(60)]
    seen, slow = set(), []
    for text in texts:
        pairs = set(pairwise(text))
        slow.append(
            np.clip(len(pairs - seen) / len(pairs) / originality.ORIGINAL, originality.COPY, 1) if len(text) > 2 else 1
        )
        seen |= pairs
    stems, rows = rng.integers(2**63, size=12, dtype=np.uint64)[np.concatenate(texts)], np.arange(60)
    fast = np.ones(60, np.float32)
    originality._originality(np.zeros(originality.REMEMBERED, np.uint32), stems, rows.repeat([*map(len, texts)]), fast)
    assert fast == pytest.approx(slow) and min(slow) == originality.COPY


def test_a_key_keeps_the_average_of_its_copies_while_rare_keys_share_its_place():
    rng = np.random.default_rng(0)
    keys, own = rng.integers(1, 6, 400).astype(np.uint64), rng.uniform(originality.COPY, 1, 400).astype(np.float32)
    slow = np.zeros(6)
    for key, share in zip(keys, own, strict=True):
        slow[key] += (1 - share - slow[key]) / originality.KEY_TEXTS
    table = np.zeros(originality.KEYS, originality.KEY)
    originality._note_keys(table, keys, np.arange(400), own)
    assert table["copied"][:6] == pytest.approx(slow, abs=1e-6)

    crowd = 9 + originality.KEYS * np.r_[np.ones(40), 2, 3].astype(np.uint64)
    originality._note_keys(table, crowd, np.arange(42), np.full(42, originality.COPY, np.float32))
    assert (originality.of_keys(table, crowd[-3:]) < 1).tolist() == [True, False, False]


def test_a_summary_is_the_same_in_any_pieces():
    rng = np.random.default_rng(0)
    time = 1.7e9 + np.sort(np.r_[rng.uniform(0, 1e5, 5000), rng.uniform(7e4, 7.1e4, 2000)])
    users = rng.integers(1, 2**64, 4000, np.uint64)[rng.integers(0, 4000, 7000)]
    summary = Summary()
    for rows in np.array_split(np.arange(7000), 9):
        summary = summary.plus(time[rows], np.ones(len(rows), np.int64), users[rows])
    assert (summary.times[0], summary.times[-1], sum(summary.series())) == (time[0], time[-1], 7000)
    assert summary.series() == pytest.approx(np.histogram(time, 100)[0], abs=140)
    assert summary.peak() - 1.7e9 == pytest.approx(7.05e4, abs=500)
    assert summary.distinct_users() == pytest.approx(len(set(users)), rel=0.08)


@pytest.mark.parametrize("events", [300, 3000])
def test_a_summary_equals_sorting_and_rounding_all_times(events):
    rng = np.random.default_rng(0)
    time, weight = rng.integers(10**6, 10**6 + 3 * events, events) / 1.0, rng.integers(5, size=events)
    summary = Summary().plus(time[:99], weight[:99], np.arange(99, dtype=np.uint64))
    summary = summary.plus(time[99:], weight[99:], np.arange(50, 120, dtype=np.uint64))
    if events == 3000:  # 9,000 seconds in at most 1,024 steps
        time = np.where(time == time.max(), time, np.maximum(time // 16 * 16, time.min()))
    times, places = np.unique(time, return_inverse=True)
    assert [part.tolist() for part in summary] == [[*times], [*np.bincount(places, weight)], [*range(1, 120)]]


@pytest.mark.parametrize("alerted", [np.inf, 300.0, 0.0])
def test_the_lead_in_ends_where_the_rest_most_exceed_the_pace(alerted):
    rng = np.random.default_rng(0)
    time, weight = np.sort(np.r_[rng.uniform(0, 900, 8), rng.uniform(900, 1000, 32)]), rng.integers(1, 4, 40)
    pace = 0.2 * weight[20:].sum() / (time[-1] - time[19])
    excess = [weight[row:].sum() - pace * (time[-1] - time[row]) for row in range(20) if not row or time[row] < alerted]
    assert _lead_in(time, weight, alerted, 0.2) == np.argmax(excess)
    assert (np.argmax(excess) > 0) == (alerted > 0)


def test_the_cascades_likelihood_is_the_sum_over_all_pairs():
    time, (turn, burnout, delay) = np.sort(np.random.default_rng(0).uniform(0, 50, 20)), (30.0, 0.4, 7.0)

    def excited(at):
        return (turn / (time < at).sum()) ** burnout * np.exp((time[time < at] - at) / delay).sum() / delay

    grid = np.linspace(time[0] + 1e-9, 60, 20_000)
    slow = sum(np.log(0.1 + 0.5 / 60 + excited(at)) for at in time[1:]) - np.trapezoid([*map(excited, grid)], grid)
    fast = cascade._log_likelihoods(time, 60.0, 1.0, 0.1, np.array([[turn, burnout, delay, 0]]))
    assert fast[0] == pytest.approx(slow, abs=0.02)


def test_paths_without_burnout_have_the_mean_of_a_critical_process():
    """Its intensity stays where it is on average: 10 kernels with a delay of 5 give 2 events a second."""
    paths = np.tile([1.0, 0.0, 5.0, 10.0], (4000, 1))
    counts = cascade._paths(paths, 10.0, np.array([2.0, 10.0]), np.random.default_rng(0))
    assert counts.mean(0) == pytest.approx([4, 20], rel=0.04)
