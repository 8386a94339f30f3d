import numpy as np

from replay import chp_real, chp_synthetic
from streamhawkes.events import to_events


def test_the_synthetic_experiment_prints_a_row_a_size_and_marks_the_best(monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["chp_synthetic", "--trials", "1", "--sweeps", "30"])
    chp_synthetic.main()
    rows = [line.strip("| ").split(" | ") for line in capsys.readouterr().out.splitlines()[-4:]]
    assert [row[0] for row in rows] == ["1000", "2000", "3000", "4000"]
    assert [cell.startswith("**") for cell in rows[-1][1:]] == [True, False, False] * 3


def test_a_period_keeps_the_items_that_were_busy_at_its_start():
    time = np.arange(1200.0)
    item = np.where(time % 50 == 0, "rare", np.where(time < 300, "early", "late"))
    first, second = chp_real.periods(to_events({"time": time, "item": item}))
    assert (set(first["item"].to_pylist()), len(first)) == ({"early"}, 294)
    assert (set(second["item"].to_pylist()), len(second)) == ({"late"}, 588)


def test_a_log_that_is_too_short_says_so(tmp_path, monkeypatch, capsys):
    (tmp_path / "log.csv").write_text("time,item\n" + "".join(f"{1_700_000_000 + n},a\n" for n in range(100)))
    monkeypatch.setattr("sys.argv", ["chp_real", str(tmp_path / "log.csv")])
    chp_real.main()
    assert capsys.readouterr().out.count("Too few") == 2
