from itertools import pairwise

import numpy as np
import pyarrow as pa
import pytest
from sklearn.metrics import normalized_mutual_info_score

from replay.lda_queries import DAY, draw_queries, draw_texts, exponential, power_law
from streamhawkes._numba.hashing import hash_strings
from streamhawkes.persistence import checkpoint
from streamhawkes.topics.online.model import TopicModel
from streamhawkes.topics.settings import TopicSettings
from tests.topics.streams import anonymous, commonest, learn, learn_about, leaves, new_model

BRANCHING = np.linspace(0.2, 0.8, 6)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def topic_of(model, term):
    return model.topic_of(hash_strings(pa.array([term])))[0]


def test_planted_topics_their_names_and_their_branching_are_found(rng):
    queries, model = draw_queries(rng, 2000, BRANCHING), new_model(10)
    found, planted = learn(model, queries)[-20_000:], queries["topic"].to_numpy()[-20_000:]
    ids = [commonest(found[planted == topic]) for topic in range(6)]
    assert normalized_mutual_info_score(planted, found) > 0.9
    assert model.words(ids, 2) == [[f"t{topic}w0", f"t{topic}w1"] for topic in range(6)]
    assert model.branching(ids) == pytest.approx(BRANCHING, abs=0.05)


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
    assert model.shape == pytest.approx(expected, rel=0.2)


def test_fixed_parameters_stay(rng):
    model = new_model(cutoff=5, exponent=2)
    learn(model, draw_queries(rng, 100, BRANCHING))
    assert model.shape == {"cutoff": 5, "exponent": 2}


def test_a_gap_of_decades_leaves_the_branching_right(rng):
    first, second = (draw_queries(rng, 1000, [0.5] * 4) for _ in range(2))
    second = second.set_column(0, "time", pa.array(second["time"].to_numpy() + 30 * 365 * DAY))
    model = new_model(4)
    learn(model, first)
    learn(model, second)
    assert model.branching(model.live()) == pytest.approx([0.5] * 4, abs=0.08)


@pytest.mark.parametrize("seed", range(5))
def test_a_new_story_soon_takes_the_slot_of_a_dead_one(seed):
    model, rng = new_model(4), np.random.default_rng(seed)
    subject, found = learn_about(model, rng, [0, 1, 2, 3], 6000)
    old = [commonest(found[subject == number][-200:]) for number in range(4)]
    learn_about(model, rng, [0, 1, 2], 2000)
    subject, found = learn_about(model, rng, [0, 1, 2, 4], 3000, [0.32, 0.32, 0.31, 0.05])
    story = found[subject == 4]
    new = commonest(story)
    assert new > max(old)
    assert np.argmax(story == new) < 48
    assert model.live().tolist() == sorted([*old[:3], new])
    assert model.words([*old, new], 1) == [["t0w0"], ["t1w0"], ["t2w0"], [], ["t4w0"]]


def test_a_story_that_returns_has_its_old_id(rng):
    model = new_model(16)
    subject, found = learn_about(model, rng, [0, 1, 2], 4000)
    old = commonest(found[subject == 2][-200:])
    learn_about(model, rng, [0, 1], 4000)
    subject, found = learn_about(model, rng, [0, 1, 2], 1000)
    assert np.mean(found[subject == 2] == old) > 0.9


def test_a_topic_of_two_subjects_splits(rng):
    model = new_model(4)
    learn_about(model, rng, [2], 500)
    halves = draw_texts(rng, np.repeat([0], 3000), 3), draw_texts(rng, np.repeat([1], 3000), 3)
    learn(model, anonymous([f"{one} {other}" for one, other in zip(*halves, strict=True)]))
    assert topic_of(model, "t0w0") == topic_of(model, "t1w0")
    learn_about(model, rng, [0, 1, 2], 6000)
    assert len({topic_of(model, f"t{subject}w0") for subject in range(3)}) == 3


def test_a_term_that_moves_shows_it(rng):
    model = new_model(4)
    learn_about(model, rng, range(4), 4000)
    for home, count in (0, 4000), (1, 120):
        subject = rng.choice(4, count)
        texts = draw_texts(rng, subject, 6)
        learn(model, anonymous([text + " apple" * int(own == home) for text, own in zip(texts, subject, strict=True)]))
        assert topic_of(model, "apple") == topic_of(model, f"t{home}w0") != topic_of(model, f"t{1 - home}w0")
    assert topic_of(model, "unheard") == -1


