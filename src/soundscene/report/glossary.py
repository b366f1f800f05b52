"""What each descriptor hears, by its title, for a reader who has not seen the manual."""

MEANINGS = {
    "mfdwc": "the shape of the spectrum, and how it varies",
    "hog": "the directions of edges in the spectrogram",
    "binary-patterns": "the fine grain of the spectrogram",
    "ripples": "harmonics and sweeps that move up or down",
    "rhythm": "how fast the loudness pulses",
    "band-covariance": "which bands rise and fall together",
    "band-coupling": "which nearby bands change at once",
    "shape-covariance": "how brightness, spread and noisiness move together",
    "texture-covariance": "how tones, onsets, clicks and glides come together",
    "background-roughness": "hums and whines in the quieter moments",
    "fluctuation": "how much the level varies",
    "MFDWC": "the wavelet paper's view of the spectrum's shape",
    "HOG": "the filter-bank paper's view of edges, band by band",
    "band statistics": "each band's level, and how it varies",
    "cepstrum": "the broad shape of the spectrum, and how it changes",
    "frames": "the spectrum at each moment",
}
