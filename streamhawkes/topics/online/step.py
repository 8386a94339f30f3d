"""Learning from one text after another: find its candidates, choose its topic, and update the model."""

import math
from typing import Any, NamedTuple

import numpy as np

from streamhawkes._numba.compiling import Bools, Floats, Hashes, Ints, fade, inline, lean_kernel, prefetch
from streamhawkes._numba.hashing import scramble
from streamhawkes.topics.online import drift, examples, history, lifecycle, posterior, templates
from streamhawkes.topics.online.blending import blend
from streamhawkes.topics.online.candidates import gather
from streamhawkes.topics.online.state import EXAMPLES, MOST_REPEATS, NONE, ROUND_BIRTHS, SEVERAL_USERS, State, survivor
from streamhawkes.topics.online.update import add_text
from streamhawkes.topics.online.words import distinct, quick_exp, quick_log, vote

GREATEST_GAIN = 1e100  # a round ends before a gain can overflow
RECENT_SECONDS = 7 * 86_400.0  # a topic's recent share fades with time, as well as with the stream's texts
LASTING_MEMORY = 100.0  # texts, for each of `max_topics`
STREAM_MEMORY = 1000  # texts, for the means of their length and fit
CERTAINTY = 2.5, 0.0  # a text teaches by φ to this power: a query that could be anyone's would only blur the topics
SURPRISE = 0.0, 0.55  # and by its cosine to minus this power: a sentence unlike the topic so far has more to teach
USUAL_COSINE = 0.4
QUERY_LENGTH = 4.0  # words: the texts of a stream that averages fewer are taken to be private
YOUNG_STREAM = 5000  # texts, all of which teach the kernel's shape
DELAY_SAMPLE = 7  # after those, one in so many does
AHEAD = 8  # words, or texts, by which records are fetched early


class Texts(NamedTuple):
    """N texts with W terms in all, and room for what is found."""

    time: Floats  # (N)
    weight: Ints  # (N)
    user: Hashes  # (N) 0 for none
    user_row: Ints  # (N)
    text: Hashes  # (N) of the whole text; empty if no examples are kept
    offsets: Ints  # (N + 1) from 0
    term: Hashes  # (W)
    row: Ints  # (W) of each term's word
    private: bool
    seed: np.uint64
    topic: Ints  # (N) ids
    prompted: Bools  # (N)
    example: Ints  # (N) slot × EXAMPLES + place, for a text that has become an example
    renamed: Bools  # (W) whether the term has become its word's name


@lean_kernel
def learn_texts(state: State, texts: Texts, start: int) -> int:
    """Learn from `start` on, until the round ends. Returns the text reached."""
    clock = state.clock[0]
    for text in range(start, len(texts.time)):
        if _round_is_over(clock):
            return text
        prefetch(state.users, texts.user_row[min(text + AHEAD, len(texts.time) - 1)])
        for position in range(texts.offsets[text], texts.offsets[text + 1]):
            prefetch(state.words, texts.row[min(position + AHEAD, len(texts.row) - 1)])
            texts.renamed[position] = vote(state.words[texts.row[position]], texts.term[position])
        for repeat in range(min(texts.weight[text], MOST_REPEATS) * (texts.offsets[text + 1] > texts.offsets[text])):
            _learn_text(state, texts, text, repeat == 0)
    return len(texts.time)


@inline
def _round_is_over(clock: Any) -> bool:
    is_long = clock.texts >= clock.round_ends or clock.births >= ROUND_BIRTHS
    return bool(is_long or max(clock.recent_gain, clock.lasting_gain) > GREATEST_GAIN)


@lean_kernel
def classify_texts(state: State, offsets: Ints, rows: Ints, topics: Ints) -> None:
    """Write the id of each text's topic, if that is listed. Nothing is learned."""
    for text in range(len(topics)):
        words = distinct(rows, offsets[text], offsets[text + 1], state.rows)
        if words:
            count, norm = gather(state, words)
            unknown = 0
            for position in range(offsets[text], offsets[text + 1]):
                unknown += rows[position] == NONE
            norm += unknown * quick_log(state.clock[0].corpus) ** 2
            label = posterior.choose(state, count, words + unknown, norm, history.nobody()).label
            if label != NONE and state.topics[state.candidates[label].slot].entry:
                topics[text] = state.topics[state.candidates[label].slot].id


