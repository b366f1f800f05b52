"""Live sound as chunks of samples: raw PCM from a pipe, or a microphone."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from queue import SimpleQueue
from typing import Any

import numpy as np
from numpy.typing import NDArray

from soundscene.base.errors import InputError, UsageError, note

PCM_ENCODINGS = {"s16le": "<i2", "s32le": "<i4", "f32le": "<f4"}


def pcm_chunks(pipe: BufferedIOBase, channels: int, encoding: str) -> Iterator[NDArray[Any]]:
    """Interleaved PCM as (samples, channels) arrays, each as soon as its bytes arrive."""
    dtype = np.dtype(PCM_ENCODINGS[encoding])
    pending = pipe.read(4)
    if not pending:
        raise InputError("standard input: has no samples")
    if pending.startswith((b"RIFF", b"RF64", b"fLaC", b"OggS", b"ID3\x03", b"ID3\x04")):
        raise InputError("standard input: is an audio file, not raw PCM; `timeline` reads files")
    while received := pipe.read1(2**16):
        pending += received
        whole = len(pending) - len(pending) % (channels * dtype.itemsize)
        yield np.frombuffer(pending[:whole], dtype).reshape(-1, channels)
        pending = pending[whole:]


@contextmanager
def microphone(
    device: str | None, rate: int | None, channels: int
) -> Iterator[tuple[int, Iterator[NDArray[Any]]]]:
    """Open an input device by name or number, and give its sample rate and its chunks."""
    try:
        import sounddevice
    except (ImportError, OSError) as error:
        raise UsageError(
            f"a microphone needs soundscene's `mic` extra and the PortAudio library ({error})"
        ) from error

    # The device fills a queue, so that it loses nothing while a window is being classified.
    arrived: SimpleQueue[tuple[NDArray[Any], bool] | None] = SimpleQueue()

    def chunks() -> Iterator[NDArray[Any]]:
        while item := arrived.get():
            chunk, overflowed = item
            if overflowed:
                note("the microphone dropped some sound")
            yield chunk
        raise InputError("microphone: the device stopped")

    try:
        with sounddevice.InputStream(
            samplerate=rate,
            device=int(device) if device and device.isdecimal() else device,
            channels=channels,
            callback=lambda chunk, _, __, flags: arrived.put((chunk.copy(), flags.input_overflow)),
            finished_callback=lambda: arrived.put(None),
        ) as stream:
            yield round(stream.samplerate), chunks()
    except InputError:
        raise
    except (sounddevice.PortAudioError, ValueError) as error:
        raise InputError(f"microphone: cannot be opened ({error})") from error
