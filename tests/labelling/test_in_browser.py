"""The whole job, through the real command and headless Chromium."""

import signal
import subprocess
import sys
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect
from support import COMMAND, run

import soundscene

MARKUP = "<script>"
CHOSEN = '#windows li[aria-current="true"]'


@pytest.fixture
def serve(browser, card):
    """Starts `label` and opens its page, which may fetch nothing else and make no complaint."""
    faults = []

    def start(width):
        command = [*COMMAND, "label", "card", "-o", "labels.csv", "--set", "window=1"]
        server = subprocess.Popen(command, cwd=card.parent, stdout=subprocess.PIPE, text=True)
        stack.enter_context(server)
        stack.callback(server.kill)
        address = server.stdout.readline().strip()
        page = stack.enter_context(browser.new_page(viewport={"width": width, "height": 740}))
        page.on("request", lambda one: one.url.startswith(address) or faults.append(one.url))
        page.on("console", lambda one: "Policy" in one.text and faults.append(one.text))
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.goto(address)
        expect(page.locator("#windows li")).to_have_count(12)
        return server, page

    expect.set_options(timeout=60_000)
    with ExitStack() as stack:
        yield start
    assert not faults


def scenes_on(page):
    return [text.split("_")[0] for text in page.locator(".file").all_inner_texts()]


def type_class(page, name):
    page.keyboard.press("Enter")
    page.keyboard.type(name)
    page.keyboard.press("Enter")


def test_labelling_by_keyboard_survives_a_kill_and_trains(serve, card):
    table, (server, page) = card.parent / "labels.csv", serve(1280)
    names = {"rain": MARKUP, "birdsong": "birdsong", "traffic": "traffic"}
    keys, first = {}, [names[scene] for scene in scenes_on(page)]
    for name in first[:-1]:  # As fast as keys can be pressed.
        page.keyboard.press(keys[name]) if name in keys else type_class(page, name)
        keys.setdefault(name, str(len(keys) + 1))
    page.keyboard.press("0")
    expect(page.locator("#saved")).to_contain_text("12 windows saved")
    page.keyboard.press("u")
    expect(page.locator("#saved")).to_contain_text("11 windows saved")
    page.keyboard.press("s")
    expect(page.locator("#saved")).to_contain_text("1 skipped")
    assert page.locator(".verdict").all_inner_texts() == [*first[:-1], "Skipped"]
    assert page.locator("script").count() == 1
    page.keyboard.press("g")  # A skipped window shows no guess, so there is none to accept.
    page.keyboard.press("ArrowLeft")
    expect(page.locator(f"{CHOSEN} .verdict")).to_have_text(first[-2])
    assert page.locator(".verdict").last.inner_text() == "Skipped"
    answered = set(page.locator(".file").all_inner_texts())

    server.kill()
    server.wait()
    page.keyboard.press("1")
    expect(page.get_by_role("alert")).to_contain_text("The server has stopped")
    assert soundscene.read_dataset(table).labels == first[:-1]

    server, page = serve(1280)
    expect(page.locator("#saved")).to_contain_text("11 windows saved in labels.csv, 1 skipped")
    assert answered.isdisjoint(page.locator(".file").all_inner_texts())
    second = [names[scene] for scene in scenes_on(page)]
    expect(page.locator(f"{CHOSEN} .guess")).to_contain_text(second[0])
    for key in ["g", *(keys[name] for name in second[1:])]:
        page.keyboard.press(key)
    expect(page.locator("#meaning")).to_contain_text("Tested on 23 windows")
    expect(page.locator("#meaning")).to_contain_text("harder than usual")
    if sys.platform != "win32":
        server.send_signal(signal.SIGINT)
        assert server.wait(60) == 0

    assert soundscene.read_dataset(table).labels == first[:-1] + second
    run("train", table, "-o", card.parent / "a.scene", "--no-evaluate")
    model = soundscene.load(card.parent / "a.scene")
    assert list(model.predict(sorted(card.glob("rain*")))) == [MARKUP] * 4


def test_on_a_phone_it_all_works_by_touch(serve, card):
    table, (_, page) = card.parent / "labels.csv", serve(360)
    expect(page.locator("img").last).to_have_js_property("naturalHeight", 125)
    page.locator(".picture").nth(1).click()
    expect(page.locator(f"{CHOSEN}.playing")).to_have_count(1)
    page.get_by_label("Class", exact=True).fill(f"wren; {'long' * 20}")
    page.get_by_role("button", name="Add").click()
    expect(page.locator(".verdict").nth(1).locator(".class")).to_have_count(2)
    for name in ("background", "wren"):  # The second takes the first one's place.
        page.locator("#chips").get_by_text(name).click()
    page.get_by_label("Rename wren").click()
    page.keyboard.type("robin\n")
    expect(page.locator(f"{CHOSEN} .verdict")).to_have_text("robin")
    assert soundscene.read_dataset(table).labels == [{"robin", "long" * 20}, "robin"]
    assert page.evaluate("document.documentElement.scrollWidth") == 360

    table.write_text(table.read_text().replace("robin", "dunnock"))
    expect(page.locator(f"{CHOSEN} .verdict")).to_have_text("dunnock")
    example = page.inner_text(f"{CHOSEN} .file")
    page.get_by_role("button", name="More like it").click()
    expect(page.locator("h1")).to_have_text("More like this one")
    assert page.locator(".file").first.inner_text() == example
