"""The command that adds up what was heard by site and clock time."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from soundscene.audio.clock_time.zones import find_zones
from soundscene.base.errors import UsageError
from soundscene.base.wording import percent
from soundscene.cli import options, text
from soundscene.cli.context import load_model, output_file, running, say
from soundscene.data.formats.writers import row_lines
from soundscene.data.read.audio_files import audio_files

if TYPE_CHECKING:
    from soundscene.report.summary.summarise import Summary


def summary(
    model_file: options.ModelFile,
    paths: options.Paths,
    every: Annotated[
        str, Option(metavar="LENGTH", help="The length of an interval, such as 15min, 1h or 1d.")
    ] = "1h",
    format: Annotated[
        Literal["table", "csv", "json"],
        Option(help="`json` has one line per site, interval and class."),
    ] = "table",
    output: options.Output = None,
    report: Annotated[
        Path | None,
        Option(
            metavar="FILE.html",
            help="Also write a self-contained page for a client. It embeds excerpts of your "
            "audio; `--no-audio` leaves them out.",
        ),
    ] = None,
    audio: Annotated[bool, Option(help="Embed examples of each class in the report.")] = True,
    title: Annotated[
        str | None, Option(metavar="TEXT", help="The report's heading. Default: the sites.")
    ] = None,
    site_by: Annotated[
        str | None,
        Option(
            metavar="folder|serial|REGEX",
            help="What names a site: the folder, the recorder's serial number, or a match (or "
            "first capture) in the path. Default: the folder, divided if it has several recorders.",
        ),
    ] = None,
    timezone: options.Timezone = None,
    recorder_timezone: options.RecorderTimezone = None,
    override_zone: options.OverrideZone = False,
    thresholds: options.Thresholds = None,
    smoothing: options.Smoothing = None,
    channel: options.Channel = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    cache: options.Cache = None,
    no_cache: options.NoCache = False,
    force: options.Force = False,
) -> None:
    """Add up what was heard at each site, hour by hour.

    Times come from the files' names and metadata. Shares are of the time recorded. A batch
    that was interrupted resumes when the same command is run again.
    """
    with running(jobs, channel, scheduler) as run:
        run.use_cache(cache, unless=no_cache)
        from soundscene.report.summary.intervals import interval_length
        from soundscene.report.summary.summarise import summary_of

        length = interval_length(every)
        zones = find_zones(timezone, recorder_timezone, override_zone)
        model, files = load_model(model_file, thresholds), audio_files(paths)
        inputs = [model_file, *files]
        table = output_file(output, "summary", inputs, force) if output else None
        page = output_file(report, "report", inputs, force) if report else None
        if output and report and output.resolve() == report.resolve():
            raise UsageError(f"{report}: -o and --report need a file each")
        result = summary_of(
            model, files, run.clip, run.workers, length, zones, site_by, smoothing, say
        )
        if page:
            from soundscene.report.summary.page import summary_page

            page.write(summary_page(result, title=title, audio=audio, channel=channel))
            say(f"Saved {report}.")
        lines = _table_lines(result) if format == "table" else row_lines(format, result.rows())
        run.write(lines, table)


def _table_lines(summary: "Summary") -> Iterator[str]:
    """Only what was heard, the longest first. An interval's own figures are on its first line."""
    lines = [["site", "start", "recorded", "dBFS", "label", "seconds", "share", "of it unfamiliar"]]
    if summary.model.is_detector:
        lines[0].append("events")
    for (site, start), group in groupby(summary.rows(), lambda row: (row["site"], row["start"])):
        first, *others = sorted(group, key=lambda row: -row["seconds"])
        interval = [site, start, f"{first['recorded_seconds']:.0f} s", first["interval_level_dbfs"]]
        lines.append([*interval, *_class_cells(first)])
        lines += [[""] * len(interval) + _class_cells(row) for row in others if row["seconds"]]
    return text.columns(lines)


def _class_cells(row: dict[str, Any]) -> list[str]:
    seconds, unfamiliar = row["seconds"], row["unfamiliar_seconds"]
    mark = (
        percent(unfamiliar / seconds) if unfamiliar else "" if unfamiliar == 0 else "not measured"
    )
    cells = [row["label"] if seconds else "-", f"{seconds:.1f}", percent(row["share"]), mark]
    return [*cells, row["events"]] if "events" in row else cells
