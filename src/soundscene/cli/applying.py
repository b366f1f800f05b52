"""The commands that apply a model or a front end: predict, timeline, listen, explain, features."""

import io
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Annotated, Literal, TypeVar

from typer import Argument, Option

from soundscene.audio.clips import Excerpt, size_of
from soundscene.audio.clock_time.timestamps import read_timestamps
from soundscene.audio.clock_time.zones import find_zones
from soundscene.base.errors import InputError, UsageError
from soundscene.base.wording import counted
from soundscene.cli import options, text
from soundscene.cli.context import (
    check_folder,
    load_model,
    network_files,
    output_file,
    running,
    say,
)
from soundscene.data.formats.writers import (
    event_lines,
    prediction_lines,
    segment_lines,
    window_lines,
)
from soundscene.data.read.audio_files import audio_files
from soundscene.numerics.dispatch import uncompiled

Result = TypeVar("Result")

_FEW_FILES, _FEW_BYTES = 32, 2**23


def predict(
    model_file: options.ModelFile,
    paths: options.Paths,
    format: Annotated[
        Literal["table", "csv", "json", "dcase"], Option(help="`json` is a line a file.")
    ] = "table",
    output: options.Output = None,
    thresholds: options.Thresholds = None,
    channel: options.Channel = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    force: options.Force = False,
) -> None:
    """Label each file. Sound unlike the training data is marked, and silence is `silent`.

    A detector lists every class that is present.
    """
    with running(jobs, channel, scheduler) as run:
        model, files = load_model(model_file, thresholds), audio_files(paths)
        saved = output_file(output, "prediction", [model_file, *files], force) if output else None
        clips = list(map(run.clip, files))
        classify = uncompiled(model.classify) if _is_short(files) else model.classify
        results = _by_name(files, run.workers.map("Classifying", classify, clips, size_of))
        if format == "table":
            table = text.detection_table if model.is_detector else text.prediction_table
            run.write(table(results), saved)
        else:
            lines = prediction_lines(format, results, model.classes, detects=model.is_detector)
            run.write(lines, saved)


def timeline(
    model_file: options.ModelFile,
    paths: options.Paths,
    format: Annotated[
        Literal["table", "csv", "json", "audacity", "raven"],
        Option(help="`json` is a line a segment; `audacity` takes one recording."),
    ] = "table",
    output: options.Output = None,
    plot: Annotated[
        Path | None,
        Option(metavar="FILE", help="Draw one recording's timeline over its spectrogram."),
    ] = None,
    cut: Annotated[
        Path | None,
        Option(metavar="DIR", help="Also save each segment as a WAV file, in a folder per class."),
    ] = None,
    thresholds: options.Thresholds = None,
    smoothing: options.Smoothing = None,
    timezone: options.Timezone = None,
    recorder_timezone: options.RecorderTimezone = None,
    override_zone: options.OverrideZone = False,
    channel: options.Channel = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    cache: options.Cache = None,
    no_cache: options.NoCache = False,
    force: options.Force = False,
) -> None:
    """Cut recordings of any length into segments of one scene each, or find their events.

    A batch that was interrupted resumes when the same command is run again.
    """
    with running(jobs, channel, scheduler) as run:
        from soundscene.model.timeline import timelines

        zones = find_zones(timezone, recorder_timezone, override_zone)
        model, files = load_model(model_file, thresholds), audio_files(paths)
        if cut:
            check_folder(cut, paths)
        if len(files) > 1 and (plot or format == "audacity"):
            option = "--plot" if plot else "--format audacity"
            raise UsageError(f"{option} takes one recording, got {len(files)}")
        inputs = [model_file, *files]
        saved = output_file(output, "timeline", inputs, force) if output else None
        if plot:
            from soundscene.report.figures import check_figure_path

            check_figure_path(plot)
            if output and output.resolve() == plot.resolve():
                raise UsageError(f"{plot}: -o and --plot need a file each")
        picture = output_file(plot, "plot", inputs, force) if plot else None
        stamps = read_timestamps(files, zones)
        starts = {str(file): stamp.start for file, stamp in zip(files, stamps, strict=True)}
        clips = list(map(run.clip, files))
        if _is_short(files):
            follow = uncompiled(partial(model.timeline, smoothing=smoothing))
            found = run.workers.map("Following", follow, clips, size_of)
        else:
            run.use_cache(cache, unless=no_cache)
            found = (
                (i, one.segments) for i, one in timelines(model, clips, run.workers, smoothing)
            )
        results = list(_by_name(files, found))
        if format == "table":
            run.write(text.segment_table(results, starts), saved)
        else:
            lowest, highest = model.analysis.lowest, model.analysis.highest
            run.write(segment_lines(format, results, highest, starts, channel, lowest), saved)
        if cut:
            from soundscene.report.cuts import cut_segments

            cuts = [(Excerpt(file, channel=channel), segments) for file, segments in results]
            say(f"Saved {counted(cut_segments(cuts, cut, force=force), 'file')} in {cut}.")
        if picture:
            from soundscene.report.figures import save_figure
            from soundscene.report.timeline_plot import timeline_figure

            save_figure(timeline_figure(model, clips[0], results[0][1]), picture)


