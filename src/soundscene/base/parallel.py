"""A parallel map that survives a bad file."""

import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from soundscene.base.errors import InputError, UsageError, held_notes, note
from soundscene.base.files import PathLike

Item = TypeVar("Item")
Result = TypeVar("Result")

# Threads start at no cost, but the Python between the compiled steps keeps them from scaling.
# Processes scale, but take a second to start, so they get the batches of a few seconds or more.
_BYTES_PER_ITEM, _BYTES_FOR_PROCESSES = 2**19, 2**29


@dataclass(frozen=True)
class Workers:
    """How a batch is run: on how many workers, and where progress and bad input are reported.

    `n_jobs` is joblib's (-1 for every core). With a Dask `client`, its workers are used.
    `progress(task, done, total)` is called as items finish. Without `on_error`, the first bad
    input stops the batch. Without `processes`, even a long batch stays on threads.
    `cache` is the folder that `cached_results` may use.
    """

    n_jobs: int | None = 1
    progress: Callable[[str, int, int], None] = lambda task, done, total: None
    on_error: Callable[[InputError], None] | None = None
    processes: bool = True
    client: Any = None
    cache: PathLike | None = None

    def __post_init__(self) -> None:
        if self.n_jobs == 0:
            raise UsageError("n_jobs must be 1 or more, or -1 for every core, got 0")

    def map(
        self,
        task: str,
        function: Callable[[Item], Result],
        items: Sequence[Item],
        size: Callable[[Item], int] | None = None,
        *,
        ordered: bool = True,
    ) -> Iterator[tuple[int, Result]]:
        """Yield (index, result) for each item that could be used, in order or as they finish.

        `size` gives the bytes of audio that an item takes to do. Without it, the items are light.
        """
        results = self._run(function, items, size, ordered)
        self.progress(task, 0, len(items))
        for done, (index, outcome, notes) in enumerate(results, 1):
            for message in notes:
                note(message)
            if isinstance(outcome, InputError):
                self.report(outcome)
            else:
                yield index, outcome
            self.progress(task, done, len(items))

    def report(self, error: InputError) -> None:
        """Hand bad input to `on_error`, or raise it."""
        if self.on_error is None:
            raise error
        self.on_error(error)

    def strict(self) -> "Workers":
        """The same workers, for a batch that needs every item."""
        return replace(self, on_error=None)

    def _run(
        self,
        function: Callable[[Item], Result],
        items: Sequence[Item],
        size: Callable[[Item], int] | None,
        ordered: bool,
    ) -> Iterator[tuple[int, Result | InputError, list[str]]]:
        attempts = [partial(_attempt, *numbered) for numbered in enumerate(items)]
        with one_blas_thread:
            if self.client is None and (self.n_jobs == 1 or len(items) < 2):
                yield from (attempt(function) for attempt in attempts)
                return
            from soundscene.base import pools  # Slow to import.

            if self.client:
                yield from pools.run_on_cluster(self.client, attempts, function, ordered)
                return
            work = sum(_BYTES_PER_ITEM + size(item) for item in items) if size else 0
            calls = [partial(attempt, function) for attempt in attempts]
            is_long = self.processes and work >= _BYTES_FOR_PROCESSES
            yield from pools.run_locally(calls, self.n_jobs, ordered, is_long)


class _OneBlasThread:
    """Keeps BLAS on one thread for as long as any thread of this process is inside the block.

    Its own threads would slow these small products, and change their rounding.
    """

    def __init__(self) -> None:
        self._lock, self._users = threading.Lock(), 0
        self._before: list[tuple[Any, int]] = []

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                libraries = _blas_libraries(with_scipy="scipy.linalg" in sys.modules)
                self._before = [(blas, blas.get_num_threads()) for blas in libraries]
                for blas, _ in self._before:
                    blas.set_num_threads(1)
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                for blas, threads in self._before:
                    blas.set_num_threads(threads)


@cache
def _blas_libraries(*, with_scipy: bool) -> list[Any]:
    """Their own controls, as threadpoolctl's `limit` takes a tenth as long as a short clip.

    SciPy brings a BLAS of its own, so they are looked up again once that is loaded.
    """
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


one_blas_thread = _OneBlasThread()


def _attempt(
    index: int, item: Item, function: Callable[[Item], Result]
) -> tuple[int, Result | InputError, list[str]]:
    with one_blas_thread, held_notes() as notes:
        try:
            return index, function(item), notes
        except InputError as error:
            return index, InputError(str(error)), notes  # A traceback would hold on to arrays.
