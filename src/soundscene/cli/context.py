"""What every command shares: messages, progress, output and the exit status."""

import os
import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from soundscene.audio.clips import Audio, Clip, Spectrogram, as_excerpt, path_of
from soundscene.base.errors import InputError, Note, UsageError
from soundscene.base.files import check_writable
from soundscene.base.outputs import OutputFile, user_folder
from soundscene.base.parallel import Workers
from soundscene.base.wording import counted, printable
from soundscene.cli.options import parse_pairs

if TYPE_CHECKING:
    from rich.progress import Progress

    from soundscene.data.dataset import Dataset
    from soundscene.model.model import Model
    from soundscene.model.settings import System


class Run:
    """One run of a command. Bad input is reported and counted, and the run goes on."""

    def __init__(self, jobs: int | None, channel: int | None, remote: bool) -> None:
        self.workers = Workers(jobs or -1, self._show_progress, self._skip)
        self.skipped = 0
        self._channel, self._remote = channel, remote
        self._bar: Progress | None = None

    def use_cache(self, folder: Path | None, *, unless: bool) -> None:
        """Keep what is measured of each file in a folder, by default the user's cache."""
        if not unless:
            self.workers = replace(self.workers, cache=folder or user_folder())

    def clip(self, clip: Clip) -> Clip:
        """A file as the workers should read it: on the chosen channel, and from any folder."""
        if isinstance(clip, Audio | Spectrogram) or not (self._channel or self._remote):
            return clip
        excerpt = as_excerpt(clip)
        path = Path(excerpt.path).absolute() if self._remote else Path(excerpt.path)
        return replace(excerpt, path=path, channel=self._channel or excerpt.channel)

    def dataset(
        self,
        sources: Sequence[Path],
        group_by: str | None = None,
        label_by: str | None = None,
        columns: list[str] | None = None,
    ) -> "Dataset":
        """Read a data set, reporting the rows that had to be left out."""
        from soundscene.data.read.sources import read_dataset

        headings = parse_pairs(columns, "--column takes ROLE=HEADING")
        dataset = read_dataset(*sources, group_by=group_by, label_by=label_by, columns=headings)
        for problem in dataset.problems:
            self._skip(problem)
        return replace(dataset, clips=list(map(self.clip, dataset.clips)))

    def write(self, lines: Iterable[str], output: OutputFile | None = None) -> None:
        """Print lines as they come, or write them to a file once they are all there."""
        if output:
            output.write("".join(lines))
            return
        for line in lines:
            if sys.stdout.isatty():
                self.clear_progress()
            print(line, end="", flush=True)

    def clear_progress(self) -> None:
        """Take the progress bar off the screen."""
        if self._bar:
            self._bar.stop()
            self._bar = None

    def _skip(self, error: InputError) -> None:
        self.skipped += 1
        say(f"error: {error}")

    def _show_progress(self, task: str, done: int, total: int) -> None:
        if done == 0 and sys.stderr.isatty():
            from rich.console import Console
            from rich.progress import Progress, SpinnerColumn

            self.clear_progress()
            columns = SpinnerColumn(), *Progress.get_default_columns()
            console = Console(stderr=True)
            self._bar = Progress(*columns, console=console, transient=True, redirect_stdout=False)
            self._bar.add_task(task, total=total)
            self._bar.start()
        if self._bar:
            self._bar.update(self._bar.task_ids[0], completed=done)


@contextmanager
def running(
    jobs: int | None = None, channel: int | None = None, scheduler: str | None = None
) -> Iterator[Run]:
    """Run a command, turning each of the user's mistakes into one line and an exit status."""
    run = Run(jobs, channel, remote=scheduler is not None)
    try:
        with ExitStack() as stack:
            stack.callback(run.clear_progress)
            stack.enter_context(warnings.catch_warnings(action="default", category=Note))
            say_once = cache(say)  # A damaged file is noted each time that it is read.
            warnings.showwarning = lambda message, *_, **__: say_once(f"note: {message}")
            if scheduler:
                from soundscene.base.pools import cluster

                run.workers = replace(run.workers, client=stack.enter_context(cluster(scheduler)))
            yield run
    except UsageError as error:
        raise _exit(f"error: {error}", 2) from error
    except InputError as error:
        raise _exit(f"error: {error}", 1) from error
    except KeyboardInterrupt as error:
        raise _exit("interrupted: no output was left half written", 130) from error
    except MemoryError as error:
        raise _exit("error: out of memory: try fewer --jobs or fewer clips", 1) from error
    except BrokenPipeError:
        raise  # The reader has all it wanted; Typer leaves quietly.
    except OSError as error:
        raise _exit(f"error: {error.filename or 'output'}: {error.strerror}", 1) from error
    if run.skipped:
        raise _exit(f"{counted(run.skipped, 'input')} could not be used; the rest was done", 1)


def say(*messages: str) -> None:
    """Tell the user things, each in one line on standard error. Names in them stay text."""
    for message in messages:
        print(printable(message), file=sys.stderr, flush=True)


def output_file(path: Path, kind: str, inputs: Sequence[Clip], force: bool) -> OutputFile:
    """Refuse an output that would destroy other work. Not even `force` replaces an input."""
    paths = filter(None, map(path_of, inputs))
    if os.path.isfile(path) and any(os.path.isfile(one) and path.samefile(one) for one in paths):
        raise UsageError(f"{path}: is an input, so it cannot be the output too")
    return OutputFile(path, kind, force)


def check_folder(folder: Path, searched: Sequence[Path]) -> None:
    """Refuse a folder for audio files that the next run would take as recordings."""
    check_writable(folder / "any.wav")
    for path in searched:
        if folder.resolve().is_relative_to(path.resolve()):
            raise UsageError(
                f"{folder}: lies in {path}, which is an input: name a folder outside it"
            )


def load_model(path: Path, thresholds: list[str] | None) -> "Model":
    """A model, with the thresholds that `--threshold` gives as P or as CLASS=P."""
    from soundscene.model.model import load

    model = load(path)
    for text in sorted(thresholds or [], key=lambda text: "=" in text):
        label, equals, number = text.rpartition("=")
        try:
            threshold = float(number)
        except ValueError as error:
            raise UsageError(
                f"--threshold takes P or CLASS=P, such as 0.9, got {text!r}"
            ) from error
        model = model.with_thresholds({label: threshold} if equals else threshold)
    return model


def network_files(*systems: "System") -> list[Path]:
    """The pretrained networks that some systems read, which are inputs like any other."""
    return [network.path for system in systems for network in system.networks]


def _exit(message: str, status: int) -> typer.Exit:
    say(message)
    return typer.Exit(status)
