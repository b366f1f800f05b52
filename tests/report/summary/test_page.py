import io
import re
from datetime import date, datetime, timedelta

import numpy as np
import pytest
from msgspec.structs import replace
from PIL import Image

from soundscene import Segment, Summary
from soundscene.model.file.provenance import Measured
from soundscene.model.timeline import Timeline
from soundscene.report.summary.page import SiteView, share_text, summary_page, time_text
from soundscene.report.summary.sites import Recording
from soundscene.report.summary.summarise import by_site

DAWN, HOUR = datetime(2024, 5, 1, 5), timedelta(hours=1)


@pytest.fixture
def sites_of(write_scene, tmp_path):
    """Makes sites from files of two seconds, each given as a site, a time, a label and a mark."""
    path = write_scene(tmp_path / "a.wav", "rain", seconds=2)

    def make(files):
        recordings = [Recording(path, site, time) for site, time, *_ in files]
        found = [
            Timeline(
                2, [Segment(0, 2, label, 1, familiar)], [], [] if familiar else [(0, 2)], [1e-3] * 2
            )
            for *_, label, familiar in files
        ]
        return by_site(recordings, enumerate(found), HOUR)

    return make


def words_of(page):
    return " ".join(re.sub(r"(?s)<style>.*?</style>|<[^>]*>", " ", page).split())


def test_a_calendar_tells_apart_heard_guessed_not_heard_and_not_recorded(sites_of):
    hours = {0: ("rain", True), 1: ("rain", False), 2: ("traffic", True), 49: ("rain", True)}
    hours[27] = "silent", False
    [site] = sites_of([("pond", DAWN + hour * HOUR, *own) for hour, own in sorted(hours.items())])
    card = next(SiteView(site, 1).cards())
    pixels = np.array(Image.open(io.BytesIO(card.calendar)).convert("RGBA"))
    assert (card.label, pixels.shape) == ("rain", (3, 24, 4))
    assert np.argwhere(pixels[..., 3]).tolist() == [[0, 5], [0, 6], [0, 7], [2, 6]]
    assert pixels[0, 5:8, :3].tolist() == [[0, 114, 178], [230, 159, 0], [255, 255, 255]]
    assert [layer.bars for layer in card.layers] == [[(5, 0, 1), (6, 0, 0.5)], [(6, 0.5, 1)]]


def test_a_long_gap_is_shortened_and_the_day_after_it_is_dated(sites_of):
    [site] = sites_of([("pond", DAWN + timedelta(day), "rain", True) for day in (0, 365)])
    hours = SiteView(site, 1).hours
    assert hours.dated_rows() == [(0, date(2024, 5, 1)), (8, date(2025, 5, 1))]


def test_the_accuracy_leads_only_where_the_sound_is_familiar(model, sites_of):
    measured = model.measured_as(Measured(80, 0.9, interval=(0.8, 0.95)))

    def words(model, familiar):
        sites = sites_of([("pond", DAWN, "rain", familiar)])
        return words_of(summary_page(Summary(model, sites), audio=False))

    assert "it was right 90 % of the time" in words(measured, True)
    assert "between 80 % and 95 %" in words(measured, True)
    assert "right 90 %" not in (unsuited := words(measured, False))
    assert "100 % of the time recorded was unfamiliar" in unsuited
    assert "Never matched; a guess for 100 %" in unsuited
    assert "has not been measured" in words(model, True)


def test_a_page_of_many_sites_and_classes_says_what_it_leaves_out(model, sites_of):
    files = [(f"{n // 25}", DAWN + n * HOUR, f"class {n}", True) for n in range(1000)]
    model = replace(model, classes=[file[2] for file in files])
    page = summary_page(Summary(model, sites_of(files)))
    assert (page.count("<article"), page.count("<audio")) == (240, 48)
    assert "Only the first 30 sites have charts" in page
    assert "17 rarer sounds at this site have no charts" in words_of(page)


def test_little_is_never_rounded_to_none_nor_most_to_all():
    shares = map(share_text, (0, 0.00004, 0.004, 0.0097, 0.5, 0.999, 1))
    assert [one[:-2] for one in shares] == ["0", "0.004", "0.4", "1", "50", "over 99", "100"]
    lengths = (" ".join(time_text(one).split()) for one in (0, 0.2, 59.7))
    assert list(lengths) == ["none", "under 1 s", "60 s"]


def test_a_site_s_sentences_stand_apart(model, sites_of):
    days = (0, *range(100, 900, 30), 1000)
    [site] = sites_of([("pond", DAWN + timedelta(day), "rain", True) for day in days])
    site.repeated = 60
    words = words_of(summary_page(Summary(model, [site]), audio=False))
    assert "left out. Times are" in words
    assert "local time. The calendars show only the last 732 days. The calendars shorten" in words
