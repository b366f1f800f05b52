"""The pages' figures. Each fits a phone, and leaves class names to the page, which has any font."""

import numpy as np
from matplotlib.figure import Figure

from soundscene.evaluation.detector_result import Curve, DetectionScore
from soundscene.evaluation.metrics import CalibrationCurve
from soundscene.model.explain import Explanation
from soundscene.model.stages import FilterBank
from soundscene.report import figures
from soundscene.report.figures import GREY, INK, PALETTE

_WIDTH, _HEIGHT = 4.4, 3.5


def calibration_chart(curve: CalibrationCurve) -> Figure:
    """How often the model was right, against how sure it was."""
    figure = figures.new_figure(_WIDTH, _HEIGHT)
    ax = figure.subplots()
    ax.plot([0, 100], [0, 100], color=GREY, linestyle="--", linewidth=1)
    ax.plot(100 * curve.confidence, 100 * curve.accuracy, "o-", color=PALETTE[0], clip_on=False)
    ax.set(xlim=(0, 100), xlabel="Probability of the answer (%)")
    ax.set(ylim=(0, 100), ylabel="Answers that were right (%)")
    ax.grid(alpha=0.3)
    ax.spines[["top", "right"]].set_visible(False)
    return figure


def trade_off_chart(curve: Curve, score: DetectionScore) -> Figure:
    """How much of one class is found against its false alarms, with a dot at its threshold."""
    figure = figures.new_figure(2.9, 2.3)
    ax = figure.subplots()
    ax.plot(curve.false_alarms, 100 * curve.recall, color=PALETTE[0], clip_on=False)
    ax.plot(
        score.false_alarms or 0, 100 * (score.recall or 0), "o", color=PALETTE[5], clip_on=False
    )
    ax.set_xscale("symlog", linthresh=1, linscale=0.5)
    most = max(1000, float(np.nan_to_num(curve.false_alarms).max()))
    ax.set_xticks([0, 1, 10, 100, 1000], ["0", "1", "10", "100", "1000"])
    ax.set(xlim=(0, most), xlabel="False alarms per hour", ylim=(0, 100), ylabel="Found (%)")
    ax.grid(alpha=0.3)
    ax.spines[["top", "right"]].set_visible(False)
    return figure


def filter_chart(bank: FilterBank) -> Figure:
    """A bank's filters over frequency."""
    figure = figures.new_figure(_WIDTH, min(1 + 0.32 * bank.filters.shape[1], 12))
    figures.draw_filters(figure.subplots(), bank.filters, bank.frequencies)
    return figure


def spectrogram_chart(explanation: Explanation) -> Figure:
    """The first window that was explained, on the frequency axis of `evidence_chart`."""
    figure = figures.new_figure(_WIDTH, _HEIGHT)
    ax = figure.subplots()
    figures.draw_spectrogram(ax, explanation.spectrogram, explanation.start)
    figures.hertz_axis(ax, explanation.edges, vertical=True)
    ax.set_facecolor("black")  # The zones reach a little past the bands.
    return figure


def evidence_chart(explanation: Explanation) -> Figure:
    """A bar for each zone: to the right for the answer, to the left for the runner-up."""
    figure = figures.new_figure(_WIDTH, _HEIGHT)
    ax = figure.subplots()
    edges, zones = explanation.edges, explanation.zones
    colours = np.where(zones >= 0, PALETTE[0], PALETTE[1])
    ax.barh(edges[:-1], zones, np.diff(edges), align="edge", color=colours, edgecolor="white")
    ax.axvline(0, color=INK, linewidth=0.8)
    figures.hertz_axis(ax, edges, vertical=True)
    ax.locator_params("x", nbins=5)
    ax.set_xlabel("Evidence for the answer")
    ax.spines[["top", "right"]].set_visible(False)
    return figure
