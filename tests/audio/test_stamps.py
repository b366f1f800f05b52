"""Clock times from names and metadata, laid out as the recorders' makers document them."""

import os
import struct
from datetime import datetime

import av
import numpy as np
import pytest
import soundfile

from soundscene import Note, UsageError
from soundscene.audio.stamps import read_stamp, stamp_in_name
from soundscene.audio.zones import clock_text, find_zone, read_stamps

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
        # A date and a counter, an order that differs by country, and things that only look alike.
        ("20240131_0001", None),
        ("31-01-2024_053000", None),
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
    assert stamp_in_name(name)[1:3] == (serial, prefix)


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
    assert (text_of(stamp), stamp.serial, stamp.doubt) == (f"2024-01-02T05:30:00{offset}", MOTH, "")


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
    header = chunk(b"bext", (bytes(320) + b"2022:12:0210-21-06").ljust(602, b"\0"))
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
    assert not read_stamp(wav(tmp_path / "20240131_053000UTC.WAV")).doubt


def test_a_file_with_no_time_is_named_whatever_its_modification_time(tmp_path):
    os.utime(path := wav(tmp_path / "pond.wav"), (1.7e9, 1.7e9))
    with pytest.warns(Note, match="pond.wav: no clock time"):
        assert read_stamps([path])[0].start is None


@pytest.mark.parametrize("day", ["19700101", "19691231", "20000103"])
def test_a_clock_that_was_reset_gives_no_time_until_the_file_is_renamed(tmp_path, day):
    fields = guano(f"Timestamp: {day[:4]}-{day[4:6]}-{day[6:]}T19:00:00Z")
    stamp = read_stamp(wav(tmp_path / f"{day}_190000.wav", after=fields))
    assert stamp.start is None
    assert "was not set" in stamp.doubt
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
        [stamp] = read_stamps([tmp_path / f"{name}.wav"], *map(find_zone, ("Europe/Paris", kept)))
    assert text_of(stamp) == expected


@pytest.mark.filterwarnings("error")
def test_a_known_zone_is_converted_and_time_runs_on_through_the_repeated_hour(tmp_path):
    files = [tmp_path / "20241027_005959Z.wav", tmp_path / "20241027_015959.wav"]
    for stamp in read_stamps(files, find_zone("Europe/Paris"), find_zone("UTC+1")):
        assert clock_text(stamp.start, 0.5) == "2024-10-27T02:59:59.500+02:00"
        assert clock_text(stamp.start, 1.5) == "2024-10-27T02:00:00.500+01:00"


@pytest.mark.parametrize("name", ["", "Paris", "Europe", "../zone", "UTC+25"])
def test_an_unknown_zone_is_refused(name):
    with pytest.raises(UsageError, match="such as Europe/Paris"):
        find_zone(name)
