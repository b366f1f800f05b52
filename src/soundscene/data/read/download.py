"""Fetching and unpacking a public set, through a busy server, cut connections and a kill.

An unfinished archive is kept as `NAME.VERSION.part`, where the version stands for the server's
ETag or date. Bytes are added to it only from a response of the same version.
"""

import glob
import hashlib
import re
import zipfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from importlib.metadata import version
from pathlib import Path

import requests
from requests.adapters import HTTPAdapter
from urllib3 import BaseHTTPResponse, Retry
from urllib3.exceptions import InvalidHeader

from soundscene.base.errors import InputError, note
from soundscene.base.files import PathLike, write_text
from soundscene.data.read.download_addresses import Archive, PublicSet

_CHUNK_BYTES = 2**16
_TIMEOUT_SECONDS = 60
_LONGEST_WAIT_SECONDS = 120
_UNKNOWN_VERSION = "unknown"


def download(
    public_set: PublicSet, folder: PathLike, progress: Callable[[int], None] | None = None
) -> Path:
    """Put a set in `folder` and return its root. A second call does only what is left to do.

    `progress` is called with each increment of bytes, whether fetched now or by an earlier call.
    The archives stay in `folder/archives`, and may be deleted once this has returned.
    """
    advance = progress or (lambda _: None)
    root = Path(folder, public_set.root)
    for archive in public_set.archives:
        # The marker is written last and inside the root, so it exists only while the set does.
        receipt = root / ".unpacked" / f"{archive.name}.done"
        if receipt.exists():
            advance(archive.size)
            continue
        _unpack(fetch(archive, Path(folder, "archives"), advance), Path(folder), public_set.root)
        write_text(receipt, "")
    return root


def _unpack(archive: Path, folder: Path, root: str) -> None:
    try:
        with zipfile.ZipFile(archive) as zipped:
            has_root = any(name.startswith(f"{root}/") for name in zipped.namelist())
            zipped.extractall(folder if has_root else folder / root)
    except (zipfile.BadZipFile, zlib.error) as error:
        archive.unlink()  # With no checksum, it would pass for finished the next time.
        raise InputError(
            f"{archive}: is not a whole zip file, and is deleted: try again"
        ) from error
    except OSError as error:
        raise InputError(f"{archive}: cannot be unpacked: {error.strerror or error}") from error


class _BoundedRetry(Retry):
    def get_retry_after(self, response: BaseHTTPResponse) -> float | None:
        """The wait that the server asks for, up to a limit. A note tells the user of it."""
        with suppress(InvalidHeader):
            if seconds := min(super().get_retry_after(response) or 0, _LONGEST_WAIT_SECONDS):
                note(f"the server is busy: trying again in {seconds:.0f} s")
                return seconds
        return None


_RETRY = _BoundedRetry(
    total=5,
    connect=2,  # With no network, more tries would only delay the message.
    backoff_factor=1,
    status_forcelist=(408, 429, 500, 502, 503, 504),
    raise_on_status=False,
)


def fetch(archive: Archive, folder: Path, advance: Callable[[int], None]) -> Path:
    """Bring an archive into `folder`, whole and checked. `advance` counts each byte once."""
    path = folder / archive.name
    try:
        if path.is_file() and _matches(path, archive):
            advance(archive.size)
            return path
        folder.mkdir(parents=True, exist_ok=True)
        with requests.Session() as session:
            # Zenodo has refused the library's own user agent. Ranges count uncompressed bytes.
            session.headers["User-Agent"] = f"soundscene/{version('soundscene')}"
            session.headers["Accept-Encoding"] = "identity"
            for scheme in ("http://", "https://"):
                session.mount(scheme, HTTPAdapter(max_retries=_RETRY))
            _Transfer(session, archive, path, advance).finish()
    except OSError as error:  # The errors of requests are among these.
        cause = " ".join(str(error.strerror or error).split())
        raise InputError(f"{archive.url}: cannot be downloaded to {folder}: {cause}") from error
    return path


