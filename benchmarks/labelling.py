"""Labelling: how many labels the suggestions save, and how soon their screens come.

python -m benchmarks.labelling [--part choosing|rare|screens]
"""

import os
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from statistics import median

import numpy as np
import soundfile
import soxr
from playwright.sync_api import Page, expect, sync_playwright

import soundscene
from benchmarks import data
from benchmarks.running import SOUNDSCENE, run_parts, table
from soundscene.base.parallel import Workers
from soundscene.data.dataset import dataset_of
from soundscene.labelling.session import SCREEN
from soundscene.learning.corpus import Corpus
from soundscene.learning.outer_folds import split_of
from soundscene.learning.suggest import Candidates
from soundscene.learning.tasks.classification import Classification
from soundscene.learning.trainer import Trainer
from soundscene.model.systems import find_system

SYSTEM = find_system("default")
BY_WINDOW = find_system("default", {"window": 5, "copies": 0})
DRAWS = 3
RATE, HOURS, SCREENS = 48_000, 100, 8

Cases = list[tuple[np.ndarray, np.ndarray]]  # The clips to choose among, and their rare labels.


def choosing(_: Path) -> Iterator[str]:
    """Accuracy in % by labels per class, in five grouped folds, labelling a screen at a time."""
    rows = []
    for name, read in {"TUT 2016": data.tut2016, "ESC-50": data.esc50}.items():
        corpus = Classification().describe(replace(read(), folds=[]), [SYSTEM], Workers(), seed=0)
        classes, scores = len(set(corpus.labels)), []
        for number, (train, test) in enumerate(split_of(corpus, seed=0).folds):
            chosen = _simulate(corpus, train, 12 * classes, check=number == 0)
            rng = np.random.default_rng(number)
            draws = [rng.permutation(train) for _ in range(DRAWS)]
            picks = [[chosen[: n * classes]] for n in (4, 8, 12)]
            picks += [[draw[: n * classes] for draw in draws] for n in (4, 8, 16)]
            scores.append([np.mean([_accuracy(corpus, one, test) for one in own]) for own in picks])
        rows.append([name, *(f"{100 * score:.1f}" for score in np.mean(scores, axis=0))])
    yield table(
        ["", "4 chosen", "8 chosen", "12 chosen", "4 random", "8 random", "16 random"], rows
    )


def rare(_: Path) -> Iterator[str]:
    """The share in % of rare sounds that has been met, by the share of the clips labelled."""
    rows, shares = [], (1 / 16, 1 / 8, 1 / 4)
    for name, (corpus, cases) in {"Events": _rare_events(), "Classes": _rare_classes()}.items():
        labels, found = np.array(corpus.labels), []
        for number, (pool, wanted) in enumerate(cases):
            rng, sizes = np.random.default_rng(number), [round(s * len(pool)) for s in shares]
            orders = [_simulate(corpus, pool, sizes[-1])]
            orders += [rng.permutation(pool) for _ in range(50)]
            met = [[np.isin(wanted, labels[order[:n]]).mean() for n in sizes] for order in orders]
            found.append([*met[0], *np.mean(met[1:], axis=0)])
        rows.append([name, *(f"{100 * share:.0f}" for share in np.mean(found, axis=0))])
    header = [f"1/{1 / share:.0f} {how}" for how in ("chosen", "random") for share in shares]
    yield table(["", *header], rows)


def screens(folder: Path) -> Iterator[str]:
    """Seconds until a screen's pictures are drawn in Chromium, on 100 hours of 48 kHz WAV."""
    rows = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        for seconds in (10, 3600):
            with _archive(folder / "archive", seconds) as card:
                first, *later = _label(page, card)
            shape = f"{HOURS * 3600 // seconds:,} files of {seconds} s"
            rows.append([shape, *(f"{time:.1f}" for time in (first, median(later), max(later)))])
    yield table(["Archive", "First screen", "Later ones, median", "Slowest"], rows)


