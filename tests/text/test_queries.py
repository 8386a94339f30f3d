import re

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamhawkes._numba.hashing import hash_strings
from streamhawkes.errors import InputError
from streamhawkes.text.queries import DEEPEST, QueryMatcher, parse
from tests.text.helpers import quick


@pytest.mark.parametrize(
    ("query", "met", "unmet"),
    [
        ("Internet Explorer", "RIP internet-explorer!", "an explorer of the internet"),
        ('"The Who" OR #who', "the WHO play", "who is the one"),
        ("heron", "ask @Heron", "herons at https://heron.example/heron"),
        ("#heron", "#HERON.", "heron"),
        ("c++ NOT “c++ 11”", "I like <b>C++</b>", "c, or C++ 11"),
        ("war or peace", "War or Peace", "war"),
        ("地震 AND 東京", "東京で大地震です", "地震"),
    ],
)
def test_what_a_query_means(query, met, unmet):
    matcher = QueryMatcher([parse(query)])
    assert matcher.meets([met]) and not matcher.meets([unmet])


@pytest.mark.parametrize(
    ("query", "reason"),
    [
        ("", "a word at its end"),
        ("a OR AND b", "a word before 'AND'"),
        ("Up (2009)", "OR, AND or NOT before '('"),
        ("(a", "or ) at its end"),
        ('5" disk', "before"),
        ('"a', "pairs"),
        ("(" * 999 + "a", "10 levels"),
        (" OR ".join("a" * 101), "100 words"),
        ("a" * 2001, "2,000 characters"),
    ],
    ids=range(9),
)
def test_a_bad_query_is_told_why(query, reason):
    with pytest.raises(InputError, match=re.escape(reason)):
        parse(query)


def test_the_deepest_query_is_evaluated():
    matcher = QueryMatcher([parse("x OR a AND (" * DEEPEST + "b" + ")" * DEEPEST)])
    assert matcher.meets(["a b"]) and not matcher.meets(["a"])


QUERIES = st.recursive(
    st.sampled_from("abcA"),
    lambda part: st.one_of(
        part.map("({})".format),
        part.map("NOT {}".format),
        st.builds("{} {} {}".format, part, st.sampled_from(["OR", "AND"]), part),
    ),
    max_leaves=6,
)


@quick
@given(
    st.lists(QUERIES, max_size=3), st.lists(st.tuples(st.text("abc", max_size=3), st.sampled_from("aAx")), max_size=5)
)
def test_queries_match_as_python_evaluates_them(queries, events):
    def is_met(query, words, item):
        python = re.sub("OR|AND|NOT", lambda operator: operator[0].lower(), query)
        return eval(python, {name: name.lower() in words or name == item for name in "abcA"})

    texts = pa.array([" ".join(words) for words, _ in events], pa.string())
    items = np.arange(len(events)), hash_strings(pa.array([item for _, item in events], pa.string()))
    rows, found = QueryMatcher(list(map(parse, queries))).match(len(events), texts, items)
    expected = [
        (row, n) for row, event in enumerate(events) for n, query in enumerate(queries) if is_met(query, *event)
    ]
    assert sorted(zip(rows.tolist(), found.tolist(), strict=True)) == expected
