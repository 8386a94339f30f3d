"""Which topic a text belongs to.

φ_k ∝ λ_mk(t) Π_w p(w | k), with the words' part tempered in a sentence. A candidate's score adds to log φ_k the log of
its TF-IDF cosine with the text. The cosine asks for the topic's main words, so a large topic cannot win a new story by
having met all its words once or twice. A new topic has a score too, as in a Dirichlet process.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from streamhawkes._numba.compiling import inline
from streamhawkes.text.limits import MOST_TERMS
from streamhawkes.topics.online import drift
from streamhawkes.topics.online.blending import blend
from streamhawkes.topics.online.history import Past
from streamhawkes.topics.online.state import NONE, State
from streamhawkes.topics.online.words import quick_exp, quick_log

# For queries and for sentences. A query has too few words for a cosine to mean much.
WORDS_WEIGHT = 1.0, 1.05
COSINE_WEIGHT = 0.55, 2.9
NEW_TOPIC = -0.5, -5.9  # a higher score gives purer topics, and more of them for each story
NEW_PER_FIT = 2.3, 3.9  # where texts fit their topics closely, as headlines do, a loose fit is a new story
LISTED_MARGIN = 2.0, 0.6  # a listed topic gets a text's label unless another scores this much more
RECENT_MEMORY = 6000.0, 750.0  # texts; with a short one, unsure queries would follow each other and look like bursts

# For sentences only.
REDUNDANCY = 0.55  # their words are not independent: n of them say as much as n^(1 − this)
NEW_PER_LENGTH = -0.8  # times log n, since a longer text has a lower cosine with its own topic
DOMINANCE = 3.6  # a story that fills the stream also draws the texts that hardly mention it

SHARE_WEIGHT = 1.3
FIT_BOUNDS = -1.8, -0.6  # on `typical_fit`, which would otherwise feed on itself
REPEAT_COSINE = 0.75  # a text this close to a topic joins it, however rare the topic, rather than start another
LEAST_COSINE = 0.003  # so that a user's history can place a text that shares no word with the topic
SHARE_PRIOR = 130.0  # texts, so that a stream's first topic does not have the whole share
DORMANT = 0.02  # recent texts that every topic is credited with, so that its story can come back

_LOG_WORDS = np.log(np.maximum(np.arange(MOST_TERMS + 1), 1))


class Choice(NamedTuple):
    """Places among the candidates, with NONE for a new topic."""

    best: int  # learns the text
    label: int  # is reported, and goes into the user's history
    nearest: int  # would be best without the penalty for drift; NONE for a query
    new_score: float


class Belief(NamedTuple):
    sure: float  # φ of the label
    prompted: float  # the chance that an earlier text of the user prompted this one
    by_shares: float  # Σ_k φ_k share_k / λ_mk


@inline
def choose(state: State, count: int, words: int, norm: float, past: Past) -> Choice:
    """Score the `count` candidates of a text of so many `words`, whose TF-IDF vector has the squared length `norm`."""
    clock = state.clock[0]
    sentences = blend(clock, (0.0, 1.0))
    words_weight = blend(clock, WORDS_WEIGHT) * quick_exp(-REDUNDANCY * sentences * _LOG_WORDS[words])
    cosine_weight = blend(clock, COSINE_WEIGHT)
    per_recent = 1 / min(
        clock.recent + SHARE_PRIOR * clock.recent_gain, blend(clock, RECENT_MEMORY) * clock.recent_gain
    )
    least_share = DORMANT * clock.recent_gain * per_recent
    per_norm = 1 / math.sqrt(norm)

    fit = min(max(clock.typical_fit, FIT_BOUNDS[0]), FIT_BOUNDS[1])
    new_score = (
        blend(clock, NEW_TOPIC) + blend(clock, NEW_PER_FIT) * fit + sentences * NEW_PER_LENGTH * _LOG_WORDS[words]
    )
    new_score += quick_log(_unmet_intensity(clock, past))
    best = listed = repeated = nearest = NONE
    best_score = nearest_score = new_score
    listed_score = -math.inf
    for place in range(count):
        candidate = state.candidates[place]
        topic = state.topics[candidate.slot]
        topic.candidate = 0
        share = candidate.share = topic.recent * per_recent + least_share
        excited = candidate.excited = (candidate.pull + past.vague_pull * share) * past.wait * topic.branching
        candidate.intensity = excited + (candidate.taste + past.vague_taste * share) * past.per_text
        cosine = candidate.dot * per_norm * topic.per_norm
        preference = cosine_weight * quick_log(LEAST_COSINE + cosine) + (SHARE_WEIGHT - 1) * quick_log(share)
        score = quick_log(candidate.intensity) + words_weight * (quick_log(candidate.ratio) + words * topic.log_unseen)
        score += preference
        if sentences:
            score += sentences * (DOMINANCE * share - topic.vagueness - drift.lateness(topic, clock.now))
            nearest = place if score > nearest_score else nearest
            nearest_score = max(score, nearest_score)
            score -= sentences * drift.penalty(topic, candidate)
        # In a query's φ, `preference` would overrule the user's history, and make β too low.
        candidate.score = score - (1 - sentences) * preference
        repeated = place if cosine > REPEAT_COSINE else repeated
        best = place if score > best_score else best
        best_score = max(score, best_score)
        score = score if topic.entry else -math.inf
        listed = place if score > listed_score else listed
        listed_score = max(score, listed_score)
    if listed_score > best_score - blend(clock, LISTED_MARGIN):
        return Choice(best, listed, nearest, new_score)
    best = repeated if best == NONE else best
    return Choice(best, best, nearest, new_score)


@inline
def believe(state: State, count: int, choice: Choice, past: Past) -> Belief:
    """Sums over φ. Also sets each candidate's `odds`."""
    clock = state.clock[0]
    own = choice.new_score if choice.label == NONE else state.candidates[choice.label].score
    total = 1.0 * (choice.label == NONE)
    by_shares = total / _unmet_intensity(clock, past)
    prompted = by_shares * past.vague_pull * past.wait * clock.branching
    for candidate in state.candidates[:count]:
        odds = candidate.odds = quick_exp(min(max(candidate.score - own, -50.0), 50.0))
        total += odds
        odds /= candidate.intensity
        prompted += odds * candidate.excited
        by_shares += odds * candidate.share
    return Belief(quick_exp(0.0) / total, prompted / total, by_shares / total)


@inline
def _unmet_intensity(clock: Any, past: Past) -> float:
    """λ_mk / μ_m for each unit of share, in a topic that the user has not had."""
    return float(past.vague_taste * past.per_text + past.vague_pull * past.wait * clock.branching)
