import numpy as np
import pyarrow as pa
from hypothesis import settings
from hypothesis import strategies as st

from streamhawkes._numba.hashing import hash_strings
from streamhawkes.text.terms import Tokenizer

PLAIN = Tokenizer()
quick = settings(max_examples=150, derandomize=True, deadline=None, database=None)


def terms_of(texts, tokenizer=PLAIN):
    terms = tokenizer(texts if isinstance(texts, pa.Array) else pa.array(texts, pa.string()))
    terms.strings.validate(full=True)
    if terms.written is not None:
        terms.written.validate(full=True)
    assert np.array_equal(terms.hashes, hash_strings(terms.strings))
    strings = terms.strings.to_pylist()
    return [strings[start:stop] for start, stop in zip(terms.offsets, terms.offsets[1:], strict=False)]


def texts_of(pieces, most=30):
    return st.lists(st.sampled_from(pieces), max_size=most).map("".join)
