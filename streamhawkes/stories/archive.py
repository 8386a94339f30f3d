"""The stories that have ended: the best of them, in bounded memory, and what they teach about the next."""

import numpy as np
import orjson
import pyarrow as pa

from streamhawkes.persistence.checkpoint import Tree
from streamhawkes.stories import cascade
from streamhawkes.stories.bursts import DAY
from streamhawkes.stories.story import Story

RECENT = 30 * DAY  # a story of this age needs 1.2 times a new one's score to be kept, and one of a year 1.9 times
TEACHERS = 200  # the newest alerted stories, which the prior is learned from and the forecasts are judged on


class Archive:
    def __init__(self, limit: int) -> None:
        self.stories: list[Story] = []  # in the order of their ends
        self._limit = limit

    def add(self, story: Story) -> None:
        if story.forecast and story.first_told:
            story.parameters, story.misses = cascade.in_hindsight(story), _misses(story)
        story.points = []
        self.stories.append(story)
        if len(self.stories) > self._limit:
            worth = np.array([each.score / (1 + abs(story.last - each.last) / RECENT) ** 0.25 for each in self.stories])
            kept = np.sort(np.argsort(-worth, kind="stable")[: self._limit - self._limit // 10])
            self.stories = [self.stories[place] for place in kept]

    def prior(self) -> cascade.Prior:
        teachers = self._teachers()
        return cascade.learned_prior([each.parameters for each in teachers], [each.misses for each in teachers])

    def coverage(self) -> float:
        """The share of the ranges in first messages that held what came; NaN if there are none."""
        held = [1 - sum(story.misses) for story in self._teachers()]
        return float(np.mean(held)) if held else np.nan

    def state(self) -> Tree:
        return {"stories": pa.array(map(orjson.dumps, self.stories), pa.large_string())}

    def restore(self, tree: Tree) -> None:
        self.stories = [Story(**orjson.loads(each)) for each in tree["stories"].to_pylist()]

    def _teachers(self) -> list[Story]:
        return [story for story in self.stories if story.parameters][-TEACHERS:]


def _misses(story: Story) -> list[float]:
    """The shares of its first message's ranges that were too high, and too low."""
    ahead, low, high = ([step[name] for step in story.forecast] for name in ("ahead_seconds", "low", "high"))
    came = np.round([story.events_until((story.alerted or 0) + seconds) - story.first_told for seconds in ahead])
    return [float(np.mean(came < low)), float(np.mean(came > high))]
