import numpy as np
import pytest
import soundfile

from soundscene import UsageError, read_dataset
from soundscene.data.synthetic import SCENES, scene, write_card, write_scenes


def test_the_demo_is_a_data_set_of_several_recordings_a_scene(tmp_path):
    write_scenes(tmp_path)
    dataset = read_dataset(tmp_path)
    assert (len(dataset.clips), len(set(dataset.groups))) == (105, 35)
    assert set(dataset.labels) == set(SCENES)
    info = soundfile.info(dataset.clips[0])
    assert (info.duration, info.samplerate, info.subtype) == (3, 16_000, "PCM_16")


@pytest.mark.parametrize("name", SCENES)
@pytest.mark.parametrize(("seconds", "rate"), [(0.05, 8000), (1, 44_100)])
def test_a_seed_fixes_a_scene_of_any_length_and_rate(name, seconds, rate):
    one, same, other = (scene(name, seconds, rate, np.random.default_rng(s)) for s in (0, 0, 1))
    assert one.shape == (seconds * rate,)
    assert 0 < np.abs(one).max() < 1
    assert np.array_equal(one, same)
    assert not np.array_equal(one, other)


def test_level_does_not_tell_the_scenes_apart():
    rng = np.random.default_rng(0)
    levels = np.array([[scene(name, 0.5, 8000, rng).std() for _ in range(12)] for name in SCENES])
    assert levels.min(axis=1).max() < levels.max(axis=1).min()


def test_an_unknown_scene_is_refused():
    with pytest.raises(UsageError, match=r"one of birdsong, .* got 'moon'"):
        scene("moon", 1, 8000, np.random.default_rng(0))


def test_the_card_has_a_few_labels_and_keeps_those_that_were_added(tmp_path):
    card, table = write_card(tmp_path)
    assert len(list(card.iterdir())) == 48
    assert list(read_dataset(table).class_counts().values()) == [4] * 4
    table.write_text(edited := table.read_text().replace("rain", "hail"))
    write_card(tmp_path)
    assert table.read_text() == edited
