"""Clock times from names and metadata, laid out as the recorders' makers document them."""

import os
import struct
import warnings
from datetime import datetime
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from soundscene import Excerpt, InputError, Note, UsageError
from soundscene.audio.clock_time.timestamps import read_timestamps
from soundscene.audio.clock_time.zones import clock_text, find_zone, find_zones
from soundscene.audio.reader import open_audio

MOTH = "24F3190361DA3578"


def chunk(name, content):
    return name + struct.pack("<I", len(content)) + content + bytes(len(content) % 2)


def wav(path, before=b"", after=b""):
    layout = chunk(b"fmt ", struct.pack("<HHIIHH", 1, 1, 8000, 16000, 2, 16))
    path.write_bytes(
        chunk(b"RIFF", b"WAVE" + layout + before + chunk(b"data", bytes(20_000)) + after)
    )
    return path


def audiomoth(comment):
    fields = chunk(b"ICMT", comment.encode().ljust(384, b"\0"))
    return chunk(b"LIST", b"INFO" + fields + chunk(b"IART", f"AudioMoth {MOTH}".encode()))


def guano(*lines):
    return chunk(b"guan", "\n".join(["GUANO|Version: 1.0", *lines]).encode())


def bext(time):
    return chunk(b"bext", (bytes(320) + time.encode()).ljust(602, b"\0"))


def read_stamps(files, shown=None, recorder=None, override=False):
    return read_timestamps(files, find_zones(shown, recorder, override))


def read_stamp(path):
    return read_stamps([path])[0]


def stamp_in_name(name):
    return read_stamp(Path(f"{name}.wav"))


