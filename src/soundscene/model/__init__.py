"""Stages, the model and its file, prediction and timelines. Nothing here learns."""
