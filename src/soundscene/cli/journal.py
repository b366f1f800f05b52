"""The journal that lets an interrupted batch of recordings resume."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from soundscene.audio.clips import Clip, size_of, stamp_of
from soundscene.base.errors import InputError, note
from soundscene.base.files import is_stream
from soundscene.base.parallel import Workers

Result = TypeVar("Result")


class _Line(msgspec.Struct):
    key: str
    result: msgspec.Raw


@contextmanager
def resumable(
    output: Path | None,
    job: str,
    follow: Callable[[Clip], Result],
    kind: type[Result],
    clips: Sequence[Clip],
    workers: Workers,
) -> Iterator[Iterator[tuple[int, Result]]]:
    """(index, result) for each usable clip, in order, and only one in memory at a time.

    Each result is noted in a journal beside `output`, which is deleted if the block succeeds. A
    clip that the journal has, for this `job` and with its file unchanged, is not done again. The
    screen, a pipe or a device has no journal.
    """
    if output is None or is_stream(output):
        yield workers.map("Following", follow, clips, size_of)
        return
    journal = output.with_name(f"{output.name}.partial")
    keys = [f"{job} {stamp_of(clip)}" for clip in clips]
    try:
        places = _places(journal)
        if kept := sum(key in places for key in keys):
            note(f"resuming: {kept} of {len(clips)} files were already done")
        left = [index for index, key in enumerate(keys) if key not in places]
        journal.parent.mkdir(parents=True, exist_ok=True)
        missing = [clips[index] for index in left]
        for position, found in workers.map("Following", follow, missing, size_of, ordered=False):
            key = keys[left[position]]
            with journal.open("ab") as file:
                file.write(b"\n")  # It comes first, to end a line that was cut short.
                places[key] = file.tell()
                file.write(msgspec.json.encode({"key": key, "result": found}))
    except OSError as error:
        raise InputError(f"{journal}: cannot be written: {error.strerror}") from error
    yield _results(journal, map(places.get, keys), kind)
    journal.unlink(missing_ok=True)


def _places(journal: Path) -> dict[str, int]:
    """Where each whole line of a journal begins, by its key."""
    places = {}
    with suppress(FileNotFoundError), journal.open("rb") as file:
        for text in iter(file.readline, b""):
            with suppress(msgspec.DecodeError):
                places[msgspec.json.decode(text, type=_Line).key] = file.tell() - len(text)
    return places


def _results(
    journal: Path, places: Iterable[int | None], kind: type[Result]
) -> Iterator[tuple[int, Result]]:
    for index, place in enumerate(places):
        if place is not None:
            with journal.open("rb") as file:
                file.seek(place)
                line = msgspec.json.decode(file.readline(), type=_Line)
            yield index, msgspec.json.decode(line.result, type=kind)
