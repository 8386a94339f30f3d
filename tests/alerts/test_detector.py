"""The detector's kernels against slow twins, and its budget on pure noise."""

from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest
from scipy import stats

from streamhawkes.alerts.detection import evidence
from streamhawkes.alerts.detection.detector import COLUMN, Detector
from streamhawkes.alerts.detection.rises import OPENED
from streamhawkes.alerts.settings import AlertSettings
from streamhawkes.tracking.keys import Keys
from streamhawkes.tracking.occurrences import Occurrences


class Tracker(SimpleNamespace):
    """All that a detector needs of one."""


def watched(time, key, budget=0.01):
    """A detector that has seen keys, which are small numbers, at times in horizons; and its tracker's keys."""
    tracker = Tracker(keys=Keys(10**6, False), horizon=1.0, events=0)
    detector = Detector(tracker, AlertSettings(budget), "topics", None, 1, None)
    ones = np.ones(len(time), np.int64)
    hashes = (key.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    batch = Occurrences(time, hashes, np.zeros(len(time), np.uint64), ones, np.arange(len(time)), pa.array(key))
    assert list(detector.scan(batch, tracker.keys.admit(batch), ones, tracker.keys)) == [len(time)]
    return detector, tracker.keys


def test_counts_are_sums_of_decayed_events():
    rng = np.random.default_rng(0)
    time, key = np.sort(rng.integers(0, 640, 2000)) / 64, rng.integers(0, 5, 2000)
    _, keys = watched(time, key)
    for record, name in zip(keys.columns[COLUMN], keys.names.to_pylist(), strict=False):
        own = time[key == int(name)]
        assert record["counts"] == pytest.approx(
            [np.exp((own - own[-1]) / memory).sum() for memory in evidence.MEMORIES]
        )


@pytest.mark.parametrize(("seen", "mean", "shape"), [(5, 0.1, 1.5), (40, 20.0, 8.0), (3000, 1000.0, 200.0)])
def test_evidence_is_a_negative_binomials_likelihood_ratio(seen, mean, shape):
    at_best, at_mean = (stats.nbinom.logpmf(seen, shape, shape / (shape + each)) for each in (seen, mean))
    assert evidence.likelihood_ratio(float(seen), mean, shape) == pytest.approx(at_best - at_mean)


@pytest.mark.parametrize(("keys", "shape"), [(10, 1e6), (1000, 1e6), (1000, 4), (100, 1)])
def test_false_alerts_keep_to_the_budget_in_any_noise(keys, shape):
    rng, horizons = np.random.default_rng(0), 500
    rates = 100 / np.arange(1, keys + 1) * rng.gamma(shape, 1 / shape, (horizons, keys))
    horizon, key = np.divmod(np.repeat(np.arange(rates.size), rng.poisson(rates).ravel()), keys)
    time = horizon + rng.random(len(key))
    order = np.argsort(time)
    raised = {}
    for budget in (0.01, 0.5):
        findings = watched(time[order], key[order], budget)[0].report(0).findings
        raised[budget] = sum(finding.what == OPENED for finding in findings)
        assert raised[budget] <= 2 * budget * horizons
    assert raised[0.5] > raised[0.01]
