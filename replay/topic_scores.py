"""How well the online topic model alone finds a labelled log's stories, as they are and made harder."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sklearn.metrics import normalized_mutual_info_score

from replay.lda_queries import DAY, draw_queries
from replay.trials import Scores, Trial, Value
from streamhawkes._numba.compiling import Floats, Hashes, Ints
from streamhawkes._numba.hashing import hash_strings
from streamhawkes.text.terms import Terms, Tokenizer
from streamhawkes.topics.online.model import TopicModel
from streamhawkes.topics.settings import DEFAULT_TOPICS, TopicSettings

CHATTER = -1  # the label of a text that belongs to no story
FEW_STORIES = 32  # a log with no more is also scored with so short a list of topics
DISCLAIMER = (
    " This message and any attachments are confidential and intended solely for the addressee. If you received it in"
    " error, please notify the sender immediately and delete all copies. Unauthorised disclosure is prohibited."
)


class Stream(NamedTuple):
    time: Floats
    terms: Terms
    label: Ints
    user: Hashes | None = None


def stream_of(time: Floats, texts: list[str], label: Ints) -> Stream:
    order = np.argsort(time, kind="stable")
    return Stream(time[order], Tokenizer()(pa.array(texts).take(order)), label[order])


def topics_of(stream: Stream, max_topics: int = DEFAULT_TOPICS) -> Ints:
    """The topic that each text gets as it arrives. A text without one is a topic of its own."""
    found = TopicModel(max_topics, 0, TopicSettings()).assign(stream.time, stream.terms, stream.user).topic
    return np.where(found < 0, -1 - np.arange(len(found)), found)


def b_cubed(stream: Stream) -> float:
    """B-cubed F over the labelled texts. Chatter in a story's topic lowers its precision."""
    label, found = (np.unique(column, return_inverse=True)[1] for column in (stream.label, topics_of(stream)))
    _, cell, size = np.unique(label * len(found) + found, return_inverse=True, return_counts=True)
    precision, recall = (
        (size[cell] / np.bincount(column)[column])[stream.label != CHATTER].mean() for column in (found, label)
    )
    return float(2 * precision * recall / (precision + recall))


def agreement(stream: Stream, max_topics: int) -> float:
    """Normalised mutual information, over the second half."""
    half = len(stream.time) // 2
    return float(normalized_mutual_info_score(stream.label[half:], topics_of(stream, max_topics)[half:]))


def log_scores(log: pa.Table, chatter: list[str]) -> Scores:
    """`log` has `time` in epoch seconds, `text` and, if its stories are known, `label`."""
    time = log["time"].to_numpy().astype(float)
    texts = log["text"].to_pylist()
    if "label" not in log.column_names:
        return {"no catch-alls": partial(_outside_largest, stream_of(time, texts, np.zeros(len(log), int)))}
    rng = np.random.default_rng(0)
    label = np.unique(log["label"].to_numpy(), return_inverse=True)[1]
    overlaid = np.empty(len(time))
    for story, size in enumerate(np.bincount(label)):
        overlaid[label == story] = np.linspace(0, 30 * DAY, size)
    streams = {
        "as it is": stream_of(time, texts, label),
        "reversed": stream_of(-time, texts, label),
        "all at once": stream_of(overlaid, texts, label),
        "half with a disclaimer": stream_of(time, [text + DISCLAIMER * (rng.random() < 0.5) for text in texts], label),
    }
    if chatter:
        streams["in chatter"] = stream_of(
            np.r_[time, rng.uniform(time.min(), time.max(), len(chatter))],
            texts + chatter,
            np.r_[label, np.full(len(chatter), CHATTER)],
        )
    scores: Scores = {name: partial(b_cubed, stream) for name, stream in streams.items()}
    for name in ("as it is", "all at once") if label.max() < FEW_STORIES else ():
        scores[f"{name}, short list"] = partial(agreement, streams[name], FEW_STORIES)
    return scores


def _outside_largest(stream: Stream) -> float:
    """The share of texts that are not in the ten largest topics, which in a stream of chatter are catch-alls."""
    found = topics_of(stream)
    return float(1 - np.sort(np.unique(found, return_counts=True)[1])[-10:].sum() / len(found))


def simulated_scores(seed: int) -> Scores:
    """Search queries by users, and streams that are rare in the logs but must not go wrong."""
    rng = np.random.default_rng(seed)
    scores: Scores = {}
    for topics in (20, 100):
        branching = np.linspace(0.2, 0.8, topics)
        queries = draw_queries(rng, 10_000, branching, sessions=5).combine_chunks()
        time, user, text, label = (queries[name].chunk(0) for name in ("time", "user", "text", "topic"))
        short = pc.replace_substring_regex(text, r" \w+$", "")  # one to three words
        stream = Stream(time.to_numpy(), Tokenizer()(short), label.to_numpy(), hash_strings(user))
        scores[f"queries on {topics} topics"] = partial(agreement, stream, topics)
        scores[f"branching of {topics} topics"] = partial(_branching_accuracy, stream, branching)

    is_news = rng.random(10_000) < 0.002
    copies = np.where(is_news, "volcano erupts", "football goal").tolist()
    scores["copies"] = partial(b_cubed, stream_of(np.arange(10_000.0), copies, is_news.astype(int)))
    films = np.where(is_news, "earthquake", [f"film{n} cast{n}" for n in rng.integers(300, size=10_000)]).tolist()
    scores["a rare query"] = partial(b_cubed, stream_of(np.arange(10_000.0), films, np.where(is_news, 0, CHATTER)))
    scores["a second earthquake"] = partial(b_cubed, _two_earthquakes(rng))
    return scores


