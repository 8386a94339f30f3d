"""Titles and examples, and what must never be in them."""

import numpy as np
import pyarrow as pa
import pytest

from streamhawkes._numba.hashing import hash_strings
from streamhawkes.text.folding import Exclusions
from streamhawkes.topics.online.model import TopicModel
from streamhawkes.topics.online.titles import title_of
from streamhawkes.topics.settings import TopicSettings
from tests.topics.streams import anonymous, assign, kept, learn, new_model, sentences, topic_of, written_by

STORY = [
    "Explosion at the Boston Marathon finish line, many hurt",
    "Boston Marathon explosion: call 617 555 0100 for missing runners",
    "@ann two blasts heard, Boston Marathon explosion confirmed by police",
    "Photos from the Boston Marathon explosion, send yours to desk@example.com " + "please " * 40,
]


def story(**settings):
    model = new_model(**settings)
    learn(model, written_by(["ann", "bob", "cat", "dan"], STORY))
    return model


def saved_examples(model):
    return " ".join(model.state()["examples"].drop_null().to_pylist())


@pytest.mark.parametrize(
    ("uses", "examples", "title"),
    [
        ({"america": 9, "bank": 9, "fined": 8}, ["Today Bank of America fined again"], "Bank of America fined"),
        ({"iphone": 9, "iphone 7": 8, "jack": 5}, ["The iPhone 7 really lacks a jack"], "iPhone 7 jack"),
        ({"#bostonmarathon": 9, "boston": 8, "blasts": 7}, ["#BostonMarathon: blast in Boston"], "blast in Boston"),
        ({"ash": 9, "cloud": 8}, ["Cash runs out under an ash cloud"], "ash cloud"),
        ({"火山": 9, "噴火": 8, "見る": 1}, ["速報、火山が噴火したのを見た"], "火山が噴火"),
        ({"york": 9, "new": 8, "2016": 8, "rare": 1}, [], "new york"),
        ({}, [], ""),
    ],
)
def test_titles_keep_names_whole(uses, examples, title):
    assert title_of(uses, sorted(uses), examples) == title


def test_a_story_has_a_title_and_short_masked_examples():
    model = story()
    [(title, words, examples)] = model.describe([0])
    assert title == "Boston Marathon explosion"
    assert set(words[:3]) == {"boston", "marathon", "explosion"}
    assert len(examples) == 3 and max(map(len, examples)) <= 160
    for shown in " ".join(examples), saved_examples(story()):
        assert all(mask in shown for mask in ("[number]", "[email]", "@…"))
        assert not any(secret in shown for secret in ("0100", "desk", "ann"))


def test_a_label_that_texts_on_many_subjects_have_is_in_no_title():
    rng = np.random.default_rng(0)
    model = new_model()
    subject = rng.integers(8, size=900)
    texts = sentences(rng, subject)
    labelled = ["Ask HN: " * int(own < 4) + text for own, text in zip(subject, texts, strict=True)]
    learn(model, anonymous(texts[:300] + labelled[300:]))
    assert sum("ask" in words[:6] for words in model.words(model.listed())) == 4
    titles = [each.title for each in model.describe(model.listed())]
    assert len(titles) >= 8 and not any("ask" in title.lower() or "HN" in title for title in titles)


def test_repeats_of_a_text_are_one_example():
    model = new_model()
    learn(model, anonymous([f"RT @user{number}: {STORY[0]}" for number in range(50)]))
    assert len(model.describe([0])[0].examples) == 1


def test_blocked_words_and_phrases_are_nowhere():
    [police], [marathon], [phrase] = (
        story().describe([0], Exclusions([entry])) for entry in ("POLICE", "#marathon", "boston marathon")
    )
    assert len(police.examples) == 2 and "police" not in repr(police)
    assert "marathon" not in repr(story().describe([0], Exclusions(["Marathon"]))).lower()
    assert phrase.title and "boston marathon" not in repr(phrase).lower()
    assert marathon.title == "Boston Marathon explosion"  # only the hashtag is blocked


def test_examples_can_be_turned_off_also_in_a_saved_state():
    for model in story(examples=False), TopicModel.from_state(story().state(), 8, 0, TopicSettings(examples=False)):
        [(title, _, examples)] = model.describe([0])
        assert (title, examples, saved_examples(model)) == ("explosion boston marathon", [], "")


@pytest.mark.parametrize(("text", "private"), [("flu symptoms", False), ("flu symptoms fever cough child night", True)])
def test_a_query_is_an_example_only_once_three_users_have_typed_it(text, private):
    model = new_model()
    assign(model, written_by(["ann", "bob"] * 5 + ["cat"], [text] * 10 + [text + " ?"]), private)
    assert model.listed().tolist() == [0] and saved_examples(model) == ""
    assign(model, written_by(["cat"], [text]), private)
    assert model.describe([0])[0].examples == [text]


def test_a_query_without_a_user_is_never_an_example():
    model = new_model()
    assign(model, anonymous(["flu symptoms"] * 50), private=True)
    assert model.listed().tolist() == [0] and saved_examples(model) == ""


def test_a_forgotten_user_leaves_no_hash_and_no_example():
    model = story()
    [cat] = hash_strings(pa.array(["cat"]))
    model.forget_user(int(cat))
    state = model.state()
    assert cat not in np.concatenate([state["users"]["hashes"], state["topics"]["example_user"].ravel()])
    assert len(model.describe([0])[0].examples) == 2 and "blasts" not in saved_examples(model)


def test_a_forgotten_term_is_in_no_word_and_no_example():
    model = story()
    model.forget_terms(["Runners"])
    assert "runners" not in model.state()["words"]["names"].to_pylist() + saved_examples(model).split()
    assert (topic_of(model, "runners"), topic_of(model, "boston")) == (-1, 0)
    assert learn(model, anonymous(STORY)).tolist() == [0] * 4


def test_a_forgotten_topic_is_gone_and_its_story_gets_a_new_id():
    model = story()
    model.forget_topic(0)
    assert (kept(model).tolist(), model.describe([0]), saved_examples(model)) == ([], [("", [], [])], "")
    assert learn(model, anonymous(STORY)).tolist() == [1] * 4
    assert model.listed().tolist() == [1]
