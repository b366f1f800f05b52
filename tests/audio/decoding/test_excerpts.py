from concurrent.futures import ThreadPoolExecutor
from functools import cache

import av
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from media import RATE, join, mismatch, mux, noise, samples_of, write

from soundscene import Excerpt, Note
from soundscene.audio.decoding.demuxer import Demuxer
from soundscene.audio.decoding.seek_index import SeekPoint
from soundscene.audio.reader import open_audio

SECONDS = 14
# These decoders add noise of their own, drawn afresh after a seek.
DITHERED = {"aac": 0.1, "ac3": 0.1, "mp2": 0.01}
CODECS = {
    "wav": ["PCM_16", "PCM_24", "GSM610", "G721_32", "IMA_ADPCM", "mp3"],
    "aiff": ["PCM_24"],
    "w64": ["PCM_16"],
    "caf": ["ALAC_16"],
    "flac": ["PCM_16"],
    "ogg": ["VORBIS", "libopus", "flac"],
    "mp3": ["MPEG_LAYER_III", "mp3"],
    "aac": ["aac"],
    "ac3": ["ac3"],
    "m4a": ["aac", "alac"],
    "mka": ["aac", "flac", "mp3"],
    "webm": ["libopus"],
    "wma": ["wmav2"],
    "wv": ["wavpack"],
    "avi": ["mp3"],
    "flv": ["aac"],
    "ts": ["aac", "mp2"],
    "mpg": ["mp2"],
}
JOINED = [
    ("ogg", "VORBIS"),
    ("ogg", "libopus"),
    ("ts", "mp2"),
    ("ts", "aac"),
    ("mpg", "mp2"),
    ("mp3", "mp3"),
    ("flac", "PCM_16"),
]


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    """Makes a file of so many joined parts, once, and gives it with all its samples."""

    @cache
    def make(suffix, codec, parts=1):
        folder = tmp_path_factory.mktemp(suffix)
        files = [write(folder / f"{n}.{suffix}", codec, noise(SECONDS, n)) for n in range(parts)]
        path = join(folder / f"all.{suffix}", *files)
        return path, samples_of(path)

    return make


@pytest.fixture
def packets_read(monkeypatch):
    """A list that gains an item for each packet that FFmpeg is asked for."""
    seen, demuxed = [], Demuxer._demuxed

    def counted(self):
        for packet in demuxed(self):
            seen.append(packet.pos)
            yield packet

    monkeypatch.setattr(Demuxer, "_demuxed", counted)
    return seen


def assert_is_slice(path, whole, start, end, codec=None, rate=RATE):
    expected = whole[round(start * rate) : end and round(end * rate)]
    assert mismatch(samples_of(Excerpt(path, start, end)), expected) < DITHERED.get(codec, 1e-3)


@pytest.mark.filterwarnings("ignore::soundscene.Note")
@pytest.mark.parametrize(
    ("suffix", "codec", "parts"),
    [(suffix, codec, 1) for suffix, codecs in CODECS.items() for codec in codecs]
    + [(suffix, codec, 2) for suffix, codec in JOINED],
)
@settings(max_examples=8)
@given(share=st.floats(0, 1), seconds=st.floats(0.5, 3))
@example(share=0.95, seconds=None)
@example(share=0.49, seconds=2)
def test_an_excerpt_is_that_slice_of_the_whole(recording, suffix, codec, parts, share, seconds):
    path, whole = recording(suffix, codec, parts)
    assert len(whole) / RATE == pytest.approx(parts * SECONDS, abs=0.1)
    start = share * (parts * SECONDS - 1)
    assert_is_slice(path, whole, start, seconds and start + seconds, codec)


def test_the_links_of_an_ogg_chain_may_differ_or_repeat(tmp_path, recwarn):
    vorbis = write(tmp_path / "a.ogg", "VORBIS", noise(3))
    opus = write(tmp_path / "b.ogg", "libopus", noise(2, 1))
    slow = write(tmp_path / "c.ogg", "VORBIS", noise(4, 2, 16_000), 16_000)
    path = join(tmp_path / "all.ogg", vorbis, vorbis, opus, slow)
    with open_audio(path, header_only=True) as source:
        assert (source.rate, source.seconds) == (RATE, 12)
    assert mismatch(samples_of(Excerpt(path, 3, 6)), samples_of(vorbis)) < 1e-3
    assert mismatch(samples_of(Excerpt(path, 6, 8)), samples_of(opus)) < 1e-3
    assert mismatch(samples_of(Excerpt(path, 8, 12))[::3], samples_of(slow)) < 0.01
    assert not recwarn


def test_a_link_that_cannot_be_read_is_noted_and_passed_over(tmp_path):
    good = write(tmp_path / "a.ogg", "VORBIS", noise(2))
    (stub := tmp_path / "b.ogg").write_bytes(good.read_bytes()[:100])
    with pytest.warns(Note, match="all.ogg: the file is cut or damaged"):
        assert len(samples_of(join(tmp_path / "all.ogg", good, stub, good))) == 4 * RATE


@pytest.mark.parametrize("starts", [(0, 5000), (5000, 0)])
def test_joined_broadcasts_follow_one_another_whatever_their_clocks(tmp_path, starts):
    parts = [
        mux(tmp_path / f"{at}.ts", "mp2", [dict(enumerate(noise(3, at).reshape(3, -1), at))])
        for at in starts
    ]
    path = join(tmp_path / "all.ts", *parts)
    second = samples_of(parts[1])
    assert mismatch(samples_of(Excerpt(path, 4, 5)), second[RATE : 2 * RATE]) < 0.01


