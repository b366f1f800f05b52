"""The tables and figures of Kobayashi and Ye."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from soundscene.model.stages import FilterBank
from soundscene.papers import tables
from soundscene.papers.experiment import Measurement
from soundscene.papers.filter_bank import (
    FIGURE_2_ETA,
    PUBLISHED,
    FilterBankResults,
    Splitting,
    Sweep,
)
from soundscene.report.figures import GREY, INK, PALETTE, draw_filters, hertz_axis, new_figure

FIGURES = "figure-2-splitting", "figure-3-banks", "figure-4-sizes"


def report(results: FilterBankResults) -> tables.Report:
    """Table 1, and Figures 2, 3 and 4."""
    banks = {
        name: {"frequencies": bank.frequencies.tolist(), "filters": bank.filters.T.tolist()}
        for name, bank in results.banks.items()
    }
    data = {
        "development": tables.summaries(results.development.values()),
        "evaluation": tables.summaries(results.evaluation.values()),
        "sizes": tables.summaries(results.sweep.points),
        "banks": banks,
        "published": PUBLISHED,
    }
    drawn = _splitting(results.splitting), _banks(results.banks), _sizes(results.sweep)
    return tables.Report(list(_blocks(results)), data, dict(zip(FIGURES, drawn, strict=True)))


def _blocks(results: FilterBankResults) -> Iterator[str]:
    development, evaluation, sweep = results.development, results.evaluation, results.sweep
    yield "# Kobayashi and Ye: a discriminatively learned filter bank"
    yield (
        "Accuracy in %, as mean ± deviation over the folds. Each bank is fitted inside each fold,\n"
        "and its size is the mean over the folds."
    )
    yield "## Table 1: filter and projector banks"
    yield tables.table(
        [tables.scores(name, development, evaluation) for name in development],
        [_size(measured, sweep) for measured in development.values()],
    )
    yield "## Figure 4: accuracy against bank size"
    yield "Unless you set them otherwise, C and gamma are fixed here, where Table 1 searches them."
    points = {measured.system.name: measured for measured in sweep.points}
    yield tables.table(
        [tables.scores(name, points, {}) for name in points],
        [_size(measured, sweep) for measured in points.values()],
    )
    yield "## The paper's figures, for LITIS Rouen"
    yield tables.table([{"Bank": bank, "Paper": f"{PUBLISHED[bank]:.2f}"} for bank in PUBLISHED])
    yield from tables.claims_section(results.claims)
    yield from tables.split_section(development, evaluation)


def _size(measured: Measurement, sweep: Sweep) -> dict[str, str]:
    return {"Size": tables.bank_size(measured) if measured.bank_sizes else f"all {sweep.rows} rows"}


def _splitting(splitting: Splitting) -> Figure:
    whole, modes, frequencies = splitting
    figure = new_figure(7, 4)
    before, after = figure.subplots(2, sharex=True)
    before.plot(frequencies, whole, color=INK)
    before.axhline(
        len(whole) ** -0.5, color=GREY, linestyle=":", label="1 / √rows: lower modes are removed"
    )
    before.set(title=f"The learned filter with the most modes at η = {FIGURE_2_ETA}")
    after.set_prop_cycle(color=PALETTE)
    for mode in modes.T:
        after.fill_between(frequencies, mode, alpha=0.7, linewidth=0)
    after.set(title="Cut at its valleys, into filters of unit length")
    for ax in (before, after):
        hertz_axis(ax, frequencies)
        ax.set_ylabel("Weight")
        ax.label_outer()
    figure.legend(loc="outside lower right", frameon=False)
    return figure


def _banks(banks: dict[str, FilterBank]) -> Figure:
    most = max(bank.filters.shape[1] for bank in banks.values())
    figure = new_figure(10, 2 * (1 + 0.18 * min(most, 30)))
    for ax, (name, bank) in zip(figure.subplots(2, 2).flat, banks.items(), strict=True):
        draw_filters(ax, bank.filters, bank.frequencies)
        ax.set_title(name)
    return figure


def _sizes(sweep: Sweep) -> Figure:
    figure = new_figure(7.5, 4)
    ax = figure.subplots()
    full = 100 * sweep.full.result.accuracy
    ax.axhline(full, color=INK, linestyle="--", linewidth=1, label=f"all {sweep.rows} rows")
    _draw_curve(ax, sweep.uniform, "uniform", GREY, "s")
    for (n, curve), colour, marker in zip(sweep.learned.items(), PALETTE, "o^vD", strict=False):
        _draw_curve(ax, curve, f"learned, n = {n}", colour, marker)
    ax.set(xlabel="Filters (a learned bank grows as η falls from 10 to 0.1)", ylabel="Accuracy (%)")
    ax.grid(alpha=0.3)
    figure.legend(loc="outside right upper", frameon=False)
    return figure


def _draw_curve(
    ax: Axes, curve: Sequence[Measurement], label: str, colour: str, marker: str
) -> None:
    sizes = [np.mean(point.bank_sizes) for point in curve]
    accuracies = [100 * point.result.accuracy for point in curve]
    ax.plot(sizes, accuracies, color=colour, marker=marker, markersize=5, label=label)
