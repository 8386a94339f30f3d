"""A topic's life: it starts unlisted, is listed once several users share it, merges with a twin, and is dropped."""

from typing import Any

import numpy as np

from streamhawkes._numba.compiling import inline
from streamhawkes.topics.online.blending import blend
from streamhawkes.topics.online.similarity import choose_top_words, twin_of
from streamhawkes.topics.online.state import EXAMPLES, NONE, SEVERAL_USERS, TOP_ROOM, TRIAL, State
from streamhawkes.topics.online.update import add_top_word

SURPLUS_REPEATS = 3.0  # over one for each text, to be listed: a few sentences that share one word are no story
REVIEW_GROWTH = 0.12  # a topic is reviewed when it has grown by this share,
REVIEW_TEXTS = 100.0  # or by this many texts, which keeps a large topic's words and examples fresh
REPORTED_TEXTS = 3.0  # the merge of a smaller topic is not reported
EXAMPLE_FADE = 0.995  # at each review, so that newer examples replace older ones
SAMPLE = 32  # listed topics among which the quietest is found, so that the cost does not grow with their number
REPLACEMENT = 2.8  # how many times as busy as a listed topic another must be to take its place; 1 doubles the turnover


@inline
def start_topic(state: State) -> int:
    """Take the next slot, which is all zeros, and drop the topics whose trial is over."""
    clock = state.clock[0]
    slot = int(clock.slots)
    topic = state.topics[slot]
    topic.forward = slot
    topic.id = clock.next_id
    topic.branching = clock.branching
    for place in range(TOP_ROOM):
        topic.top_word[place] = NONE
    clock.slots += 1
    clock.births += 1
    clock.next_id += 1
    while state.topics[clock.oldest].id <= topic.id - TRIAL:
        old = state.topics[clock.oldest]
        if old.forward == clock.oldest and not old.entry:
            old.forward = NONE
        clock.oldest += 1
    return slot


@inline
def count_user(users: Any, fingerprint: int) -> bool:
    """Add a user, by a number from 1 to 65,535, to a record's first few. Returns whether there are several now."""
    for place in range(SEVERAL_USERS):
        if users[place] == 0 or users[place] == fingerprint:
            users[place] = fingerprint
            break
    return bool(users[SEVERAL_USERS - 1])


@inline
def review(state: State, slot: int, row: int) -> None:
    """If the topic is due: choose its top words again, merge it with any twin, and list it if it has earned that."""
    clock = state.clock[0]
    topic = state.topics[slot]
    if topic.texts < topic.review_at and topic.tops < TOP_ROOM:
        return
    while True:
        choose_top_words(state, slot)
        twin = twin_of(state, slot)
        if twin == NONE:
            break
        lost, slot = (slot, twin) if _outranks(state.topics[twin], state.topics[slot]) else (twin, slot)
        if state.topics[lost].texts >= REPORTED_TEXTS:
            state.merges[clock.merges, 0] = row
            state.merges[clock.merges, 1] = state.topics[lost].id
            state.merges[clock.merges, 2] = state.topics[slot].id
            clock.merges += 1
        _merge(state, lost, slot)
    topic = state.topics[slot]
    topic.review_at = topic.texts + min(topic.texts * REVIEW_GROWTH, REVIEW_TEXTS)
    for place in range(EXAMPLES):
        topic.example_fit[place] *= EXAMPLE_FADE
    is_coherent = topic.repeats >= blend(clock, (0.0, topic.texts + SURPLUS_REPEATS))
    if not topic.entry and topic.users[SEVERAL_USERS - 1] and is_coherent:
        _list(state, slot)


@inline
def _outranks(one: Any, other: Any) -> bool:
    """Whether `one` keeps its id in a merge: a listed topic does, and otherwise the larger."""
    return bool(one.texts >= other.texts if (one.entry > 0) == (other.entry > 0) else one.entry > 0)


@inline
def _merge(state: State, lost_slot: int, slot: int) -> None:
    """The words' postings follow when they are next tidied."""
    lost = state.topics[lost_slot]
    topic = state.topics[slot]
    unlist(state, lost_slot)
    lost.forward = slot
    topic.time = max(topic.time, lost.time)
    topic.usual_age = max(topic.usual_age, lost.usual_age)
    topic.texts += lost.texts
    topic.repeats += lost.repeats
    topic.recent += lost.recent
    topic.lasting += lost.lasting
    topic.mass += lost.mass
    topic.is_active |= lost.is_active
    topic.novel += lost.novel
    topic.text_norms += lost.text_norms
    topic.user_texts += lost.user_texts
    topic.prompted += lost.prompted
    for place in range(lost.tops):
        add_top_word(topic, lost.top_word[place], lost.top_uses[place])
    for place in range(SEVERAL_USERS):
        count_user(topic.users, lost.users[place])


@inline
def _list(state: State, slot: int) -> None:
    """When the list is full, the topic replaces a much quieter one, or goes on waiting."""
    clock = state.clock[0]
    if clock.listed == len(state.listing):
        quietest = state.listing[clock.hand % clock.listed]
        for _ in range(min(SAMPLE, clock.listed)):
            clock.hand = (clock.hand + 1) % clock.listed
            if state.topics[state.listing[clock.hand]].lasting < state.topics[quietest].lasting:
                quietest = state.listing[clock.hand]
        if state.topics[slot].lasting < REPLACEMENT * state.topics[quietest].lasting:
            return
        unlist(state, quietest)
        state.topics[quietest].forward = NONE
    state.listing[clock.listed] = slot
    clock.listed += 1
    state.topics[slot].entry = clock.listed


@inline
def unlist(state: State, slot: int) -> None:
    clock = state.clock[0]
    entry = np.int64(state.topics[slot].entry)
    if entry:
        clock.listed -= 1
        last = state.listing[entry - 1] = state.listing[clock.listed]
        state.topics[last].entry = entry
        state.topics[slot].entry = 0
