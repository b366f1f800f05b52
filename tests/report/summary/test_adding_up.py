"""Summaries against a slow version that looks at the clock once a second."""

import warnings
from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta
from itertools import accumulate, pairwise
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from soundscene import Note, Segment, UsageError, summarise
from soundscene.model.timeline import Timeline
from soundscene.report.summary.sites import Recording
from soundscene.report.summary.summarise import by_site

PARIS = ZoneInfo("Europe/Paris")
# A zone, and a moment in UTC at which its clocks change or its day ends.
MOMENTS = [
    (PARIS, datetime(2024, 3, 31, 1)),
    (PARIS, datetime(2024, 10, 27, 1)),
    (ZoneInfo("America/Havana"), datetime(2024, 3, 10, 5)),  # It skips midnight,
    (ZoneInfo("America/Havana"), datetime(2024, 11, 3, 5)),  # and has it twice.
    (ZoneInfo("America/Santiago"), datetime(2024, 4, 7, 3)),  # Back into the day before.
    (ZoneInfo("Australia/Lord_Howe"), datetime(2024, 4, 6, 15)),  # By half an hour.
    (ZoneInfo("Asia/Kathmandu"), datetime(2023, 12, 31, 18, 15)),
]
SCENES = st.tuples(
    st.integers(1, 1500), st.sampled_from("abc"), st.booleans(), st.sampled_from([1e-6, 1e-2])
)
FILES = st.tuples(st.integers(-5000, 3000), st.lists(SCENES, min_size=1, max_size=4))


def heard_of(scenes):
    """A recording of scenes that each have a length, a label, a mark and a power."""
    spans = list(pairwise(accumulate((scene[0] for scene in scenes), initial=0)))
    segments = [Segment(*span, one[1], 1, one[2]) for span, one in zip(spans, scenes, strict=True)]
    unfamiliar = [(one.start, one.end) for one in segments if not one.familiar]
    energies = [power for length, *_, power in scenes for _ in range(length)]
    return Timeline(spans[-1][1], segments, [], unfamiliar, energies)


def site_of(files, every=timedelta(hours=1)):
    recordings = [Recording(Path(f"{n}.wav"), "pond", one[0]) for n, one in enumerate(files)]
    found = enumerate(heard_of(scenes) for _, scenes in files)
    [site] = by_site(recordings, found, every)
    return site


def second_by_second(files, every):
    """Totals by what the clock shows, and by its offset too for intervals of up to an hour."""
    totals, seen = defaultdict(Counter), set()
    for began, scenes in files:
        instant = round(began.timestamp())
        for length, label, familiar, power in scenes:
            for second in range(instant, instant + length):
                if second not in seen:
                    seen.add(second)
                    clock = datetime.fromtimestamp(second, began.tzinfo)
                    slot = (3600 * clock.hour + 60 * clock.minute + clock.second) // every
                    own = totals[clock.date(), slot, every <= 3600 and clock.utcoffset()]
                    own["recorded"] += 1
                    own["energy"] += power
                    own["seconds", label] += 1
                    own["events", label] += second == instant
                    own["unfamiliar"] += not familiar
                    own["unfamiliar_seconds", label] += not familiar
            instant += length
    return [dict(+own) for own in totals.values()]


def totals_of(totals):
    own = Counter(recorded=totals.recorded, energy=totals.energy, unfamiliar=totals.unfamiliar)
    for name in ("seconds", "events", "unfamiliar_seconds"):
        own.update({(name, label): value for label, value in getattr(totals, name).items()})
    return dict(+own)