def text_of(stamp):
    return stamp.start and stamp.start.isoformat()


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("20240131_053000", "2024-01-31T05:30:00"),
        ("20240131_053000T", "2024-01-31T05:30:00"),
        (f"{MOTH}_20240131_053000", "2024-01-31T05:30:00"),
        ("5E90A4D4", "2020-04-10T16:54:44+00:00"),
        ("S4A03895_20240131_053000", "2024-01-31T05:30:00"),
        ("SM3__0__20240131_053000", "2024-01-31T05:30:00"),
        ("SM3_0+1_20240131$053000", "2024-01-31T05:30:00"),
        ("POND_20240131_053000_000", "2024-01-31T05:30:00"),
        ("POND_20240131_053000-0001", "2024-01-31T05:30:00"),
        ("POND_20240131_053000-01", "2024-01-31T05:30:00"),
        ("20191231_20240131_053000", "2024-01-31T05:30:00"),
        ("SwiftOne_20240131_053000(-0500)", "2024-01-31T05:30:00-05:00"),
        ("SwiftOne_20240131_053000_(+0530)", "2024-01-31T05:30:00+05:30"),
        ("Swift_20240131_053000Z", "2024-01-31T05:30:00+00:00"),
        ("20240131_053000_Zambezi", "2024-01-31T05:30:00"),
        ("20240131T053000+1000_REC [-27.3888 152.8808]", "2024-01-31T05:30:00+10:00"),
        ("S20240131T053000.250000-0300_E20240131T063000", "2024-01-31T05:30:00.250000-03:00"),
        ("2024-01-31T05_30_00.000Z", "2024-01-31T05:30:00+00:00"),
        ("2024-01-31-05-30-00-UTC", "2024-01-31T05:30:00+00:00"),
        ("Recording 2024-01-31 at 05.30.00", "2024-01-31T05:30:00"),
        ("20240131053000", "2024-01-31T05:30:00"),
        ("roof_2024-01-31_05-30", "2024-01-31T05:30:00"),
        ("6075.240131053000", "2024-01-31T05:30:00"),
        ("240131-053000", "2024-01-31T05:30:00"),
        # Halves of the day.
        ("Audio 2024-05-01 at 10.30.00 PM", "2024-05-01T22:30:00"),
        ("Audio 2024-05-03 at 12.10.00 AM", "2024-05-03T00:10:00"),
        ("Recording 2024-05-01 at 12.10.00\u202fPM (2)", "2024-05-01T12:10:00"),
        ("Audio 2024-05-01 a las 9.05.00\xa0p.\xa0m.", "2024-05-01T21:05:00"),
        ("2024-05-01 9.05pm", "2024-05-01T21:05:00"),
        ("Memo 2024-05-01 at 9.05 p.m.", "2024-05-01T21:05:00"),
        ("20240501_093000_PM", "2024-05-01T21:30:00"),
        ("20240501_0930PM", "2024-05-01T21:30:00"),
        ("2024-05-01 PM 9.05.00", "2024-05-01T21:05:00"),
        ("2024-05-01 오후 9.05.00", "2024-05-01T21:05:00"),
        ("2024-05-01 下午9.05.00", "2024-05-01T21:05:00"),
        ("20240501_120000_AM03", "2024-05-01T12:00:00"),
        ("20240501_153000_AM", "2024-05-01T15:30:00"),
        ("20240501_120000_Amazon", "2024-05-01T12:00:00"),
        ("2024-05-01-stream-12.10.00", "2024-05-01T12:10:00"),
        # Ranges and offsets.
        ("2024-05-01_09:00:00-10:00:00", "2024-05-01T09:00:00"),
        ("2024-05-01_09_00_00-10_00_00", "2024-05-01T09:00:00"),
        ("2024-05-01_09.00-10.00", "2024-05-01T09:00:00"),
        ("2024-05-01 at 9.00.00-10.00.00 PM", "2024-05-01T21:00:00"),
        ("2024-05-01 11.30.00-1.00.00 PM", "2024-05-01T11:30:00"),
        ("20240501_090000-100000", "2024-05-01T09:00:00"),
        ("2024-05-01T09:00:00-10:00", "2024-05-01T09:00:00-10:00"),
        ("20240501T090000-1000_20240501T100000-1000", "2024-05-01T09:00:00-10:00"),
        ("20240501_090000_UTC+2", "2024-05-01T09:00:00+02:00"),
        ("20240501T0930Z", "2024-05-01T09:30:00+00:00"),
        # Words before the time.
        ("2022-11-21-garden-16:09:08", "2022-11-21T16:09:08"),
        ("20221121_garden_160908", "2022-11-21T16:09:08"),
        ("2022-11-21 um 16h09m08s", "2022-11-21T16:09:08"),
        # BirdNET-Pi, WISPR, a Seaglider, HARP, LineageOS, Vesper, WhatsApp and Orcasound.
        ("Gray_Wagtail-84-2024-04-22-birdnet-RTSP_1-09:29:05", "2024-04-22T09:29:05"),
        ("Soprano_pipistrelle-96-2024-07-31-birdnet-04_57_21", "2024-07-31T04:57:21"),
        ("WISPR_230504_195202", "2023-05-04T19:52:02"),
        ("sg639_MHI_Apr2023_230411-221029.038", "2023-04-11T22:10:29.038000"),
        ("CINMS17B_DL37_111226_000500.x", "2011-12-26T00:05:00"),
        ("+48123456789_240506_225406577", "2024-05-06T22:54:06.577000"),
        ("Queens_20230502_010000_Z", "2023-05-02T01:00:00+00:00"),
        ("WhatsApp Audio 2021-09-07 at 7.46.24 AM", "2021-09-07T07:46:24"),
        ("rpi_orcasound_lab_2021_10_13_15_11_18_PDT", "2021-10-13T15:11:18"),
        # ExpertSDR, rpi-eco-monitoring, Simple Voice Recorder and MBARI.
        ("ExpertSDR3__31012026_22-47-03", "2026-01-31T22:47:03"),
        ("2024-09-25/14-30-00_dur=1200secs", "2024-09-25T14:30:00"),
        ("2023_12_22_20_46_18", "2023-12-22T20:46:18"),
        ("MARS-20181101T000000Z-16kHz", "2018-11-01T00:00:00+00:00"),
        ("20240131/000001", None),
        ("20240131_053000/Tr1", None),
        # A date and a counter, an order that differs by country, and things that only look alike.
        ("20240131_0001", None),
        ("02-01-2024_053000", None),
        ("20240131", None),
        ("20240231_053000", None),
        ("20240131_253000", None),
        ("60012345", None),
        ("DEADBEEF", None),
        ("1-100032-A-0", None),
    ],
)
def test_the_time_in_a_name(name, expected):
    assert text_of(stamp_in_name(name)) == expected


