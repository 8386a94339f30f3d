import re
import subprocess
import sys
from itertools import groupby

import numpy as np
import pyarrow as pa
import pytest
import stopwordsiso
from hypothesis import given, settings
from hypothesis import strategies as st

from streamhawkes._numba.hashing import hash_strings
from streamhawkes.errors import InputError
from streamhawkes.text import japanese
from streamhawkes.text.stop_words import LIGHT_JAPANESE
from streamhawkes.text.terms import Tokenizer

PLAIN = Tokenizer()
quick = settings(max_examples=150, derandomize=True, deadline=None, database=None)


def terms_of(texts, tokenizer=PLAIN):
    terms = tokenizer(texts if isinstance(texts, pa.Array) else pa.array(texts, pa.string()))
    terms.strings.validate(full=True)
    assert np.array_equal(terms.hashes, hash_strings(terms.strings))
    strings = terms.strings.to_pylist()
    return [strings[start:stop] for start, stop in zip(terms.offsets, terms.offsets[1:], strict=False)]


@pytest.mark.parametrize(
    "text",
    [
        None,
        "",
        "  \n",
        "😂❤️1️⃣👍🏻",
        "https://example.com/a?b=c",
        "www.example.com",
        "RT @ann_b: the",
        "@müller",
        "10,000",
    ],
)
def test_some_texts_have_no_terms(text):
    assert terms_of([text]) == [[]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("RT @ann: Fire, FIRE near #Boulder! pic.twitter.com/x1", "fire near #boulder"),
        ("Soldiers die in war", "soldiers die war"),
        ("the AI bill, round 12 of 2016: computer down", "ai bill round 2016 computer down"),
        ("He won; she won't, and Ann’s dog doesn’t", "won ann dog"),
        ("C++ &amp; c# &#39; by ann.b@example.com", "c++ c#"),
        ("Fire in the Los Angeles hills", "fire los angeles hills"),
        ("Er war nicht in der Stadt", "stadt"),
        ("La policía detiene al conductor del tren", "policía detiene conductor tren"),
        ("Baha na sa mga kalye ng Maynila", "baha kalye maynila"),
        ("ＦＵＬＬ™ Cafe\u0301 CAFÉ soft\xadware", "full café software"),
        ("Метеорит упал в Челябинске", "метеорит упал челябинске"),
        ("서울 날씨", "서울 날씨"),
        ("有馬記念", "有馬記念"),
        ("有馬記念　予想", "有馬記念 予想"),
        ("有馬記念を見に行った。楽しかった！#競馬好き", "有馬記念 見る 行く 楽しい #競馬好き"),
        ("ｻｰﾊﾞｰを修正する https://ja.wikipedia.org/wiki/東京", "サーバー 修正"),
        ("iPhoneの値段 Москва", "iphone 値段 москва"),
        ("上海的电影", "上海 电影"),
        ("ฝนตก", "ฝน นต ตก"),
    ],
)
def test_terms(text, expected):
    assert terms_of([text]) == [expected.split()]


def test_a_megabyte_gives_the_first_64_terms():
    words = [f"word{number}" for number in range(110_000)]
    long = [" ".join(words), "x" * 10**6, "a." * 500_000, "東京に行く。" * 60_000, "next"]
    assert terms_of(long) == [words[:64], [], [], ["東京", "行く"], ["next"]]
    assert terms_of(["走った" * 666]) == [["走る"]]


def test_phrases_stay_whole():
    tokenizer = Tokenizer(phrases=["New York", "new york times", "The Who", "君の名は"])
    texts = ["NEW\n York Times in New York", "a new yorker, anew york", "see the who", "君の名はを見た"]
    expected = [
        ["new york times", "new york"],
        ["new", "yorker", "anew", "york"],
        ["see", "the who"],
        ["君の名は", "見る"],
    ]
    assert terms_of(texts, tokenizer) == expected