@pytest.mark.parametrize(("zone", "moment"), MOMENTS)
@settings(max_examples=15)
@given(st.lists(FILES, min_size=1, max_size=4), st.sampled_from([60, 600, 3600, 7200, 86_400]))
def test_the_seconds_add_up_as_they_do_one_by_one(zone, moment, drawn, every):
    files = [
        ((moment.replace(tzinfo=UTC) + timedelta(seconds=offset)).astimezone(zone), scenes)
        for offset, scenes in sorted(drawn)
    ]
    with warnings.catch_warnings(action="ignore", category=Note):
        site = site_of(files, timedelta(seconds=every))
    found = [totals_of(totals) for _, totals in sorted(site.intervals.items())]
    assert found == [pytest.approx(own, rel=1e-6) for own in second_by_second(files, every)]
    recorded = sum(totals.recorded for totals in site.intervals.values())
    assert recorded + site.repeated == sum(one[0] for _, scenes in files for one in scenes)


@pytest.mark.parametrize(("day", "hours"), [((3, 31), 23), ((10, 27), 25), ((7, 1), 24)])
def test_a_day_has_the_hours_that_the_clock_gives_it(day, hours):
    midnight = datetime(2024, *day, tzinfo=PARIS)
    site = site_of(
        [(midnight - timedelta(hours=1), [(27 * 3600, "a", True, 1.0)])], timedelta(days=1)
    )
    assert site.intervals[midnight].recorded == hours * 3600
    assert sum(start.date() == midnight.date() for start in site.hours) == hours


def test_the_repeated_hour_is_two_intervals():
    site = site_of([(datetime(2024, 10, 27, 2, 30, tzinfo=PARIS), [(3600, "a", True, 1.0)])])
    assert {start.isoformat(): totals.recorded for start, totals in site.intervals.items()} == {
        "2024-10-27T02:00:00+02:00": 1800,
        "2024-10-27T02:00:00+01:00": 1800,
    }


def test_a_start_between_seconds_is_split_exactly():
    site = site_of(
        [(datetime(2023, 12, 31, 23, 59, 58, 750_001), [(10, "a", True, 1.0)])], timedelta(weeks=1)
    )
    found = {start.isoformat(): totals.recorded for start, totals in site.intervals.items()}
    assert found == pytest.approx(
        {"2023-12-25T00:00:00": 1.249999, "2024-01-01T00:00:00": 8.750001}
    )


def test_levels_are_averaged_as_energy_and_shares_are_of_the_time_recorded():
    scenes = [(10, "a", True, 1e-2)], [(90, "b", True, 1e-8)]
    starts = datetime(2024, 1, 1, 5), datetime(2024, 1, 1, 5, 30)
    [totals] = site_of(list(zip(starts, scenes, strict=True))).intervals.values()
    assert (totals.level, totals.share("a")) == pytest.approx((-30, 0.1), abs=1e-3)


def test_a_copy_of_a_file_is_named_and_counted_once():
    with pytest.warns(Note, match=r"^1\.wav: 60 s were left out"):
        site = site_of([(datetime(2024, 1, 1), [(60, "a", True, 1.0)])] * 2)
    assert [totals.recorded for totals in site.intervals.values()] == [60]


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("15min", 900), ("15m", 900), ("30 secs", 30), ("0.5h", 1800), ("1D", 86_400), ("hour", 3600)],
)
def test_lengths_of_intervals(model, write_scene, tmp_path, text, seconds):
    write_scene(tmp_path / "20240501_235958.wav", "rain")
    [start] = {row["start"] for row in summarise(model, tmp_path, every=text).rows()}
    assert (datetime(2024, 5, 2) - datetime.fromisoformat(start)).total_seconds() == seconds


@pytest.mark.parametrize(
    "text", ["", "0h", "-1h", "7h", "36h", "15", "1M", "5ms", "1month", "999w"]
)
def test_a_length_that_does_not_fit_the_day_is_refused(model, tmp_path, text):
    with pytest.raises(UsageError, match="must divide a day"):
        summarise(model, tmp_path, every=text)


def test_an_event_at_a_file_s_start_counts_though_the_file_before_ran_a_little_over():
    began = datetime(2024, 5, 1, 5)
    files = [
        (began, [(60, "a", True, 1e-2)]),
        (began + timedelta(seconds=59.8), [(9, "b", True, 1e-2)]),
    ]
    [totals] = site_of(files).intervals.values()
    assert totals.events == {"a": 1, "b": 1}
