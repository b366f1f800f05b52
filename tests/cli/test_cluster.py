"""A real scheduler and two workers, on loopback."""

import os
import socket
import subprocess
import sys
from contextlib import ExitStack

import numpy as np
import pytest
import soundfile
from distributed import Client
from support import COMMAND, RATE, run, sound

from soundscene import InputError
from soundscene.base import parallel, pools


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    """A scheduler's address, a function that starts a worker, and a list for the workers."""
    folder = tmp_path_factory.mktemp("cluster")
    options = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]

    def start(*arguments):
        command = [sys.executable, "-m", "dask", *arguments, *options]
        environment = os.environ | {"DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "1"}
        process = stack.enter_context(subprocess.Popen(command, cwd=folder, env=environment))
        stack.callback(process.kill)
        return process

    with ExitStack() as stack:
        start("scheduler", "--port", "0", "--scheduler-file", contact := folder / "scheduler.json")
        with Client(scheduler_file=str(contact), timeout=120) as client:
            address = client.scheduler.address
        yield address, lambda: start("worker", address, "--nthreads", "1", "--no-nanny"), []


@pytest.fixture
def cluster(scheduler):
    """The scheduler's address, and two workers' processes. Those still alive are used again."""
    address, start_worker, workers = scheduler
    workers[:] = [worker for worker in workers if worker.poll() is None]
    workers += [start_worker() for _ in range(2 - len(workers))]
    with Client(address, timeout=120) as client:
        client.wait_for_workers(2, timeout=120)
    return address, workers


def test_every_command_gives_the_local_result(cluster, scene_folder, model_file, tmp_path):
    remote = ["--scheduler", cluster[0]]
    (card := tmp_path / "card").mkdir()
    for hour, path in enumerate(sorted(scene_folder.glob("rain/*.wav"))[:4]):
        (card / f"20240131_0{hour}5959.wav").write_bytes(path.read_bytes())
    for arguments in (
        ["evaluate", ".", "--json", "--no-cache"],
        ["predict", model_file, "rain", "--format", "json"],
        ["timeline", model_file, "rain", "--format", "csv"],
        ["summary", model_file, card, "--format", "csv"],
    ):
        local = run(*arguments, cwd=scene_folder).stdout
        assert run(*arguments, *remote, cwd=scene_folder).stdout == local
    run("train", scene_folder, "-o", tmp_path / "a.scene", "--no-evaluate", "--no-cache", *remote)
    assert (tmp_path / "a.scene").read_bytes() == model_file.read_bytes()
    for name, options in (("local.npz", []), ("remote.npz", remote)):
        run("features", scene_folder, "-o", tmp_path / name, "--no-cache", *options)
    np.testing.assert_array_equal(*(np.load(path)["features"] for path in tmp_path.glob("*.npz")))


def test_a_worker_killed_midway_loses_nothing(cluster, model_file, tmp_path):
    address, workers = cluster
    soundfile.write(tmp_path / "0.wav", sound(seconds=120), RATE)
    for number in range(1, 60):
        (tmp_path / f"{number}.wav").hardlink_to(tmp_path / "0.wav")
    arguments = ["predict", model_file, tmp_path, "--format", "json"]
    command = [*COMMAND, *arguments, "--scheduler", address]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        early = [process.stdout.readline() for _ in range(8)]
        assert process.poll() is None
        workers[0].kill()
        lines = "".join(early) + process.stdout.read()
    assert process.returncode == 0
    assert lines == run(*arguments).stdout


def test_a_cluster_that_cannot_do_the_work_names_the_cause(cluster, monkeypatch):
    address, workers = cluster
    with pools.cluster(address) as client, pytest.raises(InputError, match="workers died on one"):
        list(parallel.Workers(client=client).map("task", os._exit, [1]))
    for worker in workers:
        worker.kill()
        worker.wait()
    monkeypatch.setattr(pools, "_PATIENCE", 2)
    with pytest.raises(InputError, match="has no workers"), pools.cluster(address):
        pytest.fail("a scheduler with no workers was accepted")


def test_a_scheduler_that_is_not_there_is_named(model_file, monkeypatch):
    monkeypatch.setattr(pools, "_PATIENCE", 1)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        done = run("predict", model_file, "a.wav", "--scheduler", address, status=1)
    assert f"{address}: no Dask scheduler answers" in done.stderr
