"""Clips, labels, groups and folds from folders, tables and public sets."""