@inline
def _learn_text(state: State, texts: Texts, text: int, is_first: bool) -> None:
    """`is_first` is false for the repeats of a row with a weight."""
    clock = state.clock[0]
    words = distinct(texts.row, texts.offsets[text], texts.offsets[text + 1], state.rows)
    now = _tick(state, texts.time[text], words)
    words, template = templates.count_words(state, words)
    count, norm = gather(state, words)
    if template != NONE:
        templates.refuse_holders(state, template)
    user = texts.user_row[text] if texts.user[text] else NONE
    past = history.nobody()
    if user != NONE:
        past, count = history.recall(state, state.users[user], now, count)
    choice = posterior.choose(state, count, words, norm, past)
    belief = posterior.believe(state, count, choice, past)
    if choice.nearest != NONE:
        nearest = state.candidates[choice.nearest]
        drift.note_nearest(state.topics[nearest.slot], nearest, choice.nearest == choice.best)

    fit = 0.0  # how much of the topic's TF-IDF vector the text covers
    weight = 1.0
    if choice.best == NONE:
        slot = lifecycle.start_topic(state)
    else:
        slot = int(state.candidates[choice.best].slot)
        fit = state.candidates[choice.best].dot * state.topics[slot].per_norm
        weight = _teaching_weight(state, slot, fit / math.sqrt(norm), belief.sure if choice.label == choice.best else 1)
    label = slot if choice.label == NONE else int(state.candidates[choice.label].slot)

    if user != NONE:
        _learn_user(state, state.users[user], now, past, choice, belief, label, count)
        if is_first:
            texts.prompted[text] = scramble(texts.seed + np.uint64(clock.texts)) * 2.0**-64 < belief.prompted
    # Texts without a user count as written by different people.
    author = texts.user[text] if user != NONE else np.uint64(clock.texts)
    fingerprint = 1 + int(np.uint16(author % np.uint64(65_535)))
    if not state.topics[slot].users[SEVERAL_USERS - 1] and lifecycle.count_user(state.topics[slot].users, fingerprint):
        state.topics[slot].review_at = 0.0  # it may now be listed
    if len(texts.text) and texts.example[text] == NONE:
        _offer_example(state, texts, text, slot, fit / math.sqrt(math.sqrt(norm)), fingerprint)
    drift.note_time(state.topics[slot], clock.now)
    add_text(state, slot, words, norm, weight)
    if choice.best != NONE:
        lifecycle.review(state, slot, text)
    label = survivor(state.topics, label)
    texts.topic[text] = state.topics[survivor(state.topics, slot) if label == NONE else label].id


@inline
def _tick(state: State, time: float, words: int) -> float:
    """Count a text on the clock, and return its time by the clock."""
    clock = state.clock[0]
    if not clock.texts:
        clock.latest = time
    clock.texts += 1
    clock.length += (words - clock.length) / min(clock.texts, STREAM_MEMORY)
    silence = min(max(time - clock.latest, 0.0) / RECENT_SECONDS, 20.0)
    clock.recent_gain /= fade(1 / blend(clock, posterior.RECENT_MEMORY) + silence)
    clock.lasting_gain *= 1 + 1 / (LASTING_MEMORY * len(state.listing))
    return history.advance(clock, time)


@inline
def _teaching_weight(state: State, slot: int, cosine: float, sure: float) -> float:
    """Also counts the cosine toward the stream's typical fit."""
    clock = state.clock[0]
    log_cosine = quick_log(posterior.LEAST_COSINE + cosine)
    if state.topics[slot].users[SEVERAL_USERS - 1]:
        clock.typical_fit += (log_cosine - clock.typical_fit) / min(clock.texts + 20, STREAM_MEMORY)
    certainty = blend(clock, CERTAINTY) * max(quick_log(sure), -5.0)
    return quick_exp(certainty - blend(clock, SURPRISE) * (log_cosine - math.log(USUAL_COSINE)))


@inline
def _learn_user(
    state: State,
    user: Any,
    now: float,
    past: history.Past,
    choice: posterior.Choice,
    belief: posterior.Belief,
    label: int,
    count: int,
) -> None:
    clock = state.clock[0]
    if clock.texts < YOUNG_STREAM or clock.texts % DELAY_SAMPLE == 0:
        history.count_delays(state, user, now, past, count, belief.sure, belief.by_shares)
    if choice.label == choice.best:
        history.adapt_taste_prior(clock, past, belief.by_shares, belief.prompted)
    history.remember(state, user, now, label, belief.sure, belief.prompted)


@inline
def _offer_example(state: State, texts: Texts, text: int, slot: int, fit: float, fingerprint: int) -> None:
    """`fit` lies between a cosine, which favours the shortest texts, and a dot product, which favours the longest."""
    topic = state.topics[slot]
    place, bloom = examples.place_for(topic, fit, texts.term[texts.offsets[text] : texts.offsets[text + 1]])
    if place == NONE:
        return
    if texts.private or state.clock[0].length < QUERY_LENGTH:
        is_countable = texts.user[text] != 0 or not texts.private
        if not (is_countable and examples.typed_by_several(state.queries, texts.text[text], fingerprint)):
            return
    elif not topic.texts:  # most topics never get a second text
        return
    topic.example_fit[place] = fit
    topic.example_words[place] = bloom
    topic.example_user[place] = texts.user[text]
    texts.example[text] = slot * EXAMPLES + place
