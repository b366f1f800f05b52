import hashlib
import io
import shutil
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from types import SimpleNamespace

import pytest

from soundscene import InputError, read_dataset
from soundscene.data.read.download import download
from soundscene.data.read.download_addresses import PUBLIC_SETS, Archive, PublicSet


@pytest.fixture
def host(tmp_path_factory, monkeypatch):
    """A loopback server, the folder that it serves and the paths that it was asked for."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    folder, requests = tmp_path_factory.mktemp("host"), []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            requests.append(self.path)

    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        yield SimpleNamespace(folder=folder, url=url, requests=requests)
        server.shutdown()


def publish(host, *, checksums=True, top="set/"):
    archives = []
    for label in ("bus", "park"):
        name, buffer = f"{label}.zip", io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as zipped:
            zipped.writestr(zipfile.ZipInfo(f"{top}{label}/a.wav"), label * 1000)
        size = (host.folder / name).write_bytes(buffer.getvalue())
        md5 = hashlib.md5(buffer.getvalue()).hexdigest() if checksums else None
        archives.append(Archive(name, f"{host.url}/{name}", size, md5))
    return PublicSet("Set", "CC0", "Nobody", "set", tuple(archives))


@pytest.mark.parametrize("top", ["set/", ""])
def test_a_download_is_a_data_set_and_its_progress_adds_up(host, tmp_path, top):
    public_set, steps = publish(host, top=top), []
    assert read_dataset(download(public_set, tmp_path, steps.append)).labels == ["bus", "park"]
    assert sum(steps) == public_set.size


@pytest.mark.parametrize("checksums", [True, False])
@pytest.mark.parametrize("deleted", ["archives", "set"])
def test_a_finished_archive_is_not_fetched_twice(host, tmp_path, checksums, deleted):
    public_set, steps = publish(host, checksums=checksums), []
    download(public_set, tmp_path)
    shutil.rmtree(tmp_path / deleted)
    assert (download(public_set, tmp_path, steps.append) / "bus/a.wav").exists()
    assert host.requests == ["/bus.zip", "/park.zip"]
    assert sum(steps) == public_set.size


def test_an_interrupted_unpack_is_resumed(host, tmp_path, monkeypatch, tree):
    def cut_short(*_):
        tree(texts={"set/bus/a.wav": "bu"})
        raise KeyboardInterrupt

    public_set = publish(host)
    with monkeypatch.context() as patch:
        patch.setattr(zipfile.ZipFile, "extractall", cut_short)
        with pytest.raises(KeyboardInterrupt):
            download(public_set, tmp_path)
    assert (download(public_set, tmp_path) / "bus/a.wav").read_text() == "bus" * 1000
    assert host.requests == ["/bus.zip", "/park.zip"]


@pytest.mark.parametrize(
    ("checksums", "cause"), [(True, "does not match its checksum"), (False, "not a whole zip")]
)
def test_a_damaged_archive_is_refused_and_fetched_anew(host, tmp_path, checksums, cause):
    public_set = publish(host, checksums=checksums)
    (host.folder / "park.zip").write_text("<html>Please sign in</html>")
    with pytest.raises(InputError, match=rf"park\.zip: .*{cause}"):
        download(public_set, tmp_path)
    download(publish(host, checksums=checksums), tmp_path)
    assert host.requests == ["/bus.zip", "/park.zip", "/park.zip"]


def test_a_missing_archive_is_named(host, tmp_path):
    public_set = publish(host)
    (host.folder / "bus.zip").unlink()
    with pytest.raises(InputError, match=r"bus\.zip: cannot be downloaded .*404"):
        download(public_set, tmp_path)


def test_the_tut_archives_are_the_published_ones(real_data):
    published = (real_data / "layouts/tut-archives.tsv").read_text().splitlines()[1:]
    ours = [
        f"{name}\t{archive.url}\t{archive.size}\t{archive.md5}"
        for name, public_set in PUBLIC_SETS.items()
        for archive in public_set.archives
        if name != "esc50"
    ]
    assert sorted(ours) == sorted(published)
