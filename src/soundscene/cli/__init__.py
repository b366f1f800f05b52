"""The command line: arguments, progress and printing.

Commands import what they need when they run, so that each starts as quickly as it can.
"""

import io
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from soundscene.cli import applying, demo, exporting, extras, labelling, summarising, training

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (
    demo.demo,
    labelling.label,
    training.train,
    training.evaluate,
    applying.predict,
    applying.timeline,
    summarising.summary,
    applying.listen,
    applying.explain,
    applying.features,
    exporting.export,
    extras.systems,
    extras.reproduce,
    extras.download,
):
    app.command()(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"soundscene {version('soundscene')}")
        raise typer.Exit


@app.callback()
def _overview(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Labelled recordings in; a small, fast classifier and an honest accuracy out.

    New here? Run `soundscene demo`. Results go to standard output and messages to standard error.
    Exit status: 0 done, 1 some input could not be used, 2 wrong call.
    """


def main() -> None:
    """Run the command line."""
    for name, mode in {"stdin": "r", "stdout": "w", "stderr": "w"}.items():
        if getattr(sys, name) is None:  # Closed, as for a service.
            setattr(sys, name, Path(os.devnull).open(mode, encoding="utf-8"))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    app(prog_name="soundscene")
