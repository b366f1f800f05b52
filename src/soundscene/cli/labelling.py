"""The command that starts from recordings without labels: label."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option, launch

from soundscene.audio.clock_time.zones import find_zones
from soundscene.base.errors import UsageError
from soundscene.base.wording import counted
from soundscene.cli import options, text
from soundscene.cli.context import running, say
from soundscene.data.read.audio_files import audio_files


def label(
    paths: options.Paths,
    output: Annotated[
        Path,
        Option("--output", "-o", metavar="LABELS.csv", help="The table to begin, or to add to."),
    ],
    settings: options.Set = None,
    timezone: options.Timezone = None,
    recorder_timezone: options.RecorderTimezone = None,
    override_zone: options.OverrideZone = False,
    channel: options.Channel = None,
    port: Annotated[
        int, Option(min=0, max=65535, metavar="N", help="The port. Default: any free one.")
    ] = 0,
    browser: Annotated[bool, Option(help="Open the page, when run from a terminal.")] = True,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    cache: options.Cache = None,
    no_cache: options.NoCache = False,
) -> None:
    """Label recordings, on a page that picks what to hear.

    It shows the windows that would teach a model most: 5 s each, or `--set window=SECONDS`. Every
    answer is saved at once to a table that `train` reads, and running it again resumes. Only this
    machine can reach the page. Stop it with Ctrl-C.
    """
    with running(jobs) as run:
        run.use_cache(cache, unless=no_cache)
        if output.suffix.lower() != ".csv":
            raise UsageError(f"{output}: the table's name must end in .csv")
        zones = find_zones(timezone, recorder_timezone, override_zone)
        from soundscene.labelling.server import listen
        from soundscene.labelling.session import Session
        from soundscene.model.systems import find_system

        system, files = find_system("default", options.parse_pairs(settings)), audio_files(paths)
        with Session(files, output, system, run.workers, channel, seed) as labelling:
            server, address = listen(labelling, zones, port)
            run.clear_progress()
            say(f"Answers are saved to {output}. Label at this address, and stop with Ctrl-C:")
            run.write([f"{address}\n"])
            if browser and sys.stdout.isatty():
                launch(address)
            server.serve_forever()  # It returns on Ctrl-C.
        say(f"{output} has {counted(len(labelling.table.labels), 'labelled window')}.")
        if labelling.table.labels:
            same = [word for setting in settings or () for word in ("--set", setting)]
            same += ["--channel", str(channel)] if channel else []
            same += ["--seed", str(seed)] if seed else []
            model = output.with_suffix(".scene")
            say(f"Next: {text.command_line('train', output, '-o', model, *same)}")
