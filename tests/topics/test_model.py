from itertools import pairwise

import numpy as np
import pyarrow as pa
import pytest
from sklearn.metrics import normalized_mutual_info_score

from replay.lda_queries import DAY, draw_queries, exponential, power_law
from replay.topic_scores import DISCLAIMER
from streamhawkes.persistence import checkpoint
from streamhawkes.topics.online.model import TopicModel
from streamhawkes.topics.settings import TopicSettings
from tests.topics.streams import (
    TOKENIZER,
    anonymous,
    assign,
    commonest,
    kept,
    learn,
    learn_about,
    leaves,
    new_model,
    sentences,
    topic_of,
    written_by,
)

BRANCHING = np.linspace(0.2, 0.8, 6)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_planted_topics_their_names_and_their_branching_are_found(rng):
    queries = draw_queries(rng, 2000, BRANCHING)
    model = new_model(10)
    found, prompted, _ = (column[-20_000:] for column in assign(model, queries))
    planted = queries["topic"].to_numpy()[-20_000:]
    ids = [commonest(found[planted == topic]) for topic in range(6)]
    assert normalized_mutual_info_score(planted, found) > 0.9
    assert model.words(ids, 2) == [[f"t{topic}w0", f"t{topic}w1"] for topic in range(6)]
    assert model.branching(ids) == pytest.approx(BRANCHING, abs=0.05)
    assert [prompted[planted == topic].mean() for topic in range(6)] == pytest.approx(BRANCHING, abs=0.05)


def test_a_story_that_shares_a_word_with_one_that_fills_the_stream_gets_its_own_topic(rng):
    def tweets(count, words):
        """Each of `words` by its chance, and six from everyone's vocabulary."""
        own = ([word for word, chance in words.items() if rng.random() < chance] for _ in range(count))
        return [" ".join([*each, *(f"word{n}x" for n in rng.integers(600, size=6))]) for each in own]

    first = tweets(800, {"harbour": 0.8, "marathon": 0.5, "explosion": 0.3, "victims": 0.1})
    second = tweets(300, {"explosion": 0.8, "fertilizer": 0.5, "plant": 0.5, "victims": 0.1})
    found = learn(new_model(), anonymous(first + second))
    old, new = commonest(found[:800]), commonest(found[800:])
    assert old != new and (found[:800] == old).mean() > 0.8 and (found[800:] == new).mean() > 0.7


SUBJECTS = [
    "password reset login account locked link expired access",
    "invoice billing charged twice refund card payment receipt",
    "delivery package late courier tracking address missing parcel",
    "app crashes startup android update freeze screen bug",
    "cancel subscription plan renewal downgrade trial membership monthly",
]


@pytest.mark.parametrize(
    ("template", "share"),
    [
        ("{}" + DISCLAIMER, 1.0),
        ("{}" + DISCLAIMER, 0.3),
        ("Dear support team, {}. Kind regards, Acme sales", 1.0),
        ("Ticket: {}", 1.0),
        ("{} " + " ".join(f"clause{n}x" for n in range(80)), 1.0),
    ],
    ids=["a disclaimer", "a disclaimer on some", "a greeting", "a label", "one that is cut off"],
)
def test_a_shared_template_merges_no_subjects_and_names_none(rng, template, share):
    subject = rng.integers(5, size=1000)
    texts = [" ".join(rng.choice(SUBJECTS[own].split(), rng.integers(4, 7), replace=False)) for own in subject]
    model = new_model()
    found = learn(model, anonymous([template.format(text) if rng.random() < share else text for text in texts]))
    assert normalized_mutual_info_score(subject[50:], found[50:]) > 0.99
    for own, words in enumerate(SUBJECTS):
        [description] = model.describe([commonest(found[subject == own])])
        assert set(description.words[:8]) == set(words.split()) >= set(description.title.split())


def test_two_templates_in_one_text_are_both_left_out(rng):
    subject = rng.integers(5, size=1000)
    texts = [" ".join(rng.choice(SUBJECTS[own].split(), 5, replace=False)) for own in subject]
    found = learn(new_model(), anonymous([f"Dear team, {text}" + DISCLAIMER * (rng.random() < 0.5) for text in texts]))
    assert normalized_mutual_info_score(subject[100:], found[100:]) > 0.99


