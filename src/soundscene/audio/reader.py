"""Any audio clip as blocks of samples. A file's content decides how it is read, not its name."""

import stat
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import soundfile
from numpy.typing import NDArray

from soundscene.audio.clips import Audio, Excerpt, as_excerpt, as_frames, check_format, name_of
from soundscene.audio.containers import (
    WAV_MAGIC,
    Length,
    aiff_length,
    is_short_unbroken_ogg,
    ogg_length,
    wav_length,
)
from soundscene.audio.sndfile import SndfileDecoder
from soundscene.base.errors import InputError, note
from soundscene.base.files import PathLike

# libsndfile is slow on the first two, and stops at a guessed length on the last.
_LEFT_TO_FFMPEG = ("PCM_24", "OPUS", "MPEG_LAYER_III")


class Decoder(Protocol):
    """An open audio file. `seconds` may be an estimate, or unknown."""

    rate: int
    channels: int
    seconds: float | None

    def blocks(self, start: int) -> Iterator[NDArray[Any]]:
        """Samples from number `start` on, as arrays of shape (samples, channels)."""

    def close(self) -> None:
        """Release the file."""


@dataclass(frozen=True)
class Source:
    """An open clip that begins `offset` seconds into its file; `blocks` can be read once."""

    rate: int
    seconds: float | None
    offset: float
    blocks: Iterator[NDArray[Any]]


@contextmanager
def open_audio(clip: PathLike | Excerpt | Audio, *, glance: bool = False) -> Iterator[Source]:
    """Open a clip. Its blocks are (samples, channels) arrays of int16, int32 or float32.

    For a `glance` at the header, the decoder is the quickest to open and not the quickest to read.
    """
    if isinstance(clip, Audio):
        frames = as_frames(clip.samples)
        yield Source(clip.sample_rate, len(frames) / clip.sample_rate, 0.0, iter([frames]))
        return
    excerpt = as_excerpt(clip)
    decoder, damage = _decoder_for(Path(excerpt.path), glance)
    with closing(decoder):
        check_format(name_of(clip), decoder.rate, decoder.channels)
        if excerpt.channel is not None and not 1 <= excerpt.channel <= decoder.channels:
            raise InputError(
                f"{clip}: has no channel {excerpt.channel}, only {decoder.channels} (from 1)"
            )
        end = min(filter(None, (excerpt.end, decoder.seconds)), default=None)
        seconds = None if end is None else max(0.0, end - excerpt.start)
        yield Source(decoder.rate, seconds, excerpt.start, _blocks(decoder, excerpt, damage))


def _blocks(decoder: Decoder, excerpt: Excerpt, damage: str) -> Iterator[NDArray[Any]]:
    start = round(excerpt.start * decoder.rate)
    left = None if excerpt.end is None else round(excerpt.end * decoder.rate) - start
    channels = slice(excerpt.channel - 1, excerpt.channel) if excerpt.channel else slice(None)
    if damage:
        note(f"{excerpt.path}: {damage}")
    for block in decoder.blocks(start):
        yield block[:left, channels]
        if left is not None and (left := left - len(block)) <= 0:
            return
    if left is not None and left > decoder.rate:
        note(f"{excerpt}: the file ends {left / decoder.rate:.1f} s sooner; times are in seconds")


def _decoder_for(path: Path, glance: bool) -> tuple[Decoder, str]:
    """The right decoder for a file, and what to tell the user of any damage."""
    try:
        mode = path.stat().st_mode
        if stat.S_ISDIR(mode):
            raise InputError(f"{path}: is a folder with no audio files that can be read")
        if not stat.S_ISREG(mode):
            raise InputError(f"{path}: is a pipe or a device, not a file; `listen` reads streams")
        with path.open("rb") as file:
            magic = file.read(4)
            length, is_plain, patch = Length.RIGHT, False, None
            if magic in WAV_MAGIC:
                length = wav_length(file)
                is_plain = length is not Length.STALE
            elif magic == b"FORM":
                (length, patch), is_plain = aiff_length(file), True
            elif magic == b"OggS":
                length = ogg_length(file)
                is_plain = length is Length.RIGHT and is_short_unbroken_ogg(file)
    except OSError as error:
        raise InputError(f"{path}: cannot be opened: {error.strerror}") from error
    if not magic:
        raise InputError(f"{path}: the file is empty")
    if is_plain:
        with suppress(soundfile.LibsndfileError):
            decoder = SndfileDecoder(path, patch)
            # FFmpeg misreads big-endian 24-bit WAV.
            if glance or patch or magic == b"RIFX" or decoder.encoding not in _LEFT_TO_FFMPEG:
                return decoder, length.value
            decoder.close()
    from soundscene.audio.ffmpeg import FFmpegDecoder  # Slow to import, and often not needed.

    return FFmpegDecoder(path, length if magic in WAV_MAGIC else None), length.value
