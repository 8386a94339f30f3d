import csv
import json
import shutil

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from streamhawkes import CHP, InputError, LDAHawkes, Poisson
from streamhawkes.chp.models.comparison import doubt_about_groups
from streamhawkes.cli import app
from streamhawkes.hawkes.process import Process
from streamhawkes.report.figures import short_names
from streamhawkes.report.pages import _groups, page
from tests.chp import naive

NAMES = [
    "<script>alert(1)</script>",
    "=1+1",
    "$\\x$ [bold]\x1b[2J",
    "そうめん☆彡",
    "麻婆なす",
    "長い名前" * 100,
    "007",
    "NA",
]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs `streamhawkes fit` in this process, in a folder with `shares.jsonl` and `queries.jsonl`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("streamhawkes.cli.app.hasten", lambda: None)
    _, _, time, item = naive.planted(8, 1500, 0, groups=2)
    texts = ["ラーメン 東京", "tyre pressure"]
    pairs = list(zip((naive.START + time).tolist(), item.tolist(), strict=True))
    logs = {
        "shares": [{"time": at, "item": NAMES[row]} for at, row in pairs],
        "queries": [{"time": at, "user": f"u{row}", "text": texts[row % 2]} for at, row in pairs],
    }
    for name, records in logs.items():
        (tmp_path / f"{name}.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))

    def run(line):
        app.build()(["fit", *line.split()], standalone_mode=False)
        return "".join(capsys.readouterr())

    return run


def test_results_go_to_the_terminal_and_to_files(run, tmp_path):
    out = run("shares.jsonl --sweeps 30 --out items.jsonl --network links.csv --save model")
    assert "groups (2 of 2)" in out and "そうめん☆彡" in out and "\x1b" not in out
    items = [json.loads(line) for line in (tmp_path / "items.jsonl").read_text("utf-8").splitlines()]
    model = CHP.load("model")
    assert {row["key"]: row["influence"] for row in items} == dict(
        zip(model.items["key"].to_pylist(), model.items["influence"].to_pylist(), strict=True)
    )
    links = list(csv.DictReader((tmp_path / "links.csv").read_text("utf-8-sig").splitlines()))
    assert len(links) == len(model.influence_network()) and "'=1+1" in {link["source"] for link in links}


@pytest.mark.parametrize(("model", "influential"), [("hp", True), ("MHP", True), ("poisson", False)])
def test_the_other_models_report_what_they_have(run, tmp_path, model, influential):
    run(f"shares.jsonl --model {model} --sweeps 10 --report out.html")
    html = (tmp_path / "out.html").read_text("utf-8")
    assert ("The most influential items" in html) == influential
    assert "Goodness of fit" in html and "Cooperative groups" not in html


def test_lda_hawkes_takes_the_topic_options(run, tmp_path):
    out = run("queries.jsonl --model lda-hawkes --max-topics 2 --kernel exponential --save model --report out.html")
    assert "topics (2 of 2)" in out and list(LDAHawkes.load("model").shape) == ["decay"]
    assert "ラーメン" in (tmp_path / "out.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("queries.jsonl", "--model lda-hawkes"),
        ("shares.jsonl --report shares.jsonl", "already an input"),
        ("shares.jsonl --report missing/out.html", "folder that exists"),
        ("shares.jsonl --network links.xyz", "cannot tell the format"),
        ("shares.jsonl --sweeps 5 --burn-in 9", "burn-in"),
        ("queries.jsonl --model lda-hawkes --cold", "not for lda-hawkes"),
    ],
)
def test_mistakes_get_a_clear_error(run, line, message):
    with pytest.raises(InputError, match=message):
        run(line)


@pytest.mark.parametrize("groups", [0, 3])
def test_a_process_from_elsewhere_has_a_page(groups):
    rng = np.random.default_rng(0)
    model = CHP.from_process(list("abcde"), *naive.random_events(rng), naive.random_process(rng, groups=groups))
    assert ("Cooperative groups" in page(model)) == bool(groups)


