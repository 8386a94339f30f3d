"""What some recent events have in common: their main keys, their variety and their most typical texts."""

import re
from collections import Counter

import numpy as np

from streamhawkes._numba.compiling import Float32s, Floats, Hashes, Ints
from streamhawkes.stories.recent import KEY_KINDS, TERM, Recent, pick, ranges
from streamhawkes.stories.story import Json
from streamhawkes.stories.titles import headline
from streamhawkes.text.privacy import mask

MOST_EVENTS = 300  # the newest of a story's, which stand for it
VARIED = 0.5  # the share of a story's terms that most of its other texts lack, if people write in their own words
CANDIDATES = 16  # texts that are read for a title and for examples
SPREAD = 0.7  # the power of a term's voices in its weight. At 1, a title needs only the leading name
TITLE_TERMS = 16
EXAMPLES = 3
EXAMPLE_LENGTH = 200
COUNTED_TEXTS = 40  # the newest, whose last terms are read
_COUNTER = re.compile(r"x?\d+x?")


class Sample:
    """The distinct keys of some `rows`, in the order of their hashes."""

    def __init__(self, recent: Recent, rows: Ints) -> None:
        self._recent = recent
        self.rows = rows[-MOST_EVENTS:]
        self.is_partial = len(rows) > MOST_EVENTS
        self.events = pick(recent.events, self.rows)
        self._places = ranges(self.events)
        self._event = np.arange(len(self.rows)).repeat(self.events.stop - self.events.start)  # of each occurrence
        self._is_kept = self.events.is_kept[self._event]
        self._names: dict[int, str] = {}  # of the keys that have been asked for
        self.hashes, self._key, self.counts = np.unique(
            recent.keys.hash[self._places], return_inverse=True, return_counts=True
        )
        self.voices = self._by_key(recent.keys.voice[self._places])
        self.kinds = np.empty(len(self.hashes), np.uint8)
        self.kinds[self._key] = recent.keys.kind[self._places]

    def __len__(self) -> int:
        return len(self.rows)

    def topic(self) -> int:
        """The commonest, or -1."""
        return int(Counter(sorted(self.events.topic.tolist())).most_common(1)[0][0])

    def share_of(self, topic: int) -> float:
        return float(np.mean(self.events.topic == topic)) if topic >= 0 else 0.0

    def fit(self, hashes: Hashes, weights: Floats) -> float:
        """The mean, over the events, of the weights of those of these keys that each has."""
        places = self.hashes.searchsorted(hashes).clip(max=len(self.hashes) - 1)
        return float(self.counts[places] * (self.hashes[places] == hashes) @ weights / len(self))

    def voices_since(self, rows: Ints) -> Floats:
        """Each key's voices from a row of its own on."""
        is_later = self.rows[self._event] >= rows[self._key]
        return self._by_key(self._recent.keys.voice[self._places] * is_later)

    def variety(self) -> float:
        """Near 0 for copies, templates and vote campaigns, and 1 for people's own words."""
        counts = self.counts[self._key][self.kinds[self._key] == TERM]
        varied = min(np.mean(2 * counts <= len(self)) / VARIED, 1) if len(counts) else 1
        return float((varied * (1 - self._counted_share())) ** 2 * np.sqrt(self.events.originality.mean()))

    def member(self, key: int, min_users: int = 0) -> Json | None:
        """A key's `kind` and name, if that can be read and so many users have the key."""
        if min_users and self._users(self._event[self._key == key]) < min_users:
            return None
        if key not in self._names:
            places = self._places[(self._key == key) & self._is_kept][-5:].tolist()
            known = [name for place in places if (name := self._recent.names[place])]  # with or without a `#` or an `s`
            self._names[key] = max(known, key=known.count, default="")
        return {"kind": KEY_KINDS[self.kinds[key]], "key": self._names[key]} if self._names[key] else None

    def names(self) -> list[str]:
        """The terms that half of the texts or more have, the commonest first."""
        common = np.flatnonzero((2 * self.counts >= len(self)) & (self.kinds == TERM))
        members = map(self.member, common[np.argsort(-self.counts[common], kind="stable")[:3]].tolist())
        return [member["key"] for member in members if member]

    def item_title(self, key: int) -> Json | None:
        events = self._event[(self._key == key) & self._is_kept]
        title = self._recent.titles[self.rows[events[-1]]] if len(events) else None
        return {"text": mask(title), "user": 0, "is_title": True} if title else None

    def quotes(self, rarity: Floats, min_users: int) -> tuple[Json | None, list[Json]]:
        """A headline, and the most typical texts. `rarity` is each key's. `min_users` must have typed a text."""
        telling = np.where(self.kinds == TERM, np.maximum(self.voices - 1, 0.01) ** SPREAD * rarity, 0.0)
        sizes = self.events.stop - self.events.start
        typical = np.bincount(self._event, telling[self._key], len(self)) / (np.maximum(sizes, 3) + 5)
        alike = np.bincount(self._event, self.hashes[self._key] % 2**40, len(self))  # equal for the same terms
        quotes: dict[float, Json] = {}
        for event in np.argsort(-typical, kind="stable").tolist():
            if alike[event] in quotes or not self.events.is_kept[event]:
                continue
            if min_users and self._users(np.flatnonzero(alike == alike[event])) < min_users:
                continue
            if not (text := self._recent.texts[self.rows[event]]) or len(quotes) == CANDIDATES:
                break
            quotes[alike[event]] = {"text": mask(text), "user": int(self.events.user[event])}
        candidates = list({each["text"]: each for each in quotes.values()}.values())
        terms = ((self.member(key), telling[key]) for key in np.argsort(-telling)[:TITLE_TERMS] if telling[key])
        best = headline([each["text"] for each in candidates], {term["key"]: weight for term, weight in terms if term})
        if best:
            candidates.insert(0, candidates.pop(best[0]))
        examples = [each | {"text": _shortened(each["text"])} for each in candidates[:EXAMPLES]]
        return best and candidates[0] | {"text": best[1]}, examples

    def _counted_share(self) -> float:
        """Of the texts that end in a number which no other has, as those do that one person posts again and again."""
        terms = np.flatnonzero((self.kinds[self._key] == TERM) & self._is_kept)
        last = terms[np.diff(self._event[terms], append=-1) != 0][-COUNTED_TEXTS:]
        own = self._places[last[self.counts[self._key[last]] == 1]].tolist()
        counted = sum(bool(_COUNTER.fullmatch(self._recent.names[place] or "")) for place in own)
        return (counted - 1) / len(last) if counted else 0.0  # one is chance

    def _by_key(self, values: Float32s) -> Floats:
        """The sums of one value for each occurrence."""
        return np.asarray(np.bincount(self._key, values, len(self.hashes)), float)

    def _users(self, events: Ints) -> int:
        """Events without a user count as different people's only where none has one."""
        users = self.events.user[events]
        return len(set(users.tolist()) - {0}) if self.events.user.any() else len(users)


def _shortened(text: str) -> str:
    return text if len(text) <= EXAMPLE_LENGTH else text[: EXAMPLE_LENGTH - 1] + "…"
