"""Decides which stories are told, and keeps the messages: that a story rises, has grown tenfold, or has stopped."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import orjson
import pyarrow as pa

from streamhawkes.alerts.message import fields
from streamhawkes.alerts.settings import AlertSettings
from streamhawkes.persistence.checkpoint import Tree
from streamhawkes.snapshot import FIGURES
from streamhawkes.stories.finder import Change, Finder
from streamhawkes.stories.outlook import ranges
from streamhawkes.stories.scan import noise_bar
from streamhawkes.stories.story import Json, Story, instant

MOST_MESSAGES = 4000
GROWN = 10  # times a story's events at its last message
AHEAD = np.array([1.0, 6.0, 24.0])  # horizons


@dataclass
class Message:
    number: int  # among all messages; until `release`, that of its event
    state: str
    at: float
    story: Story  # as it was then, without its series. Its forecast is from then on
    recent: float  # its events in the last horizon
    final_size: Json | None


class Alerter:
    def __init__(self, settings: AlertSettings, horizon: float) -> None:
        self.messages: deque[Message] = deque(maxlen=MOST_MESSAGES)
        self._sent = 0
        self._settings = settings
        self._horizon = horizon
        self._found: list[tuple[Message, Story]] = []  # in this batch, by each finder in turn
        self._open: dict[str, Json] = {}  # the leading key of each alert that was sent and has not stopped, by id

    def consider(self, finder: Finder, change: Change) -> float:
        """See a story at a review or at its end. Returns the events at which it may need its next message."""
        story = change.story.story
        if story.stopped is not None:
            if story.alerted is not None:
                self._tell("stopped", finder, change, change.figures())
            return np.inf
        if story.alerted is not None:
            if change.events >= GROWN * story.told:
                self._tell("grown", finder, change, change.figures())
            return GROWN * story.told
        lead = next((each for each in story.members if self._settings.watches(each["kind"], story.segment)), None)
        if lead is None or story.evidence < self._settings.bar(noise_bar(finder.stream[0]), lead["kind"]):
            return np.inf
        figures = change.figures()
        if figures.events < self._settings.min_events or (figures.users or figures.events) < self._settings.min_users:
            return max(self._settings.min_events, figures.events + 1)
        story.alerted = figures.alerted = change.time
        story.lead = figures.lead = lead
        story.first_told = figures.events
        story.forecast = self._tell("rising", finder, change, figures).story.forecast
        return GROWN * story.told

    def release(self) -> None:
        """Number a batch's messages in the order of their events. A key's story in a second list is not told again."""
        for message, story in sorted(self._found, key=lambda found: found[0].number):
            if message.state == "rising":
                story.is_repeat = story.lead in self._open.values()
                self._open |= {} if story.is_repeat else {story.id: story.lead or {}}
            if story.id in self._open:
                self._sent += 1
                self.messages.append(replace(message, number=self._sent))
            if message.state == "stopped":
                self._open.pop(story.id, None)
        self._found = []

    def adopt(self, story: Story) -> None:
        """Take over an alert that was sent elsewhere."""
        self._open[story.id] = story.lead or {}

    def revise(self, revised: Callable[[Story], Story | None], lasting: set[str]) -> None:
        """Replace each message's story, or delete the message. Only the stories with `lasting` ids are still open."""
        kept = [replace(each, story=story) for each in self.messages if (story := revised(each.story))]
        self.messages = deque(kept, MOST_MESSAGES)
        self._open = {each: lead for each, lead in self._open.items() if each in lasting}

    def published(self, after: int) -> list[tuple[int, Json]]:
        return [(each.number, self._published(each)) for each in self.messages if each.number > after]

    def state(self) -> Tree:
        messages = pa.array(map(orjson.dumps, self.messages), pa.large_string())
        return {"sent": self._sent, "open": dict(self._open), "messages": messages}

    def restore(self, tree: Tree) -> None:
        self._sent, self._open = tree["sent"], dict(tree["open"])
        saved = map(orjson.loads, tree["messages"].to_pylist())
        self.messages.extend(Message(**each | {"story": Story(**each["story"])}) for each in saved)

    def _tell(self, state: str, finder: Finder, change: Change, figures: Story) -> Message:
        change.story.story.told = figures.events
        forecast: list[Json] = []
        final_size = None
        if self._settings.figures and state != "stopped":
            forecast, final_size = ranges(figures, change.time, finder.archive.prior(), AHEAD * self._horizon)
        recent = figures.events - figures.events_until(change.time - self._horizon)
        then = replace(figures, series=[], points=[], merged=[], forecast=forecast)
        message = Message(change.event, state, change.time, then, round(recent), final_size)
        self._found.append((message, change.story.story))
        return message

    def _published(self, message: Message) -> Json:
        """`row` has the story's figures, under the names that a key's have."""
        story = message.story
        shared = fields(story) | ({"at": instant(message.at)} if message.state == "grown" else {})
        row = {"key": shared["key"], "title": story.title} | dict.fromkeys(name for name, _ in FIGURES)
        row |= {"count": story.events, "tracked_since": instant(story.began), "recent": message.recent}
        row |= {"users": story.users, "usual": story.usual * self._horizon, "rising_score": story.surprise}
        for step in story.forecast[:1]:
            row |= {"forecast": step["mean"], "forecast_low": step["low"], "forecast_high": step["high"]}
        return shared | {"state": message.state, "final_size": message.final_size, "row": row}
