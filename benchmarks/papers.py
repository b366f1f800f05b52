"""Both papers on real recordings: every table of docs/papers.md.

    python -m benchmarks.papers [--part NAME]... [--keep DIR]

Each part prints Markdown. Those that run `reproduce` also leave its files under DIR.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import msgspec
import numpy as np

from benchmarks import data
from benchmarks.running import run_parts
from soundscene.base.parallel import Workers
from soundscene.learning.corpus import Corpus
from soundscene.learning.tasks.classification import Classification
from soundscene.model.describe.describer import row_frequencies
from soundscene.model.settings import System
from soundscene.model.systems import find_system
from soundscene.papers import tables
from soundscene.papers.experiment import Measurement, measure, paper_system
from soundscene.papers.reproducing import reproduce_on

WORKERS, SEED = Workers(), 0
SMALL_BANKS = (5, 8, 14)


def wavelet(folder: Path) -> Iterator[str]:
    """`reproduce mfdwc` on TUT 2016."""
    yield reproduce_on("mfdwc", data.tut2016(), None, folder / "wavelet", {}, WORKERS, SEED)


def filter_bank(folder: Path) -> Iterator[str]:
    """`reproduce filter-bank` on TUT 2016."""
    yield reproduce_on("filter-bank", data.tut2016(), None, folder / "bank", {}, WORKERS, SEED)


def esc10(folder: Path) -> Iterator[str]:
    """Both papers on ESC-10, from audio."""
    for paper in ("mfdwc", "filter-bank"):
        yield reproduce_on(paper, data.esc10(), None, folder / "esc10" / paper, {}, WORKERS, SEED)


def sizes(_: Path) -> Iterator[str]:
    """On TUT 2016, learned banks against uniform ones of their own size, and against all rows."""
    hog = paper_system("hog", {})
    corpus = Classification().describe(data.tut2016(), [hog], WORKERS, SEED)
    half = len(row_frequencies(hog.recipes[0], corpus.analysis)) // 2
    systems = [paper_system("hog-learned", {}, filters=n) for n in (*SMALL_BANKS, half)]
    full, *small, halved = measure(corpus, [hog, *systems], WORKERS, SEED).values()
    pairs = [(learned, _uniform_like(learned, corpus)) for learned in small]
    yield _comparison([*pairs, (halved, full)])
    lead = fmean(learned.result.against(uniform.result).difference for learned, uniform in pairs)
    yield f"Mean lead over the uniform banks: {100 * lead:.1f} points."


def together(_: Path) -> Iterator[str]:
    """The two papers fused, and a learned bank over log-mel statistics. All are calibrated."""
    systems = [
        find_system(name) for name in ("mfdwc+hog-learned", "mfdwc", "hog-learned", "logmel")
    ]
    systems.append(_renamed(find_system("logmel", {"bank": "learned"}), "logmel bank=learned"))
    for title, load in {"TUT 2016": data.tut2016, "ESC-50": data.esc50}.items():
        corpus = Classification().describe(load(), systems, WORKERS, SEED)
        fused, mfdwc, hog, logmel, learned = measure(corpus, systems, WORKERS, SEED).values()
        uniform = _uniform_like(learned, corpus)
        yield f"## {title}"
        yield _comparison([(fused, mfdwc), (fused, hog), (learned, logmel), (learned, uniform)])


def _uniform_like(learned: Measurement, corpus: Corpus) -> Measurement:
    """The same system with a uniform bank of, in each fold, the size that the learned one had."""
    probabilities = []
    for fold, size in zip(corpus.dataset.folds, learned.bank_sizes, strict=True):
        branch = msgspec.structs.replace(learned.system.branches[0], bank="uniform", filters=size)
        system = msgspec.structs.replace(learned.system, branches=(branch,))
        one_fold = replace(corpus, dataset=replace(corpus.dataset, folds=[fold]))
        [uniform] = measure(one_fold, [system], WORKERS, SEED).values()
        probabilities.append(uniform.result.probabilities)
    result = replace(learned.result, system="uniform", probabilities=np.concatenate(probabilities))
    return learned._replace(result=result)


def _renamed(system: System, name: str) -> System:
    return msgspec.structs.replace(system, name=name)


def _comparison(pairs: Sequence[tuple[Measurement, Measurement]]) -> str:
    return tables.table(
        [{"System": _entry(one), "Against": _entry(other)} for one, other in pairs],
        [{"Points": tables.points(one.result.against(other.result))} for one, other in pairs],
    )


def _entry(measured: Measurement) -> str:
    words = [f"`{measured.result.system}`: {tables.accuracy(measured.result)}"]
    if measured.bank_sizes:
        words.append(f"{tables.bank_size(measured)} filters")
    if measured.calibrated:
        words.append(f"Cllr {measured.result.cllr:.3f}")
    return ", ".join(words)


if __name__ == "__main__":
    run_parts([wavelet, filter_bank, sizes, together, esc10], __doc__)
