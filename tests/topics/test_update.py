"""The kernels against slow, obvious twins."""

import math

import numpy as np
import pytest

from replay.lda_queries import draw_queries
from streamhawkes.topics.online import posterior, update, words
from streamhawkes.topics.online.step import RECENT_SECONDS
from tests.topics.streams import anonymous, learn, new_model, sentences, written_by


def counts_of(tree):
    """{topic id: {word: λ}}, with the postings of merged topics given to their survivors."""
    topics = tree["topics"]
    counts = {}
    for name, word in zip(tree["words"]["names"].to_pylist(), tree["words"]["records"], strict=True):
        for slot, uses in zip(word["slot"][: word["size"]], word["uses"], strict=False):
            while slot >= 0 and topics["forward"][slot] != slot:
                slot = topics["forward"][slot]
            if slot >= 0:
                own = counts.setdefault(topics["id"][slot], {})
                own[name] = own.get(name, 0.0) + float(uses)
    return counts


def naive_scores(tree, text, gap):
    """The score of each topic that shares a word with a sentence that has no user."""
    clock = tree["clock"][0]
    terms = list(dict.fromkeys(text.split()))
    seen = dict(zip(tree["words"]["names"].to_pylist(), tree["words"]["records"]["count"], strict=True))
    corpus = clock["corpus"] + len(terms) + words.PRIOR_CORPUS
    usual = {term: (seen.get(term, 0) + 1 + words.PRIOR_USES) / corpus for term in terms}
    idf = {
        term: max(
            words.LENGTH_WEIGHT * math.log(np.clip(len(term), 3, 10) / 6) - math.log(usual[term] * words.TEXT_WORDS),
            words.LEAST_IDF,
        )
        for term in terms
    }
    gain = clock["recent_gain"] * math.exp(1 / posterior.RECENT_MEMORY[1] + gap / RECENT_SECONDS)
    scores = {}
    for topic, own in counts_of(tree).items():
        if own.keys() & set(terms):
            [record] = tree["topics"][tree["topics"]["id"] == topic]
            mass = record["mass"] + update.PRIOR_MASS
            unseen = (record["novel"] + update.PRIOR_MASS) / mass
            ratio = sum(math.log(unseen + update.OWN_WORDS * own.get(term, 0) / mass / usual[term]) for term in terms)
            by_chance = record["mass"] * (1 - record["recent"] / clock["recent"])
            dot = sum(max(own.get(term, 0) - by_chance * usual[term], 0) * idf[term] ** 2 for term in terms)
            cosine = dot / math.sqrt(record["norm"]) / math.hypot(*idf.values())
            texts = min(clock["recent"] / gain + posterior.SHARE_PRIOR, posterior.RECENT_MEMORY[1])
            share = (record["recent"] / gain + posterior.DORMANT) / texts
            scores[topic] = (
                posterior.WORDS_WEIGHT[1] * ratio / len(terms) ** posterior.REDUNDANCY
                + posterior.COSINE_WEIGHT[1] * math.log(posterior.LEAST_COSINE + cosine)
                + posterior.SHARE_WEIGHT * math.log(share)
                + posterior.DOMINANCE * share
                - update.VAGUENESS * record["text_norms"] ** 2 / record["norm"]
                - update.NOVELTY * (record["novel"] / (record["mass"] + update.YOUNG_MASS)) ** 2
            )
    return scores


def test_scores_equal_their_slow_twin():
    rng = np.random.default_rng(0)
    model = new_model()
    learn(model, anonymous(sentences(rng, rng.choice(5, 1300))))
    compared = 0
    for text in sentences(rng, rng.choice(5, 20)):
        before = model.state()
        learn(model, anonymous([text]))
        after = model.state()["topics"]
        if np.array_equal(after["review_at"], before["topics"]["review_at"]):  # a review reuses the candidates
            expected = naive_scores(before, text, 0.0)
            candidates = model._store.arrays.candidates[: len(expected)]
            found = dict(zip(after["id"][candidates["slot"]], candidates["score"], strict=True))
            assert found == pytest.approx(expected, abs=0.25)
            compared += len(expected)
    assert compared > 30


def test_a_users_taste_and_pull_equal_their_slow_twin():
    model = new_model(cutoff=58, exponent=0.64)
    learn(model, anonymous(["red fire", "blue lake"] * 50))
    texts = ["red fire", "blue lake", "red fire", "red fire", "blue lake"]
    learn(model, written_by(["ann"] * 5, texts).set_column(0, "time", [np.array([100.0, 130, 190, 400, 900])]))
    [user] = model.state()["users"]["records"]
    learn(model, written_by(["ann"], ["green field"]).set_column(0, "time", [np.array([1000.0])]))
    kernel = 0.64 / 58 * (1 + np.array([900, 870, 810, 600, 100]) / 58) ** -1.64
    candidates = model._store.arrays.candidates[:2]
    for candidate, own in zip(candidates, ([0, 2, 3], [1, 4]), strict=True):
        assert candidate["pull"] == pytest.approx(user["sure"][own] @ kernel[own], rel=0.2)  # κ is binned
        assert candidate["taste"] == pytest.approx(user["sure"][own] @ user["unprompted"][own])


def test_hoffmans_step_fades_each_topic_by_its_own_rate_and_loses_nothing_else():
    model = new_model()
    learn(model, draw_queries(np.random.default_rng(0), 40, [0.5] * 3))
    model.forget_topic(0)
    before = model.state()
    model._store.end_round()
    after = model.state()
    assert len(after["topics"]) < len(before["topics"])
    faded = counts_of(after)
    for topic, own in counts_of(before).items():
        [old] = before["topics"][before["topics"]["id"] == topic]
        [new] = after["topics"][after["topics"]["id"] == topic]
        kept = math.exp(-update.FORGETTING * old["added"] / (old["mass"] + update.PRIOR_MASS))
        assert faded[topic] == pytest.approx({word: uses * kept for word, uses in own.items()}, rel=1e-5)
        assert new["mass"] == pytest.approx(old["mass"] * kept)


def test_quick_logarithms_and_powers_are_within_their_stated_error():
    for value in np.geomspace(1e-30, 1e30, 501):
        assert words.quick_log(value) == pytest.approx(math.log(value), abs=0.031)
        assert words.quick_exp(math.log(value)) == pytest.approx(value, rel=0.032)
