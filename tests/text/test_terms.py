import re
import subprocess
import sys
from itertools import groupby

import pyarrow as pa
import pytest
import stopwordsiso
from hypothesis import given
from hypothesis import strategies as st

from streamhawkes.errors import InputError
from streamhawkes.text.folding import fold
from streamhawkes.text.languages import japanese
from streamhawkes.text.languages.stop_words import LIGHT_JAPANESE
from streamhawkes.text.terms import Tokenizer
from tests.text.helpers import PLAIN, quick, terms_of, texts_of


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
        ("\x1b[1;31mDisk\x1b[0m full #033[32mtoday\\u001b[K", "disk full today"),
        ("Flood :eyes: :thumbsup::skin-tone-3: :100: river:white_check_mark:", "flood river"),
        ("std::vector::resize error:timeout:retry", "std vector resize error timeout retry"),
        ("<@U01AB> <@!123> <!here> <#C04Q|ops> <#1234> <:blob:123> <t:1736:R> <https://a.example|map>", "ops map"),
        ("![gif](giphy|Ab3|big) [flood map](/a_(b)) /u/river_fan _bad news_ __init__", "flood map bad news __init__"),
        ("Vue.js, D3.js and ASP.NET crash.Nets fail", "vue.js d3.js asp.net crash nets fail"),
        ("Soldiers die in war", "soldiers die war"),
        ("the AI bill, 12 of 2016: computer down", "ai bill 2016 computer down"),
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
        ("ไฟไหม้ #น้ำท่วม #ភ្នំពេញ #မြန်မာ #ນ້ຳຖ້ວມ", "ไฟ ฟไ ไห หม้ #น้ําท่วม #ភ្នំពេញ #မြန်မာ #ນ້ໍາຖ້ວມ"),
        ('ක්\u200dරිකට් col·legi צה"ל сім’я', "ක්රිකට් col·legi צה\"ל сім'я"),
        ("＃ポケモン・ゲーム・ C#入門 東京・大阪", "#ポケモン・ゲーム c# 入門 東京 大阪"),
        ("AT&T, S&amp;P and Tom&Jerry", "at&t s&p tom jerry"),
        ("F-35s, K‑pop, USB-C, GPT-4o, #GPT-4.5.", "f-35s k-pop usb-c gpt-4o #gpt-4.5"),
        ("a once-in-a-lifetime half-price McDonald's-owned", "lifetime half price mcdonald owned"),
        (".NET, $NOW, $F, $5, US$10 ...wait .The end", ".net $now $f us wait end"),
        ("O’Brien's l'eau U.S.-led U.K", "o'brien eau us led uk"),
        ("CVE-2024-3094 in 2013-2014, on 2025-01-13 12:00", "cve-2024-3094 2013 2014 2025"),
        ("태풍이 태풍은 태풍으로 태풍에서는 서울로 학교가 BTS를", "태풍 서울 학교 bts"),
        ("고양이 고양이가 전문가 국가 민주주의의 #태풍이", "고양이 전문가 국가 민주주의 #태풍이"),
        ('<P class="x">Caf&eacute;<br/>#<span>flood</span></P><script>var hidden</script>', "café #flood"),
        ("if aa<b and cc>dd, vector<int> <3 love", "aa cc dd vector int love"),
        ("<a href='" + "x" * 3000 + "'>late</a> <img src=\"cut", "late"),
    ],
)
def test_terms(text, expected):
    assert terms_of([text]) == [expected.split()]


def test_a_version_also_counts_with_its_name():
    texts = [
        "iPhone 7 case",
        "Python  3.11.",
        "C++11",
        "Python 3.11",
        "the 7",
        "fell 7%",
        "won 3-1",
        "tea, 7",
        "at 9:30",
    ]
    expected = [["iphone", "iphone 7", "case"], ["python"], ["c++", "c++11"], ["python", "python 3.11"], []]
    assert terms_of(texts) == [*expected, ["fell"], ["won"], ["tea"], []]


@pytest.mark.parametrize(
    "spellings",
    [
        "ΣΕΙΣΜΟΣ σεισμος σεισμός",
        "YANGIN yangın",
        "İstanbul istanbul ISTANBUL",
        "#FUSSBALL #Fußball",
        "الزلزال الزلـــزال الزِّلْزَال",
        "إعصار اعصار",
        "שָׁלוֹם שלום",
        "самолёт САМОЛЕТ",
        "𝐁𝐨𝐥𝐝 ｂｏｌｄ bold",
    ],
)
def test_spellings_of_one_word_are_one_term(spellings):
    assert terms_of([spellings]) == [[fold(spellings.split()[0])]]


