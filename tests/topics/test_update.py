"""One step of the online model against the same step written out on dense, unscaled arrays."""

import numpy as np
import pytest

from replay.lda_queries import draw_queries
from streamhawkes.hashing import hash_strings
from streamhawkes.topics import births, delays, history, shares, step, words
from tests.topics.streams import TOKENIZER, learn, new_model

UNCHANGED = [("slots", "born"), ("words", "keys"), ("users", "keys")]


def dense_counts(tree):
    """λ (V, S)."""
    slots, columns = tree["slots"], tree["words"]["columns"]
    valid = (columns["records"]["seen"][:, None] >= slots["born"]) & (slots["born"] > 0)
    return np.where(valid, columns["counts"] / np.maximum(slots["gain"], 1), 0)


def slow_shares(tree):
    slots, clock = tree["slots"], tree["clock"][0]
    candidates = min(
        len(slots["id"]) - clock["live"], births.FIRST_CANDIDATES + births.CANDIDATES_A_TOPIC * clock["live"]
    )
    trials = (clock["tick"] + 1 - slots["born"]) / (births.TRIAL * candidates / 8)
    granted = (shares.FLOOR + (slots["id"] < 0) * clock["hope"] / (1 + trials)) / (clock["live"] + candidates)
    share = clock["trust"] * slots["recent"] + (1 - clock["trust"]) * slots["lasting"] + granted
    share[slots["born"] == 0] = 0
    return share / share.sum()


def slow_intensities(tree, after, user):
    """μ_m θ_mk, and β_k Σ_l φ_lk κ(t − t_l). The clock of `after` has the text's time."""
    slots, clock, share = tree["slots"], tree["clock"][0], slow_shares(tree)
    now, watched = after["clock"][0]["now"], after["clock"][0]["watched"]
    kept = min(user["texts"], 16)
    delay, unprompted = now - user["time"] + user["age"][:kept].astype(float), user["unprompted"][:kept].astype(float)
    memberships = np.zeros((kept, len(share)))
    for text, (slot, sure) in enumerate(zip(user["slot"][:kept], user["sure"].astype(float), strict=False)):
        sure *= 0 < slots["born"][slot] <= user["seen"]
        memberships[text] = (1 - sure) * share
        memberships[text, slot] += sure
    taste = (unprompted @ memberships + clock["taste_prior"] * share) / (unprompted.sum() + clock["taste_prior"])
    everyone = (clock["unprompted"] + 1) / (watched + 3600)
    rate = (history.RATE_PRIOR + max(unprompted.sum() - 1, 0)) / (history.RATE_PRIOR / everyone + delay.max())
    prior = history.BRANCHING_PRIOR
    branching = (slots["begotten"] + prior * clock["branching"]) / (slots["signed"] + prior)
    kernel = delays.density(tree["shape"])[np.searchsorted(delays.EDGES, delay, "right") - 1]
    return rate * taste, branching * (kernel @ memberships)


def slow_likelihood(tree, after, rows):
    clock, mass = after["clock"][0], tree["slots"]["mass"]
    uses = after["words"]["columns"]["records"]["count"][rows, None] / clock["corpus_gain"]
    corpus = (uses + words.RARE / (1 + words.RARE_RAMP / clock["tick"])) / (clock["corpus"] / clock["corpus_gain"])
    topic = (dense_counts(tree)[rows] + words.PSEUDO_WORDS * corpus) / (mass + words.PSEUDO_WORDS)
    topical = (1 - words.FILLER) / (1 + words.WORDINESS * max(len(rows) - 4, 0))
    return np.prod(topical * topic + (1 - topical) * corpus, axis=0)


def row_of(table, key):
    return np.flatnonzero(table["keys"] == key)[0]


def test_a_step_equals_its_slow_twin():
    queries, model, compared = draw_queries(np.random.default_rng(0), 60, [0.6] * 4), new_model(4), 0
    learn(model, queries[:2000])
    for index in range(2000, 2150):
        query, before = queries[index : index + 1], model.state()
        learn(model, query)
        after = model.state()
        if any(not np.array_equal(before[part][name], after[part][name]) for part, name in UNCHANGED):
            continue  # a birth, or a new word or user
        rows = [row_of(before["words"], key) for key in TOKENIZER(query["text"].combine_chunks()).hashes]
        user = before["users"]["columns"]["records"][row_of(before["users"], hash_strings(query["user"].chunk(0))[0])]
        baseline, excited = slow_intensities(before, after, user)
        membership = (baseline + excited) * slow_likelihood(before, after, rows)
        negligible = max(step.NEGLIGIBLE, 1 / (1 + after["clock"][0]["tick"] / step.HARD_RAMP))
        membership[membership < negligible * membership.max()] = 0
        membership /= membership.sum()

        mass = before["slots"]["mass"]
        rho = (
            membership
            * len(rows)
            * np.maximum(1 / words.TOPIC_MEMORY, words.EARLY_FORGETTING / (mass + words.PSEUDO_WORDS))
        )
        expected = (1 - rho) * dense_counts(before)
        expected[rows] += membership
        np.testing.assert_allclose(dense_counts(after), expected, rtol=1e-4, atol=1e-6)
        ring = after["users"]["columns"]["records"][row_of(after["users"], hash_strings(query["user"].chunk(0))[0])]
        unprompted = membership @ (baseline / (baseline + excited + 1e-300))
        assert ring["unprompted"][user["texts"] % 16] == pytest.approx(unprompted, abs=1e-4)
        compared += 1
    assert compared > 50


def test_a_delay_falls_in_its_bin():
    for delay in [0.0, *np.geomspace(1e-3, 4e9, 300)]:
        found = delays.delay_bin(delay)
        assert delays.EDGES[found] <= delay < delays.EDGES[found + 1]
    assert delays.delay_bin(1e30) == delays.BINS - 1


@pytest.mark.parametrize("shape", [{"cutoff": 58.0, "exponent": 0.64}, {"decay": 0.01}])
def test_the_table_follows_the_kernel(shape):
    table, near = delays.density(shape), delays.CENTRES < 300
    assert table @ np.diff(delays.EDGES) == pytest.approx(1, abs=1e-4)
    np.testing.assert_allclose(table[near], delays.exact_density(shape, delays.CENTRES[near]), rtol=0.02)
