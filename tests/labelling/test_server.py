"""What the page can ask for, and what nothing else can."""

import io
import signal
import socket
import time
import warnings
from contextlib import ExitStack
from subprocess import PIPE, Popen
from urllib.request import urlopen

import numpy as np
import pytest
import soundfile
from matplotlib.image import imread
from support import COMMAND, RATE, run, sound, tone

import soundscene
from soundscene.audio.clock_time.zones import Zones
from soundscene.base.parallel import Workers
from soundscene.labelling.server import create_app, listen
from soundscene.labelling.session import Session
from soundscene.model.systems import find_system

OWN = {"Origin": "http://localhost"}


class Page:
    """Asks as the page does."""

    def __init__(self, session):
        self.session = session
        self.client = create_app(session, Zones(), "token").test_client()

    def state(self):
        return self.client.get("/token/state").json

    def do(self, action, status=200, **fields):
        reply = self.client.post("/token/state", json={"do": action, **fields}, headers=OWN)
        assert reply.status_code == status, reply.text
        return reply.json

    def measured_state(self):
        deadline = time.monotonic() + 100
        while (state := self.state())["isMeasuring"] and time.monotonic() < deadline:
            time.sleep(0.1)
        return state

    def name_the_screen(self):
        for window in self.state()["windows"]:
            self.do("answer", number=window["number"], classes=[scene_of(window)])


def scene_of(window):
    return window["file"].split("_")[0]


def place_of(window):
    return window["file"], window["start"]


@pytest.fixture
def table(card):
    return card.parent / "labels.csv"


@pytest.fixture
def open_page(card, table):
    def opened(paths=None, settings=(("window", 1),), channel=None):
        system = find_system("default", dict(settings))
        session = Session(paths or sorted(card.iterdir()), table, system, Workers(), channel)
        return Page(stack.enter_context(session))

    with warnings.catch_warnings(action="ignore", category=soundscene.Note), ExitStack() as stack:
        yield opened


@pytest.fixture
def page(open_page):
    return open_page()


def test_the_first_screen_has_every_scene_with_its_time_and_writes_nothing(page, card):
    windows = page.state()["windows"]
    assert len(windows) == 12
    assert set(map(scene_of, windows)) == {"rain", "birdsong", "traffic"}
    for window in windows:
        assert window["clock"] == f"2024-05-01T{window['file'][-10:-8]}:00:{window['start']:02.0f}"
        assert not window["guess"]
    assert list(card.parent.iterdir()) == [card]


def test_it_guesses_and_gives_the_accuracy_that_evaluate_gives(page, table):
    page.name_the_screen()
    windows = page.do("suggest")["windows"]
    assert sum(window["guess"] == [scene_of(window)] for window in windows) >= 11
    state, data = page.measured_state(), soundscene.read_dataset(table)
    result = soundscene.evaluate(data.clips, data.labels)
    assert {one["name"]: one["windows"] for one in state["classes"]} == data.class_counts()
    assert state["accuracy"]["measured"]["accuracy"] == result.accuracy
    assert state["accuracy"]["measured"]["interval"] == list(result.interval)
    groups = {(clip.path, group) for clip, group in zip(result.clips, result.groups, strict=True)}
    assert len(groups) == len({clip.path for clip in data.clips}) < len(data.clips)
    assert "grouped by their file and their sound" in result.split

    header, *rows = table.read_text().splitlines()
    table.write_text("\n".join([f"{header},group", *(f"{row},one" for row in rows)]))
    assert page.measured_state()["accuracy"] is None  # A single group cannot be held out.


def test_it_guesses_several_classes_at_once(page):
    def classes_of(window):
        return sorted(
            {scene_of(window), "rain"} if scene_of(window) == "traffic" else {scene_of(window)}
        )

    for window in page.state()["windows"]:
        page.do("answer", number=window["number"], classes=classes_of(window))
    windows = page.do("suggest")["windows"]
    assert sum(window["guess"] == classes_of(window) for window in windows) >= 11