@pytest.mark.parametrize("kind", ["copied whole", "in any order"])
def test_a_long_story_is_not_taken_for_a_template(rng, kind):
    words = [f"story{n}x" for n in range(16)]
    if kind == "copied whole":
        texts = [" ".join([*words, "today", "news"])] * 200
    else:
        texts = [" ".join([*rng.choice(words, 14, replace=False), f"one{n}x", f"two{n}x"]) for n in range(200)]
    model = new_model()
    learn(model, anonymous([f"today news other{n}x rest{n}x more{n}x" for n in range(200)]))
    found = learn(model, anonymous(texts))
    assert (found == commonest(found)).mean() > 0.95 and set(model.words([commonest(found)])[0]) <= set(words)


@pytest.mark.parametrize(("place", "is_new"), [("chile santiago valparaiso", True), ("japan tokyo honshu", False)])
def test_an_earthquake_half_a_day_after_another_has_its_own_topic_if_it_is_elsewhere(rng, place, is_new):
    def reports(place):
        words = f"earthquake magnitude strikes {place}".split()
        return [" ".join([*rng.choice(words, 4, replace=False), f"word{rng.integers(9999)}x"]) for _ in range(300)]

    chatter = [" ".join(f"word{n}x" for n in rng.integers(9999, size=6)) for _ in range(1200)]
    hours = np.r_[rng.uniform(0, 40, 1200), rng.uniform(26, 26.5, 300), rng.uniform(38, 38.5, 300)]
    table = pa.table({"time": 3600 * hours, "text": chatter + reports("japan tokyo honshu") + reports(place)})
    found = learn(new_model(), table.sort_by("time"))[hours.argsort().argsort()]
    first, second = found[1200:1500], found[1500:]
    assert (commonest(first) != commonest(second)) == is_new
    assert (first == commonest(first)).mean() > 0.95 and (second == commonest(second)).mean() > 0.9


def test_a_thousand_stories_each_get_a_topic(rng):
    subject = np.arange(20_000) // 20 + rng.integers(100, size=20_000)
    model = new_model()
    found = learn(model, anonymous(sentences(rng, subject)))
    assert normalized_mutual_info_score(subject, found) > 0.99
    assert len(model.listed()) == pytest.approx(np.sum(np.bincount(subject) >= 3), rel=0.02)


def test_a_text_that_fits_no_topic_starts_one():
    model = new_model()
    found = learn(model, anonymous(["garlic noodles recipe", "football derby goal", "volcano eruption ash"] * 10))
    assert found.tolist() == [0, 1, 2] * 10
    assert learn(model, anonymous(["pension budget"])).tolist() == [3]
    assert (model.listed().tolist(), kept(model).tolist()) == ([0, 1, 2], [0, 1, 2, 3])


@pytest.mark.parametrize("query", ["earthquake", "volcano erupts"])
def test_a_short_query_that_is_repeated_in_a_busy_stream_is_one_topic(rng, query):
    texts = np.array([f"film{number} cast{number}" for number in rng.integers(300, size=8000)], object)
    texts[7000::100] = query
    model = new_model()
    [topic] = set(learn(model, anonymous(texts))[7000::100])
    assert model.describe([topic])[0].title == query and topic in model.listed()


def test_texts_without_a_subject_form_no_catch_all(rng):
    zipf = 1 / np.arange(20, 20_000)
    words = rng.choice(len(zipf), (10_000, 8), p=zipf / zipf.sum())
    found = learn(new_model(), anonymous([" ".join(f"word{word}" for word in text) for text in words]))
    assert np.bincount(found).max() < 1000


def test_a_topic_is_listed_once_three_users_share_it():
    model = new_model()
    learn(model, written_by(["ann", "bob"] * 50, ["cheap pills online"] * 100))
    assert model.listed().tolist() == []
    learn(model, written_by(["cat"], ["cheap pills online"]))
    assert model.listed().tolist() == [0]


