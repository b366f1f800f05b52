"""What a summary costs: memory for a day and for a month of files, and the size of its page."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import soundfile
from msgspec.structs import replace

import soundscene
from benchmarks.data import locate
from benchmarks.running import ONE_THREAD, SOUNDSCENE, process, run_parts, table
from soundscene.model.file.provenance import Measured
from soundscene.model.model import MOST_CLASSES
from soundscene.report.summary.intervals import HOUR
from soundscene.report.summary.page import summary_page
from soundscene.report.summary.sites import Recording
from soundscene.report.summary.summarise import Site
from soundscene.report.summary.totals import Totals

FIRST_DAY = datetime(2024, 10, 1)


def model_file(folder: Path) -> Path:
    """The default system, trained on ESC-10."""
    if not (path := folder / "esc10.scene").exists():
        process(*SOUNDSCENE, "train", locate("esc10"), "-o", path, "--no-cache")
    return path


def card(folder: Path, days: int) -> Path:
    """A minute in every quarter of an hour: the field day's clips, each repeated to that length."""
    (own := folder / f"{days}-days").mkdir(exist_ok=True)
    for quarter, source in enumerate(sorted(locate("field-day").glob("*.flac"))):
        if not (minute := folder / f"{source.stem}.wav").exists():
            samples, rate = soundfile.read(source, dtype="int16")
            soundfile.write(minute, np.resize(samples, 60 * rate), rate)
        for day in range(days):
            time = FIRST_DAY + timedelta(days=day, minutes=15 * quarter)
            if not (path := own / f"{time:%Y%m%d_%H%M%S}Z.wav").exists():
                path.hardlink_to(minute)
    return own


def memory(folder: Path) -> Iterator[str]:
    """One core writes the hourly CSV and the report, through the end of summer time."""
    rows = []
    for days in (1, 31):
        files, page = card(folder, days), folder / f"{days}-days.html"
        outputs = "--format", "csv", "-o", page.with_suffix(".csv"), "--report", page
        command = "summary", model_file(folder), files, "--timezone", "Europe/Paris", "-j", 1
        command += ("--no-cache",)
        cost = process(*SOUNDSCENE, *command, *outputs, **ONE_THREAD)
        spent = f"{cost.seconds:.0f} s", f"{cost.mebibytes:.0f} MiB"
        rows.append([days, 96 * days, *spent, f"{page.stat().st_size / 1e6:.2f} MB"])
    yield table(["Days", "Files", "Time", "Peak memory", "Report"], rows)


def largest(folder: Path) -> Iterator[str]:
    """A page past every limit, with long names, and with noise for its calendars and examples."""
    rng = np.random.default_rng(0)
    classes = [f"{number}" + '"' * 80 for number in range(MOST_CLASSES)]
    halves = (0.5,) * len(classes)
    measured = Measured(1000, 0.5, recall=halves, precision=halves)
    model = replace(soundscene.load(model_file(folder)), classes=classes, measured=measured)
    soundfile.write(noise := folder / "noise.wav", rng.uniform(-1, 1, 10 * 44_100), 44_100)
    sites = []
    for number in range(600):
        hours, own = 24 * (750 if number < 30 else 1), np.roll(classes, -8 * number)[:8].tolist()
        site = Site(f"{number}" + "<" * 80, FIRST_DAY, FIRST_DAY + hours * HOUR, files=hours)
        for hour in range(hours):
            seconds = dict(zip(own, rng.uniform(0, 360, len(own)).tolist(), strict=True))
            unfamiliar = {label: length * rng.random() for label, length in seconds.items()}
            totals = Totals(3600, sum(unfamiliar.values()), rng.random(), seconds, unfamiliar)
            site.hours[FIRST_DAY + hour * HOUR] = totals
        for label in own:
            segment = soundscene.Segment(0, 10, label, 1)
            site.examples.offer(Recording(noise, site.name, FIRST_DAY), segment)
        sites.append(site)
    page = summary_page(soundscene.Summary(model, sites)).encode()
    (folder / "largest.html").write_bytes(page)
    yield table(
        ["Sites", "Classes", "Days", "Report"], [[600, 1000, 750, f"{len(page) / 1e6:.1f} MB"]]
    )


if __name__ == "__main__":
    run_parts([memory, largest], __doc__)
