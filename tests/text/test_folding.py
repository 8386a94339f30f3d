import subprocess
import sys

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamhawkes.text.folding import Exclusions, fold, fold_column, match_quality
from streamhawkes.text.matching import blocks_column, occur_in_column
from tests.text.helpers import quick, terms_of, texts_of


@quick
@given(st.lists(st.none() | st.text(max_size=6) | st.text("aB ", max_size=6), max_size=6))
def test_a_column_folds_as_its_strings_do(texts):
    assert fold_column(pa.array(["Cut Off", *texts])[1:]).to_pylist() == [text and fold(text) for text in texts]


def test_folding_twice_changes_nothing():
    folded = [fold(chr(code)) for code in [*range(0x3400), *range(0xF900, 0x10000), *range(0x1D400, 0x1D800)]]
    assert [text for text in folded if fold(text) != text] == []


@pytest.mark.parametrize(
    ("entry", "text"),
    [
        ("Fußball", "FUSSBALL #Fußball"),
        ("ＡＣＭＥ ", "Acme 7 $ACME acme-2"),
        ("İstanbul", "#ISTANBUL"),
        ("σεισμός", "ΣΕΙΣΜΟΣ"),
        ("U.S.", "U.S."),
        ("멍청이", "멍청이가"),
    ],
)
def test_an_entry_blocks_every_term_of_its_word(entry, text):
    hidden = Exclusions([entry])
    (terms,) = terms_of([text])
    assert terms
    assert all(hidden.blocks(term, "terms") for term in terms)
    assert (
        blocks_column(hidden, pa.array([*terms, "other", None]), "terms").tolist() == [True] * len(terms) + [False] * 2
    )
    assert hidden.occur_in(f"see {text}!")


def test_an_entry_blocks_whole_items():
    hidden = Exclusions(["ash", "#SnowDay", "new  york", "7"])
    items = {"ASH": True, "#ash": True, "ash cloud": False, "ash-7": False, "snowday": True, " New\tYork": True}
    assert {item: hidden.blocks(item, "items") for item in items} == items
    assert blocks_column(hidden, pa.array(items), "items").tolist() == list(items.values())
    assert blocks_column(hidden, pa.array([7, 70]), "topics").tolist() == [True, False]


def test_an_entry_occurs_only_as_whole_words():
    hidden = Exclusions(["ash", "new york", "地震"])
    texts = {
        "#Ash!": True,
        "cash ashes": False,
        "in New\nYork": True,
        "new yorker": False,
        "大地震です": True,
        "": False,
    }
    assert {text: hidden.occur_in(text) for text in texts} == texts


PIECES = ["ash", "A", "é", "7", " ", "-", "–", "#", "_", "+", "\xa0", "地", "震", "가", "🔥", "—"]


@quick
@given(st.lists(texts_of(PIECES, 3), max_size=3), st.lists(texts_of(PIECES, 8), max_size=5))
def test_a_column_holds_an_entry_where_its_texts_do(entries, texts):
    hidden = Exclusions(entries)
    assert occur_in_column(hidden, pa.array(texts, pa.string())).tolist() == list(map(hidden.occur_in, texts))


@pytest.mark.parametrize(
    ("query", "best_first"),
    [
        ("github.com", ["github.com", "gist.github.com", "notgithub.com"]),
        ("go", ["Go", "#go", "go 1.5", "google"]),
        ("volcano island", ["Volcano  island", "island's volcano", "islands, volcanoes"]),
        ("İstanbul", ["istanbul", "#ISTANBUL"]),
        ("NHK", ["ＮＨＫ", "ＮＨＫニュース"]),
        ("c++ (", ["c++ (", "( c++"]),
    ],
)
def test_search_puts_the_closest_match_first(query, best_first):
    *found, other, null = match_quality(query, pa.array([*best_first, "volcano githubxcom", None])).tolist()
    assert found == sorted(set(found), reverse=True)
    assert min(found) > other == null == 0


def test_search_finds_words_in_different_labels():
    assert match_quality("volcano 17", pa.array([17, 17]), pa.array(["Volcano erupts", None])).tolist() == [2, 0]


def test_folding_and_masking_need_no_compiler():
    script = "import sys, streamhawkes.text.folding, streamhawkes.text.privacy; print('numba' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"
