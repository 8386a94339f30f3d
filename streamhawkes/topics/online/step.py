"""Learning from one text after another: its topic's posterior φ, then a step on everything that φ informs.

Texts come in rounds. Each adds to its own words and its user at once, and to a tally for each slot. A round's end
turns the tallies into one step. A round is one text long while the stream or the topic is young, and each text matters.
What moves slowly, the kernel and the priors, learns only from a sample: the surveyed texts.
"""

from streamhawkes._numba.compiling import Floats, Ints, inline, lean_kernel, prefetch, prefetch_row
from streamhawkes._numba.simd import blocks, spread
from streamhawkes.topics.online import births, history, kinship, posterior, shares, splits
from streamhawkes.topics.online.state import NO_ID, Scratch, State
from streamhawkes.topics.online.words import add_words, hoffman_step, read_words, vote

MOST_REPEATS = 32  # a heavier row teaches no more than this many
NEGLIGIBLE = 0.025  # of the greatest φ
HARD_RAMP = 70.0  # texts: at first only the likeliest slots learn, or all would stay alike
LONGEST_ROUND = 17  # texts, the last of which is surveyed; a prime, so as not to keep step with a stream's own period
YOUNG_STREAM = 5000  # texts, each of which is surveyed
YOUNG_TOPIC = 50  # texts, each of which ends a round and is sampled for kinship
ALWAYS_LEANING = 20_000  # a topic's first texts; after these, only surveyed ones look for a split
AHEAD = 8  # words, or texts, by which rows are fetched early


@lean_kernel
def learn_texts(
    state: State, scratch: Scratch, time: Floats, offsets: Ints, words: Ints, users: Ints, weight: Ints, topics: Ints
) -> int:
    """Learn from each text and write its topic, until the kernel is due to be fitted. Returns how many were learned.

    `words` and `users` are rows of the state, and `words` starts at `offsets[0]`.
    """
    clock, text, repeats = state.clock[0], 0, 0
    while text < len(time) and (repeats or clock.signed < clock.next_fit):
        start, stop = offsets[text] - offsets[0], offsets[text + 1] - offsets[0]
        prefetch(state.users, users[min(text + AHEAD, len(users) - 1)])
        for word in range(start, stop):
            coming = words[min(word + AHEAD, len(words) - 1)]
            prefetch_row(state.counts, coming)
            prefetch(state.words, coming)
        taught = stop > start and weight[text] > 0
        topics[text] = _learn_text(state, scratch, time[text], words[start:stop], users[text]) if taught else NO_ID
        repeats += 1
        if repeats >= min(weight[text], MOST_REPEATS):
            text, repeats = text + 1, 0
    return text


@inline
def _learn_text(state: State, scratch: Scratch, time: float, rows: Ints, user: int) -> int:
    clock, slots = state.clock[0], state.slots
    clock.tick += 1
    if not state.round.length[0]:
        _begin_round(state)
    past = history.recall(state, scratch, state.users[user], time) if user >= 0 else history.nobody()
    read_words(state, rows, scratch.likelihood)
    total, best, explained = posterior.weigh(state, scratch, past)
    surveyed = clock.tick < YOUNG_STREAM or clock.tick % LONGEST_ROUND == 0  # whatever its topic, so without bias
    if surveyed and user >= 0 and total > 0:
        history.count_delays(state, scratch, state.users[user], past, total)

    newborn = -1 if explained else births.failed_candidate(state, -1.0)
    if newborn >= 0:
        births.seed(state, rows, newborn)
        scratch.chosen[0], likeliest, chosen, sure, sampled = newborn, newborn, 1, 1.0, False
    else:
        likeliest, chosen = posterior.choose(scratch, best, max(NEGLIGIBLE, HARD_RAMP / (HARD_RAMP + clock.tick)))
        sure, sampled = best / total, _observe(state, scratch, rows, likeliest, past)
    begotten = _tally(state, scratch, rows, chosen, user >= 0)
    if surveyed and newborn < 0:
        by_shares = shares.adapt(state, scratch, likeliest, 1 - begotten)
        if user >= 0:
            history.adapt_taste_prior(clock, past, by_shares / total - (1 - begotten))

    if surveyed or slots.texts[likeliest] < YOUNG_TOPIC:
        _end_round(state)
    home = births.review(state, rows, likeliest) if sampled else likeliest
    vote(state, rows, home)
    if surveyed or slots.texts[home] < ALWAYS_LEANING:
        splits.lean(state, rows, home)
    if user >= 0:
        history.remember(clock, state.users[user], past.now, home, sure, begotten)
    return int(slots.id[home if slots.id[home] != NO_ID else posterior.likeliest_topic(state, scratch)])


@inline
def _observe(state: State, scratch: Scratch, rows: Ints, slot: int, past: history.Past) -> bool:
    """Score the slot that has won a text, before it learns from it. Returns whether its kinship was sampled."""
    if state.slots.id[slot] == NO_ID:
        births.weigh_candidate(state, scratch, slot, history.unheard(state.clock[0], past))
    sampled = state.slots.texts[slot] < YOUNG_TOPIC or state.clock[0].tick % LONGEST_ROUND == 0
    if sampled:
        kinship.sample(state, rows, slot)
    return bool(sampled)


@inline
def _tally(state: State, scratch: Scratch, rows: Ints, chosen: int, signed: bool) -> float:
    """Credit each chosen slot with its φ of the text. Returns the chance that an earlier text begot this one."""
    tally, total, prompted = state.round, 0.0, 0.0
    for index in range(chosen):
        total += scratch.posterior[scratch.chosen[index]] + 1e-300  # a newborn's may be 0
    for index in range(chosen):
        slot = scratch.chosen[index]
        responsibility, begotten = (scratch.posterior[slot] + 1e-300) / total, scratch.prompted[slot] / total
        add_words(state, rows, slot, responsibility)
        tally.texts[slot] += responsibility
        tally.signed[slot] += responsibility * signed
        tally.begotten[slot] += begotten
        prompted += begotten
    tally.length[0] += 1
    return min(prompted, 1.0)


@inline
def _begin_round(state: State) -> None:
    tally = state.round
    shares.set_shares(state)
    history.set_branching(state)
    for block in blocks(len(tally.texts)):
        tally.texts[block] = tally.words[block] = tally.signed[block] = tally.begotten[block] = spread(0.0)


@inline
def _end_round(state: State) -> None:
    hoffman_step(state)
    shares.count_texts(state)
    history.count_offspring(state)
    state.round.length[0] = 0
