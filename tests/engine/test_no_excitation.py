"""Streams whose events bunch together although none causes another, and when the refresh runs."""

import numpy as np
import pytest

from streamhawkes.tracking.refresh import refresher
from streamhawkes.tracking.refresh.timing import _tie_dispersion
from tests.streams import DAY, START, by_key, column, learned, rows

HOUR = 3600
KEYS = np.array([f"k{n}" for n in range(50)], object)


def poisson(rng, hourly, hours, pace=np.ones_like, keys=KEYS):
    """Independent keys by Zipf's law, whose rates are all multiplied by `pace(hour)`, which is at most 2."""
    hour = np.sort(rng.uniform(0, hours, 2 * hourly * hours))
    hour = hour[2 * rng.random(len(hour)) < pace(hour)]
    share = 1 / np.arange(1, len(keys) + 1)
    return {"time": START + HOUR * hour, "item": rng.choice(keys, len(hour), p=share / share.sum())}


def daily(hour):
    return 1 + 0.8 * np.sin(hour * np.pi / 12)


def together(*streams):
    order = np.concatenate([stream["time"] for stream in streams]).argsort()
    return {name: np.concatenate([stream[name] for stream in streams])[order] for name in ("time", "item")}


def weighted(rng):
    events = poisson(rng, 100, 100)
    return events | {"weight": rng.geometric(0.1, len(events["time"]))}


def noisy_totals(rng):
    weight = 1 + rng.poisson(rng.gamma(20, 5, 300 * 20))
    return {"time": START + HOUR * np.arange(300).repeat(20), "item": np.tile(KEYS[:20], 300), "weight": weight}


def baskets(rng, users):
    """A row for each of four items from one shelf of eight, stamped to the minute."""
    time = poisson(rng, 30, 200)["time"] // 60 * 60
    item = 8 * rng.integers(0, 6, (len(time), 1)) + rng.random((len(time), 8)).argsort(1)[:, :4]
    events = {"time": time.repeat(4), "item": KEYS[item.ravel()]}
    return events | ({"user": rng.integers(0, 999, len(time)).astype(str).repeat(4)} if users else {})


def two_shifts(rng):
    return together(poisson(rng, 60, 400, daily, KEYS[:5]), poisson(rng, 60, 400, lambda h: daily(h + 9), KEYS[5:10]))


STREAMS = {
    "an outage": lambda rng: poisson(rng, 1000, 30, lambda hour: abs(hour - 6) > 1.5),
    "an outage of one key": lambda rng: poisson(rng, 1000, 30, lambda hour: abs(hour - 6) > 1.5, KEYS[:1]),
    "half the events lost": lambda rng: poisson(rng, 1000, 30, lambda hour: 1 - (abs(hour - 6) < 1.5) / 2),
    "a first day's rhythm": lambda rng: poisson(rng, 1000, 30, daily),
    "a first day's rhythm of one key": lambda rng: poisson(rng, 1000, 30, daily, KEYS[:1]),
    "keys with rhythms of their own": two_shifts,
    "rows with weights": weighted,
    "hourly totals": noisy_totals,
    "baskets": lambda rng: baskets(rng, True),
    "baskets without users": lambda rng: baskets(rng, False),
}


@pytest.mark.parametrize("stream", STREAMS)
def test_what_is_no_cascade_gives_no_branching_and_no_groups(stream):
    snapshot = learned(STREAMS[stream](np.random.default_rng(0))).snapshot()
    assert column(snapshot.items, "branching").max() < 0.15
    assert len(snapshot.groups) == 0


def test_the_terms_of_one_text_do_not_excite_each_other_even_among_many_texts_a_second():
    events = poisson(np.random.default_rng(0), 20_000, 1)
    texts = [f"{key}red {key}green {key}blue" for key in events["item"]]
    terms = learned({"time": events["time"].round(), "text": texts}, horizon=60).snapshot().terms
    assert column(terms, "branching").max() < 0.15
    assert terms["group"].null_count == len(terms)


def test_a_key_has_large_cascades_while_it_is_viral_beside_a_rhythm_and_none_once_it_is_over():
    rng = np.random.default_rng(0)
    early, late = (
        {"time": START + HOUR * (hour + rng.gamma(3, 0.5, size)), "item": np.full(size, key, object)}
        for key, hour, size in (("early", 8, 5000), ("late", 23, 2000))
    )
    events = together(poisson(rng, 1000, 24, daily), early, late)
    items = by_key(learned(rows(events, events["time"] < START + DAY)).snapshot().items)
    assert items["late"]["cascade_size"] > 5  # it began after the last refresh
    assert items["early"]["cascade_size"] < 1.5 and items["k0"]["branching"] < 0.2


def test_a_burst_shows_in_a_keys_branching_before_the_next_refresh_but_a_swing_of_all_keys_does_not():
    rng = np.random.default_rng(0)
    calm = poisson(rng, 1000, 24)
    swing = poisson(rng, 5000, 25, lambda hour: hour > 24)
    burst = {"time": START + HOUR * rng.uniform(24, 25, 400), "item": np.full(400, "k9", object)}
    assert column(learned(together(calm, swing)).snapshot().items, "branching").max() < 0.15
    items = by_key(learned(together(calm, poisson(rng, 1000, 25, lambda hour: hour > 24), burst)).snapshot().items)
    assert items["k9"]["branching"] > 0.8
    assert items["k9"]["cascade_size"] == pytest.approx(1 / (1 - items["k9"]["branching"]))
    assert items["k0"]["branching"] < 0.15


def test_the_dispersion_of_ties_equals_that_of_the_table_of_counts():
    rng = np.random.default_rng(0)
    time, item = np.sort(rng.integers(0, 30, 200)).astype(float), rng.integers(0, 3, 200)
    counts = np.histogram2d(item, time, [np.arange(4), np.arange(31)])[0]
    dispersion, repeats = _tie_dispersion(time, item, 3, 1.5)
    assert dispersion == pytest.approx(np.square(np.diff(counts)).sum(1) / 2 / counts.sum(1))
    assert repeats.tolist() == [np.sum((time[:n] == time[n]) & (item[:n] == item[n])) for n in range(200)]


def test_refreshes_follow_events_and_searches_that_find_nothing_come_less_often(monkeypatch):
    runs = []

    def noting(inputs, of_topics, real=refresher.refresh):
        runs.append(inputs.search)
        return real(inputs, of_topics)

    monkeypatch.setattr(refresher, "refresh", noting)
    rng = np.random.default_rng(0)
    learned({"time": START + np.sort(rng.uniform(0, 40 * DAY, 700_000)), "item": rng.choice(KEYS, 700_000)})
    assert len(runs) < 16
    assert runs[0] == "several"
    assert runs[-5:].count("several") <= 1 and runs.count("several") >= 5
