"""Which words say nothing of a topic, and in which language.

One language's function word is another's news: "war" and "die" are German, "ai" is Italian. So a foreign list applies
only to a text that shows itself to be in that language.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from importlib.resources import files

import stopwordsiso

from streamhawkes._numba.compiling import Records, inline
from streamhawkes.text.folding import fold
from streamhawkes.text.scanning.word_table import WordTable, word_table

# The bits of a word's flags. Each language but English has one of the first `LANGUAGES`.
LANGUAGES = 32
ENGLISH = 1 << 32
NOISE = 1 << 33  # dropped in any language
BANNED = 1 << 34  # the user's own: dropped even as a phrase
LOOKALIKE = 1 << 35  # also a word or a name in English, so no sign of another language

OWN_LISTS = "de nl fr es pt it ru sv no da tr"  # in function_words.txt, with English
# The lists of stopwordsiso also hold nouns and verbs, so only their short words are taken.
OTHER_SCRIPTS = "ar bg bn el fa he hi ko mr uk ur"
LATIN_SCRIPT = "cs fi hu id pl ro tl vi"
LONGEST_FUNCTION_WORD = 4
TRUSTED = (1 << len(f"{OWN_LISTS} {OTHER_SCRIPTS}".split())) - 1  # one word is enough to tell these languages

NOISE_WORDS = """rt mt via amp http https htt www im ive dont didnt doesnt isnt cant wont thats youre ur also could
would might must cannot get gets got yet still even ever else much many since though although whether upon within
without like"""
LOOKALIKES = """ad ai al als alt ante aura av az bare ben bile bin bist col com con da dan dare dei del dem den des
die dig din dir dit dog door dort dos dove eg em end er era es est eu fare fora forem fosse ge ha hade ham han hans
hat hay hem hep ho hoe hon hun hur io ist jo ken kim kun lo man mange med men mi mig min mine mit mitt mod mon mot
ned nun ons op os oss par pas pek per pour sa sana sans sea seas sein sen ser ses sig sin sine sob son sono soy sta
ste sue sur sus ta tanto till ton tot um un upp us ut van var vi vil vs want war waren wen wil ya yo zal"""
LIGHT_JAPANESE = "する ある いる なる できる ない いう 言う 思う やる 行う いい よい"


def stop_words(own: Iterable[str]) -> WordTable:
    """The built-in lists, and the user's own words, already folded."""
    return word_table(_built_in() | dict.fromkeys(own, BANNED))


@cache
def japanese_stop_words() -> set[str]:
    """These apply to what MeCab has read, and to nothing else."""
    single_kana = map(chr, range(0x3041, 0x3100))
    return {*stopwordsiso.stopwords("ja"), *LIGHT_JAPANESE.split(), *single_kana}


@cache
def _built_in() -> dict[str, int]:
    lists: dict[str, list[str]] = defaultdict(list)
    for line in files("streamhawkes.text.languages").joinpath("function_words.txt").read_text("utf-8").splitlines()[1:]:
        code, *words = line.split()
        lists[code] += words
    for code in f"{OTHER_SCRIPTS} {LATIN_SCRIPT}".split():
        lists[code] = [word for word in stopwordsiso.stopwords(code) if len(word) <= LONGEST_FUNCTION_WORD]
    marked = {1 << bit: lists[code] for bit, code in enumerate(f"{OWN_LISTS} {OTHER_SCRIPTS} {LATIN_SCRIPT}".split())}
    marked |= {ENGLISH: lists["en"], NOISE: NOISE_WORDS.split(), LOOKALIKE: LOOKALIKES.split()}
    flags: dict[str, int] = defaultdict(int)
    for flag, words in marked.items():
        for word in words:
            flags[fold(word)] |= flag
    return dict(flags)


@inline
def unwanted_flags(words: Records, count: int) -> int:
    """The flags that mark a stop word in a text of the first `count` of `words`, by their own `flags`."""
    candidates = 0
    english = False
    for index in range(count):
        english |= words[index]["flags"] == ENGLISH
        if not words[index]["flags"] & (ENGLISH | LOOKALIKE):
            candidates |= words[index]["flags"] & ((1 << LANGUAGES) - 1)
    if not candidates:
        return ENGLISH | NOISE | BANNED
    winners = 0
    most = 1
    for bit in range(LANGUAGES):
        language = 1 << bit
        if candidates & language:
            votes = 0
            for index in range(count):
                votes += words[index]["flags"] & (language | ENGLISH | LOOKALIKE) == language
            if votes >= most and (votes > 1 or (language & TRUSTED and not english)):
                winners = language | (winners if votes == most else 0)
                most = votes
    return winners | ENGLISH | NOISE | BANNED
