import pyarrow as pa
import pytest
from hypothesis import given

from streamhawkes.text.markup import decode_entities, strip_markup, strip_tags
from streamhawkes.text.privacy import mask
from tests.text.helpers import quick, terms_of, texts_of


@pytest.mark.parametrize(
    "number",
    [
        "4111111111111111",
        "4111 1111 1111 1111",
        "4111-1111-2024-1111",
        "4111\xa01111\xa01111\xa01111",
        "+1 (555) 123-4567",
        "555.123.4567",
        "555–1234",
        "555—010—4568",
        "4111,1111,1111,1111",
        "4111, 1111, 1111, 1111",
        "(555) 010,4567",
        "06 12 34 56 78",
        "030/123 4567",
        "０９０－１２３４－５６７８",
        "٠٧٧٠٠٩٠٠١٢٣",
    ],
)
def test_a_private_number_is_neither_a_term_nor_shown(number):
    assert terms_of([f"call {number} today", f"電話{number}です"]) == [["call", "today"], ["電話"]]
    assert mask(f"call {number} today") == "call [number] today"


@pytest.mark.parametrize(
    "word", ["DE89370400440532013000", "tel555-1234", "tel07700 900123", "#07700900123", "#tel_555_1234", "x-5551234"]
)
def test_a_word_that_holds_a_private_number_is_no_term(word):
    assert terms_of([word]) == [[]]
    assert "[number]" in mask(word)


@pytest.mark.parametrize(
    "text",
    [
        "1,000,000 in 2013-2014",
        "2025-01-13 12:00",
        "Boeing 737-800",
        "a < b & c > d",
        "2024 1080p",
        "5 @ $3",
        "$1,299,000-1,499,000",
        "in 2013, 1500 people",
        "2025-01-13 10am",
        "CVE-2021-44228",
        "and/or?",
        "Atari 2600 (2013)",
    ],
)
def test_other_text_is_shown_as_it_is(text):
    assert mask(text) == text


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("555-010-4567x12", "[number]x12"),
        ("555 010 4567x12", "[number]x12"),
        ("+49 30 5550104Uhr", "[number]Uhr"),
        ("example.com/reset?token=tok123&email=ann%40example.com", "example.com/…"),
        ("shop.example.com:8080/u/ann", "shop.example.com/…"),
        ("/reset?token=tok123", "/reset?…"),
    ],
)
def test_what_surrounds_a_secret_does_not_hide_it(written, shown):
    assert mask(f"see {written} today") == f"see {shown} today"
    assert set(terms_of([written])[0]) <= {"x12", "uhr", "reset"}


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("RT @ann_b: ask @bob@social.example, /u/cy", "RT @…: ask @…, @…"),
        ("mail ann.o'b+x@mail.example.co.uk.", "mail [email]."),
        ("連絡はann@example.comまで", "連絡は[email]まで"),
        ("<p>ann&#64;example.com</p>\n<p>@<span>ann</span>\x1b\u202e</p>", "[email] @…"),
        ("https://ann:secret@example.com/reset?token=1 ok", "https://example.com/… ok"),
    ],
)
def test_mask(text, shown):
    assert mask(text) == mask(shown) == shown


@quick
@given(texts_of(["1", "555", "2024", "07", " ", "-", ".", ") ", ",", ", ", "4111"], 8))
def test_the_scanner_drops_the_numbers_that_are_masked(number):
    assert terms_of([f"({number}"]) == terms_of(["(" + mask(number).replace("[number]", "!")])


@quick
@given(
    texts_of(["<", ">", "/", "p", "span", " ", 'a="b"', "&", "amp;", "lt;", "#233;", "é", "<!--", "-->", *":[]()@|"])
)
def test_a_column_loses_the_same_markup_as_a_text(text):
    assert decode_entities(strip_tags(pa.array([text], pa.large_string()))[0].as_py()) == strip_markup(text)
