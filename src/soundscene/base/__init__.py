"""Errors, atomic writing, compilation and parallel work."""
