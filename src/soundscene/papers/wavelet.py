"""The experiments of Waldekar and Saha, and the figures that they published.

"Wavelet transform based mel-scaled features for acoustic scene classification".
"""

from typing import NamedTuple

import numpy as np
import scipy.signal

from soundscene.audio.clips import Clip, Spectrogram
from soundscene.base.arrays import Floats
from soundscene.base.parallel import Workers
from soundscene.data.dataset import Dataset
from soundscene.features.coefficients import cepstrum, wavelet_coefficients
from soundscene.features.descriptors import Cepstrum, Descriptor, Wavelet
from soundscene.learning.corpus import Corpus
from soundscene.model.describe.analysis import Analysis, first_signal
from soundscene.model.describe.mixing import spectrogram_of
from soundscene.model.settings import Recipe
from soundscene.model.verdicts.predictions import Label
from soundscene.papers.experiment import (
    Changes,
    Claim,
    Measurements,
    check_changes,
    claims_on,
    describe_sets,
    measure,
    paper_system,
)

_SPECTROGRAM_FRAME = 0.02
_SPECTROGRAM_FLOOR = 1e-13  # About the rounding noise of 16-bit audio in one bin.


class Published(NamedTuple):
    """Accuracy in % on TUT: mean and deviation over the folds, then on the evaluation sets."""

    development_2016: tuple[float, float] | None
    development_2017: tuple[float, float] | None
    evaluation_2016: float | None = None
    evaluation_2017: float | None = None


TABLE_2 = {
    "WA": Published((62.62, 4.31), (69.66, 2.23)),
    "WA_dA": Published((76.74, 2.91), (78.23, 2.70)),
    "WD": Published((68.71, 2.50), (74.24, 1.25)),
    "WD_dD": Published((68.45, 1.05), (73.22, 1.12)),
    "W": Published((76.74, 3.02), (79.56, 2.54)),
    "W_d": Published((78.53, 3.96), (80.63, 3.44)),
    "WA_dA_WD": Published((78.62, 2.43), (80.84, 3.31)),
    "WA+WD": Published((76.67, 3.77), (79.43, 1.89)),
    "WA+WD_dD": Published((77.44, 2.97), (79.49, 1.86)),
    "WA_dA+WD": Published((78.47, 3.53), (80.45, 2.01)),
    "WA_dA+WD_dD": Published((78.90, 3.74), (80.50, 2.24)),
}
TABLE_3 = {
    "logmel": Published((65.37, 3.87), (70.98, 2.08), 67.18, 59.88),
    "mfcc": Published((71.93, 5.72), (74.46, 2.17), 73.85, 60.99),
    "nobtc": Published((75.13, 2.24), (78.58, 3.67), 78.97, 62.59),
    "mfdwc": Published((78.62, 2.43), (80.84, 3.31), 81.79, 69.88),
    "mfcc-gmm": Published((71.29, 3.81), None, 77.20, None),
    "logmel-mlp": Published(None, (75.12, 1.62), None, 61.00),
}
FIGURE_3 = ("logmel-mlp", "mfdwc")
# What the paper says of a system against a reference.
CLAIMS = {
    ("WD", "WA"): "better",
    ("WA_dA", "WD_dD"): "better",
    ("WD_dD", "WD"): "no better",
    ("WA_dA+WD_dD", "WA_dA_WD"): "very close",
    ("mfdwc", "logmel"): "better",
    ("mfdwc", "mfcc"): "better",
    ("mfdwc", "nobtc"): "better",
    ("mfdwc", "mfcc-gmm"): "better",
    ("mfdwc", "logmel-mlp"): "better",
}


class ClipFeatures(NamedTuple):
    """One window of a clip for Figure 1: its samples if it has any, and (rows, frames) features."""

    label: Label
    seconds: float
    samples: Floats | None
    features: dict[str, Floats]


class WaveletResults(NamedTuple):
    """Tables 2 and 3 on the development folds, Table 3 on any evaluation set, and Figure 1."""

    development: Measurements
    evaluation: Measurements
    clips: list[ClipFeatures]

    @property
    def claims(self) -> list[Claim]:
        """The paper's claims, on the development folds."""
        return claims_on(self.development, CLAIMS)


def run(
    development: Dataset, evaluation: Dataset | None, changes: Changes, workers: Workers, seed: int
) -> WaveletResults:
    """Run every experiment of the paper, with the `changes` in each system that has the setting."""
    names = [*TABLE_2, *TABLE_3]
    check_changes(names, changes, varied="parts")
    systems = {name: paper_system(name, changes) for name in names}
    corpus, held_out = describe_sets(development, evaluation, [*systems.values()], workers, seed)
    recipes = {name: system.recipes[0] for name, system in systems.items()}
    return WaveletResults(
        measure(corpus, [*systems.values()], workers, seed),
        measure(held_out, [systems[name] for name in TABLE_3], workers, seed) if held_out else {},
        [_clip_features(*picked, corpus.analysis, recipes) for picked in _two_clips(corpus, seed)],
    )


def _two_clips(corpus: Corpus, seed: int) -> list[tuple[Label, Clip]]:
    """Two random clips with sound, of different classes."""
    shuffled = np.random.default_rng(seed).permutation(len(corpus.clips))
    labels, clips = corpus.labels, corpus.dataset.clips
    one_per_class = {labels[i]: clips[i] for i in shuffled if corpus.clips[i].windows}
    return list(one_per_class.items())[:2]


def _clip_features(
    label: Label, clip: Clip, analysis: Analysis, recipes: dict[str, Recipe]
) -> ClipFeatures:
    signal = first_signal(clip, analysis)
    mel = spectrogram_of(analysis.view(signal, recipes["logmel"].front_end))
    seconds = mel.log_power.shape[1] / mel.frame_rate
    features = _mel_features(mel.log_power, recipes)
    if isinstance(signal, Spectrogram):
        return ClipFeatures(label, seconds, None, features)
    samples = signal.samples
    return ClipFeatures(
        label, seconds, samples, {"spectrogram": _linear(samples, seconds)} | features
    )


def _linear(samples: Floats, seconds: float) -> Floats:
    """The log power of half-overlapping Hamming frames, on a linear frequency scale."""
    frame = round(_SPECTROGRAM_FRAME * len(samples) / seconds)
    _, _, power = scipy.signal.spectrogram(
        samples, window="hamming", nperseg=frame, noverlap=frame // 2, scaling="spectrum"
    )
    return np.log(power + _SPECTROGRAM_FLOOR)


def _mel_features(log_power: Floats, recipes: dict[str, Recipe]) -> dict[str, Floats]:
    """The static coefficients of each frame, as the systems of Table 3 are set to find them."""
    mfcc, nobtc, mfdwc = (recipes[name].descriptors[0] for name in ("mfcc", "nobtc", "mfdwc"))
    assert isinstance(mfdwc, Wavelet)
    coarse, fine = wavelet_coefficients(log_power, wavelet=mfdwc.wavelet, levels=mfdwc.levels)
    return {
        "log mel": log_power,
        "MFCC, c0 = 0": _without_level(log_power, mfcc),
        "NOBTC, c0 = 0": _without_level(log_power, nobtc),
        "WA": coarse,
        "WD": fine,
    }


def _without_level(log_power: Floats, settings: Descriptor) -> Floats:
    """The cepstrum with each block's c0 at zero, since in a picture c0 drowns the rest."""
    assert isinstance(settings, Cepstrum)
    centred = [block - block.mean(axis=0) for block in np.array_split(log_power, settings.blocks)]
    return cepstrum(np.concatenate(centred), count=settings.coefficients, blocks=settings.blocks)
