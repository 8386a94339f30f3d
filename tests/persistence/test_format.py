"""A state that an earlier release saved opens whole."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

from streamhawkes import Engine
from streamhawkes.persistence import checkpoint
from tests.streams import DAY, cascades, column, learned, rows

STORED = Path(__file__).parent / "states"
EXACT, CLOSE = ("key", "count", "group"), ("recent", "users", "branching")


def events():
    rng = np.random.default_rng(0)
    columns = cascades(rng, 250, 3 * DAY, items=6, groups=2, branching=0.7, delay=20.0)
    odd = np.isin(columns["item"], ["k1", "k3", "k5"])
    return columns | {
        "text": np.where(odd, "volcano lava", "football goal"),
        "user": rng.integers(20, size=len(odd)),
        "segment": np.full(len(odd), "en"),
    }


@pytest.mark.parametrize("version", range(1, checkpoint.VERSION + 1))
def test_a_stored_state_opens_whole_and_goes_on(version):
    engine, then = Engine.load(STORED / f"{version}.zip"), json.loads((STORED / f"{version}.json").read_text())
    now = engine.snapshot()
    assert (now.events, engine.segments) == (then["events"], ["en"])
    for kind in ("items", "topics", "terms"):
        table = getattr(now, kind)
        assert table.select(EXACT).to_pylist() == [{name: row[name] for name in EXACT} for row in then[kind]]
        for name in CLOSE:
            assert column(table, name) == pytest.approx([row[name] for row in then[kind]])
    later = rows(events(), slice(then["events"], None))
    engine.learn_many(later)
    assert column(engine.snapshot().items, "count").sum() == then["events"] + len(later["time"])


if __name__ == "__main__":
    engine, path = learned(rows(events(), slice(500)), horizon="6h", max_topics=4, max_keys=100), STORED / "plain"
    engine.save(path)
    with (
        zipfile.ZipFile(path) as plain,
        zipfile.ZipFile(STORED / f"{checkpoint.VERSION}.zip", "x", zipfile.ZIP_DEFLATED) as packed,
    ):
        for name in plain.namelist():
            packed.writestr(name, plain.read(name))
    path.unlink()
    (STORED / f"{checkpoint.VERSION}.json").write_bytes(engine.snapshot().to_json())
