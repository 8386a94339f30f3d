"""Learning from one text after another: its topic's posterior φ, then a step on everything that φ informs."""

from streamhawkes.compiled import Floats, Ints, inline, lean_kernel, prefetch
from streamhawkes.topics import births, history, kinship, shares, splits
from streamhawkes.topics.state import NO_ID, Scratch, State
from streamhawkes.topics.words import hoffman_step, read_words, vote

MOST_REPEATS = 32  # a heavier row teaches no more than this many
NEGLIGIBLE = 0.02  # of the greatest φ
HARD_RAMP = 70.0  # texts: at first only the likeliest slots learn, or all would stay alike
DORMANT = 0.01  # even shares: a topic with less does not keep a like story from being tried as a new one
ALWAYS_SAMPLED = 50  # a slot's first texts; after these, kinship is sampled from one text in `SAMPLING`
SAMPLING = 8


@lean_kernel
def learn_texts(
    state: State, scratch: Scratch, time: Floats, offsets: Ints, words: Ints, users: Ints, weight: Ints, topics: Ints
) -> int:
    """Learn from each text and write its topic, until the kernel is due to be fitted. Returns how many were learned.

    `words` and `users` are rows of the state, and `words` starts at `offsets[0]`.
    """
    clock = state.clock[0]
    for text in range(len(time)):
        rows = words[offsets[text] - offsets[0] : offsets[text + 1] - offsets[0]]
        coming = min(text + 2, len(time) - 1)
        prefetch(state.users, users[coming])
        for word in range(offsets[coming] - offsets[0], offsets[coming + 1] - offsets[0]):
            prefetch(state.counts, words[word])
            prefetch(state.words, words[word])
        topics[text] = NO_ID
        for _ in range(min(weight[text], MOST_REPEATS) if len(rows) else 0):
            topics[text] = _learn_text(state, scratch, time[text], rows, users[text])
        if clock.signed >= clock.next_fit:
            return text + 1
    return len(time)


@inline
def _learn_text(state: State, scratch: Scratch, time: float, rows: Ints, user: int) -> int:
    clock, slots = state.clock[0], state.slots
    clock.tick += 1
    read_words(state, rows, scratch.likelihood)
    shares.set_shares(state, scratch)
    now, wait, unheard, impersonal = _set_intensity(state, scratch, time, user)
    total, by_shares, explained = _set_posterior(scratch)
    if user >= 0 and total > 0:
        history.count_delays(state, scratch, state.users[user], wait / total)

    newborn = -1 if explained else births.failed_candidate(state, -1.0)
    if newborn >= 0:
        births.seed(state, rows, newborn)
        scratch.chosen[0], likeliest, chosen, sure, sampled = newborn, newborn, 1, 1.0, False
    else:
        shares.adapt_hope(state, scratch, by_shares)
        likeliest, chosen = _choose(scratch, max(NEGLIGIBLE, HARD_RAMP / (HARD_RAMP + clock.tick)))
        sure, sampled = scratch.posterior[likeliest] / total, _observe(state, scratch, rows, likeliest, unheard)

    begotten = _update(state, scratch, rows, likeliest, chosen, user >= 0)
    home = births.review(state, rows, likeliest) if sampled else likeliest
    vote(state, rows, home)
    splits.lean(state, rows, home)
    if user >= 0:
        if newborn < 0:
            history.adapt_taste_prior(clock, impersonal * by_shares / total, impersonal * (1 - begotten))
        history.remember(clock, state.users[user], now, home, sure, begotten)
    return int(slots.id[home if slots.id[home] != NO_ID else _likeliest_topic(state, scratch)])


@inline
def _set_intensity(state: State, scratch: Scratch, time: float, user: int) -> tuple[float, float, float, float]:
    """The text's time by the clock, and what `history.excite` returns. Without a user the shares are all there is."""
    if user >= 0:
        now = history.advance(state.clock[0], time)
        wait, unheard, impersonal = history.excite(state, scratch, state.users[user], now)
        return now, wait, unheard, impersonal
    for slot in range(len(scratch.share)):
        scratch.intensity[slot], scratch.excited[slot] = scratch.share[slot], 0.0
    return 0.0, 0.0, 1.0, 1.0


