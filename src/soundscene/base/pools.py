"""Running calls side by side: on threads, on processes, or on a Dask cluster."""

import operator
import os
import signal
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager, suppress
from functools import cache
from itertools import chain
from multiprocessing import Pipe
from pathlib import Path
from typing import Any, TypeVar

from joblib import Parallel, delayed

from soundscene.base.errors import InputError, UsageError

Result = TypeVar("Result")

_PATIENCE = 10  # Seconds to wait for a scheduler, and for its first worker.


def run_locally(
    calls: Sequence[Callable[[], Result]], n_jobs: int | None, ordered: bool, processes: bool
) -> Iterator[Result]:
    """The result of each call, in order or as they finish."""
    options: dict[str, object] = {"prefer": "threads"}
    if processes:
        # joblib keeps its processes between batches, unless their arguments have changed.
        arguments = Path.cwd(), _parent_pipe()[0]
        options = {"initializer": _start_worker, "initargs": arguments, "max_nbytes": None}
    pool = Parallel(n_jobs, return_as="generator" if ordered else "generator_unordered", **options)
    results = pool(delayed(call)() for call in calls)
    try:
        yield from chain(results)  # `chain` leaves the closing to us.
    except BrokenExecutor as error:
        raise InputError("a worker was killed, perhaps for want of memory") from error
    finally:
        with warnings.catch_warnings(action="ignore"):  # joblib scolds a caller who stops early.
            results.close()


def run_on_cluster(
    client: Any, calls: Sequence[Callable[..., Result]], function: object, ordered: bool
) -> Iterator[Result]:
    """The same on Dask. Each call is given `function`, which is sent to a worker only once."""
    from distributed import KilledWorker, as_completed

    shared = client.submit(operator.getitem, [function], 0, pure=False)
    futures = client.map(operator.call, calls, function=shared, pure=False)
    try:
        for future in futures if ordered else as_completed(futures):
            yield future.result()
            future.release()
    except KilledWorker as error:
        raise InputError("several workers died on one file, perhaps for want of memory") from error


@contextmanager
def cluster(address: str) -> Iterator[Any]:
    """A client of the Dask scheduler at `address`."""
    try:
        from distributed import Client
    except ImportError as error:
        raise UsageError("a scheduler needs Dask: install soundscene's `cluster` extra") from error
    try:
        client = Client(address, timeout=_PATIENCE)
    except (OSError, ValueError) as error:
        raise InputError(f"{address}: no Dask scheduler answers there ({error})") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=_PATIENCE)
        except TimeoutError as error:
            raise InputError(f"{address}: the Dask scheduler has no workers") from error
        yield client


@cache
def _parent_pipe() -> tuple[Any, Any]:
    """A pipe that is never written to, so that its reader wakes only when this process ends."""
    return Pipe(duplex=False)


def _start_worker(folder: Path, pipe: Any) -> None:
    """Work in the parent's folder, leave Ctrl-C to it, and end when it does."""

    def end_with_parent() -> None:
        with suppress(EOFError, OSError):
            pipe.recv_bytes()
        os._exit(1)

    os.chdir(folder)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()
