"""The audit report in headless Chromium."""

import json
import shutil

import pytest
from conftest import ROOT, overrides
from playwright.sync_api import sync_playwright

MARKUP = "</script><script>document.title='ran'</script><img src=x>"


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page()
        problems = []
        page.on("pageerror", lambda error: problems.append(error))
        page.on(
            "request", lambda request: request.url.startswith("file:") or problems.append(request)
        )
        yield page
        assert not problems


def test_the_report_draws_and_works_by_keyboard(page, demo):
    page.goto((demo / "audit/report.html").as_uri())
    assert page.locator("svg").count() == 4
    assert page.locator("svg [cx=NaN], svg [cy=NaN], svg [y=NaN]").count() == 0

    page.focus("#search")
    page.keyboard.type("bristol")
    cards = page.locator(".sentence")
    assert cards.count() > 0
    assert all("Bristol" in text for text in cards.all_inner_texts())
    assert "a, iteration 3" in cards.first.inner_text()
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowLeft")
    assert "a, iteration 2" in cards.first.inner_text()


def test_markup_stays_text_in_a_run_without_gold_or_dev(page, dsner, tiny, work):
    lines = (ROOT / "data/demo/train.txt").read_text().splitlines()[:30]
    records = [{"tokens": line.split()} for line in lines] + [{"tokens": [MARKUP, "Bristol"]}]
    (work / "markup.jsonl").write_text("\n".join(map(json.dumps, records)))
    (work / "markup.toml").write_text('extends = "demo"\n')
    settings = ["corpus.train=markup.jsonl", "corpus.gold=false", "corpus.dev=false"]
    dsner("run", "markup.toml", "--until", "audit", *tiny, *overrides(*settings))

    page.goto((work / "artifacts/markup/audit/report.html").as_uri())
    page.fill("#search", "#30")
    assert MARKUP in page.locator(".sentence").inner_text()
    assert (page.title(), page.locator("img").count()) == ("dsner audit", 0)
