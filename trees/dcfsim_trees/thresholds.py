"""Where to put a threshold between two neighbouring values."""

import numpy as np

from dcfsim_trees.derived import Floats


def between(low: Floats, high: Floats) -> Floats:
    """Halfway, without needless digits, so that a printed rule is the very rule that the tree applies.

    Always low ≤ threshold < high. Where only missing values lie above (`high` is NaN) it is infinite.
    """
    with np.errstate(all="ignore"):
        middle = low / 2 + high / 2
        threshold = middle
        for decimals in range(15, 2, -1):
            rounded = middle.round(decimals)
            threshold = np.where(np.abs(rounded - middle) <= (high - low) / 20, rounded, threshold)
        beside = np.where(np.isfinite(low), low, np.nextafter(high, -np.inf))
    threshold = np.where(np.isfinite(threshold) & (low <= threshold) & (threshold < high), threshold, beside)
    return np.where(np.isnan(high), np.inf, threshold)
