"""Short hashes that tell whether two clips are the same sound, and keep none of it."""

import hashlib
import os
from collections.abc import Sequence
from functools import lru_cache
from itertools import islice

import numpy as np

from soundscene.audio.clips import Clip, Excerpt, Signal, path_of
from soundscene.audio.decoding.containers import FileVersion
from soundscene.model.model import Model

_MOST_WINDOWS_COMPARED = 100  # A longer clip is known by its file alone.
_FEWEST_BYTE_VALUES = 8


def window_hash(signal: Signal) -> int:
    """A hash of one window's samples or spectrogram."""
    return _short_hash(np.ascontiguousarray(signal.values).data)


def clip_hashes(clip: Clip, windows: Sequence[int]) -> tuple[int, int | None]:
    """A hash of the windows' hashes, and one of a long file, which may be cut in other ways."""
    fingerprint, path = _short_hash(np.array(windows, np.int64).data), path_of(clip)
    is_long = len(windows) > 1 or (isinstance(clip, Excerpt) and (clip.start or clip.end))
    version = FileVersion.of(path, path.stat()) if path and is_long else None
    return fingerprint, _file_hash(version) if version else None


def group_hash(name: str) -> int:
    """What a model file keeps of a group's name."""
    return _short_hash(name.encode(errors="surrogatepass"))


def was_trained_on(model: Model, clip: Clip) -> bool:
    """Whether a model was trained on this very sound, or on some of this long file."""
    sounds = model.analysis.sounds(clip, model.clip_hop)
    heard = (sound.signal for sound in sounds if sound.signal is not None)
    windows = list(map(window_hash, islice(heard, _MOST_WINDOWS_COMPARED)))
    return not set(model.training.fingerprints.tolist()).isdisjoint(clip_hashes(clip, windows))


def _short_hash(content: bytes | memoryview) -> int:
    """48 bits of a hash: small to keep, and enough to tell a million clips apart."""
    return int.from_bytes(hashlib.sha256(content).digest()[:6])


@lru_cache(maxsize=64)
def _file_hash(version: FileVersion) -> int:
    """Tells one long recording from another by its size and a few samples of its bytes.

    Where a sample is digital silence, which any file may hold, the whole file is read.
    """
    with version.path.open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        samples = []
        for eighth in range(8):
            file.seek(size * eighth // 8)
            samples.append(file.read(4096))
        if any(len(set(sample)) < _FEWEST_BYTE_VALUES for sample in samples):
            file.seek(0)
            samples = [hashlib.file_digest(file, "sha256").digest()]
    return _short_hash(b"".join([str(size).encode(), *samples]))
