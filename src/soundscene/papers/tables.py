"""What the reports on both papers are made of. Accuracies are shown in %."""

import re
from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from soundscene.base.wording import printable
from soundscene.evaluation.classifier_result import Evaluation
from soundscene.evaluation.result import Difference
from soundscene.papers.experiment import Claim, Measurement, Measurements

NOTHING = "-"


class Report(NamedTuple):
    """Blocks of Markdown, the results as plain data, and figures by file name."""

    blocks: list[str]
    results: dict[str, Any]
    figures: dict[str, Figure]


def table(*sections: Sequence[Mapping[str, str]]) -> str:
    """A Markdown table of sections side by side, each a list of rows with a column for each key."""
    header = list(dict.fromkeys(key for section in sections for row in section for key in row))
    rows = (ChainMap(*map(dict, cells)) for cells in zip(*sections, strict=True))
    lines = [header, *([row.get(key, NOTHING) for key in header] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def accuracy(result: Evaluation) -> str:
    """The mean over folds, with their deviation if there are several."""
    deviation = f" ± {100 * result.fold_deviation:.1f}" * (len(result.fold_accuracies) > 1)
    return f"{100 * result.accuracy:.1f}{deviation}"


def bank_size(measured: Measurement) -> str:
    """The mean number of filters over the folds."""
    return f"{np.mean(measured.bank_sizes):.1f}".removesuffix(".0")


def points(gap: Difference) -> str:
    """A difference in points of accuracy, with its interval."""
    low, high = gap.interval
    return f"{100 * gap.difference:+.1f} ({100 * low:+.1f} to {100 * high:+.1f})"


def scores(name: str, development: Measurements, evaluation: Measurements) -> dict[str, str]:
    """A system's cells: its accuracy on each set that it was tested on, and Cllr if calibrated."""
    cells = {"System": f"`{name}`"}
    for title, measurements in {"Development": development, "Evaluation": evaluation}.items():
        if measured := measurements.get(name):
            cells[title] = accuracy(measured.result)
            if measured.calibrated:
                cells[f"{title} Cllr"] = f"{measured.result.cllr:.3f}"
    return cells


def claims_section(claims: Iterable[Claim]) -> Iterator[str]:
    """What a paper says of pairs of systems, beside their paired difference."""
    rows = []
    for claim, gap in claims:
        verdict = "better" if gap.difference > 0 else "worse"
        rows.append(
            {
                "System": f"`{gap.system}`",
                "Against": f"`{gap.reference}`",
                "Paper": claim,
                "Points (95 % interval)": points(gap),
                "Here": verdict if gap.exceeds_noise else "within the noise",
            }
        )
    yield "## The paper's claims, on the development folds"
    yield table(rows)


def split_section(development: Measurements, evaluation: Measurements) -> Iterator[str]:
    """How each set was split, and what to bear in mind."""
    yield "## How the data was split"
    for title, measurements in {"Development": development, "Evaluation": evaluation}.items():
        if results := [measured.result for measured in measurements.values()]:
            caveats = dict.fromkeys(caveat for result in results for caveat in result.caveats)
            yield escaped(" ".join([f"{title} set: {results[0].split}.", *caveats]))


def summaries(measurements: Iterable[Measurement]) -> list[dict[str, Any]]:
    """Measurements as plain data."""
    return [measured.summary() for measured in measurements]


def escaped(text: str) -> str:
    """Text that may hold a user's labels, as one line in which Markdown finds no markup."""
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", printable(text))
