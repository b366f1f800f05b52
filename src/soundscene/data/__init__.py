"""Labelled clips with their groups and folds, and the files that they come from."""