def listen(
    model_file: options.ModelFile,
    source: Annotated[
        str | None,
        Argument(
            metavar="[SOURCE]",
            help="`-` for PCM on standard input, or a microphone's name or number. "
            "Default: the system's microphone.",
        ),
    ] = None,
    rate: Annotated[
        int | None, Option(min=1, metavar="HZ", help="The sample rate; needed with `-`.")
    ] = None,
    channels: Annotated[int, Option(min=1, max=64, metavar="N", help="How many there are.")] = 1,
    encoding: Annotated[
        Literal["s16le", "s32le", "f32le"], Option(help="Of the PCM on standard input.")
    ] = "s16le",
    format: Annotated[
        Literal["live", "json", "windows"] | None,
        Option(
            help="`windows` is a line of JSON for each window. So is `json`, but a detector's is a "
            "line for each event, once it is over. Default: `live` on a terminal, else `json`."
        ),
    ] = None,
    hop: Annotated[
        float | None,
        Option(
            metavar="SECONDS",
            help="Between verdicts. Default: half a window, or a quarter for a detector.",
        ),
    ] = None,
    thresholds: options.Thresholds = None,
    channel: options.Channel = None,
) -> None:
    """Classify live sound until it ends or you press Ctrl-C."""
    with running() as run:
        from soundscene.audio.live import microphone, pcm_chunks
        from soundscene.cli.live_display import show_live, until_interrupted

        if source == "-" and rate is None:
            raise UsageError("PCM on standard input needs --rate HZ")
        if channel and channel > channels:
            raise UsageError(f"--channel {channel} needs --channels {channel} or more")
        model = load_model(model_file, thresholds)
        assert isinstance(sys.stdin.buffer, io.BufferedIOBase)
        piped = nullcontext((rate or 0, pcm_chunks(sys.stdin.buffer, channels, encoding)))
        with piped if source == "-" else microphone(source, rate, channels) as (rate, chunks):
            chosen = (chunk[:, channel - 1] if channel else chunk for chunk in chunks)
            windows = model.stream(rate, hop=hop).follow(chosen)
            if format == "live" or (format is None and sys.stdout.isatty()):
                show_live(model, windows)
            elif model.is_detector and format != "windows":
                run.write(event_lines(model.segments(until_interrupted(windows))))
            else:
                run.write(window_lines(windows))


def explain(
    model_file: options.ModelFile,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE.html", help="The page.")],
    file: Annotated[
        Path | None, Argument(metavar="[FILE]", help="A recording whose label to explain too.")
    ] = None,
    channel: options.Channel = None,
    force: options.Force = False,
) -> None:
    """Show which frequencies a model listens to.

    Writes a page of what the model holds, the bands that matter for each class, and, given a FILE,
    why that got its label.
    """
    with running(channel=channel) as run:
        from soundscene.model.model import load
        from soundscene.report.pages import explanation_page

        if file and os.path.isdir(file):
            raise UsageError(f"{file}: is a folder, but one file is explained at a time")
        page = output_file(output, "report", [model_file, file or model_file], force)
        clip = run.clip(file) if file else None
        page.write(explanation_page(load(model_file), title=model_file.name, clip=clip))
        say(f"Saved {output}.")


def features(
    paths: options.Paths,
    output: Annotated[
        Path,
        Option("--output", "-o", metavar="FILE.npz", help="Gets arrays `features` and `files`."),
    ],
    system: options.SystemName = "default",
    settings: options.Set = None,
    channel: options.Channel = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    cache: options.Cache = None,
    no_cache: options.NoCache = False,
    force: options.Force = False,
) -> None:
    """Save each file's descriptors, before any learning."""
    with running(jobs, channel, scheduler) as run:
        run.use_cache(cache, unless=no_cache)
        import numpy as np

        from soundscene.model.describe.extract import extract_usable
        from soundscene.model.systems import find_system

        chosen, files = find_system(system, options.parse_pairs(settings)), audio_files(paths)
        saved = output_file(output, "features", [*files, *network_files(chosen)], force)
        usable, descriptors = extract_usable(list(map(run.clip, files)), chosen, run.workers)
        with saved.open() as file:
            np.savez(file, features=descriptors, files=[str(files[index]) for index in usable])
        say(f"Saved {output}: features of shape {descriptors.shape}.")


def _is_short(files: list[Path]) -> bool:
    """Whether there is too little sound to repay loading compiled loops, or opening the cache."""
    return len(files) <= _FEW_FILES and sum(map(size_of, files)) <= _FEW_BYTES


def _by_name(
    files: list[Path], results: Iterable[tuple[int, Result]]
) -> Iterator[tuple[str, Result]]:
    """Results under their files' names. With none at all, an older output must not be replaced."""
    named = ((str(files[index]), result) for index, result in results)
    for first in named:
        return chain([first], named)
    raise InputError("there is no file that can be read")
