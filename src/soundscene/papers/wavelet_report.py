"""The tables and figures of Waldekar and Saha."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from soundscene.base.arrays import Floats
from soundscene.base.wording import percent
from soundscene.evaluation.classifier_result import Evaluation
from soundscene.papers import tables
from soundscene.papers.wavelet import (
    FIGURE_3,
    TABLE_2,
    TABLE_3,
    ClipFeatures,
    Published,
    WaveletResults,
)
from soundscene.report.figures import PALETTE, draw_confusion, most_confused, new_figure, plain

_WAVEFORM_POINTS = 1000

FIGURES = "figure-1-features", "figure-3-confusions"


def report(results: WaveletResults) -> tables.Report:
    """Tables 2 and 3 beside the published ones, and Figures 1 and 3."""
    data = {
        "development": tables.summaries(results.development.values()),
        "evaluation": tables.summaries(results.evaluation.values()),
        "published": {name: row._asdict() for name, row in (TABLE_2 | TABLE_3).items()},
    }
    compared = [results.development[name].result for name in FIGURE_3]
    drawn = _features(results.clips), _confusions(compared)
    return tables.Report(list(_blocks(results)), data, dict(zip(FIGURES, drawn, strict=True)))


def _blocks(results: WaveletResults) -> Iterator[str]:
    yield "# Waldekar and Saha: wavelet transform based mel-scaled features"
    yield (
        "Accuracy in %, as mean ± deviation over the folds; Cllr, in bits, where scores are\n"
        "calibrated. The paper's figures are for the TUT Acoustic Scenes sets of 2016 and 2017,\n"
        "whatever data was used here."
    )
    yield "## Table 2: configurations of MFDWC"
    yield "`_` joins features, `+` fuses scores, and `d` marks deltas."
    yield _table(TABLE_2, results)
    yield "## Table 3: mel-scale features and the DCASE baselines"
    yield _table(TABLE_3, results)
    yield from tables.claims_section(results.claims)
    yield from tables.split_section(results.development, results.evaluation)


def _table(published: dict[str, Published], results: WaveletResults) -> str:
    ours = [tables.scores(name, results.development, results.evaluation) for name in published]
    theirs = [_cells(row, name in results.evaluation) for name, row in published.items()]
    return tables.table(ours, theirs)


def _cells(published: Published, with_evaluation: bool) -> dict[str, str]:
    folds = {"2016": published.development_2016, "2017": published.development_2017}
    tests = {"2016": published.evaluation_2016, "2017": published.evaluation_2017}
    cells = {
        f"Paper, TUT {year}": "{:.2f} ± {:.2f}".format(*score) if score else tables.NOTHING
        for year, score in folds.items()
    }
    return cells | {
        f"Paper, TUT {year} evaluation": f"{score:.2f}"
        for year, score in tests.items()
        if score and with_evaluation
    }


def _features(clips: Sequence[ClipFeatures]) -> Figure:
    """One column per clip: its waveform, then each feature."""
    panels = len(clips[0].features) + (clips[0].samples is not None)
    figure = new_figure(10, 0.8 + 1.2 * panels)
    axes = figure.subplots(panels, len(clips), sharex="col")
    for column, clip in zip(axes.T, clips, strict=True):
        if clip.samples is not None:
            _draw_waveform(column[0], clip.samples, clip.seconds)
        pictures = column[-len(clip.features) :]
        for ax, (name, values) in zip(pictures, clip.features.items(), strict=True):
            image = _draw_scaled(ax, values, clip.seconds)
            ax.set_ylabel(name)
        column[0].set_title(plain(clip.label))
        column[-1].set_xlabel("Time (s)")
    label = "Value, scaled to 0..1 in each panel; rows are bins, bands or coefficients"
    figure.colorbar(image, ax=axes, label=label, aspect=50, pad=0.02)
    figure.align_ylabels()
    return figure


def _draw_waveform(ax: Axes, samples: Floats, seconds: float) -> None:
    """The envelope of the samples, at a peak of 1."""
    pieces = np.array_split(samples / abs(samples).max(), _WAVEFORM_POINTS)
    low, high = np.transpose([(piece.min(), piece.max()) for piece in pieces])
    ax.fill_between(np.linspace(0, seconds, len(pieces)), low, high, color=PALETTE[0], lw=0.5)
    ax.set(ylabel="waveform", ylim=(-1, 1))


def _draw_scaled(ax: Axes, values: Floats, seconds: float) -> AxesImage:
    scaled = (values - values.min()) / (np.ptp(values) or 1)
    extent = 0, seconds, 0, len(values)
    ax.set_yticks([0, len(values)])
    return ax.imshow(scaled, "magma", vmin=0, vmax=1, origin="lower", aspect="auto", extent=extent)


def _confusions(results: Sequence[Evaluation]) -> Figure:
    side = 2.5 + 0.25 * len(most_confused(results[0]))
    figure = new_figure(side * len(results), side + 0.3)
    figure.set_layout_engine("compressed")  # The usual one crops the labels of square axes.
    for ax, result in zip(figure.subplots(1, len(results)), results, strict=True):
        draw_confusion(ax, result)
        ax.set_title(f"{result.system}: {percent(result.accuracy)}")
    return figure