def test_own_stop_words_go_however_they_are_typed():
    tokenizer = Tokenizer(stop_words=[" ＡＣＭＥ", "COVID-19", "show hn", "予想"])
    assert terms_of(["Show HN: #Acme acme covid-19 show", "競馬の予想"], tokenizer) == [["show"], ["競馬"]]


def test_own_tokenizer_replaces_the_built_in_steps():
    tokenizer = Tokenizer(stop_words=["no"], custom=lambda text: text.split("|"))
    assert terms_of(["The|a b|The||no|é", None], tokenizer) == [["The", "a b", "é"], []]


def test_own_tokenizer_must_return_terms():
    with pytest.raises(InputError, match="list of strings, not a str"):
        terms_of(["text"], Tokenizer(custom=str.lower))


def slow_terms(text):
    """For texts without links, addresses or foreign words."""
    words = re.findall(r"#?\w+", text.lower())
    words = [word if re.search("[a-z]", word) else word.lstrip("#") for word in words]
    long_enough = [word for word in words if len(word.lstrip("#")) >= (2 if re.search("[a-z]", word) else 3)]
    return list(dict.fromkeys(word for word in long_enough if word != "the"))


@quick
@given(st.lists(st.sampled_from(["x", "Q", "7", " ", " #", "-", "!", "\n", " The "]), max_size=40).map("".join))
def test_scanner_equals_its_slow_twin(text):
    assert terms_of([text]) == [slow_terms(text)]


PIECES = ["http://", "www.", "@", "#", "&", ";", "'t", "+", ".", "/", " ", "der", "War", "3", "東京", "の", "É", "ฝน"]


@quick
@given(
    st.lists(st.none() | st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=12).map("".join), max_size=6)
)
def test_terms_do_not_depend_on_the_batch(texts):
    alone = [terms_of([text])[0] for text in texts]
    assert terms_of(texts) == alone
    assert terms_of(pa.array(["Cut off", *texts, "東京"], pa.string())[1:])[:-1] == alone
    assert terms_of(pa.array(["Cut off", *texts, "Too"], pa.string())[1:-1]) == alone


def test_an_engine_without_text_loads_no_stop_lists_and_no_topic_kernels():
    script = """
import sys, streamhawkes
streamhawkes.Engine().snapshot()
print(*{"stopwordsiso", "streamhawkes.topics.online.step", "streamhawkes.text.scanner"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == []


def slow_japanese(run):
    morphemes, words = [(node.surface, node.feature) for node in japanese._tagger()(run)], []
    dependent = {"非自立", "代名詞", "副詞可能"}
    for noun, group in groupby(
        morphemes, lambda m: (m[1][0] == "名詞" and m[1][1] not in dependent) or m[1][:2] == ("接頭詞", "名詞接続")
    ):
        surfaces, tags = zip(*group, strict=True)
        if not noun:
            words += [each[6] for each in tags if each[0] in ("動詞", "形容詞") and each[1] == "自立"]
        elif len("".join(surfaces)) > 12:
            words += surfaces
        elif len(tags) > 1 or (tags[0][0] == "名詞" and tags[0][1] not in ("接尾", "数")):
            words.append("".join(surfaces))
    stop_words = stopwordsiso.stopwords("ja") | set(LIGHT_JAPANESE.split())
    return list(dict.fromkeys(word for word in words if word not in stop_words and not re.fullmatch("[ぁ-ヿ]", word)))


MORPHEMES = "東京 大学 第 三 お さん これ こと 今日 を の 行った 楽しかった する インターナショナル ゑ 𠀀 ー"


@quick
@given(st.lists(st.sampled_from(MORPHEMES.split()), max_size=20).map(lambda parts: "".join(parts) + "の"))
def test_japanese_equals_its_slow_twin(run):
    assert terms_of([run, f"one {run} two"]) == [slow_japanese(run), ["one", *slow_japanese(run), "two"]]


def test_mecab_is_loaded_only_for_japanese():
    script = """
import sys, pyarrow
from streamhawkes.text.terms import Tokenizer
for text in "café 서울 上海的电影", "天気":
    Tokenizer()(pyarrow.array([text]))
    print("fugashi" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["False", "True"]
