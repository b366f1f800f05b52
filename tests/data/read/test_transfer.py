import hashlib
import random
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from soundscene import InputError, Note
from soundscene.data.read.download import fetch
from soundscene.data.read.download_addresses import Archive

STEP = 2**16
OLD, NEW = (random.Random(seed).randbytes(10 * STEP) for seed in range(2))


class Handler(BaseHTTPRequestHandler):
    """Answers each request as the next entry of the host's script says, and then properly."""

    def do_GET(self):
        host = self.server.host
        host.requests.append(self.headers)
        turn = SimpleNamespace(**host.usual | (host.script.pop(0) if host.script else {}))
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if turn.ranges else 0
        if status := turn.status or (416 if start >= len(turn.content) else None):
            self.answer(status, {"Retry-After": turn.wait, "Content-Length": 0})
            return
        size = len(turn.content)
        headers = {
            "Content-Length": size - start if turn.sized else None,
            "Content-Range": f"bytes {start}-{size - 1}/{size}" if start else None,
            "ETag": f'"{hash(turn.content)}"' if turn.tagged else None,
        }
        self.answer(206 if start else 200, headers)
        self.wfile.write(turn.content[start:][: turn.cut])
        if turn.hang:
            self.rfile.read(1)

    def answer(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def host(monkeypatch):
    """A loopback server, the requests that it got, and how long its client meant to wait."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    usual = dict.fromkeys(["status", "wait", "cut", "hang"])
    usual |= {"content": NEW, "ranges": True, "tagged": True, "sized": True}
    host = SimpleNamespace(usual=usual, script=[], requests=[], waits=[])
    clock = SimpleNamespace(time=time.time, sleep=host.waits.append)
    monkeypatch.setattr("urllib3.util.retry.time", clock)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.host, host.url = host, f"http://127.0.0.1:{server.server_port}/a.zip"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield host
        server.shutdown()


def archive_on(host, checksum=True):
    return Archive("a.zip", host.url, len(NEW), hashlib.md5(NEW).hexdigest() if checksum else None)


def assert_fetched(host, folder, checksum=True):
    """The archive arrives whole and alone, and its progress adds up."""
    steps = []
    assert fetch(archive_on(host, checksum), folder, steps.append).read_bytes() == NEW
    assert [path.name for path in folder.iterdir()] == ["a.zip"]
    assert sum(steps) == len(NEW)


def ranges(host):
    return [request["Range"] for request in host.requests]


def test_a_busy_server_is_given_the_time_that_it_asks_within_a_limit(host, tmp_path):
    host.script += [{"status": 429, "wait": 7}, {"status": 503, "wait": 86_400}]
    host.script += [{"status": 429, "wait": "soon"}]
    with pytest.warns(Note, match="the server is busy"):
        assert_fetched(host, tmp_path)
    assert host.waits == [7, 120, 4]
    assert all(request["User-Agent"].startswith("soundscene/") for request in host.requests)


def test_a_server_that_stays_busy_is_given_up_on(host, tmp_path):
    host.usual["status"] = 429
    with pytest.raises(InputError, match=r"a\.zip: cannot be downloaded .*429"):
        fetch(archive_on(host), tmp_path, print)
    assert len(host.requests) == 6
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("checksum", "sized"), [(True, True), (False, True), (True, False)])
def test_a_cut_connection_is_resumed_for_as_long_as_it_gets_further(
    host, tmp_path, checksum, sized
):
    host.usual |= {"cut": STEP, "sized": sized}
    assert_fetched(host, tmp_path, checksum)
    assert ranges(host) == [None, *(f"bytes={n * STEP}-" for n in range(1, 10))]


def test_a_connection_that_gets_no_further_is_given_up_on(host, tmp_path):
    host.usual |= {"cut": STEP, "ranges": False}
    with pytest.raises(InputError, match=r"a\.zip: .*keeps breaking"):
        fetch(archive_on(host), tmp_path, print)
    assert len(host.requests) == 6


@pytest.mark.parametrize("checksum", [True, False])
@pytest.mark.parametrize("tagged", [True, False])
@pytest.mark.parametrize("honours_ranges", [True, False])
@pytest.mark.parametrize("before", [NEW, OLD], ids=["same", "changed"])
def test_pieces_that_do_not_fit_are_never_joined(
    host, tmp_path, checksum, tagged, honours_ranges, before
):
    host.usual |= {"tagged": tagged, "ranges": honours_ranges}
    host.script.append({"content": before, "cut": 3 * STEP})
    assert_fetched(host, tmp_path, checksum)


def test_a_part_longer_than_the_file_is_dropped(host, tmp_path):
    host.script.append({"content": OLD + OLD, "cut": len(NEW)})
    assert_fetched(host, tmp_path, checksum=False)
    assert ranges(host) == [None, f"bytes={len(NEW)}-", None]


def test_a_terminated_download_is_resumed(host, tmp_path):
    host.script.append({"cut": 3 * STEP, "hang": True})
    code = (
        "import pathlib, sys; from soundscene.data.read.download import Archive, fetch; "
        f"fetch({archive_on(host)!r}, pathlib.Path(sys.argv[1]), print)"
    )
    command = [sys.executable, "-u", "-c", code, tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
        fetched = sum(int(child.stdout.readline()) for _ in range(3))
        child.terminate()
    assert_fetched(host, tmp_path)
    assert ranges(host) == [None, f"bytes={fetched}-"]
