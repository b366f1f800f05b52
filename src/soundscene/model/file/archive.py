"""The model file: a zip of JSON and arrays, written atomically and checked when read."""

import hashlib
import io
import zipfile
import zlib
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from soundscene.base.errors import InputError, UsageError
from soundscene.base.files import PathLike
from soundscene.base.outputs import OutputFile
from soundscene.features.network import NetworkFile
from soundscene.model.file.migration import MIGRATIONS

FORMAT = "soundscene model"
VERSION = len(MIGRATIONS) + 1
LARGEST_MODEL = 2**30
_MANIFEST, _CHECKSUM = "model.json", "sha256"

Record = TypeVar("Record")

_DAMAGE = (ValueError, TypeError, AttributeError, EOFError, RuntimeError, msgspec.DecodeError)
_BAD_ZIP = (zipfile.BadZipFile, zlib.error)


class _Manifest(msgspec.Struct):
    format: str
    version: Annotated[int, msgspec.Meta(ge=1)]
    model: msgspec.Raw = msgspec.Raw(b"null")


def write_archive(output: OutputFile, record: object) -> None:
    """Save a record. Equal records give equal bytes."""
    members = _encode(record)
    members[_CHECKSUM] = _checksum(members)
    _check_size(output.path, sum(map(len, members.values())))
    with output.open() as file, zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)


def checksum_of(record: object) -> str:
    """The SHA-256 that a record's file would hold."""
    return _checksum(_encode(record)).decode()


def read_archive(path: PathLike, kind: type[Record]) -> Record:
    """Load a record, checking the version, the checksum, and every field's type and range."""
    try:
        members = _members(path)
        manifest = msgspec.json.decode(members[_MANIFEST], type=_Manifest)
        if manifest.format != FORMAT:
            raise ValueError(f"its format is {manifest.format!r}")
        if manifest.version > VERSION:
            raise InputError(
                f"{path}: has model format {manifest.version}, newer than the {VERSION} "
                "that this soundscene reads: upgrade soundscene"
            )
        if members.pop(_CHECKSUM) != _checksum(members):
            raise ValueError("it was altered after it was saved")
        model = msgspec.json.decode(manifest.model)
        for migrate in MIGRATIONS[manifest.version - 1 :]:
            migrate(model)

        def fetch(wanted: type, stored: Any) -> object:
            if wanted is NetworkFile:
                beside = Path(path).parent / Path(stored["name"]).name
                return NetworkFile(beside, str(stored["sha256"]))
            return _array(members[stored])

        return msgspec.convert(model, kind, dec_hook=fetch)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path}: cannot be opened: {error.strerror or error}") from error
    except KeyError as error:
        raise unusable(path, f"it has no {error}") from error
    except (*_DAMAGE, *_BAD_ZIP) as error:
        raise unusable(path, error) from error


def unusable(path: PathLike, cause: object) -> InputError:
    """The error for a file that is not a valid model."""
    return InputError(f"{path}: is not a soundscene model, or is damaged ({cause})")


def _encode(record: object) -> dict[str, bytes]:
    """The record as JSON, in which each array is the name of a member of its own."""
    members: dict[str, bytes] = {}

    def store(array: Any) -> object:
        if callable(array):
            raise UsageError(
                f"this model cannot be saved, as it calls your function "
                f"{getattr(array, '__name__', array)} and a model file runs no code"
            )
        if isinstance(array, NetworkFile):
            return {"name": str(array), "sha256": array.sha256}
        if isinstance(array, np.generic):
            return array.item()
        name, buffer = f"arrays/{len(members)}.npy", io.BytesIO()
        np.lib.format.write_array(buffer, np.ascontiguousarray(array), (1, 0), allow_pickle=False)
        members[name] = buffer.getvalue()
        return name

    manifest = _Manifest(FORMAT, VERSION, msgspec.Raw(msgspec.json.encode(record, enc_hook=store)))
    members[_MANIFEST] = msgspec.json.format(msgspec.json.encode(manifest), indent=1)
    return members


def _members(path: PathLike) -> dict[str, bytes]:
    with zipfile.ZipFile(path) as archive:
        archive.getinfo(_MANIFEST)
        entries = archive.infolist()
        _check_size(path, sum(entry.file_size for entry in entries))
        if any(entry.compress_type > zipfile.ZIP_DEFLATED for entry in entries):
            raise ValueError("it is compressed by an unknown method")
        return {entry.filename: archive.open(entry).read(entry.file_size) for entry in entries}


def _check_size(path: PathLike, size: int) -> None:
    if size > LARGEST_MODEL:
        raise InputError(f"{path}: the model takes {size >> 20} MiB, over the limit of 1 GiB")


def _checksum(members: dict[str, bytes]) -> bytes:
    digest = hashlib.sha256()
    for name in sorted(members):
        digest.update(members[name])
    return digest.hexdigest().encode()


def _array(content: bytes) -> NDArray[Any]:
    """A view of the bytes that are there; np.load would allocate what the header claims."""
    buffer = io.BytesIO(content)
    np.lib.format.read_magic(buffer)
    shape, _, dtype = np.lib.format.read_array_header_1_0(buffer)
    if dtype.kind not in "fiu":
        raise ValueError(f"an array holds {dtype}")
    array = np.frombuffer(content, dtype, offset=buffer.tell()).reshape(shape)
    if not np.isfinite(array).all():
        raise ValueError("an array holds NaN or infinity")
    return array
