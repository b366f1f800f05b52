"""Any audio clip as blocks of samples. A file's content decides how it is read, not its name."""

import re
import stat
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

import soundfile
from numpy.typing import NDArray

from soundscene.audio.clips import Audio, Excerpt, as_excerpt, as_frames, check_format, name_of
from soundscene.audio.decoding.containers import (
    WAV_MAGIC,
    FileVersion,
    Length,
    Patch,
    aiff_length,
    guano_fields,
    is_short_unbroken_ogg,
    ogg_length,
    ogg_links,
    wav_length,
)
from soundscene.audio.decoding.sndfile import SndfileDecoder
from soundscene.base.errors import InputError, note
from soundscene.base.files import PathLike

# libsndfile is slow on the first two, cannot seek in GSM, and stops at a guessed length in MP3.
_LEFT_TO_FFMPEG = ("PCM_24", "OPUS", "GSM610", "MPEG_LAYER_III")
_DEMUXERS = {b"fLaC": "flac", b"OggS": "ogg"}  # Naming one spares FFmpeg from trying them all.


class Decoder(Protocol):
    """An open audio file. `seconds` may be an estimate, or unknown."""

    rate: int
    channels: int
    seconds: float | None

    def blocks(self, start: int, stop: int | None) -> Iterator[NDArray[Any]]:
        """Samples from number `start` to `stop`, as arrays of shape (samples, channels)."""

    def close(self) -> None:
        """Release the file."""


@dataclass(frozen=True)
class Source:
    """An open clip that begins `offset` seconds into its file; `blocks` can be read once.

    The file is `expansion` times longer than life in other programs, which ignore GUANO's `TE`.
    """

    rate: int
    seconds: float | None
    offset: float
    blocks: Iterator[NDArray[Any]]
    expansion: float = 1.0


@contextmanager
def open_audio(clip: PathLike | Excerpt | Audio, *, header_only: bool = False) -> Iterator[Source]:
    """Open a clip. Its blocks are (samples, channels) arrays of int16, int32 or float32.

    A time-expanded file has the rate at which it was recorded, so its seconds and hertz are real.
    With `header_only`, the decoder is the quickest to open and not the quickest to read.
    """
    if isinstance(clip, Audio):
        frames = as_frames(clip.samples)
        yield Source(clip.sample_rate, len(frames) / clip.sample_rate, 0.0, iter([frames]))
        return
    excerpt = as_excerpt(clip)
    decoder, damage, guano = _decoder_for(Path(excerpt.path), header_only)
    with closing(decoder):
        factor = _expansion(guano, decoder.rate)
        rate, length = round(decoder.rate * factor), decoder.seconds and decoder.seconds / factor
        name = name_of(clip) + (f" (time-expanded {factor:g} times)" if factor != 1 else "")
        check_format(name, rate, decoder.channels)
        if excerpt.channel is not None and not 1 <= excerpt.channel <= decoder.channels:
            raise InputError(
                f"{clip}: has no channel {excerpt.channel}, only {decoder.channels} (from 1)"
            )
        end = min(filter(None, (excerpt.end, length)), default=None)
        seconds = None if end is None else max(0.0, end - excerpt.start)
        yield Source(rate, seconds, excerpt.start, _blocks(decoder, rate, excerpt, damage), factor)


def file_info(path: PathLike) -> Source:
    """What a file's header says. One that cannot be read has no rate or length, and no error."""
    with suppress(InputError), open_audio(path, header_only=True) as source:
        return replace(source, blocks=iter(()))
    return Source(0, None, 0.0, iter(()))


def _expansion(guano: dict[str, str], rate: int) -> float:
    """How many times slower than life a file plays at the `rate` in its header."""
    is_restored = guano.get("Samplerate") == str(rate)  # That field is the real rate.
    factor = re.fullmatch(r"\d{1,4}(\.\d+)?", guano.get("TE", ""))
    return 1.0 if is_restored or not factor else float(factor[0]) or 1.0


def _blocks(decoder: Decoder, rate: int, excerpt: Excerpt, damage: str) -> Iterator[NDArray[Any]]:
    position = round(excerpt.start * rate)
    stop = None if excerpt.end is None else round(excerpt.end * rate)
    channels = slice(excerpt.channel - 1, excerpt.channel) if excerpt.channel else slice(None)
    if damage:
        note(f"{excerpt.path}: {damage}")
    for block in decoder.blocks(position, stop):
        position += len(block)
        yield block[:, channels]
    if stop is not None and (missing := (stop - position) / rate) > 1:
        note(f"{excerpt}: the file ends {missing:.1f} s sooner; times are in seconds")


def _decoder_for(path: Path, header_only: bool) -> tuple[Decoder, str, dict[str, str]]:
    """The right decoder for a file, what to tell the user of any damage, and its GUANO fields."""
    try:
        version = _version_of(path)
        with path.open("rb") as file:
            magic, _, form = file.read(4), file.read(4), file.read(4)
            is_wav = magic in WAV_MAGIC and form == b"WAVE"  # AVI begins in the same way.
            length, is_plain, patch, links = Length.RIGHT, False, None, []
            guano = guano_fields(file) if is_wav else {}
            if is_wav:
                length = wav_length(file)
                is_plain = length is not Length.STALE
            elif magic == b"FORM":
                (length, patch), is_plain = aiff_length(file), True
            elif magic == b"OggS":
                length, links = ogg_length(file), ogg_links(version)
                is_plain = (
                    length is Length.RIGHT and len(links) == 1 and is_short_unbroken_ogg(file)
                )
        if is_plain and (decoder := _sndfile_decoder(path, magic, patch, header_only)):
            return decoder, length.value, guano
    except OSError as error:
        raise InputError(f"{path}: cannot be opened: {error.strerror}") from error
    if not magic:
        raise InputError(f"{path}: the file is empty")
    # Slow to import, and often not needed.
    from soundscene.audio.decoding.demuxer import Media
    from soundscene.audio.decoding.ffmpeg import ChainDecoder, FFmpegDecoder, wav_media

    if len(links) > 1:
        return ChainDecoder(version), length.value, guano
    media = wav_media(version, length) if is_wav else Media(version, _DEMUXERS.get(magic))
    return FFmpegDecoder(media), length.value, guano


def _version_of(path: Path) -> FileVersion:
    status = path.stat()
    if stat.S_ISDIR(status.st_mode):
        raise InputError(
            f"{path}: is a folder, not a file (if it was searched, no audio files were found in it)"
        )
    if not stat.S_ISREG(status.st_mode):
        raise InputError(f"{path}: is a pipe or a device, not a file; `listen` reads streams")
    return FileVersion.of(path, status)


def _sndfile_decoder(
    path: Path, magic: bytes, patch: Patch | None, header_only: bool
) -> Decoder | None:
    """A decoder, unless libsndfile cannot read the file or FFmpeg reads it better."""
    try:
        decoder = SndfileDecoder(path, patch)
    except soundfile.LibsndfileError:
        return None
    # libsndfile leaves surround sound in Ogg's own order of channels; FFmpeg gives WAV's.
    is_reordered = magic == b"OggS" and decoder.channels > 2
    is_slower = decoder.encoding in _LEFT_TO_FFMPEG and not header_only
    # FFmpeg misreads big-endian 24-bit WAV.
    if patch or magic == b"RIFX" or not (is_reordered or is_slower):
        return decoder
    decoder.close()
    return None
