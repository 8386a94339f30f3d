"""Driving the online model with a table of queries."""

import numpy as np
import pyarrow as pa

from replay.lda_queries import draw_texts
from streamhawkes._numba.hashing import hash_strings
from streamhawkes.text.terms import Tokenizer
from streamhawkes.topics.online.model import TopicModel
from streamhawkes.topics.settings import DEFAULT_TOPICS, TopicSettings

TOKENIZER = Tokenizer()


def new_model(max_topics=DEFAULT_TOPICS, **settings):
    return TopicModel(max_topics, 0, TopicSettings(**settings))


def assign(model, table, private=False):
    columns = {name: table[name].combine_chunks() for name in table.column_names}
    user = hash_strings(columns["user"]) if "user" in columns else None
    weight = columns["weight"].to_numpy() if "weight" in columns else None
    return model.assign(columns["time"].to_numpy(), TOKENIZER(columns["text"]), user, weight, columns["text"], private)


def learn(model, table):
    return assign(model, table).topic


def written_by(users, texts):
    return anonymous(texts).append_column("user", pa.array(users, pa.string()))


def kept(model):
    """The listed ids, and those that may yet be listed."""
    topics = model.state()["topics"]
    return topics["id"][topics["forward"] == np.arange(len(topics))]


def topic_of(model, term):
    return model.topics_of(pa.array([term]))[0]


def anonymous(texts):
    return pa.table({"time": np.arange(len(texts), dtype=float), "text": pa.array(texts, pa.string())})


def sentences(rng, subject):
    """Like headlines: three of the subject's five main words, and some of its rarer ones and of everyone's."""
    main = np.argsort(rng.random((len(subject), 5)) * np.arange(2, 7))[:, :3]
    others = draw_texts(rng, subject, 6)
    return [
        " ".join([*(f"t{own}w{word}" for word in words), rest])
        for own, words, rest in zip(subject, main, others, strict=True)
    ]


def learn_about(model, rng, subjects, count, chances=None):
    """Learn `count` sentences without users on some of `subjects`. Returns each one's subject and topic."""
    subject = rng.choice(subjects, count, p=chances)
    return subject, learn(model, anonymous(sentences(rng, subject)))


def commonest(values):
    return np.bincount(values).argmax()


def leaves(tree):
    """A saved state as plain values that `==` compares bit for bit."""
    if isinstance(tree, dict):
        return {name: leaves(branch) for name, branch in tree.items()}
    if isinstance(tree, np.ndarray):
        return [tree[name].tobytes() for name in tree.dtype.names] if tree.dtype.names else tree.tobytes()
    return tree.to_pylist() if isinstance(tree, pa.Array) else tree
