"""When a live source's failures are no longer a few bad records, but something that an operator must mend."""

import re
from collections import Counter
from typing import Any

from streamhawkes.events.messages.parser import Remarks

_ENOUGH_REJECTED = 10  # in batches that were mostly rejected, one after another
_ENOUGH_UNFIT = 100  # in a row; more, as a healthy stream may mix in records of other kinds
_SKIPPED_FOR_EACH = 100  # rejected record; with more, a filter is why there are no events
_MOST_KINDS = 50  # of reasons that are told apart
_QUOTED = r"""(?<!\w)('.*'|".*")"""


class Failures:
    """One thread at a time tells it of batches, and any may ask."""

    def __init__(self) -> None:
        self.problem: str | None = None
        self._kinds: dict[str, tuple[str, int]] = {}  # each kind of reason's newest example and count
        self._has_accepted = False
        self._rejected = 0  # this and the next since the last good batch
        self._unfit = 0

    def count(self, reason: str) -> None:
        kind = _kind(reason)
        if kind not in self._kinds and len(self._kinds) >= _MOST_KINDS:
            kind = reason = "other reasons"
        self._kinds[kind] = (reason, self._kinds.get(kind, ("", 0))[1] + 1)

    def by_reason(self) -> list[dict[str, Any]]:
        kinds = sorted(self._kinds.copy().values(), key=lambda kind: -kind[1])
        return [{"reason": reason, "count": count} for reason, count in kinds]

    def state(self) -> list[tuple[str, str, int]]:
        """The reasons and their counts, without the values that they quote from users' records."""
        return [(kind, re.sub(_QUOTED, "'…'", reason), count) for kind, (reason, count) in self._kinds.copy().items()]

    def restore(self, state: list[tuple[str, str, int]]) -> None:
        self._kinds |= {kind: (reason, count) for kind, reason, count in state}

    def judge(self, batch: Remarks) -> None:
        """Set `problem` once records keep failing, and clear it at the first batch that mostly gives events."""
        self._has_accepted |= batch.accepted > 0
        if len(batch.rejections) > max(batch.accepted, batch.skipped / _SKIPPED_FOR_EACH):
            self._rejected += len(batch.rejections)
            if self._rejected >= _ENOUGH_REJECTED or not self._has_accepted:
                self.problem = _most_rejected(batch)
                return
        elif batch.accepted:
            self._rejected = self._unfit = 0
            self.problem = None
        if batch.problem:
            self._unfit += batch.skipped
            if batch.is_unusable or self._unfit >= _ENOUGH_UNFIT:
                self.problem = batch.problem


def _most_rejected(batch: Remarks) -> str:
    reasons = [reason for _, reason, _ in batch.rejections[-100:]]
    commonest = Counter(map(_kind, reasons)).most_common(1)[0][0]
    example = next(reason for reason in reversed(reasons) if _kind(reason) == commonest)
    return f"{'most' if batch.accepted else 'all'} of the newest records are rejected: {example}"


def _kind(reason: str) -> str:
    """A reason without the values that it quotes."""
    return re.sub(rf"{_QUOTED}|\d[\w:.,-]*", "", reason)
