"""The names of the files and folders that `timeline --cut` writes, and how they are read back."""

import hashlib
import os
import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

CUT_NAME = re.compile(r"[01]\.\d{3}_(?P<group>.+)_(?P<start>\d+\.\d\d)s_(?P<end>\d+\.\d\d)s")

_UNSAFE = re.compile(
    r'[\x00-\x1f<>:"/\\|?*]|^[. ]|[. ]$'  # Some file system refuses or hides these,
    r"|(?i:^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$))).|"  # and Windows takes these for devices.
    r";|,(?! )|^-(?!\d)|^[\[{(]|"  # A folder with these is a list of classes, or no class.
    r"%(?=[0-9A-Fa-f]{2})"
)


def escaped(name: str) -> str:
    """A name that any file system holds, and that is read as one class: `%2F` stands for `/`."""
    return _UNSAFE.sub(lambda match: f"%{ord(match[0]):02X}", name)


def recording_hash(path: Path, channel: int | None = None) -> str:
    """What a clip's tag calls the recording that it was cut from."""
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    digest.update(str(channel).encode())
    return digest.hexdigest()[:24]


def cut_tags(path: Path) -> tuple[str, str, str]:
    """The hash of a clip's recording, and the folder and name that it was given; or blanks."""
    import soundfile  # Names alone need no decoder.

    with (
        suppress(OSError, soundfile.SoundFileError),
        soundfile.SoundFile(os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0))) as tags,
    ):
        return tags.album, tags.genre, tags.title
    return "", "", ""


def unescaped(name: str) -> str:
    """The inverse of `escaped`. A name that it cannot have made, such as `100%25`, stays."""
    return plain if escaped(plain := unquote(name)) == name else name
