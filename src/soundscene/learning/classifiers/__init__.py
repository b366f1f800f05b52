"""Fitting one branch: the preparation of its rows, its classifier and its novelty."""