def _branching_accuracy(stream: Stream, branching: Floats) -> float:
    """1 less the mean error of the branching factor of each query's topic, over the second half."""
    model = TopicModel(len(branching), 0, TopicSettings())
    errors = model.branching(model.assign(stream.time, stream.terms, stream.user).topic) - branching[stream.label]
    return float(1 - np.nanmean(np.abs(errors[len(errors) // 2 :])))


def _two_earthquakes(rng: np.random.Generator) -> Stream:
    """Half a day apart, in slow chatter. They share half their words."""
    texts = [" ".join(f"word{n}x" for n in rng.integers(9999, size=6)) for _ in range(1200)]
    for place in ("japan tokyo honshu", "chile santiago valparaiso"):
        words = f"earthquake magnitude strikes {place}".split()
        texts += [" ".join([*rng.choice(words, 4, replace=False), f"word{rng.integers(9999)}x"]) for _ in range(300)]
    hours = np.r_[rng.uniform(0, 40, 1200), rng.uniform(26, 26.5, 300), rng.uniform(38, 38.5, 300)]
    return stream_of(3600 * hours, texts, np.repeat([CHATTER, 0, 1], [1200, 300, 300]))


def _without(rule: str, **constants: Value) -> Trial:
    """A constant is named as `module__CONSTANT`."""
    full_names = (f"streamhawkes.topics.online.{name.replace('__', '.')}" for name in constants)
    return Trial(rule, dict(zip(full_names, constants.values(), strict=True)))


NEVER = 1e18
TRIALS = [
    _without("the cosine", posterior__COSINE_WEIGHT=(0, 0), posterior__NEW_TOPIC=(0.5, -1)),
    _without("the least cosine", posterior__LEAST_COSINE=1e-9),
    _without("births by fit", posterior__NEW_PER_FIT=(0, 0), posterior__NEW_TOPIC=(-4.6, -10.9)),
    _without("births by length", posterior__NEW_PER_LENGTH=0, posterior__NEW_TOPIC=(-0.5, -7.5)),
    _without("the closest fit", posterior__FIT_BOUNDS=(-1.8, 0)),
    _without("the listed margin", posterior__LISTED_MARGIN=(0, 0)),
    _without("two memories of shares", posterior__RECENT_MEMORY=(750, 750)),
    _without("the words' weight", posterior__WORDS_WEIGHT=(1, 1)),
    _without("redundancy", posterior__REDUNDANCY=0),
    _without("dominance", posterior__DOMINANCE=0),
    _without("the share's weight", posterior__SHARE_WEIGHT=1),
    _without("the share's prior", posterior__SHARE_PRIOR=0.001),
    _without("the dormant share", posterior__DORMANT=1e-9),
    _without("repeats joining", posterior__REPEAT_COSINE=NEVER),
    _without("centrality", drift__LOW=0),
    _without("lateness", drift__LATE=NEVER),
    _without("templates", templates__TEMPLATE_WORDS=NEVER, templates__MOST_TEXTS=NEVER),
    _without("a learned taste prior", history__TASTE_STEP=0),
    _without("each user's own rate", history__RATE_PRIOR=1e9),
    _without("the prior of branching", history__BRANCHING_PRIOR=0.01),
    _without("coherence before listing", lifecycle__SURPLUS_REPEATS=-NEVER),
    _without("a margin for replacement", lifecycle__REPLACEMENT=1),
    _without("merging", similarity__TWIN_COSINE=(NEVER, NEVER)),
    _without(
        "crowding and the loosest fit",  # either makes up for the other
        similarity__CROWDED_TWINS=(0, 0),
        posterior__FIT_BOUNDS=(-NEVER, -0.6),
        posterior__NEW_TOPIC=(1.2, -5.9),
    ),
    _without("shares fading with time", step__RECENT_SECONDS=NEVER),
    _without("lasting counts fading", step__LASTING_MEMORY=NEVER),
    _without("teaching by certainty", step__CERTAINTY=(0, 0)),
    _without("teaching by surprise", step__SURPRISE=(0, 0)),
    _without("the weight of own words", update__OWN_WORDS=1),
    _without("vagueness", update__VAGUENESS=0),
    _without("novelty", update__NOVELTY=0),
    _without("the young mass", update__YOUNG_MASS=0),
    _without("the corpus's prior", words__PRIOR_CORPUS=0, words__PRIOR_USES=0),
]