@pytest.mark.parametrize(
    ("name", "prefix", "serial"),
    [
        ("S4A03895_20240131_053000", "S4A03895", "S4A03895"),
        ("POND__0__20240131_053000", "POND", ""),
        ("POND_0+1_20240131$053000", "POND", ""),
        ("Copy of POND_20240131_053000", "POND", ""),
        ("POND_1_20240131_053000", "POND_1", ""),
        ("S20240131T053000+1000", "", ""),
    ],
)
def test_the_recorder_in_a_name(name, prefix, serial):
    assert stamp_in_name(name)[2:4] == (serial, prefix)


@pytest.mark.parametrize(
    ("words", "offset"),
    [
        (f"by AudioMoth {MOTH}", "+00:00"),
        (f"(UTC) by AudioMoth {MOTH}", "+00:00"),
        (f"(UTC+10) by AudioMoth {MOTH}", "+10:00"),
        (f"(UTC-3:30) by AudioMoth {MOTH}", "-03:30"),
        ("(UTC+1) during deployment 0123456789ABCDEF", "+01:00"),
    ],
)
def test_audiomoth_s_comment(tmp_path, words, offset):
    comment = f"Recorded at 05:30:00 02/01/2024 {words} at medium gain while battery was 4.1V."
    stamp = read_stamp(wav(tmp_path / "20240102_053000.WAV", audiomoth(comment)))
    assert (text_of(stamp), stamp.serial) == (f"2024-01-02T05:30:00{offset}", MOTH)


def test_audiomoth_s_comment_in_a_flac_copy(tmp_path):
    with soundfile.SoundFile(path := tmp_path / "a.flac", "w", 8000, 1) as file:
        file.comment = f"Recorded at 05:30:00 02/01/2024 (UTC-5) by AudioMoth {MOTH} at gain 2"
        file.write(np.zeros(8000))
    assert text_of(read_stamp(path)) == "2024-01-02T05:30:00-05:00"


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("2024-01-31T05:30:00", "2024-01-31T05:30:00"),
        ("2024-01-31T05:30:00.125Z", "2024-01-31T05:30:00.125000+00:00"),
        ("2024-01-31 05:30:00-4:00", "2024-01-31T05:30:00-04:00"),
        ("2024-01-31T05:30:00+09:30", "2024-01-31T05:30:00+09:30"),
        ("yesterday", None),
        ("2024-01-31T05:30:00+99:00", None),
    ],
)
def test_guano_after_the_audio(tmp_path, written, expected):
    fields = guano("a line with no colon", "Serial: SMU01234", f"Timestamp: {written}")
    stamp = read_stamp(wav(tmp_path / "a.wav", after=fields))
    assert text_of(stamp) == expected
    assert stamp.serial == "SMU01234" or not expected


def test_an_older_song_meter_s_metadata(tmp_path):
    fields = {0: b"\1\0", 2: b"S4A03895", 5: b"2019-05-22 00:15:00+02:00"}
    content = b"".join(struct.pack("<HI", key, len(one)) + one for key, one in fields.items())
    stamp = read_stamp(wav(tmp_path / "a.wav", after=chunk(b"wamd", content)))
    assert (text_of(stamp), stamp.serial) == ("2019-05-22T00:15:00+02:00", "S4A03895")


def test_broadcast_wav_gives_way_to_a_name(tmp_path):
    header = bext("2022:12:0210-21-06")
    assert text_of(read_stamp(wav(tmp_path / "a.wav", header))) == "2022-12-02T10:21:06"
    assert read_stamp(wav(tmp_path / "20200101_000000.wav", header)).start == datetime(2020, 1, 1)


def test_real_broadcast_wav_reads_as_ffmpeg_reads_it(real_data):
    with av.open(path := real_data / "formats" / "bwf" / "A101_3.WAV") as file:
        assert text_of(read_stamp(path)) == "{date}T{creation_time}".format(**file.metadata)


