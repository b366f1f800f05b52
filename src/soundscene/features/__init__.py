"""Pure array functions: spectrograms and their descriptors.

A spectrogram is natural-log power of shape (bands, frames), lowest band first.
"""