def test_answered_and_skipped_windows_never_come_back(open_page, table):
    page = open_page()
    first, second = page.state()["windows"][:2]
    page.do("answer", number=first["number"], classes=["rain"])
    page.do("skip", number=second["number"])
    assert soundscene.read_dataset(table).labels == ["rain"]
    assert soundscene.read_dataset(table.parent).labels == ["rain"]
    page = open_page(settings=())  # The table gives the window's length.
    screens = [page.state(), page.do("suggest"), page.do("suggest")]
    offered = [place_of(window) for state in screens for window in state["windows"]]
    assert len(set(offered)) == len(offered) == 34
    assert {place_of(first), place_of(second)}.isdisjoint(offered)


def test_a_row_added_by_hand_is_learned_from_but_its_recording_is_not_served(
    open_page, card, table
):
    soundfile.write(card.parent / "private.wav", sound("rain", 1), RATE)
    name = "birdsong_20240501_010000.wav"
    table.write_text(f"path,start,end,label\nprivate.wav,,,rain\ncard/{name},0.5,2.5,birdsong\n")
    page = open_page()
    screens = [page.state(), page.do("suggest"), page.do("suggest")]
    windows = [window for state in screens for window in state["windows"]]
    assert all(window["guess"] for window in windows)
    assert {"private.wav", name}.isdisjoint(window["file"] for window in windows)
    served = [n for n in range(50) if page.client.get(f"/token/sound/{n}").status_code == 200]
    assert served == sorted(window["number"] for window in windows)


def test_more_like_this_finds_the_same_scene(page):
    for example in page.state()["windows"][:3]:
        windows = page.do("like", number=example["number"])["windows"]
        assert windows[0] == example
        assert set(map(scene_of, windows[:8])) == {scene_of(example)}


def test_renaming_merges_and_undo_goes_back_across_screens(page, table):
    page.name_the_screen()
    before, screen = table.read_bytes(), page.state()["windows"]
    page.do("rename", old="rain", new="traffic")
    assert set(soundscene.read_dataset(table).labels) == {"birdsong", "traffic"}
    page.do("suggest")
    assert page.do("undo")["windows"] == screen
    assert table.read_bytes() == before


def test_a_name_in_other_capitals_is_the_same_class(page, table):
    for window, name in zip(page.state()["windows"], ["Great tit", " great  TIT"], strict=False):
        page.do("answer", number=window["number"], classes=[name])
    assert soundscene.read_dataset(table).labels == ["Great tit"] * 2
    page.do("answer", number=window["number"], classes=["wren", "Wren"])
    assert soundscene.read_dataset(table).labels == ["Great tit", "wren"]
    page.do("rename", old="wren", new="Wren")
    assert soundscene.read_dataset(table).labels == ["Great tit", "Wren"]
    page.do("rename", old="Wren", new="great tit")
    assert soundscene.read_dataset(table).labels == ["Great tit"] * 2


def test_short_files_in_the_table_do_not_shorten_the_window(open_page, card, table):
    for name in "ab":
        soundfile.write(card / f"{name}.wav", sound("rain", 0.2), RATE)
    rows = ["a.wav,0,0.2", "b.wav,0,0.2", "rain_20240501_000000.wav,0,1"]
    table.write_text("path,start,end,label\n" + "".join(f"card/{row},rain\n" for row in rows))
    assert {one["end"] - one["start"] for one in open_page(settings=()).state()["windows"]} == {1}


def test_picture_and_sound_are_those_of_the_window_and_channel(open_page, tmp_path):
    right = np.r_[tone(1000), tone(5000)] + 0.01 * sound("rain", 2)
    soundfile.write(tmp_path / "tones.wav", np.c_[tone(300, 2), right], RATE)
    page = open_page([tmp_path / "tones.wav"], channel=2)
    state = page.state()
    assert len(state["windows"]) == 2
    for window in state["windows"]:
        hertz = [1000, 5000][int(window["start"])]
        samples, rate = soundfile.read(
            io.BytesIO(page.client.get(f"/token/sound/{window['number']}").data)
        )
        assert len(samples) / rate == pytest.approx(1, abs=0.1)
        assert abs(np.fft.rfft(samples, rate)).argmax() == hertz
        png = imread(io.BytesIO(page.client.get(f"/token/picture/{window['number']}").data))
        height = 1 - png.sum(axis=(1, 2)).argmax() / len(png)
        assert height == pytest.approx(dict(state["marks"])[hertz], abs=0.02)
        assert window["clock"] == ""


