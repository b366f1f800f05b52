import struct

import numpy as np
import pytest
import soundfile
from scipy.io import wavfile
from support import RATE, encode, read, sound, tone

from soundscene import Audio, Excerpt, InputError, Note

SNDFILE_FORMATS = [
    ("WAV", "PCM_U8"),
    ("WAV", "PCM_16"),
    ("WAV", "PCM_24"),
    ("WAV", "PCM_32"),
    ("WAV", "FLOAT"),
    ("WAV", "DOUBLE"),
    ("WAVEX", "PCM_24"),
    ("RF64", "PCM_16"),
    ("RF64", "PCM_24"),
    ("W64", "PCM_16"),
    ("CAF", "PCM_16"),
    ("AIFF", "PCM_16"),
    ("AIFF", "PCM_24"),
    ("FLAC", "PCM_16"),
    ("FLAC", "PCM_24"),
    ("OGG", "VORBIS"),
    ("OGG", "OPUS"),
    ("MP3", "MPEG_LAYER_III"),
]


def assert_same_sound(model, path, samples):
    assert 20 * np.log10(read(path).std() / samples.std()) == pytest.approx(0, abs=0.7)
    assert model.classify(path).label == "machine_room"


@pytest.mark.parametrize(("container", "encoding"), SNDFILE_FORMATS)
def test_every_format_gives_the_level_and_label_whatever_its_name(
    tmp_path, model, container, encoding
):
    samples = sound("machine_room")
    samples *= 0.9 / abs(samples).max()
    soundfile.write(tmp_path / "a.wav", samples, RATE, encoding, format=container)
    assert_same_sound(model, tmp_path / "a.wav", samples)


@pytest.mark.parametrize("name", ["a.m4a", "a.aac", "a.mp4", "a.mkv"])
def test_aac_and_a_video_s_track_give_the_level_and_label(tmp_path, model, name):
    samples = sound("machine_room")
    path = encode(tmp_path / name, samples, "aac", video=name.endswith(("mp4", "mkv")))
    assert_same_sound(model, path, samples)


def test_a_broadcast_wav_s_metadata_is_not_taken_for_audio(tmp_path, recwarn):
    path = tmp_path / "a.wav"
    soundfile.write(path, tone(), RATE)
    plain, whole = read(path), path.read_bytes()
    bext, ixml = (name + struct.pack("<I", 8000) + b"x" * 8000 for name in (b"bext", b"iXML"))
    body = b"WAVE" + bext + whole[12:] + ixml
    path.write_bytes(b"RIFF" + struct.pack("<I", len(body)) + body)
    np.testing.assert_array_equal(read(path), plain)
    assert not recwarn


def test_tags_that_are_not_utf_8_do_not_matter(tmp_path):
    path = tmp_path / "a.wav"
    with soundfile.SoundFile(path, "w", RATE, 1, "PCM_24") as file:
        file.title = "Cafe"
        file.write(tone())
    path.write_bytes(path.read_bytes().replace(b"Cafe", "Café".encode("latin-1")))
    np.testing.assert_allclose(read(path), tone(), atol=1e-6)


def test_floats_above_one_are_not_clipped(tmp_path):
    soundfile.write(tmp_path / "a.wav", tone(level=7), RATE, "FLOAT")
    np.testing.assert_array_equal(read(tmp_path / "a.wav"), tone(level=7))


def test_24_bit_audio_keeps_its_lowest_bits(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.c_[tone(level=1e-5), tone(level=1e-5)], RATE, "PCM_24")
    np.testing.assert_allclose(read(tmp_path / "a.wav"), tone(level=1e-5), atol=2**-23)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "uint16", "int32"])
def test_integer_arrays_are_scaled_by_their_type(dtype):
    limits = np.iinfo(dtype)
    half = (int(limits.max) - int(limits.min) + 1) / 2
    samples = (limits.min + half + half * tone().astype(float)).round().astype(dtype)
    np.testing.assert_allclose(read(Audio(samples, RATE)), tone(), atol=1 / half + 1e-7)


def test_channels_first_is_refused_with_the_fix():
    with pytest.raises(InputError, match=r"\(samples, channels\).*transpose"):
        Audio(np.zeros((2, RATE)), RATE)


