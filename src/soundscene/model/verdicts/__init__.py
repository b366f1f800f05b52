"""From scores over time to probabilities, scenes and events."""
