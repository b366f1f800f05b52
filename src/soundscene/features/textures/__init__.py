"""The default system's descriptors of a spectrogram as an image."""
