"""The model file: its container, its older versions, and what it records of training."""
