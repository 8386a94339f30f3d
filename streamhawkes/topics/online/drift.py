"""Keeps a topic on its subject when a new story shares a few of its words.

A text's *centrality* in a topic is the topic's count of the commonest word that they share, over its count of its
commonest word of all. Now and then a text has a low one. If the last few texts that were nearest to the topic all have,
they are another story. The topic then refuses such texts, so that they start a topic of their own. This is for
sentences only, since a query has too few words to hold a main one.
"""

from typing import Any

from streamhawkes._numba.compiling import inline

# Chosen on labelled tweets about crises, in several orders. The measure was B-cubed F.
LOW = 0.55  # of a topic's usual centrality. Higher also splits a story whose hashtags change
RECENT_TEXTS = 5.0  # fewer react sooner, and more often to chance
USUAL_TEXTS = 500.0
FEWEST_TEXTS = 30.0  # that show what is usual
PENALTY = 10.0  # on the score


@inline
def centrality(topic: Any, candidate: Any) -> float:
    return float(min(candidate.most_uses * topic.per_most_uses, 1.0))


@inline
def penalty(topic: Any, candidate: Any) -> float:
    """What is taken off a candidate's score."""
    return PENALTY if topic.is_drifting and centrality(topic, candidate) < LOW * topic.usual_centrality else 0.0


@inline
def note_nearest(topic: Any, candidate: Any, joins: bool) -> None:
    """Count a text toward the topic that it would join without penalties."""
    seen = centrality(topic, candidate)
    if joins:
        topic.usual_centrality += (seen - topic.usual_centrality) / min(topic.texts, USUAL_TEXTS)
    topic.recent_centrality += (seen - topic.recent_centrality) / min(topic.texts, RECENT_TEXTS)
    topic.is_drifting = topic.texts >= FEWEST_TEXTS and topic.recent_centrality < LOW * topic.usual_centrality
