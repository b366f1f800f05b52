"""Acoustic scene classification: small, fast classifiers with an honest accuracy.

The names in `__init__.pyi` are imported on first use, so that loading and applying a model never
imports scikit-learn.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
