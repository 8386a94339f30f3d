"""A reader's place in a partition, and where it continues when the partition's log has changed under it."""

from typing import NamedTuple, Self

from kafka import TopicPartition

# Offsets that have yet to be looked up, as the partition's leader has not been asked.
START = -1  # where the source's `start` says
OLDEST = -2


class Cursor(NamedTuple):
    """A checkpoint holds the first four fields."""

    offset: int  # of the next record to fetch
    counted: int = 0  # skipped and rejected records count when fetched; those before this offset have been counted
    epoch: int = -1  # the leader epoch of the record before `offset`, or -1 if it is not known
    topic_id: str | None = None  # a topic that is deleted and created again gets another
    end: int | None = None  # the offset after the last committed record; None until the leader has been asked

    @property
    def has_unfetched(self) -> bool:
        return self.end is None or self.offset < self.end

    def advanced(self, offset: int, epoch: int) -> Self:
        return self._replace(
            offset=offset, counted=max(self.counted, offset), epoch=epoch if offset > self.offset else self.epoch
        )


class Recovery(NamedTuple):
    cursor: Cursor
    warning: str = ""
    lost: int = 0  # records that were deleted before they were read


def label(partition: TopicPartition) -> str:
    return f"{partition.topic}/{partition.partition}"


def after_recreation(topic_id: str | None) -> Recovery:
    return Recovery(Cursor(OLDEST, topic_id=topic_id), "the topic was created anew, and is read from its beginning")


def after_truncation(cursor: Cursor, end: int, epoch: int = -1) -> Recovery:
    """The records that were read from offset `end` on are gone from the log, and others take their offsets."""
    rewound = Cursor(min(cursor.offset, end), min(cursor.counted, end), epoch, cursor.topic_id)
    if end >= cursor.offset:
        return Recovery(rewound)
    gone = f"offsets {end} to {cursor.offset - 1}"
    return Recovery(rewound, f"the broker has lost {gone}, which stay counted; continuing from {end}")


def after_out_of_range(cursor: Cursor, oldest: int, end: int, topic_id: str | None) -> Recovery:
    """The leader refused the cursor. Its log holds the offsets from `oldest` up to `end`."""
    if cursor.offset < oldest:
        lost = oldest - cursor.offset
        gap = f"{lost:,} records (offsets {cursor.offset} to {oldest - 1})"
        moved = Cursor(oldest, cursor.counted, topic_id=cursor.topic_id)
        return Recovery(moved, f"{gap} passed out of retention before they were read", lost)
    # Without a topic id, the size of the loss decides: a crash or an unclean election loses only a log's tail.
    if cursor.topic_id is None and end < cursor.offset / 2:
        return after_recreation(topic_id)
    return after_truncation(cursor, end)
