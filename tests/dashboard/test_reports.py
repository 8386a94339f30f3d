"""The pages that are written as files: a log's digest and a fit's report."""

import json
import re
from types import SimpleNamespace

from playwright.sync_api import expect

from tests.dashboard.support import MARKUP, NOW, PAST_STORIES, history, story
from tests.live.process import run


def opened(visit, path, width):
    """`visit` fails on any request beyond the file itself."""
    page = visit(SimpleNamespace(url=path.as_uri()), width=width, path="")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    return page


def test_a_digest_has_each_story_at_its_size_in_the_log_and_a_fan_for_one_that_goes_on(visit, tmp_path):
    records = history() + story(NOW, "meteor", "bright meteor lights harbour", 400)
    (tmp_path / "log.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    done = run("replay", tmp_path / "log.jsonl", "--title", "title", "--horizon", "1h", "--report", tmp_path / "d.html")
    assert done.returncode == 0, done.stderr
    page = opened(visit, tmp_path / "d.html", 340)
    for _, text in PAST_STORIES.values():
        article = page.locator("article", has_text=text)
        expect(article).to_contain_text("150 events from 150 users.")
        expect(article.locator("svg")).to_have_count(1)
    page.get_by_role("link", name="Bright meteor lights harbour").click()
    article = page.locator("article:target")
    expect(article).to_contain_text("400 events from 400 users so far. Expect about")
    expect(article.locator("polygon")).to_have_count(2)
    assert MARKUP in page.inner_text("body") and page.locator("img").count() == 0


def test_on_a_phone_a_fit_reports_tables_are_whole_and_a_group_counts_its_other_members(visit, tmp_path):
    log, report = tmp_path / "log.parquet", tmp_path / "fit.html"
    assert run("simulate", "--events", 8000, "--out", log).returncode == 0
    done = run("fit", log, "--title", "title", "--sweeps", 30, "--burn-in", 10, "--report", report)
    assert done.returncode == 0, done.stderr
    page = opened(visit, report, 375)
    edges = page.locator("td:visible").evaluate_all("cells => cells.map((cell) => cell.getBoundingClientRect().right)")
    assert len(edges) > 100 and max(edges) <= 375
    expect(page.get_by_text(re.compile(r"^and [1-9]\d* more$")).first).to_be_visible()
