"""Leaving out a text's template, such as an e-mail disclaimer, which would make texts on any subject look alike.

A template's words always come together, so they have about the same count in the stream, and each follows the word that
it followed last time. The rest of the text is rarer. A copy of a whole text has no such rest, and keeps all its words.
"""

from streamhawkes._numba.compiling import inline
from streamhawkes.topics.online.state import NONE, State

TEMPLATE_WORDS = 11.0  # in order. Fewer would also break up a headline that people quote and comment on
MOST_TEXTS = 0.8  # of the stream's: in so many, even one word in order is a template, such as `Ticket:`
PRIOR_TEXTS = 3.0  # added to the stream's, since its first few may all be one story
TOLERANCE = 0.1  # of a template's count, since its words are also used elsewhere
OWN_WORDS = 2  # rarer words that a text needs to stand without its template


@inline
def count_words(state: State, words: int) -> tuple[int, int]:
    """Count the first `words` of `state.rows` in the corpus, and take out those of a template.

    Returns how many are left, and the row of one that was taken out, or NONE.
    """
    state.clock[0].corpus += words
    in_order = 0
    previous = NONE
    for index in range(words):
        word = state.words[state.rows[index]]
        word.count += 1
        state.weights[in_order] = word.count
        in_order += (word.previous == previous) & (word.count > 1)
        word.previous = previous
        previous = state.rows[index]
    uses = _template_uses(state, in_order)
    rarer = 0
    for index in range(words if uses else 0):
        rarer += state.words[state.rows[index]].count < (1 - TOLERANCE) * uses
    if rarer < OWN_WORDS:
        return words, NONE
    left = 0
    template = NONE
    for index in range(words):
        if abs(state.words[state.rows[index]].count - uses) <= TOLERANCE * uses:
            template = state.rows[index]
        else:
            state.rows[left] = state.rows[index]
            left += 1
    return left, template


@inline
def _template_uses(state: State, in_order: int) -> float:
    """The count that most of the first `in_order` of `state.weights` share, if they are a template; otherwise 0."""
    clock = state.clock[0]
    most = 0
    found = 0.0
    for index in range(in_order):
        uses = state.weights[index]
        alike = 0
        for other in range(in_order):
            alike += abs(state.weights[other] - uses) <= TOLERANCE * uses
        is_everywhere = uses > MOST_TEXTS * (clock.corpus / clock.length + PRIOR_TEXTS)
        if alike > most and (is_everywhere or alike >= TEMPLATE_WORDS):
            most = alike
            found = uses
    return found


@inline
def refuse_holders(state: State, template: int) -> None:
    """A candidate that is made of the `template`, as one begun before it was recognised is, may hold any subjects."""
    word = state.words[template]
    for posting in range(word.size):
        topic = state.topics[word.slot[posting]]
        if topic.candidate and 2 * word.uses[posting] * topic.per_most_uses > 1:
            state.candidates[topic.candidate - 1].dot = 0.0
            state.candidates[topic.candidate - 1].ratio = 1.0
