from collections import Counter

import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from streamhawkes.text.spellings import SPELLING_VOTES, count_spellings
from tests.text.helpers import quick


def titles_after(uses, batch):
    votes = np.zeros(2, SPELLING_VOTES)
    titles = {}
    for start in range(0, len(uses), batch):
        slots, written = zip(*uses[start : start + batch], strict=True)
        changes = count_spellings(votes, np.array(slots), pa.array(written) if any(written) else None)
        titles |= zip(*changes, strict=True)
    return [titles.get(slot) or "" for slot in range(2)], votes.tolist()


@quick
@given(st.lists(st.tuples(st.integers(-1, 1), st.sampled_from(["", "", "Fire", "Fire", "FIRE", "fIre"])), max_size=20))
def test_the_usual_spelling_wins_whatever_the_batches(uses):
    titles, votes = titles_after(uses, 1)
    assert titles_after(uses, 7) == (titles, votes)
    for slot, title in enumerate(titles):
        counts = Counter(written for each, written in uses if each == slot)
        for spelling, count in counts.items():
            assert title == spelling or count <= counts.total() / 2
