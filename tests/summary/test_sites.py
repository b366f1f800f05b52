from pathlib import Path

import pytest

from soundscene import InputError, Note, UsageError
from soundscene.base.parallel import Workers
from soundscene.summary.sites import place

TIME, LATER = "20240131_053000.wav", "20240201_053000.wav"


def sites_of(paths, site_by=None):
    sites = {one.path: one.site for one in place(list(map(Path, paths)), Workers(), site_by)}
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
        times = [one.began.strftime("%H:%M%z") for one in place(list(map(Path, names)), Workers())]
    assert times == ["11:00+0200", "12:00+0200", "12:30+0200"]
