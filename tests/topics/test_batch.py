import math

import numpy as np
import pyarrow as pa
import pytest
from scipy.integrate import quad
from sklearn.metrics import normalized_mutual_info_score

from replay import lda_kendall
from replay.lda_queries import DAY, draw_queries, exponential, power_law
from streamhawkes import InputError, LDAHawkes
from streamhawkes.persistence import checkpoint
from streamhawkes.topics import delays
from streamhawkes.topics.batch import equations
from streamhawkes.topics.batch.variational import TASTE_PRIOR, WORD_PRIOR, Posterior, Queries, sweep

# Two users' queries, as (user, time, words). Two of them are tied.
TINY = [(0, 0.0, [0, 1]), (0, 20.0, [1]), (0, 20.0, [2, 0]), (0, 500.0, [1, 3]), (1, 30.0, [0]), (1, 90.0, [0, 3])]
KERNELS = [  # equations 11 and 12, as the paper writes them
    ({"decay": 0.05}, lambda delay: math.exp(-0.05 * delay)),
    ({"cutoff": 58.0, "exponent": 0.64}, lambda delay: (delay + 58) ** -1.64),
]


@pytest.fixture
def tiny():
    user, time, words = zip(*TINY, strict=True)
    offsets = np.cumsum([0, *map(len, words)])
    queries = Queries(np.array(time), np.ones(6), np.array(user), np.array([0, 4, 6]), offsets, np.concatenate(words))
    membership = np.random.default_rng(0).dirichlet(np.ones(3), 6)
    counts = np.array([sum(membership[n] for n in range(6) if word in words[n]) for word in range(4)])
    return queries, Posterior(
        membership, np.linspace(1, 0.4, 6), counts, np.array([0.002, 0.001]), np.array([0.7, 0.4])
    )


def earlier_than(n):
    return [earlier for earlier in range(n) if TINY[earlier][0] == TINY[n][0]]


@pytest.mark.parametrize(("shape", "kernel"), KERNELS)
def test_equations_7_to_10_equal_brute_force(tiny, shape, kernel):
    queries, posterior = tiny
    phi = posterior.membership
    integral = quad(kernel, 0, math.inf)[0]
    intensity, branching, size = np.zeros((3, 6, 3))
    for n, k in np.ndindex(6, 3):
        user, time, _ = TINY[n]
        beta_m = posterior.influence[user] / integral
        for other in earlier_than(n):
            if TINY[other][1] < time:
                intensity[n, k] += phi[n, k] * phi[other, k] * beta_m * kernel(time - TINY[other][1])
        products = [phi[n, k] * phi[other, k] for other in earlier_than(n) or range(6)]
        branching[n, k] = beta_m * np.mean(products) * integral
        size[n, k] = sum(branching[n, k] ** generation for generation in range(200))
    np.testing.assert_allclose(equations.intensity(queries, posterior, shape), intensity, rtol=1e-6)
    np.testing.assert_allclose(equations.branching(queries, posterior), branching)
    np.testing.assert_allclose(equations.cascade_size(branching), size)


def test_the_papers_forecast_sums_each_users_last_query_with_the_word(tiny):
    sizes = np.array([1.0, 2, 4, 8, 16, 32])
    assert equations.paper_forecast(tiny[0], sizes).tolist() == [4 + 32, 8, 4, 8 + 32]


@pytest.mark.parametrize(("shape", "kernel"), KERNELS)
def test_remaining_equals_brute_force(tiny, shape, kernel):
    queries, posterior = tiny
    expected = np.zeros(3)
    for n, (user, time, _) in enumerate(TINY):
        beta = posterior.influence[user]
        children = beta * quad(kernel, 500 - time, math.inf)[0] / quad(kernel, 0, math.inf)[0]
        expected += posterior.membership[n] * children * sum(beta**generation for generation in range(200))
    np.testing.assert_allclose(equations.remaining(queries, posterior, shape), expected, rtol=1e-5)


