"""How well a table's labels can be learned so far: the figure that `train` would print."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from soundscene.audio.clips import Excerpt
from soundscene.base.errors import InputError, held_notes
from soundscene.base.parallel import Workers
from soundscene.data.read.sources import read_dataset
from soundscene.learning.cross_validation import cross_validate
from soundscene.learning.tasks.choice import choose_task
from soundscene.model.file.provenance import Measured
from soundscene.model.settings import System


class Accuracy(NamedTuple):
    """Held-out scores, whose recall follows `classes`, and how many recordings they rest on."""

    measured: Measured
    classes: list[str]
    recordings: int


def measure(
    table: Path, system: System, channel: int | None, workers: Workers, seed: int
) -> Accuracy | None:
    """Cross-validate on whole recordings. There is no figure while those are too few."""
    workers = replace(workers, on_error=lambda error: None)  # The page lists the table's problems.
    try:
        with held_notes():
            dataset = read_dataset(table)
            if channel:
                clips = [c if isinstance(c, Excerpt) else Excerpt(str(c)) for c in dataset.clips]
                dataset = replace(dataset, clips=[replace(c, channel=channel) for c in clips])
            task = choose_task(dataset := replace(dataset, unlabelled="ignore"))
            systems = [task.form(system)]
            corpus = task.describe(dataset, systems, workers, seed)
            [result] = cross_validate(corpus, systems, workers, seed)
    except InputError:
        return None
    classes = list(map(str, result.classes))
    return Accuracy(result.measured(result.classes), classes, len(set(result.groups.tolist())))
