"""All that the page shows, as plain data."""

from collections import Counter
from pathlib import Path

from soundscene.audio.clips import Excerpt
from soundscene.audio.clock_time.timestamps import read_timestamps
from soundscene.audio.clock_time.zones import Zones, clock_text
from soundscene.base.errors import held_notes
from soundscene.base.wording import printable
from soundscene.data.groups import shared_depth
from soundscene.labelling.background import Background
from soundscene.labelling.desk import Desk
from soundscene.labelling.media import frequency_marks, slowing
from soundscene.learning.suggest import Labelling
from soundscene.report.mistakes import clip_name

_MOST_PROBLEMS = 5


class View:
    """Describes a desk. `zones` are the zone to show times in, and the recorder's."""

    def __init__(self, desk: Desk, background: Background, zones: Zones) -> None:
        self._desk, self._background, self._zones = desk, background, zones
        self._marks = list(frequency_marks(desk.pool.analysis).items())
        folders = {Path(window.path).parent.parts for window in desk.pool.offered}
        self._depth = shared_depth(list(folders))  # Folders that hold every file are not shown.
        self._places: dict[Excerpt, dict[str, object]] = {}
        self._guessed_for: object = None
        self._guesses: Labelling = []

    def state(self) -> dict[str, object]:
        """The screen, the classes and the accuracy."""
        desk, table = self._desk, self._desk.table
        counts = Counter(name for own in table.labels.values() for name in own)
        recordings = Counter(
            name for name, _ in {(n, w.path) for w, own in table.labels.items() for n in own}
        )
        return {
            "table": printable(table.path.name),
            "windows": self._windows(),
            "like": desk.screen.like,
            "slowing": slowing(desk.pool.analysis),
            "marks": self._marks,
            "classes": [
                {"name": name, "windows": counts[name], "recordings": recordings[name]}
                for name in desk.classes
            ],
            "labelled": len(table.labels),
            "skipped": len(desk.skips.labels),
            "sampled": len(desk.pool.offered),
            "isWhole": desk.pool.is_whole,
            "isGrowing": desk.pool.can_grow,
            "canUndo": bool(desk.steps),
            "undone": desk.undone,
            "isMeasuring": self._background.is_measuring,
            "accuracy": (accuracy := self._background.accuracy) and accuracy._asdict(),
            "problems": list(map(printable, table.problems[:_MOST_PROBLEMS])),
        }

    def _windows(self) -> list[dict[str, object]]:
        desk, sample, numbers = self._desk, self._desk.sample, self._desk.screen.numbers
        if self._guessed_for != (numbers, desk.table.labels):
            self._guesses = sample.candidates.guesses(desk.labels(sample), numbers)
            self._guessed_for = numbers, desk.table.labels
        windows = [sample.windows[number] for number in numbers]
        self._locate([window for window in windows if window not in self._places])
        return [
            {
                "number": number,
                "classes": sorted(desk.table.labels.get(window, ())),
                "isSkipped": window in desk.skips.labels and window not in desk.table.labels,
                "guess": sorted(guess or ()),
                **self._places[window],
            }
            for number, window, guess in zip(numbers, windows, self._guesses, strict=True)
        ]

    def _locate(self, windows: list[Excerpt]) -> None:
        """Find where and when some windows were recorded."""
        with held_notes():  # The page shows a missing time, and `summary` reports other problems.
            stamps = read_timestamps([Path(window.path) for window in windows], self._zones)
        for window, stamp in zip(windows, stamps, strict=True):
            depth = self._depth - len(Path(window.path).parts)
            self._places[window] = {
                "file": printable(clip_name(window.path, min(depth, -1))),
                "start": window.start,
                "end": window.end,
                "clock": clock_text(stamp.start, window.start, "seconds"),
            }