class _Transfer:
    def __init__(
        self,
        session: requests.Session,
        archive: Archive,
        path: Path,
        advance: Callable[[int], None],
    ) -> None:
        self._session, self._archive, self._path, self._advance = session, archive, path, advance
        self._furthest = 0
        self._is_pieced = False

    def finish(self) -> None:
        """Fetch what is missing, and give the archive its name once it is known to be right."""
        while not _matches(part := self._completed(), self._archive):
            part.unlink()
            if not self._is_pieced:  # Otherwise the fault may lie in the older piece.
                url = self._archive.url
                raise InputError(f"{url}: the download does not match its checksum: try again")
        part.replace(self._path)

    def _completed(self) -> Path:
        """Request the missing bytes while there is progress, and retry a few times without."""
        retry = _RETRY
        while True:
            furthest = self._furthest
            if part := self._fetch_rest():
                return part
            if self._furthest > furthest:
                retry = _RETRY
            if not retry.total:
                raise ConnectionError("the connection keeps breaking; run it again to go on")
            retry = retry.increment("GET", self._archive.url)
            retry.sleep()

    def _fetch_rest(self) -> Path | None:
        """Make one request, and give the part if it is then complete."""
        part = self._resumable_part()
        held = part.stat().st_size if part else 0
        self._is_pieced = held > 0
        if self._archive.md5 and held == self._archive.size:
            self._reach(held)
            return part
        headers = {"Range": f"bytes={held}-"} if held else {}
        with self._session.get(
            self._archive.url, headers=headers, stream=True, timeout=_TIMEOUT_SECONDS
        ) as response:
            if held and response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                self._discard()
                return None
            response.raise_for_status()
            target = self._path.with_name(f"{self._path.name}.{_version_of(response)}.part")
            start, size = _extent_of(response)
            if (start, target) != (held, part):
                self._discard()
                self._is_pieced = False
                if start != 0:
                    return None
            is_whole = self._receive(response, target, start)
        # A response of no stated length ends in the same way whether or not it was cut.
        size = size or (self._archive.size if self._archive.md5 else 0)
        return target if is_whole and target.stat().st_size >= size else None

    def _receive(self, response: requests.Response, part: Path, start: int) -> bool:
        """Write a response from byte `start` on, and tell whether it came to its end."""
        with part.open("r+b" if start else "wb") as file:
            self._reach(file.seek(start))
            try:
                for chunk in response.iter_content(_CHUNK_BYTES):
                    file.write(chunk)
                    self._reach(file.tell())
            except requests.RequestException:
                return False
        return True

    def _reach(self, count: int) -> None:
        if count > self._furthest:
            self._advance(count - self._furthest)
            self._furthest = count

    def _parts(self) -> list[Path]:
        return sorted(self._path.parent.glob(f"{glob.escape(self._path.name)}.*.part"))

    def _resumable_part(self) -> Path | None:
        """With neither a version nor a checksum, nothing would show that the file had changed."""
        for part in self._parts():
            if self._archive.md5 or not part.stem.endswith(_UNKNOWN_VERSION):
                return part
        return None

    def _discard(self) -> None:
        for part in self._parts():
            part.unlink()


def _version_of(response: requests.Response) -> str:
    """A short name for this state of the file. A weak ETag does not promise the same bytes."""
    tag = response.headers.get("ETag", "")
    mark = tag if tag and not tag.startswith("W/") else response.headers.get("Last-Modified")
    return hashlib.sha256(mark.encode()).hexdigest()[:12] if mark else _UNKNOWN_VERSION


def _extent_of(response: requests.Response) -> tuple[int, int | None]:
    """Where in the file a response starts (-1 if it does not say), and the file's size."""
    if response.status_code != HTTPStatus.PARTIAL_CONTENT:
        length = response.headers.get("Content-Length", "")
        return 0, int(length) if length.isdecimal() else None
    found = re.fullmatch(r"bytes (\d+)-\d+/(?:(\d+)|\*)", response.headers.get("Content-Range", ""))
    return (int(found[1]), int(found[2]) if found[2] else None) if found else (-1, None)


def _matches(path: Path, archive: Archive) -> bool:
    if archive.md5 is None:
        return True
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False))
    return digest.hexdigest() == archive.md5
