"""Scoring held-out predictions: metrics, a detector's trials, and the results that users read."""