@pytest.mark.parametrize("encoding", ["PCM_16", "PCM_24", "FLOAT"])
@pytest.mark.parametrize("container", ["WAV", "RF64"])
@pytest.mark.parametrize("claimed", [0, 2400])
def test_a_stale_data_size_gives_all_the_audio(tmp_path, container, encoding, claimed):
    path = tmp_path / "a.wav"
    soundfile.write(path, tone(), RATE, encoding, format=container)
    whole = bytearray(path.read_bytes())
    at = whole.index(b"data") + 4 if container == "WAV" else whole.index(b"ds64") + 16
    whole[at : at + 4] = struct.pack("<I", claimed)
    path.write_bytes(whole)
    with pytest.warns(Note, match="a.wav: the header was never finished"):
        np.testing.assert_allclose(read(path), tone(), atol=1e-4)


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        *(("a.wav", encoding) for encoding in ("PCM_16", "PCM_24")),
        *((name, "PCM_16") for name in ("a.flac", "a.aiff", "a.au")),
        ("a.ogg", "VORBIS"),
    ],
)
def test_a_cut_file_gives_the_audio_that_is_there(tmp_path, name, encoding):
    path = tmp_path / name
    soundfile.write(path, sound(seconds=20), RATE, encoding)
    whole = soundfile.read(path, dtype="float32")[0]
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2 + 1])
    with pytest.warns(Note, match=f"{name}: .*the audio that is there"):
        part = read(path)
    assert len(part) > 0.4 * len(whole)
    np.testing.assert_allclose(part, whole[: len(part)], atol=1e-4)


@pytest.mark.parametrize("encoding", ["PCM_16", "PCM_24"])
@pytest.mark.parametrize("claimed", [8, 2408])
def test_an_unfinished_aiff_gives_all_the_audio(tmp_path, encoding, claimed):
    soundfile.write(path := tmp_path / "a.aiff", tone(), RATE, encoding)
    whole = bytearray(path.read_bytes())
    struct.pack_into(">I", whole, whole.index(b"SSND") + 4, claimed)
    struct.pack_into(">I", whole, whole.index(b"COMM") + 10, 0)
    path.write_bytes(whole)
    with pytest.warns(Note, match="never finished"):
        np.testing.assert_allclose(read(path), tone(), atol=1e-4)


@pytest.mark.parametrize(
    ("container", "encoding"), [("FLAC", "PCM_16"), ("OGG", "OPUS"), ("OGG", "VORBIS")]
)
def test_sound_after_a_damaged_stretch_keeps_its_time(tmp_path, container, encoding):
    soundfile.write(path := tmp_path / "a", sound(seconds=20), RATE, encoding, format=container)
    intact, content = read(path), bytearray(path.read_bytes())
    content[len(content) * 2 // 5 : len(content) * 3 // 5] = bytes(len(content) // 5)
    path.write_bytes(content)
    with pytest.warns(Note, match="damaged"):
        damaged = read(path)
    assert len(damaged) == pytest.approx(len(intact), rel=0.005)
    assert damaged[-RATE:].std() == pytest.approx(intact[-RATE:].std(), rel=0.1)


def test_a_span_past_the_end_is_noted(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", tone(), RATE)
    with pytest.warns(Note, match="ends 999.0 s sooner"):
        assert len(read(Excerpt(path, 0, 1000))) == RATE


def test_an_mp3_read_in_blocks_equals_the_whole_decode(tmp_path):
    soundfile.write(tmp_path / "a.mp3", tone(seconds=80), RATE)
    np.testing.assert_allclose(
        read(tmp_path / "a.mp3"), soundfile.read(tmp_path / "a.mp3")[0], atol=1e-4
    )


@pytest.mark.filterwarnings("ignore::soundscene.Note")
@pytest.mark.parametrize("name", ["a.mp3", "a.ogg"])
def test_joined_files_are_read_to_the_end(tmp_path, name):
    path, parts = tmp_path / name, []
    for seed in range(2):
        soundfile.write(path, sound(seconds=5, seed=seed), RATE)
        parts.append(path.read_bytes())
    path.write_bytes(b"".join(parts))
    assert len(read(path)) / RATE == pytest.approx(10, abs=0.3)


@pytest.mark.parametrize("name", ["a.raw", "a.RAW", "a.m3u8", "a"])
@pytest.mark.parametrize("encoding", ["PCM_16", "PCM_24"])
def test_a_wav_is_read_under_any_name(tmp_path, name, encoding):
    soundfile.write(tmp_path / name, tone(), RATE, encoding, format="WAV")
    np.testing.assert_allclose(read(tmp_path / name), tone(), atol=1e-4)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.wav", "ffconcat version 1.0\nfile a.mp3\n"),
        ("loop.wav", "ffconcat version 1.0\nfile loop.wav\n"),
        ("live.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\na.mp3\n"),
        ("done.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\na.mp3\n#EXT-X-ENDLIST\n"),
        ("list.m3u", "a.mp3\n"),
    ],
)
def test_a_list_of_other_files_is_refused(tmp_path, name, text):
    soundfile.write(tmp_path / "a.mp3", tone(), RATE)
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=f"{name}: .*playlist; only media files"):
        read(tmp_path / name)


