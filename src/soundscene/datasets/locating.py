"""Finding the recordings that a label file speaks of."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from soundscene.base.errors import InputError, some
from soundscene.datasets.files import contents, is_audio, is_file, is_folder

_SIDE_FILE_ENDING = re.compile(r"[ _-](labels?|annotations?|selections?)$")


class Locator:
    """Finds audio files by name, listing each folder at most once.

    A name that is not there as written may differ in case, in the spelling of its accents, or by
    having no extension, as long as only one file fits.
    """

    def __init__(self) -> None:
        self._listings: dict[Path, dict[str, list[Path]]] = {}

    def files(self, table: Path, names: Iterable[str]) -> dict[str, Path]:
        """The files that exist among `names`, from the one folder in which most of them do."""
        paths = {name: name.replace("\\", "/") for name in names}
        here = table.parent
        above = here.parent if here.name not in ("", "..") else here / ".."
        best: dict[str, Path] = {}
        # The last is for the tables that `predict` writes, whose paths are as they were typed.
        for base in (here, here / "audio", above / "audio", above, Path()):
            found = {
                name: file for name, path in paths.items() if (file := self._file(base / path))
            }
            best = max(best, found, key=len)
            if len(best) > len(paths) / 2:
                break
        return best

    def recordings_beside(self, table: Path) -> list[Path]:
        """`x.wav` for `x.txt`, `x.wav.txt`, `x_labels.txt` or `x.Table.1.selections.txt`."""
        listing, name = self._listing(table.parent), _loosely(table.name)
        while "." in name:
            name = name.rpartition(".")[0]
            if found := listing.get(name) or listing.get(_SIDE_FILE_ENDING.sub("", name)):
                return found
        return []

    def recording_of(self, table: Path) -> Path:
        """The one recording that a label file is named after."""
        found = self.recordings_beside(table)
        if not found:
            raise InputError(
                f"{table}: names no files, and no recording such as {table.stem}.wav is beside it"
            )
        if len(found) > 1:
            raise InputError(f"{table}: could be the labels of {some([f.name for f in found])}")
        return found[0]

    def _file(self, path: Path) -> Path | None:
        if is_file(path):
            return path
        alike = self._listing(path.parent).get(_loosely(path.name), [])
        return alike[0] if len(alike) == 1 else None

    def _listing(self, folder: Path) -> dict[str, list[Path]]:
        if folder not in self._listings:
            listing = self._listings[folder] = defaultdict(list)
            for file in filter(is_audio, contents(folder) if is_folder(folder) else []):
                listing[_loosely(file.name)].append(file)
                listing[_loosely(file.stem)].append(file)
        return self._listings[folder]


def _loosely(name: str) -> str:
    return unicodedata.normalize("NFC", name).replace("\xa0", " ").casefold()