def test_metadata_outranks_a_name_and_says_so(tmp_path):
    path = wav(tmp_path / "20240131_063000.wav", after=guano("Timestamp: 2024-01-31T05:30:00Z"))
    with pytest.warns(Note, match="063000.wav: the name and the metadata give different times"):
        assert text_of(*read_stamps([path])) == "2024-01-31T05:30:00+00:00"


def test_a_triggered_audiomoth_recording_is_noted(tmp_path):
    with pytest.warns(Note, match="053000T.WAV: a triggered AudioMoth recording"):
        assert text_of(*read_stamps([wav(tmp_path / "20240131_053000T.WAV")]))
    with warnings.catch_warnings(action="error", category=Note):
        read_stamp(wav(tmp_path / "20240131_053000UTC.WAV"))


def test_a_file_with_no_time_is_named_whatever_its_modification_time(tmp_path):
    os.utime(path := wav(tmp_path / "pond.wav"), (1.7e9, 1.7e9))
    with pytest.warns(Note, match="pond.wav: no clock time"):
        assert read_stamps([path])[0].start is None


@pytest.mark.parametrize("day", ["19700101", "19691231", "20000103"])
def test_a_clock_that_was_reset_gives_no_time_until_the_file_is_renamed(tmp_path, day):
    fields = guano(f"Timestamp: {day[:4]}-{day[4:6]}-{day[6:]}T19:00:00Z")
    stamp = read_stamp(wav(tmp_path / f"{day}_190000.wav", after=fields))
    assert stamp.start is None
    assert "was not set" in stamp.lacking
    assert read_stamp(wav(tmp_path / "20240131_053000.wav", after=fields)).start.year == 2024


@pytest.mark.parametrize(
    ("name", "kept", "expected", "said"),
    [
        ("20240701_120000", None, "2024-07-01T12:00:00+02:00", "taken to show Europe/Paris"),
        ("20241027_023000", "Europe/Paris", "2024-10-27T02:30:00+02:00", "came twice"),
        ("20240331_023000", "Europe/Paris", "2024-03-31T03:30:00+02:00", "no such time"),
    ],
)
def test_a_doubtful_local_time_is_noted(tmp_path, name, kept, expected, said):
    with pytest.warns(Note, match=said):
        [stamp] = read_stamps([tmp_path / f"{name}.wav"], "Europe/Paris", kept)
    assert text_of(stamp) == expected


@pytest.mark.filterwarnings("error")
def test_a_known_zone_is_converted_and_time_runs_on_through_the_repeated_hour(tmp_path):
    files = [tmp_path / "20241027_015959+0100.wav", tmp_path / "20241027_015959.wav"]
    for stamp in read_stamps(files, "Europe/Paris", "UTC+1"):
        assert clock_text(stamp.start, 0.5) == "2024-10-27T02:59:59.500+02:00"
        assert clock_text(stamp.start, 1.5) == "2024-10-27T02:00:00.500+01:00"


@pytest.mark.parametrize("name", ["", "Paris", "Europe", "../zone", "UTC+25"])
def test_an_unknown_zone_is_refused(name):
    with pytest.raises(UsageError, match="such as Europe/Paris"):
        find_zone(name)


@given(st.datetimes(datetime(2001, 1, 1), datetime(2099, 1, 1)), st.sampled_from("-_.:"))
def test_a_time_reads_the_same_by_twelve_hours_and_by_twenty_four(time, mark):
    for form in ("%Y%m%d_%H%M%S", "%Y-%m-%d at %I:%M:%S %p", "%Y.%m.%d-pond-%H:%M:%S"):
        name = time.strftime(form).replace(":", mark)
        assert stamp_in_name(name).start == time.replace(microsecond=0)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("day", ["2026-10-12", "2010-12-26", "2026-12-10"])
def test_six_digits_are_the_date_that_the_metadata_bears_out(tmp_path, day):
    path = wav(tmp_path / "101226_053000.wav", bext(f"{day}05:30:00"))
    assert text_of(read_stamp(path)) == f"{day}T05:30:00"


