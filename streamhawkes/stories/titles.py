"""A story's title: the phrase, of those that its people wrote, that says the most of it in the fewest words."""

import re
from collections.abc import Iterator, Mapping, Sequence

from streamhawkes.text.folding import fold
from streamhawkes.text.languages.scripts import UNSPACED

FEWEST_WORDS, MOST_WORDS = 3, 14
BREVITY = 11  # words that are added to a phrase's length. Fewer give bare names, and more give rambling titles
PENALTY = (
    0.7  # for shouting, slang, a lower-case start, a question, the first person or a hashtag, which no editor prints
)

_BREAK = re.compile(
    r"\bRT\b|@…|(?:https?://|www\.)\S*|\[(?:email|number)\]|\bvia\b"
    r"|\b(?:\w+ HN|Re|(?i:breaking(?: news)?|update|video|photo)):"
    r"|(?<!\b[A-Z])(?<!\bvs)(?<!\b[MDSJ][rt])\.(?:\s+|$)|\.\.+|…|。|(?<=[!?！？])\s"
    r"| [|–—-] |[|•\U0001f000-\U0001faff☀-➿]"
)
_EDGES = re.compile(r"^[^\w#$“\"‘'(\[]+|(?:[^\w%+”\"’')\]?#]|\s#\w+|\s\?|\?(?=\?)| \(\d{4}\))+$")
_WORD = re.compile(rf"[{UNSPACED}]{{1,3}}|\w+")
_CASUAL = re.compile(
    r"\?|#|^[a-z]+\b|([^\W\d])\1{3}|\b(?:I|i|[Mm]y|me|[Ww]e|[Yy]ou)\b|(?i:\b(?:omg|lol|wtf)\b|fuck|shit)"
)


def headline(texts: Sequence[str], weights: Mapping[str, float]) -> tuple[int, str] | None:
    """The place of the text that has the best phrase, and that phrase. `weights` says how telling each term is."""
    phrases = [(place, phrase) for place, text in enumerate(texts) for phrase in _phrases(text)]
    worth = [_worth(phrase, weights) for _, phrase in phrases]
    return phrases[worth.index(max(worth))] if any(worth) else None


def _phrases(text: str) -> Iterator[str]:
    """Its sentences, without mentions, links and trailing hashtags. A long one is cut at a comma if it can be."""
    for part in _BREAK.split(text):
        words = list(_WORD.finditer(part))
        if len(words) > MOST_WORDS:
            cut = words[MOST_WORDS - 1].end()
            comma = max(part.rfind(sign, words[FEWEST_WORDS].start(), cut + 1) for sign in ",;:、(")
            part = part[:comma] if comma > 0 else part[:cut] + "…"
        if phrase := _EDGES.sub("", part):
            yield phrase + "…" * part.endswith("…")


def _worth(phrase: str, weights: Mapping[str, float]) -> float:
    folded, words = fold(phrase), _WORD.findall(phrase)
    said = sum(weight for term, weight in weights.items() if term.lstrip("#").removesuffix("s") in folded)
    faults = phrase.isupper() + phrase.endswith("…") + len(_CASUAL.findall(phrase)) + 4 * (len(words) < FEWEST_WORDS)
    faults += len(words) > 1.3 * len(set(words))
    return said / (len(words) + BREVITY) * PENALTY**faults