@pytest.mark.parametrize("user", [None, "bot"])
def test_one_repeated_text_is_one_topic(user):
    model, table = new_model(), anonymous(["same old words"] * 300_000)
    found = learn(model, table.append_column("user", pa.array([user] * len(table), pa.string())))
    assert set(found) == set(model.live()) == {0}
    assert model.words([0]) == [["old", "words"]]
    assert np.isnan(model.branching([0])[0]) if user is None else 0 <= model.branching([0])[0] <= 1


@pytest.mark.parametrize("signed", [False, True])
def test_news_in_a_stream_of_one_text_is_the_second_topic(rng, signed):
    is_news = (np.arange(10_000) > 9500) & (rng.random(10_000) < 0.04)
    table = anonymous(np.where(is_news, "volcano erupts", "football goal"))
    model, users = new_model(32), pa.array(rng.integers(5000, size=len(table)).astype(str))
    found = learn(model, table.append_column("user", users) if signed else table)
    assert set(found[~is_news]) == {0}
    assert set(found[is_news][8:]) == {1}
    assert model.live().tolist() == [0, 1]


def test_rows_without_terms_have_no_topic():
    model = new_model()
    assert learn(model, anonymous([])).tolist() == model.live().tolist() == model.words([]) == []
    assert topic_of(model, "fire") == -1
    assert learn(model, anonymous([None, "", "fire", "😂"])).tolist() == [-1, -1, 0, -1]


def test_a_weight_acts_as_so_many_rows(rng):
    queries = draw_queries(rng, 30, BRANCHING)
    weight = rng.integers(1, 4, len(queries))
    weighted, repeated = new_model(cutoff=58, exponent=0.64), new_model(cutoff=58, exponent=0.64)
    found = learn(weighted, queries.append_column("weight", pa.array(weight)))
    assert np.array_equal(
        found, learn(repeated, queries.take(np.repeat(np.arange(len(queries)), weight)))[weight.cumsum() - 1]
    )
    assert leaves(weighted.state()["words"]) == leaves(repeated.state()["words"])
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
    stream, whole, pieces, found = awkward_stream(rng), new_model(**limits), new_model(**limits), []
    expected = learn(whole, stream)
    cuts = [0, 1, 2, 2, *np.sort(rng.integers(2, len(stream), 25)), len(stream)]
    for start, stop in pairwise(cuts):
        found.extend(learn(pieces, stream[start:stop]))
        assert all(pieces.words(pieces.live())) or limits
        assert not np.isinf(pieces.branching(pieces.live())).any()
        topic_of(pieces, "w0")
        checkpoint.write(tmp_path / "state", pieces.state())
        pieces = TopicModel.from_state(checkpoint.read(tmp_path / "state"), 8, 0, TopicSettings(**limits))
    assert np.array_equal(found, expected)
    assert leaves(pieces.state()) == leaves(whole.state())
    assert all(np.isfinite(column).all() for column in whole.state()["slots"].values())
    assert bool(whole.evicted) == bool(limits)


def test_a_state_is_a_copy(rng):
    model, queries = new_model(), draw_queries(rng, 20, BRANCHING)
    learn(model, queries)
    state = model.state()
    frozen = leaves(state)
    learn(model, queries)
    learn(TopicModel.from_state(state, 8, 0, TopicSettings()), queries)
    assert leaves(state) == frozen != leaves(model.state())


def test_ever_new_words_and_users_leave_the_state_bounded_and_the_topics_whole(rng):
    model, subject = new_model(4, max_words=2000, max_users=100), rng.choice(2, 50_000)
    texts = [f"{text} once{number}" for number, text in enumerate(draw_texts(rng, subject))]
    learn(model, anonymous(texts).append_column("user", pa.array(np.arange(len(texts)).astype(str))))
    state = model.state()
    assert len(state["words"]["keys"]) <= 2000
    assert len(state["users"]["keys"]) <= 100
    assert model.evicted > 2 * 48_000
    assert model.words([topic_of(model, "t0w1"), topic_of(model, "t1w1")], 1) == [["t0w0"], ["t1w0"]]