def test_a_list_that_is_not_plain_text_is_refused_too(tmp_path):
    soundfile.write(tmp_path / "a.mp3", tone(), RATE)
    (tmp_path / "list.wav").write_text("ffconcat version 1.0\n#\x01\nfile a.mp3\n")
    with pytest.raises(InputError, match=r"list\.wav: .*not an audio or video container"):
        read(tmp_path / "list.wav")


def test_a_folder_is_not_said_to_lack_the_audio_that_it_has(tmp_path):
    soundfile.write(tmp_path / "a.wav", tone(), RATE)
    with pytest.raises(InputError, match=r"is a folder, not a file \(if it was searched"):
        read(tmp_path)


@pytest.mark.parametrize("seconds", [1, 8])
def test_surround_vorbis_has_wav_s_order_of_channels_at_any_size(tmp_path, seconds):
    # Vorbis stores left, centre, right, the rear pair, and the low-frequency channel last.
    levels = np.array([1, 3, 2, 5, 6, 0]) / 40
    rng, path = np.random.default_rng(0), tmp_path / "a.ogg"
    with soundfile.SoundFile(path, "w", RATE, 6, compression_level=0) as file:
        for _ in range(seconds):
            file.write(rng.normal(size=(RATE, 6)) * levels)
    assert (path.stat().st_size > 2**16) == (seconds > 1)
    heard = [read(Excerpt(path, 0, 1, channel)).std() for channel in range(1, 7)]
    assert np.round(np.multiply(heard, 40)).tolist() == [1, 2, 3, 0, 5, 6]


def test_a_channel_can_be_picked(tmp_path, model):
    soundfile.write(path := tmp_path / "a.wav", np.c_[sound("rain"), sound("birdsong")], RATE)
    assert list(model.predict([Excerpt(path, channel=n) for n in (1, 2)])) == ["rain", "birdsong"]
    with pytest.raises(InputError, match=r"a\.wav: has no channel 3"):
        model.classify(Excerpt(path, channel=3))


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda path: None, "No such file"),
        (lambda path: path.mkdir(), "is a folder"),
        (lambda path: path.symlink_to("x" * 300), "name too long"),
        (lambda path: path.touch(), "is empty"),
        (lambda path: path.write_text("shopping list\n" * 99), "not audio"),
        (lambda path: soundfile.write(path, [], RATE), "has no samples"),
        (lambda path: soundfile.write(path, tone(seconds=0.005), RATE), "too short: 5 ms"),
        (lambda path: soundfile.write(path, np.r_[tone(), np.nan], RATE, "FLOAT"), "NaN.* 1.000 s"),
        (lambda path: soundfile.write(path, np.zeros((99, 65)), RATE), "1 to 64 channels"),
        (lambda path: soundfile.write(path, tone(), 999), "sample rate must be"),
        (lambda path: soundfile.write(path, tone(), 10**6), "sample rate must be"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, model, write, cause):
    write(tmp_path / "bad.wav")
    with pytest.raises(InputError, match=f"bad.wav: .*{cause}"):
        model.classify(tmp_path / "bad.wav")


@pytest.mark.filterwarnings("ignore")
def test_real_odd_files_read_as_scipy_reads_them(real_data):
    compared = 0
    for path in (real_data / "formats").rglob("*.[wW][aA][vV]"):
        try:
            rate, samples = wavfile.read(path)
            ours = read(Excerpt(path, channel=1))
        except (ValueError, EOFError):  # InputError is among these; the count below guards it.
            continue
        first = samples.reshape(len(samples), -1)[:, 0]
        native = first.astype(first.dtype.newbyteorder("="))
        expected = native / 2.0**63 if native.dtype == np.int64 else read(Audio(native, rate))
        np.testing.assert_allclose(ours, expected, atol=1e-6, err_msg=path.name)
        compared += 1
    assert compared >= 17
