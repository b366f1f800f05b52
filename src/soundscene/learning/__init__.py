"""Everything that is fitted. The lowest layer that may import scikit-learn."""
