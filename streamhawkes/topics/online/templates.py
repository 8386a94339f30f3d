"""Leaving out a text's template, such as an e-mail disclaimer, which would make texts on any subject look alike.

A template's words always come together, so they have about the same count in the stream, and each follows the word that
it followed last time. The rest of the text is rarer. A copy of a whole text has no such rest, and keeps all its words.
"""

from streamhawkes._numba.compiling import inline
from streamhawkes.text.limits import MOST_TERMS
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
    clock = state.clock[0]
    clock.corpus += words
    counts = state.weights  # negative for a word that is not in its last order
    in_order = 0
    commonest = 0.0
    previous = NONE
    for index in range(words):
        word = state.words[state.rows[index]]
        word.count += 1
        is_in_order = (word.previous == previous) & (word.count > 1)
        counts[index] = word.count if is_in_order else -word.count
        in_order += is_in_order
        commonest = max(commonest, counts[index])
        word.previous = previous
        previous = state.rows[index]
    most_texts = MOST_TEXTS * (clock.corpus / clock.length + PRIOR_TEXTS)
    if in_order < TEMPLATE_WORDS and commonest <= most_texts:
        return words, NONE
    left = 0
    template = NONE
    for index in range(words):
        uses = abs(counts[index])
        alike = rarer = 0
        for other in range(words):
            alike += abs(counts[other] - uses) <= TOLERANCE * uses
            rarer += abs(counts[other]) < (1 - TOLERANCE) * uses
        is_template = rarer >= OWN_WORDS and alike >= (1 if uses > most_texts else TEMPLATE_WORDS)
        # Long texts are cut off at varying places, so the last words of their template have lower counts.
        is_tail = words > 0.75 * MOST_TERMS and template != NONE and left >= OWN_WORDS and counts[index] > 0
        if is_template or is_tail:
            template = state.rows[index]
        else:
            state.rows[left] = state.rows[index]
            left += 1
    return left, template


@inline
def refuse_holders(state: State, template: int) -> None:
    """A candidate that is made of the `template`, as one begun before it was recognised is, may hold any subjects."""
    word = state.words[template]
    for posting in range(word.size):
        topic = state.topics[word.slot[posting]]
        if topic.candidate and 2 * word.uses[posting] * topic.per_most_uses > 1:
            state.candidates[topic.candidate - 1].dot = 0.0
            state.candidates[topic.candidate - 1].ratio = 1.0
