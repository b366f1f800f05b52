"""What `train` makes of the page's table. Only the labelled windows were heard."""

import pytest
from support import run

import soundscene
from soundscene.labelling.table import LabelTable


@pytest.mark.parametrize(
    ("answers", "classes", "background"),
    [
        ({"traffic": {"traffic"}}, ["birdsong", "rain", "traffic"], None),
        ({"traffic": {"background"}}, ["background", "birdsong", "rain"], None),
        ({"traffic": {"cars", "tyres"}}, ["birdsong", "cars", "rain", "tyres"], "none"),
        (
            {"traffic": {"background"}, "rain": {"drops", "rain"}},
            ["birdsong", "drops", "rain"],
            "4 clips with no class",
        ),
    ],
)
def test_the_rest_of_a_recording_is_never_a_negative(card, answers, classes, background):
    """Each file is one scene throughout, so as a negative its rest would teach the opposite."""
    files, table, output = sorted(card.iterdir()), card.parent / "a.csv", card.parent / "a.scene"
    scenes = [file.name.split("_")[0] for file in files]
    meant = [frozenset(answers.get(scene, {scene})) for scene in scenes]
    LabelTable(table).change(
        {soundscene.Excerpt(file, 1, 2): own for file, own in zip(files, meant, strict=True)}
    )
    messages = run("train", table, "-o", output, "--no-evaluate").stderr
    model = soundscene.load(output)
    assert (model.classes, model.is_detector) == (classes, background is not None)
    assert f"Background: {background}." in messages if background else "note: only" not in messages
    assert model.analysis.window == 1
    for file, own in zip(files, meant, strict=True):
        unheard = model.classify(soundscene.Excerpt(file, 2, 3)).probabilities
        likeliest = {label for label in classes if unheard[label] > 0.5}
        assert likeliest == own & set(classes)
