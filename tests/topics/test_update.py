"""The kernels against slow, obvious twins."""

import math

import numpy as np
import pytest

from replay.lda_queries import draw_queries
from streamhawkes._numba.hashing import hash_strings
from streamhawkes.topics import delays
from streamhawkes.topics.online import history, posterior, step, update, words
from streamhawkes.topics.online.state import HISTORY
from streamhawkes.topics.online.step import RECENT_SECONDS
from tests.topics.streams import anonymous, learn, new_model, sentences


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
            math.log(np.clip(len(term), 3, 10) / 6) - math.log(usual[term] * words.TEXT_WORDS),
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


def naive_belief(before, after, text, user, label):
    """The φ of a query's topic, and the chance that an earlier query of the user prompted it."""
    clock = after["clock"][0]
    known = before["clock"][0]
    topics = before["topics"]
    counts = counts_of(before)
    seen = dict(zip(after["words"]["names"].to_pylist(), after["words"]["records"]["count"], strict=True))
    delay = clock["now"] - user["time"] + user["age"].astype(float)
    kernel = delays.density(before["shape"])[np.searchsorted(delays.EDGES, delay, "right") - 1]
    usual_wait = (known["watched"] + history.HOUR) / (known["unprompted"] + 1)
    rate = (history.RATE_PRIOR + max(user["unprompted"].sum() - 1, 0)) / (history.RATE_PRIOR * usual_wait + delay.max())
    scores, prompted = {}, {}
    for slot, topic in enumerate(topics):
        own = counts.get(topic["id"], {})
        if slot in user["slot"] or own.keys() & set(text.split()):
            share = topic["recent"] / known["recent_gain"] + posterior.DORMANT
            share /= known["recent"] / known["recent_gain"] + posterior.SHARE_PRIOR
            membership = (user["slot"] == slot) * user["sure"] + (1 - user["sure"]) * share
            taste = user["unprompted"] @ membership + known["taste_prior"] * share
            taste /= user["unprompted"].sum() + known["taste_prior"]
            unseen = (topic["novel"] + update.PRIOR_MASS) / (topic["mass"] + update.PRIOR_MASS)
            ratio = 1.0
            for term in set(text.split()):
                usual = (seen[term] + words.PRIOR_USES) / (clock["corpus"] + words.PRIOR_CORPUS)
                chance = unseen * usual + update.OWN_WORDS * own.get(term, 0) / (topic["mass"] + update.PRIOR_MASS)
                ratio *= chance / (unseen * usual)
            excited = topic["branching"] * (kernel @ membership) / rate
            by_words = words.quick_log(ratio) + len(set(text.split())) * words.quick_log(unseen)
            scores[topic["id"]] = words.quick_log(taste + excited) + words.quick_exp(0.0) * by_words
            prompted[topic["id"]] = excited / (taste + excited)
    odds = {topic: words.quick_exp(score - scores[label]) for topic, score in scores.items()}
    total = sum(odds.values())
    return odds[label] / total, sum(odds[topic] * prompted[topic] for topic in odds) / total


def test_a_step_equals_its_slow_twin():
    queries = draw_queries(np.random.default_rng(0), 60, [0.6] * 4)
    model = new_model()
    learn(model, queries[:2000])
    sureness = []
    for row in range(2000, 2080):
        query = queries[row : row + 1]
        text = query["text"][0].as_py()
        model._store.end_round()  # so that no word or user names a merged topic
        before = model.state()
        [topic] = learn(model, query)
        after = model.state()
        is_own = before["users"]["hashes"] == hash_strings(query["user"].combine_chunks())
        [user], [later] = before["users"]["records"][is_own], after["users"]["records"][is_own]
        is_plain = np.array_equal(before["topics"]["forward"], after["topics"]["forward"])  # no birth, and no merge
        if is_plain and user["texts"] >= HISTORY:
            chance, prompted = naive_belief(before, after, text, user, topic)
            sure = later["sure"][user["texts"] % HISTORY]
            assert sure == pytest.approx(chance, abs=0.002)
            assert 1 - later["unprompted"][user["texts"] % HISTORY] == pytest.approx(prompted, abs=0.002)
            old, new = (counts_of(tree)[topic] for tree in (before, after))
            if added := [new[term] - old.get(term, 0) for term in text.split() if new.get(term) != old.get(term)]:
                assert added == pytest.approx([sure ** step.CERTAINTY[0]] * len(added), rel=0.12)
            sureness.append(sure)
    assert len(sureness) > 40 and min(sureness) < 0.8


@pytest.mark.parametrize(("tau", "kappa"), [(64, 0.5), (1, 0.9)])
def test_rounds_equal_hoffmans_update(tau, kappa):
    model = new_model(learning_offset=tau, learning_decay=kappa)
    subjects = ["red fire", "blue lake"]
    expected = np.zeros(2)  # λ of each topic's first word
    steps = np.zeros(2)
    for sizes in np.array([(40, 24), (64, 0), (10, 54), (0, 64)]):  # rounds of 64 texts
        learn(model, anonymous(np.repeat(subjects, sizes)))
        learned = counts_of(model.state())
        model._store.end_round()
        for topic in np.flatnonzero(sizes):
            minibatch = learned[topic][subjects[topic].split()[0]] - expected[topic]
            assert minibatch == pytest.approx(sizes[topic], rel=0.07)  # by `quick_exp`
            steps[topic] += 1
            rho = (tau + steps[topic]) ** -kappa
            estimate = (1 - rho) / rho * minibatch
            expected[topic] = (1 - rho) * expected[topic] + rho * estimate
        found = counts_of(model.state())
        assert [found[0]["red"], found[1]["blue"]] == pytest.approx(expected, rel=1e-5)
        assert model.state()["topics"]["mass"] == pytest.approx(2 * expected, rel=1e-5)


def test_the_end_of_a_round_frees_slots_and_loses_no_word():
    model = new_model(learning_offset=1e9, learning_decay=1)
    learn(model, draw_queries(np.random.default_rng(0), 40, [0.5] * 3))
    model.forget_topic(0)
    before = model.state()
    model._store.end_round()
    after = model.state()
    assert len(after["topics"]) < len(before["topics"])
    assert counts_of(after) == {topic: pytest.approx(own, rel=1e-5) for topic, own in counts_of(before).items()}


def test_quick_logarithms_and_powers_are_within_their_stated_error():
    for value in np.geomspace(1e-30, 1e30, 501):
        assert words.quick_log(value) == pytest.approx(math.log(value), abs=0.031)
        assert words.quick_exp(math.log(value)) == pytest.approx(value, rel=0.032)
