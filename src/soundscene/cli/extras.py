"""The commands for researchers: systems, reproduce and download."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, confirm

from soundscene.base.errors import UsageError
from soundscene.cli import options, text
from soundscene.cli.context import running, say
from soundscene.data.read.download_addresses import PUBLIC_SETS


def systems(
    name: Annotated[str | None, Argument(help="Show this system's settings.")] = None,
) -> None:
    """List the systems, or the settings of one."""
    with running() as run:
        from soundscene.model.systems import BRANCHES, find_system, settings_of, steps_of

        if name is None:
            run.write(text.columns((key, steps_of(branch)) for key, branch in BRANCHES.items()))
        else:
            run.write(f"{key}={value}\n" for key, value in settings_of(find_system(name)))


def reproduce(
    paper: Annotated[
        Literal["mfdwc", "filter-bank"],
        Argument(
            metavar="PAPER", help="`mfdwc` (Waldekar, Saha) or `filter-bank` (Kobayashi, Ye)."
        ),
    ],
    data: options.Data,
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="For the results.")],
    test: Annotated[
        Path | None,
        Option(metavar="DATA", help="An evaluation set, for systems trained on all of DATA."),
    ] = None,
    settings: options.Set = None,
    group_by: options.GroupBy = None,
    label_by: options.LabelBy = None,
    columns: options.Columns = None,
    channel: options.Channel = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    force: options.Force = False,
) -> None:
    """Rerun a paper's experiments, tables and figures."""
    with running(jobs, channel) as run:
        from soundscene.papers.reproducing import reproduce_on

        changes = options.parse_pairs(settings)
        development = run.dataset([data], group_by, label_by, columns)
        evaluation = run.dataset([test], group_by, label_by, columns) if test else None
        tables = reproduce_on(
            paper, development, evaluation, output, changes, run.workers, seed, force
        )
        run.write([tables])
        say(f"Saved the tables and figures in {output}.")


def download(
    name: Annotated[str, Argument(help=f"One of: {', '.join(PUBLIC_SETS)}.")],
    output: Annotated[
        Path, Option("--output", "-o", metavar="DIR", help="Where the set's folder goes.")
    ] = Path(),
    yes: Annotated[bool, Option("--yes", "-y", help="Accept the licence without asking.")] = False,
) -> None:
    """Fetch a public data set.

    Shows its licence and size first, and prints the folder to give to `evaluate`.
    """
    with running() as run:
        from soundscene.data.read import download as fetching

        if name not in PUBLIC_SETS:
            raise UsageError(f"no public set {name!r}; there are: {', '.join(PUBLIC_SETS)}")
        chosen, fetched = PUBLIC_SETS[name], 0
        say(chosen.title)
        say(f"Credit: {chosen.credit}")
        say(f"Licence: {chosen.licence}")
        say(f"Size: about {chosen.size / 1e9:.1f} GB, and more again to unpack")
        if not yes:
            confirm("Accept the licence and download?", abort=True, err=True)

        def advance(count: int) -> None:
            nonlocal fetched
            run.workers.progress("Downloading", fetched := fetched + count, chosen.size)

        advance(0)
        run.write([f"{fetching.download(chosen, output, advance)}\n"])