@inline
def _observe(state: State, scratch: Scratch, rows: Ints, slot: int, unheard: float) -> bool:
    """Score the slot that has won a text, before it learns from it. Returns whether its kinship was sampled."""
    if state.slots.id[slot] == NO_ID:
        births.weigh_candidate(state, scratch, slot, unheard)
    sampled = state.slots.texts[slot] < ALWAYS_SAMPLED or state.clock[0].tick % SAMPLING == 0
    if sampled:
        kinship.sample(state, rows, slot)
    return bool(sampled)


@inline
def _set_posterior(scratch: Scratch) -> tuple[float, float, bool]:
    """φ_k ∝ λ_mk Π_w p(w | k).

    Returns its sum, the sum if the user were unknown, and whether an active slot explains the words as well as the
    corpus does.
    """
    total, by_shares, explaining = 0.0, 0.0, 0
    dormant = DORMANT / len(scratch.share)
    for slot in range(len(scratch.posterior)):
        scratch.posterior[slot] = scratch.intensity[slot] * scratch.likelihood[slot]
        total += scratch.posterior[slot]
        by_shares += scratch.share[slot] * scratch.likelihood[slot]
        explaining += (scratch.likelihood[slot] >= 1) & (scratch.share[slot] > dormant)
    return total, by_shares, explaining > 0


@inline
def _choose(scratch: Scratch, negligible: float) -> tuple[int, int]:
    """List the slots whose φ is not negligible. Returns the likeliest, and how many there are."""
    posterior, greatest, likeliest, chosen = scratch.posterior, 0.0, 0, 0
    for slot in range(len(posterior)):
        greatest = max(greatest, posterior[slot])
    for slot in range(len(posterior)):
        scratch.chosen[chosen] = slot
        chosen += posterior[slot] >= negligible * greatest
    for index in range(chosen):
        likeliest = scratch.chosen[index] if posterior[scratch.chosen[index]] == greatest else likeliest
    return likeliest, chosen


@inline
def _update(state: State, scratch: Scratch, rows: Ints, likeliest: int, chosen: int, signed: bool) -> float:
    """Step each chosen slot by its φ. Returns the chance that an earlier text begot this one."""
    slots, total, begotten = state.slots, 0.0, 0.0
    recent, lasting = shares.fade_shares(state, likeliest, 1 - _prompted(scratch, likeliest))
    for index in range(chosen):
        total += scratch.posterior[scratch.chosen[index]]
    for index in range(chosen):
        slot = scratch.chosen[index]
        responsibility = scratch.posterior[slot] / total if chosen > 1 else 1.0
        hoffman_step(state, rows, slot, responsibility)
        slots.texts[slot] += responsibility
        slots.recent[slot] += responsibility * recent
        slots.lasting[slot] += responsibility * lasting
        if signed:
            prompted = responsibility * _prompted(scratch, slot)
            history.count_offspring(state, slot, responsibility, prompted)
            begotten += prompted
    return min(begotten, 1.0)


@inline
def _prompted(scratch: Scratch, slot: int) -> float:
    """The chance that an earlier text begot this one, if `slot` is its topic."""
    return float(scratch.excited[slot] / (scratch.intensity[slot] + 1e-300))


@inline
def _likeliest_topic(state: State, scratch: Scratch) -> int:
    """The slot with an id that stands in while a text's own slot is on trial."""
    likeliest, greatest = 0, -1.0
    for slot in range(len(scratch.posterior)):
        if state.slots.id[slot] != NO_ID and scratch.posterior[slot] > greatest:
            likeliest, greatest = slot, scratch.posterior[slot]
    return likeliest
