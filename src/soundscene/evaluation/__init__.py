"""Cross-validation, metrics and the papers' experiments."""