@pytest.mark.parametrize("video", [True, False])
def test_a_joined_part_with_other_tracks_is_not_left_out_in_silence(tmp_path, video):
    track = dict(enumerate(noise(SECONDS).reshape(SECONDS, -1)))
    parts = [mux(tmp_path / f"{one}.ts", "mp2", [track], video=one) for one in (video, not video)]
    with pytest.warns(Note, match=r"all\.ts: .*(ends well before the file|damaged)"):
        whole = samples_of(join(tmp_path / "all.ts", *parts))
    assert len(whole) / RATE == pytest.approx(SECONDS, abs=0.1)


@pytest.mark.filterwarnings("ignore::soundscene.Note")
def test_an_excerpt_after_damage_and_a_change_of_rate_in_an_mp3_keeps_its_place(tmp_path):
    first = write(tmp_path / "a.mp3", "mp3", noise(SECONDS))
    content = bytearray(first.read_bytes())
    content[50_000:60_000] = np.random.default_rng(0).bytes(10_000)
    first.write_bytes(content)
    second = write(tmp_path / "b.mp3", "mp3", noise(SECONDS, 1, 24_000), 24_000)
    whole = samples_of(path := join(tmp_path / "all.mp3", first, second))
    for start in (25, 10, 24):
        assert_is_slice(path, whole, start, start + 1)


@pytest.mark.parametrize(
    ("suffix", "codec", "delay"),
    [
        ("mov", "pcm_s16le", 5),
        ("mp4", "aac", 5),
        ("mkv", "flac", 5),
        ("ts", "mp2", 5),
        ("ts", "aac", 20),
        ("mpg", "mp2", 20),
        ("flv", "aac", 20),
    ],
)
def test_sound_that_starts_late_keeps_the_video_s_times(tmp_path, recwarn, suffix, codec, delay):
    track = dict(enumerate(noise(4).reshape(4, -1), delay))
    whole = samples_of(path := mux(tmp_path / f"a.{suffix}", codec, [track], video=True))
    assert np.argmax(abs(whole) > 0.05) / RATE == pytest.approx(delay, abs=0.01)
    assert not samples_of(Excerpt(path, 2, 4)).any()
    assert_is_slice(path, whole, delay - 1, delay + 1, codec)
    assert_is_slice(path, whole, delay + 2, delay + 3, codec)
    assert not recwarn


@pytest.mark.parametrize("suffix", ["mkv", "mov"])
@pytest.mark.parametrize("default", [0, 1, 2])
def test_of_several_tracks_the_default_is_read(tmp_path, suffix, default):
    tracks = [{0: noise(1, seed)} for seed in range(3)]
    path = mux(tmp_path / f"a.{suffix}", "pcm_s16le", tracks, default=default)
    assert mismatch(samples_of(path), noise(1, default)) < 1e-3


@pytest.mark.parametrize("codec", ["pcm_u8", "pcm_s16le"])
def test_a_gap_is_silence(tmp_path, codec):
    path = mux(tmp_path / "a.mka", codec, [{0: noise(1), 3: noise(1, 1)}])
    with pytest.warns(Note, match="damaged"):
        whole = samples_of(path)
    assert not whole[RATE : 3 * RATE].any()
    assert mismatch(whole[3 * RATE :], noise(1, 1)) < 0.1


@pytest.mark.filterwarnings("ignore::soundscene.Note")
@pytest.mark.parametrize(("suffix", "codec"), [("mp3", "mp3"), ("aac", "aac"), ("ts", "mp2")])
def test_many_excerpts_on_several_threads_cost_about_one_pass(
    tmp_path, packets_read, suffix, codec
):
    part = write(tmp_path / f"part.{suffix}", codec, noise(10))
    path = join(tmp_path / f"a.{suffix}", *[part] * 60)
    with av.open(str(path)) as container:
        one_pass = sum(1 for _ in container.demux())
    excerpts = [Excerpt(path, start, start + 1) for start in range(590, 300, -15)]
    with ThreadPoolExecutor(4) as threads:
        assert {len(one) for one in threads.map(samples_of, excerpts)} == {RATE}
    assert one_pass * 0.9 < len(packets_read) < one_pass * 1.5


def test_excerpts_past_the_end_cost_one_pass(tmp_path, packets_read):
    path = write(tmp_path / "a.flac", "PCM_16", noise(SECONDS))
    counts = []
    for start in (100, 200):
        with pytest.warns(Note, match="sooner"), open_audio(Excerpt(path, start, 300)) as source:
            assert not list(source.blocks)
        counts.append(len(packets_read) - sum(counts))
    assert counts[1] < counts[0] / 5


def test_a_seek_that_misses_is_decoded_from_the_start(recording, monkeypatch):
    monkeypatch.setattr(SeekPoint, "is_at", lambda *_: False)
    monkeypatch.setattr(Demuxer, "seek_time", lambda self, _: self.seek_offset(2**30))
    for kind in [("mp3", "mp3"), ("m4a", "alac")] * 2:
        assert_is_slice(*recording(*kind), 11, 12)


def test_a_file_that_was_replaced_is_indexed_anew(tmp_path):
    for rate in (RATE, 32_000):
        path = write(tmp_path / "a.mp3", "mp3", noise(SECONDS, rate=rate), rate)
        assert_is_slice(path, samples_of(path), 11, 12, rate=rate)
