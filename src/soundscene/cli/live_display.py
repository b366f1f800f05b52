"""The live display of `listen`."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from soundscene.base.wording import clock, percent, printable
from soundscene.cli.text import mark, segment_row
from soundscene.model.verdicts.predictions import Prediction

if TYPE_CHECKING:
    from soundscene.model.model import Model

_CLASSES_SHOWN = 5


def until_interrupted(windows: Iterable[Prediction]) -> Iterator[Prediction]:
    """Yield windows until Ctrl-C, then end normally so that open segments are finished."""
    with suppress(KeyboardInterrupt):
        yield from windows


def show_live(model: "Model", windows: Iterable[Prediction]) -> None:
    """Show the newest window's probabilities, under a growing list of settled segments."""
    console = Console(markup=False, emoji=False, highlight=False)
    with Live("Listening. Ctrl-C stops.", console=console, transient=True) as live:

        def shown() -> Iterator[Prediction]:
            for window in windows:
                live.update(_bars(window), refresh=True)
                yield window

        for segment in model.segments(until_interrupted(shown())):
            console.print("  ".join(segment_row(segment)).rstrip())


def _bars(window: Prediction) -> Table:
    words = clock(window.end), printable(window.verdict), mark(window)
    title = Text("  ".join(words), style="bold")
    table = Table(title=title, title_justify="left", box=None, show_header=False)
    ranked = sorted(window.probabilities.items(), key=lambda pair: -pair[1])
    for label, share in ranked[:_CLASSES_SHOWN]:
        table.add_row(Text(printable(label)), ProgressBar(1, share, width=30), percent(share))
    return table
