from pathlib import Path

import numpy as np
import pytest
import soundfile

from soundscene import InputError, Note, UsageError
from soundscene.audio.clock_time.zones import Zones
from soundscene.base.parallel import Workers
from soundscene.report.summary.sites import place

TIME, LATER = "20240131_053000.wav", "20240201_053000.wav"


def sites_of(paths, site_by=None):
    sites = {
        one.path: one.site for one in place(list(map(Path, paths)), Workers(), site_by, Zones())
    }
    return [sites[Path(path)] for path in paths]


@pytest.mark.parametrize(
    "expected",
    [
        {f"cards/north/{TIME}": "north", f"cards/south/{TIME}": "south"},
        {f"north/20240131/{TIME}": "north", f"north/20240201/{LATER}": "north"},
        {f"north/2024/01/31/{TIME}": "north", f"north/2024-02/{LATER}": "north"},
        {f"north/Data/{TIME}": "north", f"south/Data/{TIME}": "south"},
        {f"Swift_2024-01-31/{TIME}": "Swift", f"Swift_2024-02-01/{LATER}": "Swift"},
        {f"2024-01-31/north/{TIME}": "north", f"2024-02-01/north/{LATER}": "north"},
        {f"north/A/{TIME}": "north/A", f"south/A/{TIME}": "south/A", f"south/B/{TIME}": "B"},
        {f"2024/01/{TIME}": "01", f"2024/02/{TIME}": "02"},
        {f"plot_20240131_a/{TIME}": "plot_a", f"plot_20240131_b/{TIME}": "plot_b"},
        {f"all/S4A00001_{TIME}": "all/S4A00001", f"all/S4A00002_{LATER}": "all/S4A00002"},
        {f"all/POND_{TIME}": "all/POND", f"all/WOOD_{TIME}": "all/WOOD"},
        {f"all/001_{TIME}": "all", f"all/002_{LATER}": "all"},
    ],
)
def test_a_site_is_a_folder_without_its_dates_or_a_recorder_in_it(expected):
    assert sites_of(expected) == list(expected.values())


def record(root, *names):
    """Ten seconds of different sound in each file."""
    for seed, name in enumerate(names):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        noise = np.random.default_rng(seed).integers(-999, 999, 10_000, dtype="int16")
        soundfile.write(root / name, noise, 1000)
    return [root / name for name in names]


@pytest.mark.parametrize(
    "folders",
    [
        ("20240131_-12.34526+123.45626", "20240201_-12.34531+123.45619"),  # Frontier Labs BAR-LT
        ("20240131", "20240201_-27.61822+152.78111"),  # before its first fix,
        ("20240131_AAO [-27.3866 152.8761]", "20240201_AAO [-27.3867 152.8760]"),  # and older.
        ("20240131_rain", "20240201_dry"),
        ("2024-01-30", "2024-01-31"),  # A folder for each night.
        ("Data_AC/20240131", "Data_AC/20240201"),  # Song Meter SM5
        ("January-2024/31-Wednesday", "February-2024/01-Thursday"),  # BirdNET-Pi
        ("2024/01", "2024/02"),  # MBARI
        ("31-01-2024", "01-02-2024"),
        ("MULTI/FOLDER01/ZOOM0001", "MULTI/FOLDER02/ZOOM0001"),  # Zoom
        ("240131_001.TAKE", "240201_001.TAKE"),
        ("240131-053000", "240201-053000"),
        ("take 1", "take 2"),
    ],
)
def test_folders_for_days_and_takes_belong_to_their_parent(folders):
    names = [f"{folder}/{name}" for folder, name in zip(folders, (TIME, LATER), strict=True)]
    paths = [f"{site}/{name}" for site in ("pond", "wood") for name in names]
    assert sites_of(paths) == ["pond", "pond", "wood", "wood"]
    assert sites_of(paths[:2]) == ["pond", "pond"]


@pytest.mark.parametrize(
    "visits",
    [
        ("202401", "202402"),  # The ecoacoustics metadata standard
        ("2024 January", "2024 February, Week 1"),
        ("20240101-20240131", "20240201-20240229"),
        ("recover-20240205", "recover-20240212"),  # Union Bay's bat survey
    ],
)
def test_a_site_keeps_its_name_from_visit_to_visit(visits):
    days = zip(visits, (TIME, LATER), strict=True)
    paths = [f"{visit}/{site}/{name}" for visit, name in days for site in ("pond", "wood")]
    assert sites_of(paths) == ["pond", "wood"] * 2


