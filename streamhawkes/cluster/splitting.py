"""A batch, tokenised, hashed and cut into a part for each worker. It is a pure function, so Ray may run it again."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamhawkes._numba.compiling import Hashes
from streamhawkes.cluster.serialisation import pack, unpack
from streamhawkes.engine.intake.admission import Admitted
from streamhawkes.engine.intake.segments import SegmentChanges
from streamhawkes.engine.key_batch import KeyBatch, Share, key_hashes
from streamhawkes.engine.pipeline import Pipeline
from streamhawkes.engine.tally import EVERY_EVENT
from streamhawkes.text.terms import Tokenizer
from streamhawkes.topics.settings import TopicSettings
from streamhawkes.tracking.occurrences import Occurrences

_tokenizer = cache(Tokenizer)


class Counts(NamedTuple):
    """The arguments of `Pipeline.track_shares`."""

    shares: list[Share]  # with all of the events counted, and only one shard's occurrences
    changes: SegmentChanges | None


Change = Callable[[Pipeline], None]
Task = Counts | KeyBatch | Change  # for a shard, for the topic worker, or for every worker


def split(shards: int, settings: TopicSettings, batch: list[bytes]) -> list[bytes]:
    """A batch is a list of packed `Admitted` events and changes. The shards' parts come first, the topics' last."""
    pieces = [
        _split_events(shards, settings, piece) if isinstance(piece, Admitted) else [piece] * (shards + 1)
        for piece in map(unpack, batch)
    ]
    return [pack(part) for part in zip(*pieces, strict=True)]


def _split_events(shards: int, settings: TopicSettings, admitted: Admitted) -> list[Task]:
    text = admitted.events.text
    batch = KeyBatch.of(admitted, None if text is None else _tokenizer(settings.stop_words, settings.phrases)(text))
    changes = batch.segments.changes if batch.segments else None
    parts = [Counts([], changes) for _ in range(shards)]
    [keeps_tally] = _shard_of(key_hashes("watches", [EVERY_EVENT]), shards)
    for share in batch.shares():
        pieces = {kind: _by_shard(occurrences, shards) for kind, occurrences in share.occurrences.items()}
        for index, part in enumerate(parts):
            own = {kind: each[index] for kind, each in pieces.items()}
            part.shares.append(
                share._replace(occurrences=own, to_tally=share.to_tally if index == keeps_tally else None)
            )
    return [*parts, batch]


def _shard_of(keys: Hashes, shards: int) -> NDArray[np.uint16]:
    """By a key's high bits. Saved states depend on this."""
    return ((keys >> np.uint64(32)) * np.uint64(shards) >> np.uint64(32)).astype(np.uint16)


def _by_shard(occurrences: Occurrences, shards: int) -> list[Occurrences]:
    shard = _shard_of(occurrences.key, shards)
    edges = np.bincount(shard, minlength=shards).cumsum()[:-1]
    return [occurrences[rows] for rows in np.split(shard.argsort(kind="stable"), edges)]
