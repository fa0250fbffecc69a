"""Decision trees on DataFrames: regression, classification, and policies that pick a contention window.

Names are imported on first use, so that `satisfied` does not cost pandas, nor predicting scikit-learn.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