def test_sentences_that_share_one_word_are_not_listed_until_they_share_more():
    model = new_model()
    loose = [
        "zanzibar beaches attract winter tourists",
        "zanzibar cloves ripen early",
        "ferry leaves zanzibar harbour late",
    ]
    assert set(learn(model, anonymous(loose))) == {0}
    assert model.listed().tolist() == []
    learn(model, anonymous(["zanzibar ferry sinks near harbour", "zanzibar ferry sinks, many missing"] * 2))
    assert model.listed().tolist() == [0]


def test_a_word_its_plural_and_its_hashtag_are_one_and_the_commonest_names_them():
    model = new_model()
    assert set(learn(model, anonymous(["#floods", "flood", "floods", "floods", "#flood floods"]))) == {0}
    assert model.words([0]) == [["floods"]]
    assert [topic_of(model, term) for term in ("flood", "#flood", "flo")] == [0, 0, -1]


def test_twins_merge_and_the_lost_id_leads_to_the_survivor(rng):
    model = new_model()
    halves = ["quake hits chile coast santiago", "terremoto sacude costa chilena tsunami"]
    learn(model, anonymous([halves[0]] * 8 + [halves[1]] * 4))
    assert model.listed().tolist() == [0, 1]
    words = " ".join(halves).split()
    found, _, merges = assign(model, anonymous([" ".join(rng.permutation(words)[:5]) for _ in range(200)]))
    [(row, lost, survivor)] = merges.tolist()
    assert {lost, survivor} == {0, 1}
    assert set(found[row:]) == set(model.listed()) == {survivor}
    assert model.resolve([lost, survivor, 7]).tolist() == [survivor, survivor, -1]
    assert {"quake", "terremoto"} <= set(model.words([lost])[0])


def test_classifying_learns_nothing(rng):
    model = new_model()
    subject, found = learn_about(model, rng, range(3), 300)
    before = leaves(model.state())
    ids = [commonest(found[subject == own]) for own in range(3)]
    assert model.classify(TOKENIZER(pa.array([*sentences(rng, np.arange(4)), ""]))).tolist() == [*ids, -1, -1]
    assert leaves(model.state()) == before


@pytest.mark.parametrize("seed", range(3))
def test_a_few_hundred_texts_on_three_subjects_are_enough(seed):
    rng = np.random.default_rng(seed)
    subject = rng.choice(3, 400)
    texts = [" ".join(f"t{own}w{word}" for word in rng.choice(10, 3)) for own in subject]
    assert normalized_mutual_info_score(subject[200:], learn(new_model(32), anonymous(texts))[200:]) > 0.8


def test_users_help_with_short_texts(rng):
    queries = draw_queries(rng, 1000, BRANCHING)
    planted = queries["topic"].to_numpy()[-10_000:]
    with_users, without = (
        normalized_mutual_info_score(planted, learn(new_model(6), table)[-10_000:])
        for table in (queries, queries.drop_columns("user"))
    )
    assert with_users > without + 0.02 > 0.8


@pytest.mark.parametrize(
    ("delays", "settings", "expected"),
    [
        (power_law(10, 1.5), {}, {"cutoff": 10, "exponent": 1.5}),
        (power_law(200, 0.7), {}, {"cutoff": 200, "exponent": 0.7}),
        (power_law(10, 1.5), {"cutoff": 10}, {"cutoff": 10, "exponent": 1.5}),
        (exponential(0.2), {"kernel": "exponential"}, {"decay": 0.2}),
        (exponential(0.0005), {"kernel": "exponential"}, {"decay": 0.0005}),
    ],
)
def test_the_kernel_is_recovered(rng, delays, settings, expected):
    model = new_model(6, **settings)
    learn(model, draw_queries(rng, 3000, BRANCHING, sessions=10, delays=delays, span=10 * DAY))
    assert model.state()["shape"] == pytest.approx(expected, rel=0.2)


def test_fixed_parameters_stay(rng):
    model = new_model(cutoff=5, exponent=2)
    learn(model, draw_queries(rng, 100, BRANCHING))
    assert model.state()["shape"] == {"cutoff": 5, "exponent": 2}