def test_ultrasound_is_slowed_and_a_short_window_is_not_repeated(open_page, tmp_path):
    hiss = np.random.default_rng(0).normal(0, 0.001, 48_000)
    soundfile.write(tmp_path / "bat.wav", tone(45_000, 0.25, 192_000) + hiss, 192_000)
    page = open_page([tmp_path / "bat.wav"])
    samples, rate = soundfile.read(io.BytesIO(page.client.get("/token/sound/0").data))
    assert len(samples) / rate == pytest.approx(2.5, abs=0.1)
    assert abs(np.fft.rfft(samples, rate)).argmax() == 4500
    assert page.client.get("/token/picture/0").status_code == 200


def test_only_the_page_s_own_requests_are_served(page, table):
    number = page.state()["windows"][0]["number"]
    answer = {"json": {"do": "answer", "number": number, "classes": ["rain"]}}
    other = "http://elsewhere.example"
    for path in ("", "state", "static/page.js", f"sound/{number}", f"picture/{number}"):
        own = page.client.get(f"/token/{path}")
        assert own.status_code == 200
        assert "default-src 'none'" in own.headers["Content-Security-Policy"]
        assert "unsafe" not in own.headers["Content-Security-Policy"]
        for address, headers in [
            (f"/{path}", {}),
            (f"/tokén/{path}", {}),
            (f"/token/{path}", {"Host": "localhost.elsewhere.example"}),
            (f"/token/{path}", {"Origin": other}),
        ]:
            assert page.client.get(address, headers=headers).status_code == 403
    for origin in ({}, {"Origin": other}, {"Origin": "null"}, {"Origin": "http://localhost:81"}):
        assert page.client.post("/token/state", headers=origin, **answer).status_code == 403
    assert page.client.post("/token/state", headers=OWN, data={"do": "undo"}).status_code == 415
    for path in ("static/../server.py", "static/..%2fserver.py", "sound/-1", "sound/a.wav"):
        assert page.client.get(f"/token/{path}").status_code == 404
    assert not table.exists()


def test_a_wrong_request_is_explained_and_changes_nothing(page, table):
    number = page.state()["windows"][0]["number"]
    assert "nothing to undo" in page.do("undo", 400)["error"]
    assert "no window" in page.do("skip", 400, number=-1)["error"]
    assert "no class" in page.do("rename", 400, old="a", new="b")["error"]
    assert "list of classes" in page.do("answer", 400, number=number, classes=["a|b"])["error"]
    page.do("answer", 400, number=number, classes="rain")
    page.do("answer", 413, number=number, classes=["a"] * 10**5)
    page.do("refresh", 400)
    assert not table.exists()


def test_each_run_listens_on_loopback_with_a_token_of_its_own(page):
    (one, first), (other, second) = (listen(page.session, Zones(), 0) for _ in range(2))
    with one, other:
        assert one.socket.getsockname()[0] == "127.0.0.1"
        assert first.split("/")[3] != second.split("/")[3]


def test_the_next_command_trains_on_what_was_heard(card, table):
    table.write_text("path,start,end,label\ncard/rain_20240501_000000.wav,0,1,rain\n")
    given = ["--set", "highest=4000", "--channel", "1", "--seed", "3"]
    command = [*COMMAND, "label", card, "-o", table, *given]
    with Popen(command, stdout=PIPE, stderr=PIPE, text=True) as server:
        urlopen(server.stdout.readline().strip()).close()
        server.send_signal(signal.SIGINT)
        assert server.communicate(timeout=100)[1].split()[-6:] == given


def test_the_command_refuses_what_it_cannot_use(card, table):
    assert "must end in .csv" in run("label", card, "-o", card / "a.wav", status=2).stderr
    soundfile.write(silence := card.parent / "zeros.wav", np.zeros(RATE), RATE)
    assert "no recording has sound" in run("label", silence, "-o", table, status=1).stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert "in use" in run("label", card, "-o", table, "--port", port, status=1).stderr