def test_latin_accents_tell_words_apart():
    assert terms_of(["año ano schön schon"]) == [["año", "ano", "schön", "schon"]]


def test_every_letter_is_keyed_as_it_folds():
    letters = [chr(code) for code in [*range(0xC0, 0xD80), *range(0x1E00, 0x2000), *range(0xFB00, 0xFB50)]]
    words = [f"q{letter}q" for letter in letters if letter.isalpha() and fold(letter).isalpha()]
    assert terms_of(words) == [[fold(word)] for word in words]


def test_terms_carry_how_they_were_written():
    texts = ["the iPhone 7 sells", "Fußball FUSSBALL", "ＮＨＫ u.s.", "BTS를 #น้ำมัน"]
    written = ["iPhone", "iPhone 7", "", "Fußball", "ＮＨＫ", "u.s.", "BTS", "#น้ำมัน"]
    assert Tokenizer()(pa.array(texts)).written.to_pylist() == written
    assert Tokenizer()(pa.array(["cheap flights", "The café", "有馬記念"])).written is None


def test_a_megabyte_gives_the_first_64_terms():
    words = [f"word{number}" for number in range(110_000)]
    long = [" ".join(words), "x" * 10**6, "a." * 500_000, "東京に行く。" * 60_000, "next"]
    assert terms_of(long) == [words[:64], [], [], ["東京", "行く"], ["next"]]
    assert terms_of(["走った" * 666]) == [["走る"]]


def test_phrases_stay_whole():
    tokenizer = Tokenizer(phrases=["New York", "new york times", "The Who", "君の名は", "Große Koalition"])
    texts = ["NEW\n York Times in New York", "a new yorker, anew york", "see the who", "君の名はを見た"]
    texts += ["GROSSE KOALITION www.x.org/new york"]
    expected = [
        ["new york times", "new york"],
        ["new", "yorker", "anew", "york"],
        ["see", "the who"],
        ["君の名は", "見る"],
        ["grosse koalition", "york"],
    ]
    assert terms_of(texts, tokenizer) == expected


def test_own_stop_words_go_however_they_are_typed():
    tokenizer = Tokenizer(stop_words=[" ＡＣＭＥ", "COVID-19", "show hn", "予想", "Fußball", "멍청이"])
    texts = ["Show HN: #Acme acme 7 $ACME covid-19 show #FUSSBALL 멍청이가", "競馬の予想"]
    assert terms_of(texts, tokenizer) == [["show"], ["競馬"]]


def test_own_tokenizer_replaces_the_built_in_steps():
    tokenizer = Tokenizer(stop_words=["no"], custom=lambda text: text.split("|"))
    assert terms_of(["The|a b|The||no|é", None], tokenizer) == [["The", "a b", "é"], []]


def test_own_tokenizer_must_return_terms():
    with pytest.raises(InputError, match="list of strings, not a str"):
        terms_of(["text"], Tokenizer(custom=str.lower))


def test_bytes_that_are_not_utf8_are_refused():
    with pytest.raises(InputError, match="not valid UTF-8"):
        PLAIN(pa.array([b"caf\xf7"]).view(pa.string()))


def slow_terms(text):
    """For texts without links, addresses, foreign words, or signs that join."""
    words = re.findall(r"#?\w+", text.lower())
    words = [word if re.search("[a-z]", word) else word.lstrip("#") for word in words]
    long_enough = [word for word in words if len(word.lstrip("#")) >= (2 if re.search("[a-z]", word) else 3)]
    return list(dict.fromkeys(word for word in long_enough if word != "the"))


@quick
@given(texts_of(["x", "Q", "x7", "!7!", "!777!", " ", " #", "--", "!", "\n", " The "], 40))
def test_scanner_equals_its_slow_twin(text):
    assert terms_of([text]) == [slow_terms(text)]


PIECES = ["http://", "www.", "@", "#", "&", ";", "'t", "+", ".", "/", " ", "der", "War", "3", "東京", "の", "É", "ฝน"]
PIECES += ["<b>", "&lt;", "$", "-", "\u0301", "\u200d", "태풍이", "・", "ｻﾞ", "ﷺ", "\0"]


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
print(*{"stopwordsiso", "streamhawkes.topics.online.step", "streamhawkes.text.scanning.scanner"} & set(sys.modules))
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