def test_a_gap_of_decades_leaves_the_branching_right(rng):
    first, second = (draw_queries(rng, 1000, [0.5] * 4) for _ in range(2))
    second = second.set_column(0, "time", pa.array(second["time"].to_numpy() + 30 * 365 * DAY))
    model = new_model(4)
    learn(model, first)
    learn(model, second)
    assert model.branching(model.listed()) == pytest.approx([0.5] * 4, abs=0.08)


@pytest.mark.parametrize("seed", range(2))
def test_a_new_story_soon_takes_the_slot_of_a_dead_one(seed):
    model = new_model(4)
    rng = np.random.default_rng(seed)
    subject, found = learn_about(model, rng, [0, 1, 2, 3], 6000)
    old = [commonest(found[subject == number][-200:]) for number in range(4)]
    learn_about(model, rng, [0, 1, 2], 2000)
    subject, found = learn_about(model, rng, [0, 1, 2, 4], 3000, [0.32, 0.32, 0.31, 0.05])
    story = found[subject == 4]
    new = commonest(story)
    assert new > max(old)
    assert np.mean(story == new) > 0.9
    assert model.listed().tolist() == sorted([*old[:3], new])
    assert model.words([*old, new], 1) == [["t0w0"], ["t1w0"], ["t2w0"], [], ["t4w0"]]


def test_a_story_that_returns_has_its_old_id(rng):
    model = new_model(16)
    subject, found = learn_about(model, rng, [0, 1, 2], 4000)
    old = commonest(found[subject == 2][-200:])
    learn_about(model, rng, [0, 1], 4000)
    subject, found = learn_about(model, rng, [0, 1, 2], 1000)
    assert np.mean(found[subject == 2] == old) > 0.9


def test_a_state_opens_with_more_or_fewer_topics_and_new_stop_words():
    rng = np.random.default_rng(2)
    model = new_model(3)
    subject, found = learn_about(model, rng, range(3), 600, [0.6, 0.3, 0.1])
    ids = [commonest(found[subject == own]) for own in range(3)]
    fewer = TopicModel.from_state(model.state(), 2, 0, TopicSettings())
    assert fewer.listed().tolist() == sorted(ids[:2])
    more = TopicModel.from_state(model.state(), 100, 0, TopicSettings(stop_words=("T0W0",)))
    assert more.words(ids, 4) == [model.words(ids, 5)[0][1:], *model.words(ids[1:], 4)]
    subject, found = learn_about(more, rng, range(6), 600)
    assert [commonest(found[subject == own]) for own in range(3)] == ids
    assert len(more.listed()) == 6


def test_a_terms_topic_is_the_one_that_uses_it_now(rng):
    model = new_model()
    for home, count in (0, 2000), (1, 1000):
        subject = rng.choice([home, 2, 3], count)
        texts = sentences(rng, subject)
        learn(model, anonymous([text + " apple" * int(own == home) for text, own in zip(texts, subject, strict=True)]))
        assert topic_of(model, "apple") == topic_of(model, f"t{home}w0") != topic_of(model, f"t{1 - home}w0")
    assert topic_of(model, "unheard") == -1


@pytest.mark.parametrize("user", [None, "bot"])
def test_one_repeated_text_is_one_topic(user):
    model = new_model(1 if user else 4000)
    found = learn(model, written_by([user] * 100_000, ["same old words"] * 100_000))
    assert set(found) == set(kept(model)) == {0}
    assert model.words([0]) == [["old", "words"]]
    assert np.isnan(model.branching([0])[0]) if user is None else 0 <= model.branching([0])[0] <= 1


@pytest.mark.parametrize("signed", [False, True])
def test_news_in_a_stream_of_one_text_is_the_second_topic(rng, signed):
    is_news = (np.arange(10_000) > 9500) & (rng.random(10_000) < 0.04)
    table = anonymous(np.where(is_news, "volcano erupts", "football goal"))
    model = new_model(32)
    users = pa.array(rng.integers(5000, size=len(table)).astype(str))
    found = learn(model, table.append_column("user", users) if signed else table)
    assert set(found[~is_news]) == {0}
    assert set(found[is_news]) == {1}
    assert model.listed().tolist() == [0, 1]


