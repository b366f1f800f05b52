"""Running a benchmark's parts, timing calls side by side, and timing whole processes."""

import argparse
import inspect
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

SOUNDSCENE = (sys.executable, "-m", "soundscene")
ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS"], "1"
)

# A child inherits its parent's peak memory, so a small launcher stands between.
_LAUNCHER = """
import json, resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
kib = used.ru_maxrss / (1024 if sys.platform == "darwin" else 1)
print(json.dumps([time.perf_counter() - start, kib / 1024]))
"""


class Cost(NamedTuple):
    """What a process took: wall-clock seconds, and its peak resident memory."""

    seconds: float
    mebibytes: float


def run_parts(
    parts: Sequence[Callable[..., Iterator[str]]], description: str, sets: Sequence[str] = ()
) -> None:
    """Run the parts that the command line names, or all, and print their Markdown.

    A part takes a folder for its files and, if there are data `sets` to choose from, those chosen.
    """
    by_name = {part.__name__.replace("_", "-"): part for part in parts}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--part", action="append", choices=by_name, help="by default, all")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the files made, here")
    if sets:
        parser.add_argument("--set", action="append", choices=sets, help="by default, all")
    arguments = parser.parse_args()
    chosen = [arguments.set or sets] if sets else []
    with tempfile.TemporaryDirectory() as scratch:
        (folder := arguments.keep or Path(scratch)).mkdir(parents=True, exist_ok=True)
        for name in arguments.part or by_name:
            print(f"## {name}: {inspect.getdoc(by_name[name])}\n")
            for block in by_name[name](folder, *chosen):
                print(block, end="\n\n", flush=True)


def race(jobs: Mapping[str, Callable[[], object]], seconds: float = 1.0) -> dict[str, float]:
    """Each job's median time. After a call to warm up, they take three turns of `seconds` / 3."""
    times: dict[str, list[float]] = {name: [] for name in jobs}
    for job in jobs.values():
        job()
    for _ in range(3):
        for name, job in jobs.items():
            until = time.perf_counter() + seconds / 3
            while time.perf_counter() < until:
                times[name].append(timed(job))
    return {name: median(own) for name, own in times.items()}


def timed(job: Callable[[], object]) -> float:
    """The wall-clock seconds of one call."""
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def process(*command: object, **variables: str) -> Cost:
    """Run a command in a fresh process, with bytecode cached as after an ordinary install."""
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", **variables}
    launch = [sys.executable, "-c", _LAUNCHER, *map(str, command)]
    done = subprocess.run(launch, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return Cost(*json.loads(done.stdout))


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A Markdown table."""
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)
