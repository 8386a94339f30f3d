"""The sample of keys that the forecaster learns from."""

import numpy as np
import pytest

from streamhawkes.tracking.accumulators import KEY
from streamhawkes.tracking.counts import sample

SAMPLE = 2048


def test_a_sample_stands_for_all_keys_and_always_holds_the_warmest():
    rng, rows = np.random.default_rng(0), np.zeros(50_000, KEY)
    rows["last"], rows["decayed"][7] = -rng.exponential(50, len(rows)), 1e6
    slots, stands_for = sample(rows, 0.0, SAMPLE, 0.5)
    assert len(slots) <= SAMPLE and stands_for[slots == 7] == 1
    assert stands_for.sum() == pytest.approx(len(rows), rel=0.05)
