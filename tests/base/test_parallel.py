import os
import subprocess
import sys
from pathlib import Path

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from soundscene import InputError, Note
from soundscene.base.errors import note
from soundscene.base.parallel import Workers


def square(number):
    if number == 2:
        raise InputError("two is bad")
    if number == 3:
        note("three is odd")
    return number**2


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_a_bad_item_costs_only_itself_and_notes_reach_the_caller(n_jobs):
    errors, steps = [], []
    workers = Workers(n_jobs, lambda *step: steps.append(step), errors.append)
    with pytest.warns(Note, match="three is odd"):
        assert list(workers.map("task", square, [1, 2, 3, 4])) == [(0, 1), (2, 9), (3, 16)]
    assert list(map(str, errors)) == ["two is bad"]
    assert steps == [("task", done, 4) for done in range(5)]


def huge(item):
    return 2**30


def test_only_a_long_batch_moves_to_processes():
    def pids(*size):
        return {pid for _, pid in Workers(2).map("task", lambda _: os.getpid(), range(9), *size)}

    assert pids() == pids(int) == {os.getpid()}
    assert os.getpid() not in pids(huge)


def test_processes_follow_a_change_of_working_folder(monkeypatch, tmp_path):
    for place in (tmp_path, tmp_path.parent):
        monkeypatch.chdir(place)
        found = Workers(2).map("task", lambda _: Path.cwd(), range(4), huge)
        assert {folder for _, folder in found} == {place}


def test_a_killed_worker_is_said_so():
    with pytest.raises(InputError, match="a worker was killed"):
        list(Workers(2).map("task", os._exit, [1, 1], huge))


def test_workers_end_with_their_parent():
    code = """
import os, time
from soundscene.base.parallel import Workers
def wait(_):
    print("ready", flush=True)
    time.sleep(600)
list(Workers(2).map("task", wait, range(2), lambda _: 2**30))
"""
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as parent:
        assert parent.stdout.readline().startswith(b"ready")
        parent.kill()
        parent.communicate(timeout=60)  # The workers hold the pipe open for as long as they live.


def test_blas_gets_its_threads_back_after_maps_that_overlap():
    def threads(_=None):
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with threadpool_limits(2):
        first, second = (Workers().map("task", threads, range(2)) for _ in range(2))
        assert next(first)[1] == next(second)[1] == {1}
        list(first)
        assert next(second)[1] == {1}
        list(second)
        assert threads() == {2}


def test_without_a_handler_a_bad_item_is_raised():
    with pytest.raises(InputError, match="two is bad"):
        list(Workers().map("task", square, [1, 2]))


def test_a_blas_that_is_loaded_later_is_kept_to_one_thread_too():
    script = """
import numpy
from threadpoolctl import threadpool_info, threadpool_limits
from soundscene.base.parallel import one_blas_thread
with one_blas_thread:
    import scipy.linalg
with threadpool_limits(2), one_blas_thread:
    assert {one["num_threads"] for one in threadpool_info() if one["user_api"] == "blas"} == {1}
"""
    subprocess.run([sys.executable, "-c", script], check=True)