@pytest.mark.parametrize(
    ("days", "first", "order"),
    [
        (["101221"], "2010-12-21", "year"),
        (["101221", "111221"], "2021-12-10", "day"),
        (["101221", "101222"], "2010-12-21", "year"),
        (["02-01-2024", "02-02-2024", "02-13-2024"], "2024-02-01", "month"),
    ],
)
def test_an_unclear_date_follows_its_folder_and_the_guess_is_said(days, first, order):
    with pytest.warns(Note, match=f"taking the {order} to come first"):
        stamps = read_stamps([Path(f"{day}_053000.wav") for day in days])
    assert text_of(stamps[0]) == f"{first}T05:30:00"


@pytest.mark.parametrize("name", ["20240501_plot_12_05_30_00", "20240501_plot_053000"])
def test_a_time_that_could_be_another_number_is_said(name):
    with pytest.warns(Note, match="digits that stand apart"):
        assert text_of(stamp_in_name(name)) == "2024-05-01T05:30:00"


def test_a_lone_date_with_the_day_or_month_first_is_refused_for_that_cause():
    assert "day or the month first" in stamp_in_name("02-01-2024_053000").lacking


@pytest.mark.parametrize(
    "clocks", [["055950", "055951", "060010"], ["055950", "065950", "075950"], ["060010"]]
)
def test_pieces_that_keep_their_parent_s_comment_go_by_their_names(tmp_path, clocks):
    comment = audiomoth(f"Recorded at 05:59:50 01/05/2024 (UTC+1) by AudioMoth {MOTH} at gain 2")
    with pytest.warns(Note, match="a longer file that was split; using the name's"):
        stamps = read_stamps([wav(tmp_path / f"20240501_{one}.wav", comment) for one in clocks])
    assert [f"{one.start:%H%M%S%z}" for one in stamps] == [f"{one}+0100" for one in clocks]


def test_audiomoth_s_splitter_is_named_as_the_cause_of_a_missing_zone(tmp_path):
    comment = audiomoth("Split from 20240501_050000.WAV as file 2 of 3.")
    files = [wav(tmp_path / "20240501_051000.WAV", comment)]
    with pytest.warns(Note, match="AudioMoth's app dropped the zone.*--recorder-timezone"):
        read_stamps(files, "Europe/London")
    assert text_of(*read_stamps(files, "Europe/London", "UTC")) == "2024-05-01T06:10:00+01:00"


def test_a_zone_in_a_name_stands_against_the_recorder_s_until_it_is_overridden():
    files = [Path("20240501_060000Z.wav")]
    with pytest.warns(Note, match=r"says UTC and --recorder-timezone says UTC-05:00.*--override"):
        assert text_of(*read_stamps(files, None, "UTC-5")) == "2024-05-01T06:00:00+00:00"
    assert text_of(*read_stamps(files, None, "UTC-5", True)) == "2024-05-01T06:00:00-05:00"
    with pytest.raises(UsageError, match="give the recorder's time zone too"):
        read_stamps(files, "UTC", None, True)


@pytest.mark.parametrize(
    ("fields", "rate"),
    [
        (["TE: 10"], 80_000),
        (["TE: 10", "Samplerate: 80000"], 80_000),
        (["TE: 10", "Samplerate: 8000"], 8000),
        (["TE: 0"], 8000),
        (["TE: ten"], 8000),
    ],
)
def test_an_excerpt_of_a_time_expanded_file_is_in_real_seconds(tmp_path, fields, rate):
    path = wav(tmp_path / "a.wav", after=guano(*fields))
    with open_audio(Excerpt(path, 0.05, 0.1)) as source:
        assert (source.rate, sum(map(len, source.blocks))) == (rate, rate // 20)


def test_the_limit_on_the_rate_is_on_the_real_one(tmp_path):
    path = wav(tmp_path / "a.wav", after=guano("TE: 100"))
    with pytest.raises(InputError, match=r"expanded 100 times.*got 800000"), open_audio(path):
        pass
