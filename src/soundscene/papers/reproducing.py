"""Rerunning a paper's experiments, and writing its tables and figures to a folder."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from soundscene.audio.clips import Clip
from soundscene.base.errors import UsageError
from soundscene.base.files import PathLike
from soundscene.base.outputs import OutputFile
from soundscene.base.parallel import Workers
from soundscene.data.dataset import Dataset, dataset_of
from soundscene.papers import filter_bank, filter_bank_report, wavelet, wavelet_report
from soundscene.papers.experiment import Changes
from soundscene.papers.tables import Report
from soundscene.report.figures import save_figure

_PAPERS: dict[str, tuple[Callable[..., Any], Callable[[Any], Report], Iterable[str]]] = {
    "mfdwc": (wavelet.run, wavelet_report.report, wavelet_report.FIGURES),
    "filter-bank": (filter_bank.run, filter_bank_report.report, filter_bank_report.FIGURES),
}


def reproduce(
    paper: str,
    clips: Dataset | Iterable[Clip],
    labels: Iterable[Any] | None = None,
    folder: PathLike | None = None,
    groups: Iterable[Any] | None = None,
    folds: Iterable[Any] | None = None,
    test: Dataset | tuple[Iterable[Any], ...] | None = None,
    *,
    settings: Changes | None = None,
    n_jobs: int | None = 1,
    seed: int = 0,
    force: bool = False,
) -> str:
    """Rerun a paper, "mfdwc" or "filter-bank", and return its tables in Markdown.

    `folder` gets `tables.md`, `results.json` and the figures. The data is as in `evaluate`.
    `test` is an evaluation set: a `Dataset`, (clips, labels) or (clips, labels, groups). Each of
    the `settings` changes every system that has it. `force` replaces files that were changed.
    """
    if folder is None:
        raise UsageError(
            "name the folder for the results, as in reproduce(paper, data, folder=...)"
        )
    if isinstance(test, tuple) and len(test) in (2, 3):
        test = dataset_of(test[0], test[1], next(iter(test[2:]), None))
    if test is not None and not isinstance(test, Dataset):
        raise UsageError("test must be a tuple of clips, labels and any groups, or a Dataset")
    development = dataset_of(clips, labels, groups, folds)
    workers = Workers(n_jobs)
    return reproduce_on(paper, development, test, folder, settings or {}, workers, seed, force)


def reproduce_on(
    paper: str,
    development: Dataset,
    evaluation: Dataset | None,
    folder: PathLike,
    settings: Changes,
    workers: Workers,
    seed: int,
    force: bool = False,
) -> str:
    """`reproduce` for data sets that have been read."""
    if paper not in _PAPERS:
        raise UsageError(f"no paper {paper!r}; there are: {', '.join(_PAPERS)}")
    run, report_on, figures = _PAPERS[paper]
    names = ["tables.md", "results.json", *(f"{name}.png" for name in figures)]
    outputs = {name: OutputFile(Path(folder, name), "paper", force) for name in names}
    report = report_on(run(development, evaluation, settings, workers, seed))
    tables = "\n\n".join(report.blocks) + "\n"
    results = {"paper": paper, "seed": seed, **report.results}
    outputs["tables.md"].write(tables)
    outputs["results.json"].write(json.dumps(results) + "\n")
    for name, figure in report.figures.items():
        save_figure(figure, outputs[f"{name}.png"])
    return tables
