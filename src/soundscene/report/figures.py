"""What every figure shares: colours, axes, text, saving, and the plots that several of them use.

Figures are made without pyplot, so they need no display and leave no state behind.
"""

import io
import warnings
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from soundscene.audio.clips import Spectrogram
from soundscene.base.arrays import Floats, Integers
from soundscene.base.errors import UsageError
from soundscene.base.files import PathLike
from soundscene.base.outputs import OutputFile
from soundscene.base.wording import shortened
from soundscene.evaluation.classifier_result import Evaluation
from soundscene.report.fonts import choose_fonts

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442")
INK, GREY = "#1f2328", "#8c959f"

MOST_CLASSES_SHOWN = 50
_FORMATS = ("png", "svg", "pdf", "jpg", "jpeg", "webp")
_DECIBELS_PER_NEPER = 10 / np.log(10)
_SHOWN_DECIBELS = 80


def new_figure(width: float, height: float) -> Figure:
    """An empty figure that lays itself out. Sizes are in inches."""
    return Figure((width, height), dpi=130, layout="constrained", facecolor="white")


def check_figure_path(path: PathLike) -> str:
    """The format that a file's extension names."""
    format = Path(path).suffix.lower().removeprefix(".")
    if format not in _FORMATS:
        raise UsageError(f"{path}: a figure's name must end in one of .{', .'.join(_FORMATS)}")
    return format


def save_figure(figure: Figure, output: OutputFile) -> None:
    """Write a figure in the format that its file's extension names."""
    output.write(render(figure, check_figure_path(output.path)))


def render(figure: Figure, format: str) -> bytes:
    """A figure as a file's bytes. In SVG, text is left for the viewer, which has every script."""
    if format != "svg":
        choose_fonts(figure)
    content = io.BytesIO()
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
    with (
        matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "soundscene"}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(content, format=format, dpi=figure.dpi, metadata=undated.get(format))
    return content.getvalue()


def plain(label: object, most: int = 24) -> str:
    """A label on one short line, in which Matplotlib will find no mathematics."""
    return shortened(label, most).replace("$", r"\$")


def hertz_ticks(frequencies: Floats, gap: float = 0.075) -> dict[int, float]:
    """Round frequencies and their places from 0 to 1, over `gap` apart, on an axis of bands."""
    places, ticks = np.linspace(0, 1, len(frequencies)), dict[int, float]()
    for tick in (step * 10**power for step in (1, 5, 2) for power in range(5, 0, -1)):
        place = float(np.interp(tick, frequencies, places))
        is_clear = all(abs(place - other) > gap for other in ticks.values())
        if frequencies[0] <= tick <= frequencies[-1] and is_clear:
            ticks[tick] = place
    return dict(sorted(ticks.items()))


def hertz_axis(ax: Axes, frequencies: Floats, *, vertical: bool = False) -> None:
    """Make an axis take hertz, span the rising `frequencies`, and give each of them equal room."""
    places = np.linspace(0, 1, len(frequencies))
    functions = (
        lambda hertz: np.interp(hertz, frequencies, places),
        lambda place: np.interp(place, places, frequencies),
    )
    ticks = list(hertz_ticks(frequencies))
    (ax.set_yscale if vertical else ax.set_xscale)("function", functions=functions)
    axis = ax.yaxis if vertical else ax.xaxis
    axis.set_ticks(ticks, [f"{tick // 1000}k" if tick >= 1000 else str(tick) for tick in ticks])
    axis.set_label_text("Frequency (Hz)")
    (ax.set_ylim if vertical else ax.set_xlim)(frequencies[0], frequencies[-1])


def draw_spectrogram(ax: Axes, spectrogram: Spectrogram, start: float = 0.0) -> None:
    """Draw a spectrogram that begins at `start` seconds. Louder is brighter."""
    times = start + np.arange(spectrogram.log_power.shape[1] + 1) / spectrogram.frame_rate
    draw_log_power(ax, spectrogram.log_power, times, spectrogram.frequencies)
    ax.set_xlabel("Time (s)")


def draw_log_power(ax: Axes, log_power: Floats, times: Floats, frequencies: Floats) -> None:
    """Draw (bands, columns) of natural-log power; `times` are the columns' limits."""
    bands = _limits(frequencies)
    shades = brightness(log_power)
    ax.pcolormesh(times, bands, shades, cmap="magma", vmin=0, vmax=1, rasterized=True)
    hertz_axis(ax, bands, vertical=True)


def brightness(log_power: Floats) -> Floats:
    """Natural-log power on a scale where 0 is drawn darkest and 1 brightest."""
    decibels = _DECIBELS_PER_NEPER * np.maximum(log_power, -200)
    low, high = np.percentile(decibels, [1, 99.9])
    low = min(max(low, high - _SHOWN_DECIBELS), high - 20)
    if high == decibels.min():  # Silence is dark.
        low, high = high, high + 1
    shades: Floats = (decibels - low) / (high - low)
    return shades


def draw_filters(ax: Axes, filters: Floats, frequencies: Floats) -> None:
    """Draw (bands, n) filters one above the other, by the place of their peaks, at equal height."""
    shapes = filters / np.maximum(np.abs(filters).max(axis=0), 1e-12)
    shapes = shapes.T[np.argsort(np.abs(shapes).argmax(axis=0), kind="stable")]
    height = 0.48 if (shapes < -0.1).any() else 0.9
    for row, shape in enumerate(shapes, 1):
        curve = row + height * shape
        ax.fill_between(frequencies, row, curve, color=PALETTE[0], alpha=0.25, linewidth=0)
        ax.plot(frequencies, curve, color=PALETTE[0], linewidth=1)
    hertz_axis(ax, frequencies)
    ax.set_yticks(range(1, len(shapes) + 1, 1 + len(shapes) // 25))
    ax.set(ylabel="Filter", ylim=(0.4, len(shapes) + 1))
    ax.grid(axis="x", alpha=0.3)
    ax.spines[["top", "right"]].set_visible(False)


def most_confused(evaluation: Evaluation) -> Integers:
    """The indices of as many classes as a matrix can show: those in the most mistakes, in order."""
    counts = evaluation.confusion
    mistakes = counts.sum(axis=0) + counts.sum(axis=1) - 2 * counts.diagonal()
    return np.sort(np.argsort(-mistakes, kind="stable")[:MOST_CLASSES_SHOWN])


def draw_confusion(ax: Axes, evaluation: Evaluation) -> None:
    """Draw the counts, shaded by their share of the true class. Allow 0.25 inches per class."""
    shown = most_confused(evaluation)
    counts = evaluation.confusion[np.ix_(shown, shown)]
    shares = counts / np.maximum(evaluation.confusion.sum(axis=1), 1)[shown, None]
    ax.imshow(np.sqrt(shares), cmap="Blues", vmin=0, vmax=1)
    for row, column in np.argwhere(counts):
        colour = "white" if shares[row, column] > 0.35 else INK
        count = str(counts[row, column])
        ax.text(column, row, count, color=colour, size=7, ha="center", va="center", in_layout=False)
    names = [plain(evaluation.classes[index]) for index in shown]
    ax.set_xticks(range(len(names)), names, size=8, rotation=90)
    ax.set_yticks(range(len(names)), names, size=8)
    ax.set(xlabel="Predicted class", ylabel="True class")


def _limits(centres: Floats) -> Floats:
    """Where bands with these centres begin and end."""
    padded = np.pad(centres, 1, "reflect", reflect_type="odd")
    return np.maximum((padded[1:] + padded[:-1]) / 2, 0)
