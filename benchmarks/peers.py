"""The same jobs, done the way that other toolkits do them. Install them with the `peers` extra.

As a script, this is the librosa and scikit-learn program that labels one file in a fresh process.
"""

import sys
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def librosa_mfdwc(path: Path) -> Array:
    """MFDWC by librosa and PyWavelets."""
    import librosa
    import pywt

    samples, rate = librosa.load(path, sr=None)
    power = librosa.feature.melspectrogram(
        y=np.append(samples[0], samples[1:] - 0.97 * samples[:-1]),
        sr=rate,
        n_fft=900,
        win_length=round(0.02 * rate),
        hop_length=round(0.01 * rate),
        window="hamming",
        n_mels=60,
    )
    return _wavelet_statistics(*pywt.dwt(np.log(power + 1e-8), "haar", axis=0))


def fast_mfdwc(path: Path, mel: Callable[[Array, int], Array], dtype: str = "float32") -> Array:
    """MFDWC by the quickest chain of peers: soundfile, NumPy, and a compiled mel spectrogram."""
    import soundfile

    frames, rate = soundfile.read(path, dtype=dtype, always_2d=True)
    samples = np.add(frames[:, 0], frames[:, -1], dtype=np.float32)  # Far quicker than a mean.
    samples *= 0.5 if dtype == "float32" else -0.5 / np.iinfo(dtype).min
    samples[1:] -= 0.97 * samples[:-1]
    log_power = np.log(mel(samples, rate) + np.float32(1e-8))
    even, odd = log_power[0::2], log_power[1::2]
    return _wavelet_statistics((even + odd) * 0.5**0.5, (even - odd) * 0.5**0.5)


def sonara_mel(samples: Array, rate: int) -> Array:
    """Mel power by sonara, which is quicker with an FFT of 1,024 than with our 900."""
    import sonara

    hop = round(0.01 * rate)
    return sonara.melspectrogram(y=samples, sr=rate, n_fft=1024, hop_length=hop, n_mels=60)


def audioflux_mel(samples: Array, rate: int) -> Array:
    """Mel power by audioFlux."""
    return _audioflux_transform(rate).bft(samples, result_type=1)


def librosa_recipe(path: Path) -> Array:
    """The usual features: load, 40 MFCCs and their deltas, with librosa's defaults."""
    import librosa

    samples, rate = librosa.load(path)
    return mfcc_statistics(librosa.feature.mfcc(y=samples, sr=rate, n_mfcc=40))


def mfcc_statistics(mfcc: Array) -> Array:
    """The mean and deviation of MFCCs and of their deltas."""
    import librosa

    frames = np.vstack([mfcc, librosa.feature.delta(mfcc)])
    return np.r_[frames.mean(axis=1), frames.std(axis=1)]


def opensmile_compare(path: Path) -> Array:
    """The 6,373 ComParE 2016 functionals of openSMILE."""
    return _smile().process_file(str(path)).to_numpy()[0]


def train_pyaudioanalysis(class_folders: Sequence[Path], model: Path) -> None:
    """Train as pyAudioAnalysis's guide does: an SVM on 1 s statistics of 50 ms frames."""
    from pyAudioAnalysis.audioTrainTest import extract_features_and_train

    extract_features_and_train(list(map(str, class_folders)), 1, 1, 0.05, 0.05, "svm", str(model))


def _wavelet_statistics(coarse: Array, fine: Array) -> Array:
    frames = np.vstack([coarse, np.gradient(coarse, axis=1), fine])
    return np.r_[frames.mean(axis=1), frames.std(axis=1)]


@cache
def _audioflux_transform(rate: int) -> Any:
    import audioflux

    return audioflux.BFT(
        num=60,
        radix2_exp=10,
        samplate=rate,
        slide_length=round(0.01 * rate),
        scale_type=audioflux.type.SpectralFilterBankScaleType.MEL,
        data_type=audioflux.type.SpectralDataType.POWER,
    )


@cache
def _smile() -> Any:
    import opensmile

    return opensmile.Smile(opensmile.FeatureSet.ComParE_2016, opensmile.FeatureLevel.Functionals)


if __name__ == "__main__":
    import joblib

    print(joblib.load(sys.argv[1]).predict([librosa_recipe(Path(sys.argv[2]))])[0])
