"""The pages in headless Chromium, with no network."""

import os

import numpy as np
import pytest
from playwright.sync_api import expect

from soundscene import summarise
from soundscene.report.pages import evaluation_page, explanation_page
from soundscene.report.summary.page import summary_page

MARKUP = "<script>alert(1)</script>"
FILE_NAME = "<script>.wav" if os.name == "posix" else "&lt;script&gt;.wav"


@pytest.fixture
def show(browser, tmp_path):
    """Opens a page at a phone's width, and checks what must hold of every page."""
    context = browser.new_context(offline=True, viewport={"width": 360, "height": 740})

    def open_page(html):
        page, path, fetched, complaints = context.new_page(), tmp_path / "page.html", [], []
        path.write_text(html, "utf-8")
        page.on("request", lambda request: fetched.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.goto(path.as_uri())
        assert [url for url in fetched if not url.startswith("data:")] == [path.as_uri()]
        assert not complaints
        assert page.locator("script").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        assert page.evaluate("[...document.images].every(one => one.naturalWidth && one.alt)")
        return page

    yield open_page
    context.close()


def test_evaluation_shows_text_and_plays_audio(show, evaluation_of, write_scene, tmp_path):
    clips = [write_scene(tmp_path / FILE_NAME, "rain")] * 2
    result = evaluation_of(clips, [MARKUP, "$x$"], probabilities=1 - np.eye(2), caveats=[MARKUP])
    page = show(evaluation_page([result], title=MARKUP, audio=True))
    assert page.inner_text("h1") == MARKUP
    assert MARKUP in page.inner_text(".mistakes")
    assert FILE_NAME in page.inner_text(".mistakes")
    assert page.locator("img").count() == 1
    player = page.locator("audio").first
    player.evaluate("one => one.play()")
    expect(player).to_have_js_property("ended", True)
    assert player.evaluate("one => one.currentTime") == pytest.approx(1, abs=0.2)


def test_fifty_classes_scroll_under_their_headings(show, evaluation_of):
    result = evaluation_of(["a.wav"] * 200, [f"class {number}" for number in range(50)])
    page = show(evaluation_page([result], title="", audio=False))
    box = page.get_by_role("region", name="Confusion matrix")
    box.evaluate("box => { box.scrollIntoView(); box.scrollTo(1e4, 1e4); }")
    frame = box.bounding_box()
    for role in ("rowheader", "columnheader"):
        heading = box.get_by_role(role, name="class 49").bounding_box()
        assert frame["x"] <= heading["x"] < frame["x"] + frame["width"]
        assert frame["y"] <= heading["y"] < frame["y"] + frame["height"]


def test_explanation_shows_its_figures(show, odd_model, write_scene, tmp_path):
    clip = write_scene(tmp_path / FILE_NAME, "rain")
    page = show(explanation_page(odd_model, title=MARKUP, clip=clip))
    assert page.locator("img").count() == 3
    for text in (FILE_NAME, *odd_model.classes):
        assert text in page.inner_text("main")
    zones = page.get_by_role("region", name="Evidence for each class by frequency")
    assert zones.evaluate("box => box.scrollWidth == box.clientWidth")


def test_summary_shows_text_and_plays_audio(show, odd_model, write_scene, tmp_path):
    for site in ("a", "b"):
        write_scene(tmp_path / site / f"20240131_235959_{FILE_NAME}", "rain", seconds=2)
    page = show(summary_page(summarise(odd_model, tmp_path), title=MARKUP))
    assert page.inner_text("h1") == page.locator("h4").first.inner_text() == MARKUP
    assert page.get_by_alt_text(f"A calendar of {MARKUP}").count() == 2
    expect(page.locator("td.period").first).to_have_css("overflow-wrap", "normal")
    player = page.locator("audio").first
    player.evaluate("one => one.play()")
    expect(player).to_have_js_property("ended", True)
