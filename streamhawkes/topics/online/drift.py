"""Keeps a topic on its subject when a new story shares some of its words. This is for sentences only.

If the topic is over, the new story's texts come long after its own. If it goes on, they have a low *centrality*: the
topic's count of the commonest word that they share, over its count of its commonest word of all. Either way the topic
refuses them, so that they start another. If that turns out to be the same story, the two merge.
"""

from typing import Any

from streamhawkes._numba.compiling import inline
from streamhawkes.topics.online.words import quick_log

LOW = 0.55  # of a topic's usual centrality. Higher also splits a story whose hashtags change
RECENT_TEXTS = 5.0  # fewer react sooner, and more often to chance
PENALTY = 10.0  # on the score
LATE = 15.0  # times the usual age of a topic's latest texts. Lower also splits a story at a quiet night
LATEST_TEXTS = 20.0
FIRST_AGE = 86_400.0  # seconds: the usual age that a topic starts with


@inline
def centrality(topic: Any, candidate: Any) -> float:
    return float(min(candidate.most_uses * topic.per_most_uses, 1.0))


@inline
def penalty(topic: Any, candidate: Any) -> float:
    """A text is refused for its centrality only if the last few that were nearest to the topic had a low one too."""
    highest = max(centrality(topic, candidate), topic.recent_centrality)
    return PENALTY if highest < LOW * topic.usual_centrality else 0.0


@inline
def lateness(topic: Any, now: float) -> float:
    """What is taken off the score of a topic that has been silent for far longer than usual."""
    overdue = (now - topic.time) / (LATE * topic.usual_age)
    return PENALTY * quick_log(overdue) if overdue > 1 else 0.0


@inline
def note_nearest(topic: Any, candidate: Any, joins: bool) -> None:
    """Count a text toward the topic that it would join without `penalty`."""
    seen = centrality(topic, candidate)
    if joins:
        topic.usual_centrality += (seen - topic.usual_centrality) / topic.texts
    topic.recent_centrality += (seen - topic.recent_centrality) / min(topic.texts, RECENT_TEXTS)


@inline
def note_time(topic: Any, now: float) -> None:
    """Count a text that joins the topic."""
    age = now - topic.time
    step = 1 / min(topic.texts + 1, LATEST_TEXTS)
    topic.time += step * age
    topic.usual_age += step * (age + FIRST_AGE / (topic.texts + 1) - topic.usual_age) if topic.texts else FIRST_AGE
