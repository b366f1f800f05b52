"""What the library says to its user: errors, which stop a job, and notes, which do not."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar


class SoundsceneError(ValueError):
    """A problem that the user can put right. The message is one line and names the cause."""


class InputError(SoundsceneError):
    """A file, clip or data set cannot be used."""


class UsageError(SoundsceneError):
    """An argument or a setting is wrong."""


class Note(UserWarning):
    """Something the user should know about a result that stands."""


_held_notes: ContextVar[list[str] | None] = ContextVar("held_notes", default=None)


def note(message: str) -> None:
    """Tell the user something, as a `Note` warning."""
    held = _held_notes.get()
    if held is None:
        warnings.warn(message, Note, stacklevel=2)
    else:
        held.append(message)


@contextmanager
def held_notes() -> Iterator[list[str]]:
    """Collect this thread's notes in a list, so that a worker can send them with its result."""
    held: list[str] = []
    token = _held_notes.set(held)
    try:
        yield held
    finally:
        _held_notes.reset(token)


def some(names: list[str], most: int = 5) -> str:
    """The first few names for a message, and how many more there are."""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
