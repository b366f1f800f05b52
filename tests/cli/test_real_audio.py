"""Accuracy on real recordings, where they are at hand. The benchmarks measure the larger sets."""

import json

import numpy as np
import pytest
from support import json_lines, run


def evaluated(real_data, system):
    done = run("evaluate", real_data / "esc10", "--system", system, "--json")
    [result] = json.loads(done.stdout)["results"]
    assert "official ESC-10 folds" in result["split"]
    return result


@pytest.mark.parametrize(("system", "least"), [("default", 0.92), ("hog", 0.70)])
def test_accuracy_on_esc10(real_data, system, least):
    assert evaluated(real_data, system)["accuracy"] >= least


def test_training_on_four_folds_and_predicting_the_fifth_gives_that_fold_s_score(
    real_data, tmp_path
):
    result = evaluated(real_data, "mfdwc")
    assert result["accuracy"] >= 0.80
    for path in (real_data / "esc10").glob("*/[1-4]-*.ogg"):
        (tmp_path / path.parent.name).mkdir(exist_ok=True)
        (tmp_path / path.parent.name / path.name).symlink_to(path)
    run("train", tmp_path, "-o", tmp_path / "a.scene", "--system", "mfdwc", "--no-evaluate")
    fifth = list((real_data / "esc10").glob("*/5-*.ogg"))
    lines = json_lines(run("predict", tmp_path / "a.scene", *fifth, "--format", "json").stdout)
    right = [line["label"] == path.parent.name for line, path in zip(lines, fifth, strict=True)]
    assert np.mean(right) == result["fold_accuracies"][4]