def slow_sweep(posterior, density):
    """The new φ of the first user's queries, which see the old φ of all others."""
    phi = posterior.membership
    beta = posterior.influence[0]
    filtered = []
    support = []

    def pull(earlier, later):
        delay = TINY[later][1] - TINY[earlier][1]
        return beta * density[np.searchsorted(delays.EDGES, delay, "right") - 1] * (delay > 0)

    for n in range(4):
        others = [other for other in range(6) if other != n]
        counts = [sum(phi[other] for other in others if word in TINY[other][2]) + np.zeros(3) for word in range(4)]
        likelihood = np.prod([(counts[word] + WORD_PRIOR) / (sum(counts) + 4 * WORD_PRIOR) for word in TINY[n][2]], 0)
        taste = TASTE_PRIOR + sum(posterior.unprompted[other] * phi[other] for other in others[:3])
        rate = posterior.rate[0] * taste / taste.sum() + sum(pull(other, n) * filtered[other] for other in range(n))
        support.append(likelihood / (rate @ likelihood))
        filtered.append(rate * support[n])
    for n in range(4):
        factors = [1 + pull(n, later) * (support[later] - filtered[n] @ support[later]) for later in range(n + 1, 4)]
        weighed = np.prod([filtered[n], *factors], 0)
        yield weighed / weighed.sum()


def test_a_sweep_equals_its_slow_twin(tiny):
    queries, posterior = tiny
    density = delays.density(KERNELS[1][0])
    expected = list(slow_sweep(posterior, density))
    sweep(queries, posterior, posterior.counts.sum(0), density, np.zeros(delays.BINS))
    np.testing.assert_allclose(posterior.membership[:4], expected)
    np.testing.assert_allclose(posterior.counts[1], posterior.membership[[0, 1, 3]].sum(0))


@pytest.mark.parametrize(
    ("draw", "kernel", "shape"),
    [
        (power_law(20, 1.0), "power_law", {"cutoff": 20, "exponent": 1}),
        (exponential(0.1), "exponential", {"decay": 0.1}),
    ],
)
def test_topics_kernel_and_each_users_influence_are_recovered(draw, kernel, shape):
    rng = np.random.default_rng(0)
    calm, keen = (draw_queries(rng, 100, [branching] * 4, sessions=40, delays=draw) for branching in (0.2, 0.7))
    keen = keen.set_column(1, "user", pa.array("keen" + keen["user"].to_numpy()))
    log = pa.concat_tables([calm, keen]).sort_by("time")
    model = LDAHawkes(4, kernel=kernel).fit(log)
    is_keen = np.char.startswith(log["user"].to_numpy().astype(str), "keen")
    influence = model.queries["influence"].to_numpy()
    assert normalized_mutual_info_score(log["topic"], model.queries["topic"]) > 0.9
    assert sorted(words[0] for words in model.topics["words"].to_pylist()) == ["t0w0", "t1w0", "t2w0", "t3w0"]
    assert model.shape == pytest.approx(shape, rel=0.2)
    assert [influence[~is_keen].mean(), influence[is_keen].mean()] == pytest.approx([0.2, 0.7], abs=0.05)
    assert model.topics["rate"].to_numpy().sum() == pytest.approx(len(log) / DAY, rel=0.1)


def test_only_the_time_aware_forecast_knows_that_a_story_is_over():
    bursts = [
        (start + 5.0 * n, f"{text}{n % 20}", text) for start, text in ((0, "race"), (DAY, "storm")) for n in range(200)
    ]
    model = LDAHawkes(2).fit(dict(zip(("time", "user", "text"), map(list, zip(*bursts, strict=True)), strict=True)))
    race, storm = model.terms.sort_by("key").to_pylist()
    assert race["count"] == storm["count"] == 200
    assert race["paper_forecast"] > storm["paper_forecast"] / 2
    assert race["remaining"] < storm["remaining"] / 100