def write(path, time, item):
    path.write_text("time,item\n" + "".join(f"{naive.START + at},k{row}\n" for at, row in zip(time, item, strict=True)))


def test_self_excitation_is_used_where_the_end_of_the_log_favours_it(run, tmp_path):
    write(tmp_path / "own.csv", *naive.planted(40, 5000, 0, own=0.28)[2:])
    for line, has_own in (("own.csv", True), ("own.csv --no-self-excitation", False), ("shares.jsonl", False)):
        run(f"{line} --sweeps 20 --save model")
        assert CHP.load("model").settings.self_excitation == has_own


def test_groups_that_predict_worse_than_constant_rates_come_with_a_warning(run, tmp_path):
    _, _, time, item = naive.planted(8, 900, 0, groups=2)
    rng = np.random.default_rng(0)
    noise = time[-1] * np.sort(rng.uniform(1, 1.11, 100))
    write(tmp_path / "ends.csv", np.r_[time, noise], np.r_[item, rng.integers(0, 8, 100)])
    warning = "Do not rely on these groups: constant rates"
    assert warning in run("ends.csv --sweeps 10 --report out.html")
    assert warning in (tmp_path / "out.html").read_text("utf-8")
    assert "Do not rely" not in run("shares.jsonl --sweeps 10")


def test_groups_that_are_all_alike_come_with_a_warning():
    truth, _, time, item = naive.planted(30, 600, 0, groups=1)
    alike = truth._replace(
        weight=truth.weight.repeat(3, 1), decay=truth.decay.repeat(3), membership=np.eye(3)[np.arange(30) % 3]
    )
    model = CHP.from_process([f"k{n}" for n in range(30)], time, item, alike)
    assert "so alike" in doubt_about_groups(model, None)


def test_since_and_until_set_the_observation_window(run, tmp_path):
    write(tmp_path / "steady.csv", np.arange(1000), np.zeros(1000, int))
    run(f"steady.csv --model poisson --since {naive.START + 500:.0f} --until {naive.START + 2500:.0f} --save model")
    assert Poisson.load("model").items["baseline"].to_pylist() == pytest.approx([500 / 2000], rel=0.01)


def test_an_item_is_most_excited_by_the_group_that_triggers_most_events_not_by_the_fastest():
    decay, none = np.array([100.0, 0.01]), np.zeros(0)
    weight = np.array([[0.01, 0.5], [0.001, 0.001]]) * decay
    process = Process(np.ones(2), weight, decay, np.eye(2), np.zeros(2), none, none)
    model = CHP.from_process(["a", "b"], np.arange(200.0), np.arange(200) % 2, process)
    row = _groups(model, model.items)["sensitive"][0]
    assert (row["key"], row["source"], row["from_source"]) == ("a", 1, pytest.approx(50))


def test_long_links_stay_distinct():
    links = [f"https://example.org/{'a' * 50}/{middle}/{'b' * 50}/{end}" for middle, end in ("xx", "yx", "xz")]
    names = short_names(links)
    assert len(set(names.values())) == 3
    assert len(names[links[2]]) < 75


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_report_stands_alone_in_a_browser(run, tmp_path):
    run("shares.jsonl --sweeps 30 --report out.html")
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        fetched = []
        tab.on("request", lambda request: fetched.append(request.url))
        tab.set_viewport_size({"width": 390, "height": 800})
        tab.goto(url := (tmp_path / "out.html").as_uri())
        text = tab.inner_text("body")
        assert NAMES[0] in text and NAMES[3] in text and tab.locator("script").count() == 0
        assert tab.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 9
        assert tab.evaluate("document.documentElement.scrollWidth") == 390
        assert tab.evaluate("document.querySelector('.groups').offsetWidth") <= 390
        assert tab.locator("tr:has(b) td:first-child").all_inner_texts()[0] in (
            "CHP",
            "CHP with self-excitation",
            "MHP",
        )
        assert [each for each in fetched if not each.startswith("data:")] == [url]
