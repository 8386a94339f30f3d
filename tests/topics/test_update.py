"""One step of the online model against the same step written out on dense, unscaled arrays."""

import numba
import numpy as np
import pytest

from replay.lda_queries import draw_queries
from streamhawkes._numba import simd
from streamhawkes._numba.hashing import hash_strings
from streamhawkes.topics import delays
from streamhawkes.topics.online import births, history, shares, step, words
from tests.topics.streams import TOKENIZER, learn, new_model

UNCHANGED = [("slots", "born"), ("words", "keys"), ("users", "keys")]
ROUNDS = 470 * step.LONGEST_ROUND  # texts, after which the stream is no longer young and a round begins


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


def slow_intensities(opening, tree, after, user):
    """μ_m θ_mk, and β_k Σ_l φ_lk κ(t − t_l). The round began at `opening`; `after` has the text's time."""
    slots, clock, share = tree["slots"], tree["clock"][0], slow_shares(opening)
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
    branching = (slots["begotten"] + prior * opening["clock"][0]["branching"]) / (slots["signed"] + prior)
    kernel = delays.density(tree["shape"])[np.searchsorted(delays.EDGES, delay, "right") - 1]
    return rate * taste, branching * (kernel @ memberships)


def slow_likelihood(tree, after, rows):
    clock, mass, known = after["clock"][0], tree["slots"]["mass"], tree["words"]["columns"]["records"][rows]
    uses = after["words"]["columns"]["records"]["count"][rows, None] / clock["corpus_gain"]
    rare, size = words.RARE / (1 + words.RARE_RAMP / clock["tick"]), clock["corpus"] / clock["corpus_gain"]
    corpus, counts = (uses + rare) / size, dense_counts(tree)[rows] + mass * words.UNSEEN * rare / size
    topic = (counts + words.PSEUDO_WORDS * corpus) / (mass + words.PSEUDO_WORDS)
    lead = np.where(known["seen"] >= tree["slots"]["born"][known["slot"]], known["lead"], 0)[:, None]
    doubt = words.DOUBT * uses / (uses + words.FAMILIAR) * np.maximum(1 - lead / words.DECIDED, 0)
    topical = (1 - doubt) * (1 - words.FILLER) / (1 + words.WORDINESS * max(len(rows) - 4, 0))
    return np.prod(topical * topic + (1 - topical) * corpus, axis=0)


def row_of(table, key):
    return np.flatnonzero(table["keys"] == key)[0]


def slow_membership(opening, before, after, rows, user):
    """φ, and the chance that no earlier text begot this one."""
    baseline, excited = slow_intensities(opening, before, after, user)
    membership = (baseline + excited) * slow_likelihood(before, after, rows)
    negligible = max(step.NEGLIGIBLE, 1 / (1 + after["clock"][0]["tick"] / step.HARD_RAMP))
    membership[membership < negligible * membership.max()] = 0
    membership /= membership.sum()
    return membership, membership @ (baseline / (baseline + excited + 1e-300))


def user_of(tree, query):
    return tree["users"]["columns"]["records"][row_of(tree["users"], hash_strings(query["user"].chunk(0))[0])]


@pytest.mark.parametrize(("first", "topics", "in_rounds"), [(2000, 4, False), (ROUNDS, 4, True), (ROUNDS, 70, True)])
def test_a_step_equals_its_slow_twin(first, topics, in_rounds):
    queries, model, lengths = draw_queries(np.random.default_rng(0), 200, [0.6] * 4), new_model(topics), []
    learn(model, queries[:first])
    for index in range(first, first + 200):
        query, before = queries[index : index + 1], model.state()
        if not before["round"]["length"][0]:
            opening = before
        learn(model, query)
        after = model.state()
        if any(not np.array_equal(before[part][name], after[part][name]) for part, name in UNCHANGED):
            continue  # a birth, or a new word or user
        rows = [row_of(before["words"], key) for key in TOKENIZER(query["text"].combine_chunks()).hashes]
        user, earlier = user_of(before, query), before["round"]["length"][0]
        membership, unprompted = slow_membership(opening, before, after, rows, user)
        assert user_of(after, query)["unprompted"][user["texts"] % 16] == pytest.approx(unprompted, abs=1e-4)

        expected = dense_counts(before)
        expected[rows] += membership**1.5
        if not after["round"]["length"][0]:
            added = membership**1.5 * len(rows) + before["round"]["words"] * (earlier > 0)
            mass = before["slots"]["mass"] + added
            rho = added * np.maximum(1 / words.TOPIC_MEMORY, words.EARLY_FORGETTING / (mass + words.PSEUDO_WORDS))
            expected *= 1 - rho
            np.testing.assert_allclose(after["slots"]["mass"], (1 - rho) * mass, rtol=1e-4, atol=1e-6)
            texts = membership + before["round"]["texts"] * (earlier > 0)
            np.testing.assert_allclose(after["slots"]["texts"], before["slots"]["texts"] + texts, atol=1e-4)
            lengths.append(earlier + 1)
        np.testing.assert_allclose(dense_counts(after), expected, rtol=1e-4, atol=1e-6)
    assert len(lengths) > 5
    assert (max(lengths) > 1) == in_rounds


@numba.njit
def bins_of(spans, singly, in_lanes):
    for block in simd.blocks(len(spans)):
        in_lanes[block] = delays.delay_bins(spans[block])
    for index, span in enumerate(spans):
        singly[index] = delays.delay_bin(span)


def test_a_delay_falls_in_its_bin():
    spans, found = np.array([0.0, *np.geomspace(1e-3, 4e9, 302), 1e30]), np.zeros((2, 304), np.int64)
    bins_of(spans, *found)
    assert (found == np.minimum(np.searchsorted(delays.EDGES, spans, "right") - 1, delays.BINS - 1)).all()


@pytest.mark.parametrize("shape", [{"cutoff": 58.0, "exponent": 0.64}, {"decay": 0.01}])
def test_the_table_follows_the_kernel(shape):
    table, near = delays.density(shape), delays.CENTRES < 300
    assert table @ np.diff(delays.EDGES) == pytest.approx(1, abs=1e-4)
    np.testing.assert_allclose(table[near], delays.exact_density(shape, delays.CENTRES[near]), rtol=0.02)