def test_weights_count_and_a_log_without_users_has_no_branching():
    model = LDAHawkes(3).fit({"time": [2, 1, 3], "text": ["red fire", "fire", None], "weight": [10**9, 2, 1]})
    assert model.terms.select(["key", "count"]).to_pydict() == {"key": ["fire", "red"], "count": [10**9 + 2, 10**9]}
    assert model.terms["paper_forecast"].null_count == 2
    assert model.topics["branching"].null_count == len(model.topics) > 0


def test_spare_topics_are_not_filled_with_repeats():
    rng, size, ranks = np.random.default_rng(0), 20_000, np.arange(1, 11)
    themes = rng.integers(12, size=size)
    words = ranks[np.argsort(rng.exponential(size=(size, len(ranks))) * ranks)[:, :3]]  # the earlier ones more often
    texts = [" ".join(f"t{theme}w{word}" for word in own) for theme, own in zip(themes, words, strict=True)]
    users = rng.integers(2000, size=size)
    users += np.where(rng.random(size) < 0.8, themes - users % 12, 0)  # most keep to one theme
    log = {"time": np.sort(rng.uniform(0, 7 * DAY, size)), "user": users, "text": texts}
    topics = LDAHawkes(20, sweeps=5).fit(log).topics
    assert sorted(words[0] for words in topics["words"].to_pylist()) == sorted(f"t{theme}w1" for theme in range(12))


def test_a_model_shows_itself():
    model = LDAHawkes(2, tokenizer=str.split)
    assert repr(model) == "<LDAHawkes: up to 2 topics, not fitted>"
    model.fit({"time": [1, 2, 3], "user": ["ann", "ann", "bob"], "text": ["<b> fire", "<b> fire", "goal"]})
    assert repr(model) == "<LDAHawkes: 2 topics and 3 terms in 3 queries>"
    assert "&lt;b&gt;" in model._repr_html_()
    assert model.plot("forecasts").axes[0].get_xlabel() == "queries so far"
    assert sum(bar.get_height() for bar in model.plot().axes[0].patches) == 3
    with pytest.raises(InputError, match="choose topic_certainty or forecasts"):
        model.plot("network")


def test_one_query_is_enough():
    assert LDAHawkes().fit({"time": [0], "user": ["ann"], "text": ["有馬記念"]}).topics["words"].to_pylist() == [
        ["有馬記念"]
    ]


def test_a_saved_model_loads_as_it_was_without_its_users_names(tmp_path):
    log = draw_queries(np.random.default_rng(0), 10, [0.5, 0.5])
    log = log.set_column(1, "user", pa.array("secret" + log["user"].to_numpy()))
    model = LDAHawkes(3, kernel="exponential", phrases=["w0 w1"]).fit(log)
    model.save(tmp_path / "model")
    loaded = LDAHawkes.load(tmp_path / "model")
    assert (loaded.terms, loaded.topics, loaded.queries) == (model.terms, model.topics, model.queries)
    assert loaded.fit(log[::-1]).terms == model.terms
    assert b"secret" not in (tmp_path / "model").read_bytes()


def test_mistakes_are_named(tmp_path):
    checkpoint.write(tmp_path / "other", {"engine": {}})
    for mistake, message in [
        (lambda: LDAHawkes(0), "topics must be a whole number"),
        (lambda: LDAHawkes().terms, "has not been fitted"),
        (lambda: LDAHawkes().fit({"time": [1], "item": ["a"]}), "needs texts"),
        (lambda: LDAHawkes().fit({"time": [1], "text": ["the"]}), "no text has a term"),
        (lambda: LDAHawkes.load(tmp_path / "other"), "holds a saved engine"),
    ]:
        with pytest.raises(InputError, match=message):
            mistake()


def test_the_papers_tables_are_printed(capsys):
    lda_kendall.main(["--users", "40", "--trials", "1"])
    rows = [line.strip("| ").split(" | ") for line in capsys.readouterr().out.splitlines() if line.startswith("| 40")]
    assert np.shape(rows) == (2, 1 + len(lda_kendall.COLUMNS))
    assert all(0.2 < float(cell) < 1 for row in rows for cell in row[1:])
