"""What the experiments of both papers share: their systems, their data and their measurements."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias, cast

import msgspec
import numpy as np

from soundscene.base.errors import InputError, UsageError, note, some
from soundscene.base.parallel import Workers
from soundscene.data.dataset import Dataset
from soundscene.data.folds import Fold
from soundscene.data.joining import concatenated
from soundscene.evaluation.classifier_result import Evaluation
from soundscene.evaluation.result import Difference
from soundscene.learning.corpus import Corpus
from soundscene.learning.cross_validation import cross_validate
from soundscene.learning.tasks.classification import Classification
from soundscene.model.model import Model
from soundscene.model.settings import System
from soundscene.model.systems import find_system, find_systems, settings_of

Changes: TypeAlias = Mapping[str, object]

# Calibration can overturn a vote, and neither paper calibrates a lone classifier.
_OWN_DECISION = {"calibrate": False, "votes": True}


class Measurement(NamedTuple):
    """A system's held-out results, and in each fold the size of its filter bank if it has one."""

    system: System
    result: Evaluation
    calibrated: bool
    bank_sizes: list[int]

    def summary(self) -> dict[str, Any]:
        """Settings and scores as plain data. Probabilities are only scored if calibrated."""
        unscored = () if self.calibrated else ("log_loss", "cllr", "calibration_error")
        extras = {"settings": dict(settings_of(self.system)), "bank_sizes": self.bank_sizes}
        return self.result.summary() | dict.fromkeys(unscored) | extras


Measurements: TypeAlias = dict[str, Measurement]


class Claim(NamedTuple):
    """What a paper says of one system against another, and the difference that was measured."""

    published: str
    measured: Difference


def claims_on(measurements: Measurements, claims: Mapping[tuple[str, str], str]) -> list[Claim]:
    """Measure the paper's claim about each pair of (system, reference)."""
    return [
        Claim(said, measurements[system].result.against(measurements[reference].result))
        for (system, reference), said in claims.items()
    ]


def check_changes(names: Sequence[str], changes: Changes, *, varied: str) -> None:
    """Refuse a setting that none of the systems has, or the one that tells them apart."""
    if varied in changes:
        raise UsageError(f"{varied} cannot be set: it is what the paper's experiment varies")
    find_systems(names, changes)


def paper_system(name: str, changes: Changes, **varied: object) -> System:
    """A system as the papers run it, with those of the changes that it has a setting for.

    Settings that an experiment has `varied` come last, and go into the system's name.
    """
    system = find_system(name)
    wanted = changes if len(system.branches) > 1 else {**_OWN_DECISION, **changes}
    known = dict(settings_of(system))
    changed = find_system(name, {key: wanted[key] for key in wanted if key in known} | varied)
    words = [name, *(f"{key}={value}" for key, value in varied.items())]
    return msgspec.structs.replace(changed, name=" ".join(words))


def measure(corpus: Corpus, systems: Sequence[System], workers: Workers, seed: int) -> Measurements:
    """Cross-validate systems whose names differ, on the same folds."""
    sizes: dict[str, list[int]] = {system.name: [] for system in systems}
    uncalibrated = set()

    def record(model: Model) -> None:
        sizes[model.system.name] += [bank.filters.shape[1] for _, bank in model.filter_banks]
        if not model.calibrated:
            uncalibrated.add(model.system.name)

    results = cast("list[Evaluation]", cross_validate(corpus, systems, workers, seed, record))
    return {
        system.name: Measurement(system, one, system.name not in uncalibrated, sizes[system.name])
        for system, one in zip(systems, results, strict=True)
    }


def describe_sets(
    development: Dataset,
    evaluation: Dataset | None,
    systems: Sequence[System],
    workers: Workers,
    seed: int,
) -> tuple[Corpus, Corpus | None]:
    """The development corpus, and one whose only fold trains on it and tests on `evaluation`."""
    if evaluation is None:
        return Classification().describe(development, systems, workers, seed), None
    evaluation, unknown = evaluation.in_classes(development.class_counts())
    if unknown:
        note(f"not tested on, as the development set has no such class: {some(unknown)}")
    data = concatenated([development, evaluation])
    last = Fold(*np.split(np.arange(len(data.clips)), [len(development.clips)]))
    data = replace(data, folds=[*development.folds, last], folding=development.folding)
    both = Classification().describe(data, systems, workers, seed)
    usable = set(map(id, both.dataset.clips))
    for name, dataset in {"development": development, "evaluation": evaluation}.items():
        if usable.isdisjoint(map(id, dataset.clips)):
            raise InputError(f"the {name} set has no clip that can be read")
    *folds, last = both.dataset.folds
    dataset = replace(both.dataset, folds=folds).subset(last.train)
    own = Corpus.grouped(both.task, dataset, both.describer, both.clips[: len(last.train)])
    folding = f"trained on {len(last.train)} clips and tested on {len(last.test)} others"
    return own, replace(both, dataset=replace(both.dataset, folds=[last], folding=folding))
