"""How well the online topic model alone finds a labelled log's stories, as they are and made harder."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from sklearn.metrics import normalized_mutual_info_score

from replay.lda_queries import DAY, draw_queries
from replay.trials import Scores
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


def log_scores(path: Path, log: pa.Table, chatter: list[str]) -> Scores:
    """`log` has `time` in epoch seconds, `text` and `label`."""
    rng = np.random.default_rng(0)
    time = log["time"].to_numpy().astype(float)
    texts = log["text"].to_pylist()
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
    return {f"{path.name.split('.')[0]}, {name}": score for name, score in scores.items()}


def simulated_scores(seed: int) -> Scores:
    """Search queries by users, on 20 and on 100 topics."""
    scores: Scores = {}
    for topics in (20, 100):
        queries = draw_queries(np.random.default_rng(seed), 5000, [0.6] * topics, sessions=8).combine_chunks()
        time, user, text, label = (queries[name].chunk(0) for name in ("time", "user", "text", "topic"))
        stream = Stream(time.to_numpy(), Tokenizer()(text), label.to_numpy(), hash_strings(user))
        scores[f"queries on {topics} topics, seed {seed}"] = partial(agreement, stream, topics)
    return scores
