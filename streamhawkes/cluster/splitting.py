"""A batch, tokenised, hashed and cut into a part for each worker. It is a pure function, so Ray may run it again."""

from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from streamhawkes.cluster.serialisation import pack, unpack
from streamhawkes.engine.key_batch import Keyed
from streamhawkes.engine.lists import Feed, deal
from streamhawkes.engine.segments import Change, Seating
from streamhawkes.events import Events
from streamhawkes.snapshot import Kind
from streamhawkes.text.terms import Terms, Tokenizer
from streamhawkes.topics.settings import TopicSettings
from streamhawkes.tracking.occurrences import Occurrences

_tokenizer = cache(Tokenizer)


class ForShard(NamedTuple):
    changes: list[Change]
    feeds: list[Feed]  # with all of the events counted, and only this shard's occurrences
    starts: list[tuple[str | None, Kind, float]]  # the first time of each segment and kind, in any shard


class ForTopics(NamedTuple):
    changes: list[Change]
    texts: tuple[Events, Terms, Seating | None] | None  # the events have only times, hashed users and weights


def split(shards: int, settings: TopicSettings, batch: list[bytes]) -> list[bytes]:
    """A batch is a list of packed events, each with its seating. The shards' parts come first, the topics' last."""
    pieces = [_split_one(shards, settings, *unpack(piece)) for piece in batch]
    return [pack(part) for part in zip(*pieces, strict=True)]


def _split_one(
    shards: int, settings: TopicSettings, events: Events, seating: Seating | None
) -> list[ForShard | ForTopics]:
    keyed, texts = Keyed(events), None
    if events.text is not None:
        keyed.add_terms(terms := _tokenizer(settings.stop_words, settings.phrases)(events.text))
        user = None if events.user is None else pa.array(keyed.user)
        texts = Events(events.time, user=user, weight=events.weight), terms, seating
    changes, feeds = deal(keyed, seating)
    starts = [(feed.segment, kind, float(o.time[0])) for feed in feeds for kind, o in feed.occurrences.items() if o]
    parts = [ForShard(changes, [feed._replace(occurrences={}) for feed in feeds], starts) for _ in range(shards)]
    for place, feed in enumerate(feeds):
        for kind, occurrences in feed.occurrences.items():
            for part, own in zip(parts, _by_shard(occurrences, shards), strict=True):
                part.feeds[place].occurrences[kind] = own
    return [*parts, ForTopics(changes, texts)]


def _by_shard(occurrences: Occurrences, shards: int) -> list[Occurrences]:
    """By a key's high bits, as its low ones place it in a shard's hash table. Saved states depend on this."""
    shard = ((occurrences.key >> np.uint64(32)) * np.uint64(shards) >> np.uint64(32)).astype(np.uint16)
    edges = np.bincount(shard, minlength=shards).cumsum()[:-1]
    return [occurrences[rows] for rows in np.split(shard.argsort(kind="stable"), edges)]
