"""The one store of per-file results, from which a second or interrupted run takes what is done.

An entry's key covers the file, the job's settings and the code that ran. Its value is data, with
a checksum; one that fails it is computed again.
"""

import hashlib
import heapq
import shutil
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np

from soundscene.audio.clips import Clip, version_of
from soundscene.base.errors import held_notes, note
from soundscene.base.parallel import Workers

Result = TypeVar("Result")

MOST_BYTES = 2**31
_FOLDER = "soundscene-rows"  # Ours alone, whatever else the user keeps in the cache's folder.
_LIBRARIES = ("av", "numba", "numpy", "onnxruntime", "PyWavelets", "scipy", "soundfile", "soxr")
_CHECKSUM_BYTES = 32
_LOADED = time.time()


def cached_results(
    workers: Workers,
    task: str,
    function: Callable[[Clip], Result],
    clips: Sequence[Clip],
    size: Callable[[Clip], int] | None = None,
    *,
    job: str | None,
    kind: object,
) -> Iterator[tuple[int, Result]]:
    """`Workers.map` through the workers' cache, if they have one, with one result in memory.

    `job` names all that a result depends on besides the clip, or is None if nothing can. `kind` is
    the results' type.
    """
    if job is None:  # What cannot be stored is not sent to another process either.
        workers = replace(workers, processes=False, cache=None)
    if workers.cache is None:
        yield from workers.map(task, function, clips, size)
        return
    keys = [version and _key(task, str(job), version) for version in map(version_of, clips)]
    decoder = msgspec.msgpack.Decoder(tuple[kind, list[str]], dec_hook=_array)  # type: ignore[valid-type]

    def computed(indices: list[int], by: Workers) -> Iterator[tuple[int, Any]]:
        missing = [clips[index] for index in indices]
        for place, outcome in by.map(task, partial(_with_notes, function), missing, size):
            if key := keys[indices[place]]:
                store.put(key, msgspec.msgpack.encode(outcome, enc_hook=_plain))
            yield indices[place], outcome

    def stored(indices: list[int]) -> Iterator[tuple[int, Any]]:
        for index in indices:
            if entry := store.get(str(keys[index])):
                yield index, decoder.decode(entry)
            else:  # It was damaged, or has made room for newer ones.
                yield from computed([index], replace(workers, progress=Workers.progress))

    with closing(_Store(Path(workers.cache, _FOLDER).expanduser())) as store:
        is_done = np.array([bool(key and store.has(key)) for key in keys], bool)
        done, left = (np.flatnonzero(own).tolist() for own in (is_done, ~is_done))
        both = heapq.merge(stored(done), computed(left, workers), key=lambda pair: pair[0])
        for index, (result, notes) in both:
            for message in notes:
                note(message)
            yield index, result


class _Store:
    """Bytes by key. A cache that fails is given up for this run, and costs only time."""

    def __init__(self, folder: Path) -> None:
        import diskcache

        class Bytes(diskcache.Disk):  # type: ignore[misc]
            def fetch(self, mode: int, *place: object) -> object:
                """Never unpickle what a damaged entry claims to be."""
                return None if mode == diskcache.core.MODE_PICKLE else super().fetch(mode, *place)

        self._folder, self._entries = folder, None
        self._outside_faults = (OSError, sqlite3.OperationalError, diskcache.Timeout)
        with self._guarded():
            folder.mkdir(0o700, parents=True, exist_ok=True)
            self._entries = diskcache.Cache(folder, disk=Bytes, size_limit=MOST_BYTES)

    def has(self, key: str) -> bool:
        with self._guarded():
            return self._entries is not None and key in self._entries
        return False

    def get(self, key: str) -> bytes | None:
        with self._guarded():
            entry = self._entries.get(key) if self._entries is not None else None
            if isinstance(entry, bytes):
                checksum, content = entry[:_CHECKSUM_BYTES], entry[_CHECKSUM_BYTES:]
                return content if checksum == _checksum(key, content) else None
        return None

    def put(self, key: str, content: bytes) -> None:
        with self._guarded():
            if self._entries is not None:
                self._entries.set(key, _checksum(key, content) + content)

    def close(self) -> None:
        entries, self._entries = self._entries, None
        if entries is not None:
            with suppress(sqlite3.Error):
                entries.close()

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except self._outside_faults as error:
            self.close()
            note(f"{self._folder}: the cache cannot be used ({error})")
        except Exception:  # A damaged index can raise anything. The next run starts afresh.
            self.close()
            shutil.rmtree(self._folder, ignore_errors=True)


def _with_notes(function: Callable[[Clip], Result], clip: Clip) -> tuple[Result, list[str]]:
    with held_notes() as notes:
        return function(clip), notes


def _key(*parts: str) -> str:
    return hashlib.sha256(ascii((_release(), parts)).encode()).hexdigest()


def _checksum(key: str, content: bytes) -> bytes:
    return hashlib.sha256(key.encode() + content).digest()


@cache
def _release() -> str:
    """A hash of this package's source and of its libraries' versions, which decide every row."""
    from importlib.metadata import distributions

    versions = [one.version for name in _LIBRARIES for one in distributions(name=name)]
    digest = hashlib.sha256(" ".join(versions).encode())
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
        if _LOADED < path.stat().st_ctime <= time.time():  # It may not be the code that runs.
            digest.update(str(_LOADED).encode())
    return digest.hexdigest()


def _plain(value: Any) -> object:
    array = np.asarray(value)
    return array.dtype.str, array.shape, array.tobytes()


def _array(_: type, fields: Any) -> object:
    dtype, shape, content = fields
    return np.frombuffer(content, dtype).reshape(shape)