def _rare_events() -> tuple[Corpus, Cases]:
    """A forest's day in 192 windows, labelled by quarter, and two with an ESC-10 clip mixed in."""
    files, rng = sorted(data.locate("field-day").glob("*.flac")), np.random.default_rng(0)
    sounds, rates = zip(*map(soundfile.read, files), strict=True)
    usual = [half - half.mean() for sound in sounds for half in np.array_split(sound, 2)]
    mixed = []
    for clip in rng.choice(data.esc10().clips, 50, replace=False):
        under = usual[rng.integers(len(usual))]
        event = np.resize(soxr.resample(*soundfile.read(clip), rates[0]), len(under))
        mixed.append(under + event * under.std() / event.std())
    count = len(usual)
    labels = [4 * index // count for index in range(count)] + list(range(4, 54))
    dataset = dataset_of([soundscene.Audio(one, rates[0]) for one in usual + mixed], labels)
    pairs = np.arange(count, count + 50).reshape(-1, 2)
    cases = [(np.r_[:count, pair], np.take(labels, pair)) for pair in pairs]
    return Classification().describe(dataset, [BY_WINDOW], Workers(), seed=0), cases


def _rare_classes() -> tuple[Corpus, Cases]:
    """ESC-50, with ten classes at a time cut down from 40 clips to 4."""
    corpus, rng = (
        Classification().describe(data.esc50(), [BY_WINDOW], Workers(), seed=0),
        np.random.default_rng(0),
    )
    labels, cases = np.array(corpus.labels), []
    for classes in np.unique(labels).reshape(10, 5).T:
        kept = [rng.permutation(np.flatnonzero(labels == name))[:4] for name in classes]
        cases.append((np.concatenate([np.flatnonzero(~np.isin(labels, classes)), *kept]), classes))
    return corpus, cases


def _simulate(corpus: Corpus, pool: np.ndarray, count: int, check: bool = False) -> np.ndarray:
    """The clips in the order in which they would be labelled.

    `suggest` would describe the clips anew for each screen, so this calls what it calls, and can
    `check` that the two agree.
    """
    pool = np.array([index for index in pool if corpus.clips[index].windows])
    rows = [np.concatenate(corpus.clips[index].rows[0]).mean(axis=0) for index in pool]
    candidates, order = Candidates(rows, SYSTEM, corpus.analysis, seed=0), []
    labels = [None] * len(pool)
    while len(order) < count:
        order += (screen := candidates.choose(labels, SCREEN))
        if check and len(order) >= count:
            clips = [corpus.dataset.clips[index] for index in pool]
            assert screen == soundscene.suggest(clips, labels, SCREEN)
        for place in screen:
            labels[place] = frozenset([corpus.labels[pool[place]]])
    return pool[order[:count]]


def _accuracy(corpus: Corpus, train: np.ndarray, test: np.ndarray) -> float:
    model = Trainer(corpus, train.tolist(), seed=0).model(SYSTEM)
    verdicts = zip(list(map(model.verdict, corpus.scored_by(model, test))), test, strict=True)
    return float(np.mean([one.label == corpus.labels[index] for one, index in verdicts]))


@contextmanager
def _archive(folder: Path, seconds: int) -> Iterator[Path]:
    """Hard links to a few files of real sound, so that 35 GB take little room."""
    clips = sorted(data.locate("field-day").glob("*.flac"))
    sounds = [soxr.resample(*soundfile.read(clip, dtype="int16"), RATE) for clip in clips]
    (card := folder / "card").mkdir(parents=True)
    originals = [folder / f"{n}.wav" for n in range(len(sounds) if seconds == 10 else 1)]
    for number, path in enumerate(originals):
        samples = np.resize(np.concatenate(sounds[number:]), seconds * RATE)
        soundfile.write(path, samples, RATE)
    for number in range(HOURS * 3600 // seconds):
        name = time.strftime("%Y%m%d_%H%M%S.wav", time.gmtime(1.7e9 + number * 6 * seconds))
        os.link(originals[number % len(originals)], card / name)
    try:
        yield card
    finally:
        shutil.rmtree(folder)


def _label(page: Page, card: Path) -> Sequence[float]:
    """The wait for each screen, from the command's start or from the key, with an empty cache."""
    arguments = [card, "-o", card.parent / "labels.csv", "--cache", card.parent / "cache"]
    began, waits = time.perf_counter(), []
    with subprocess.Popen([*SOUNDSCENE, "label", *arguments], stdout=subprocess.PIPE) as server:
        try:
            page.goto(server.stdout.readline().decode())
            for screen in range(1, SCREENS + 1):
                expect(page.locator("#windows li .verdict:not(:has(.class))")).to_have_count(SCREEN)
                page.evaluate("Promise.all([...document.images].map(one => one.decode()))")
                waits.append(time.perf_counter() - began)
                for number in range(SCREEN):  # The names are arbitrary: only time is measured.
                    page.keyboard.type(f"\nclass {number % 4}\n")
                    page.wait_for_timeout(400)
                expect(page.locator("#saved")).to_contain_text(f"{screen * SCREEN} windows")
                began = time.perf_counter()
                page.keyboard.press("n")
        finally:
            server.send_signal(signal.SIGINT)
    return waits


if __name__ == "__main__":
    run_parts([choosing, rare, screens], __doc__)