@pytest.mark.parametrize(
    "expected",
    [
        {f"nest_2024-05/{TIME}": "nest_2024-05", f"nest_2024-06/{TIME}": "nest_2024-06"},
        {f"nest_2024-02/{LATER}": "nest_2024-02", f"nest_2024-06/{TIME}": "nest_2024-06"},
        {f"2024_north/{TIME}": "north", f"2024_south/{LATER}": "south"},
        {f"20240131_pond/{TIME}": "pond"},
        {f"20240131_a/POND_{TIME}": "a", f"20240201_b/WOOD_{LATER}": "b"},
        {
            f"20240131_-12.345+123.456/{TIME}": "-12.345+123.456",
            f"20240201_-12.845+123.456/{LATER}": "-12.845+123.456",
        },
        # Overlaps divide by the tag, by the folder, or by the name before or after the time.
        {f"20240131_a/{TIME}": "a", f"20240131_b/{TIME}": "b", f"20240201_a/{LATER}": "a"},
        {f"take1/{TIME}": "take1", "take2/20240131_053002.wav": "take2"},
        {f"all/POND_{TIME}": "all/POND", "all/WOOD_20240131_053003.wav": "all/WOOD"},
        {f"all/001_{TIME}": "all", "all/002_20240131_053009.wav": "all"},
        {"all/20240131_053000_in.wav": "all/in", "all/20240131_053000_out.wav": "all/out"},
        {
            "all/2024-01-31-birdnet-RTSP_1-05_30_00.wav": "all/birdnet-RTSP_1",
            "all/2024-01-31-birdnet-RTSP_2-05_30_00.wav": "all/birdnet-RTSP_2",
        },
        {f"all/240131-053000/240131-053000_{track}.wav": "all" for track in ("Tr1", "LR")},
        # Zoom H8, ARUtools, and a folder for each recorder that is named as its files are.
        {f"a/F240131_001/{TIME}": "F", f"a/F240201_001/{LATER}": "F"},
        {f"a_S4A01234_P02/P02_{TIME}": "a_S4A01234_P02", f"b_P03/P03_{LATER}": "b_P03"},
        {f"pond/Card 1/{TIME}": "Card 1", f"pond/Card 2/{LATER}": "Card 2"},  # It may have moved.
        {f"MC001/MC001_{TIME}": "MC001", f"MC002/MC002_{LATER}": "MC002"},
        {"RPiID-b36010d2/2024-09-25/14-30-00_dur=10secs.wav": "RPiID-b36010d2"},
    ],
)
def test_the_files_decide_what_is_one_site(tmp_path, expected):
    assert sites_of(record(tmp_path, *expected)) == list(expected.values())


def test_joining_folders_with_different_words_is_said_and_can_be_undone():
    paths = [f"all/20240131_north/{TIME}", f"all/20240201_south/{LATER}"]
    with pytest.warns(Note, match="taken as days at one site.*--site-by folder"):
        assert sites_of(paths) == ["all", "all"]
    assert sites_of(paths, "folder") == ["north", "south"]


@pytest.mark.parametrize(
    "copy", ["20240131 copy/A_20240131_053000_x.flac", "20240131/old_A_20240131_053000_x (1).wav"]
)
def test_a_copy_divides_no_site(tmp_path, copy):
    [original] = record(tmp_path / "pond", "20240131/A_20240131_053000_x.wav")
    (path := tmp_path / "pond" / copy).parent.mkdir(exist_ok=True)
    soundfile.write(path, *soundfile.read(original, dtype="int16"))
    assert sites_of([original, path]) == ["pond", "pond"]


@pytest.mark.parametrize("word", ["_", "_part"])
def test_numbered_pieces_with_one_start_are_refused_and_not_dropped(tmp_path, word):
    with pytest.raises(InputError, match=r"2.wav: has the start of .*1.wav but other sound"):
        sites_of(record(tmp_path, *(f"20240131_053000{word}{n}.wav" for n in (1, 2))))


def test_a_site_can_be_chosen():
    paths = [f"a/S4A00001_{TIME}", f"a/S4A00002_{TIME}", f"b/S4A00001_{LATER}"]
    assert sites_of(paths, "folder") == ["a", "a", "b"]
    assert sites_of(paths, "serial") == ["S4A00001", "S4A00002", "S4A00001"]
    assert sites_of(paths, r"A0+(\d)_") == ["1", "2", "1"]
    with pytest.raises(InputError, match=f"{TIME}: has no recorder's serial number"):
        sites_of([TIME], "serial")
    with pytest.raises(UsageError, match="regular expression"):
        sites_of(paths, "(")


def test_a_site_keeps_one_clock_when_its_recorder_was_set_again():
    names = ["20240331_120000+0200.wav", "20240331_103000+0000.wav", "20240331_110000.wav"]
    with pytest.warns(Note, match=r"110000.wav: no zone is recorded; using UTC\+02:00"):
        times = [
            one.began.strftime("%H:%M%z")
            for one in place(list(map(Path, names)), Workers(), None, Zones())
        ]
    assert times == ["11:00+0200", "12:00+0200", "12:30+0200"]