def test_rows_without_terms_have_no_topic():
    model = new_model()
    assert learn(model, anonymous([])).tolist() == model.listed().tolist() == model.words([]) == []
    assert topic_of(model, "fire") == -1
    assert learn(model, anonymous([None, "", "fire", "😂"])).tolist() == [-1, -1, 0, -1]


def test_a_weight_acts_as_so_many_rows(rng):
    queries = draw_queries(rng, 30, BRANCHING)[:20]  # within one round, as a round ends only between rows
    weight = rng.integers(1, 4, len(queries))
    weighted = new_model(cutoff=58, exponent=0.64)
    repeated = new_model(cutoff=58, exponent=0.64)
    found = learn(weighted, queries.append_column("weight", pa.array(weight)))
    assert np.array_equal(
        found, learn(repeated, queries.take(np.repeat(np.arange(len(queries)), weight)))[weight.cumsum() - 1]
    )
    assert np.array_equal(weighted.state()["topics"]["mass"], repeated.state()["topics"]["mass"])
    assert learn(weighted, anonymous(["huge story"]).append_column("weight", pa.array([10**9]))) >= 0


def awkward_stream(rng):
    """Late and tied times, gaps of decades, unknown users, weights and texts without terms."""
    queries = draw_queries(rng, 150, BRANCHING)
    size = len(queries)
    time = queries["time"].to_numpy().round(-1) + 1e9 * (np.arange(size) > size // 2)
    time -= (rng.random(size) < 0.05) * rng.choice([100, 1e9], size)
    text, user = (pa.array(queries[name].to_numpy(), mask=rng.random(size) < 0.1) for name in ("text", "user"))
    return pa.table({"time": time, "text": text, "user": user, "weight": rng.integers(1, 3, size)})


@pytest.mark.parametrize("limits", [{}, {"max_words": 256, "max_users": 20}])
def test_batches_questions_and_restarts_change_nothing(rng, tmp_path, limits):
    stream = awkward_stream(rng)
    whole = new_model(8, **limits)
    pieces = new_model(8, **limits)
    found = []
    cuts = [0, 1, 2, 2, *np.sort(rng.integers(2, len(stream), 25)), len(stream)]
    for start, stop in pairwise(cuts):
        topic, prompted, merges = assign(pieces, stream[start:stop])
        found.append((topic, prompted, merges + np.array([start, 0, 0])))
        assert all(each.title for each in pieces.describe(pieces.listed())) or limits
        assert not np.isinf(pieces.branching(pieces.listed())).any()
        topic_of(pieces, "w0")
        checkpoint.write(tmp_path / "state", pieces.state())
        pieces = TopicModel.from_state(checkpoint.read(tmp_path / "state"), 8, 0, TopicSettings(**limits))
    for expected, parts in zip(assign(whole, stream), zip(*found, strict=True), strict=True):
        assert np.array_equal(np.concatenate(parts), expected)
    assert leaves(pieces.state()) == leaves(whole.state())
    topics = whole.state()["topics"]
    assert all(np.isfinite(topics[name]).all() for name in topics.dtype.names)
    assert bool(whole.evicted) == bool(limits)


def test_a_state_is_a_copy(rng):
    model = new_model()
    queries = draw_queries(rng, 20, BRANCHING)
    learn(model, queries)
    state = model.state()
    frozen = leaves(state)
    learn(model, queries)
    learn(TopicModel.from_state(state, 8, 0, TopicSettings()), queries)
    assert leaves(state) == frozen != leaves(model.state())


def test_ever_new_words_and_users_leave_the_state_bounded_and_the_topics_whole(rng):
    model = new_model(4, max_words=2000, max_users=100)
    subject = rng.choice(2, 50_000)
    texts = [f"{text} once{number}" for number, text in enumerate(sentences(rng, subject))]
    learn(model, anonymous(texts).append_column("user", pa.array(np.arange(len(texts)).astype(str))))
    state = model.state()
    assert len(state["words"]["hashes"]) <= 2000
    assert len(state["users"]["hashes"]) <= 100
    assert len(kept(model)) < 5000
    assert model.evicted > 2 * 48_000
    assert model.words([topic_of(model, "t0w1"), topic_of(model, "t1w1")], 1) == [["t0w0"], ["t1w0"]]
