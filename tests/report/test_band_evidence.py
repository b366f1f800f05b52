"""On data that differ only in one band, the explanations point at that band."""

import numpy as np
import pytest

from soundscene import Audio, InputError, SceneClassifier, explain

RATE, SECONDS = 8000, 2
LOW, MIDDLE, HIGH = (340, 620), (1000, 1480), (2500, 3380)
every_system = pytest.mark.parametrize("system", ["default", "mfdwc", "hog-learned"])


def noise(band, change, rng):
    """White noise of any loudness, whose `band` is 10 dB louder, or pulses at its usual power."""
    times = np.arange(SECONDS * RATE) / RATE
    samples = rng.standard_normal(len(times))
    if band:
        hertz = np.fft.rfftfreq(len(times), 1 / RATE)
        inside = np.fft.irfft(np.fft.rfft(samples) * ((band[0] <= hertz) & (hertz < band[1])))
        pulse = np.exp(1.2 * np.sin(2 * np.pi * (rng.uniform(3, 6) * times + rng.random())))
        gain = 10**0.5 if change == "level" else pulse / np.sqrt(np.mean(pulse**2))
        samples += (gain - 1) * inside
    return Audio(samples * 10 ** rng.uniform(-2, -1.5), RATE)


def trained(system, bands, change, rng, each=20):
    labels = np.arange(len(bands)).repeat(each)
    clips = [noise(bands[label], change, rng) for label in labels]
    return SceneClassifier(system).fit(clips, labels, groups=range(len(clips))).model_


def strongest_overlaps(evidence, edges, bands):
    zone = evidence.argmax()
    return any(band and band[0] < edges[zone + 1] and edges[zone] < band[1] for band in bands)


@every_system
@pytest.mark.parametrize(
    ("change", "band"), [("level", HIGH), ("modulation", MIDDLE)], ids=["level", "modulation"]
)
def test_the_one_band_that_differs_is_found_from_either_side(system, change, band):
    rng = np.random.default_rng(0)
    model = trained(system, [None, band], change, rng)
    for label, own in enumerate([None, band]):
        explanation = explain(model, noise(own, change, rng))
        assert explanation.prediction.label == label
        assert strongest_overlaps(explanation.zones, explanation.edges, [band])
        assert strongest_overlaps(model.profile.importance[label], model.profile.edges, [band])


@every_system
@pytest.mark.parametrize("change", ["level", "modulation"])
def test_each_of_several_classes_gets_its_own_band(system, change):
    rng, bands = np.random.default_rng(0), [None, LOW, MIDDLE, HIGH]
    model = trained(system, bands, change, rng)
    for label, band in list(enumerate(bands))[1:]:
        assert strongest_overlaps(model.profile.importance[label], model.profile.edges, [band])
    explanation = explain(model, noise(LOW, change, rng))
    assert explanation.prediction.label == 1
    # The clip differs from the runner-up in the runner-up's band too.
    differing = [LOW, bands[explanation.runner_up]]
    assert strongest_overlaps(explanation.zones, explanation.edges, differing)


@every_system
def test_clips_known_by_heart_lend_no_evidence_to_zones_that_never_differ(system):
    bands = [None, LOW, MIDDLE, HIGH]
    profile = trained(system, bands, "level", np.random.default_rng(0), each=12).profile
    under_every_band = profile.edges[1:] < LOW[0] - 100
    assert abs(profile.importance[:, under_every_band].mean()) < 0.25


def joined(*clips):
    return Audio(np.concatenate([clip.samples for clip in clips]), RATE)


def test_a_band_that_sounds_only_later_in_long_recordings_is_found():
    rng, bands = np.random.default_rng(0), [None, HIGH] * 5
    clips = [joined(*(noise(own, "level", rng) for own in (None, b, b, b))) for b in bands]
    classifier = SceneClassifier(settings={"window": SECONDS})
    profile = classifier.fit(clips, [0, 1] * 5, groups=range(10)).model_.profile
    assert strongest_overlaps(profile.importance[1], profile.edges, [HIGH])
    assert profile.importance[1].max() > 0.2


def test_padding_with_silence_lends_no_evidence_to_the_end_zones():
    rng = np.random.default_rng(0)

    def padded(band):
        samples = noise(band, "modulation", rng).samples
        return Audio(samples * (np.arange(len(samples)) < rng.uniform(0.6, 1.2) * RATE), RATE)

    clips = [padded(band) for band in [None, MIDDLE] * 20]
    model = SceneClassifier().fit(clips, [0, 1] * 20, groups=range(40)).model_
    for zones in (model.profile.importance[1], explain(model, padded(MIDDLE)).zones):
        assert strongest_overlaps(zones, model.profile.edges, [MIDDLE])
        assert abs(zones[[0, -1]]).max() < 0.15 * zones.max()


def test_a_mixed_recording_is_explained_by_the_windows_that_agree_with_its_label():
    rng = np.random.default_rng(0)
    model = trained("mfdwc", [None, HIGH], "level", rng)
    pieces = [noise(HIGH if piece % 4 else None, "level", rng) for piece in range(32)]
    explanation = explain(model, joined(*pieces))
    assert (explanation.prediction.label, explanation.start) == (1, SECONDS)
    assert strongest_overlaps(explanation.zones, explanation.edges, [HIGH])
    assert explanation.zones.sum() > explanation.lead > 1


def test_zones_add_up_to_the_evidence_of_the_only_descriptor(odd_model):
    explanation = explain(odd_model, noise(LOW, "level", np.random.default_rng(0)))
    [whole] = explanation.descriptors.values()
    assert explanation.zones.sum() == pytest.approx(whole, abs=1e-3)


def test_silence_has_no_explanation(odd_model):
    with pytest.raises(InputError, match="is silent"):
        explain(odd_model, Audio(np.zeros(RATE), RATE))
