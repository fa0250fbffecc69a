"""What the `gp` agent believes about log reward, as a function of the window and the station count.

    log reward = f(log₂ window − b·log₂ stations) + g(log₂ stations) + c·log link speed + level + noise

f and g are Gaussian processes, each written as a short Fourier series with Gaussian weights. That makes the
posterior a Kalman filter of fixed size, whatever the number of steps, and lets old evidence fade. One filter
runs for each slope b and each pace at which the level drifts, weighted by its marginal likelihood.
"""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from dcfsim_agents.scales import octaves

Floats = NDArray[np.float64]

# The priors. Amplitudes are standard deviations of log reward; lengths are in octaves.
SLOPES = (0.0, 0.5, 0.75, 1.0, 1.25)
DRIFTS = (0.001, 0.03)  # of the level, in a step
WINDOW_AMPLITUDE, WINDOW_LENGTH, WINDOW_TERMS = 0.4, 3.0, 9
COUNT_AMPLITUDE, COUNT_LENGTH, COUNT_TERMS = 0.1, 3.0, 3
PERIOD = 20.0  # of the series: well above the 15 octaves that windows can span
MEMORY_STEPS = 20_000  # after which evidence about f and g has faded
MISFIT = 0.01  # what the formula above misses, however often a window is played
MAX_DOUBT = 30.0  # in log likelihood: a beaten hypothesis can come back when the network changes

_SLOPE, _DRIFT = (grid.ravel() for grid in np.meshgrid(SLOPES, DRIFTS))
_LEVEL, _SPEED = 0, 1  # their places in the state; a trend in the count and the series' weights follow


def _series(position: Floats, amplitude: float, length: float, terms: int) -> Floats:
    """Features whose inner product is a Matérn 5/2 kernel."""
    frequency = 2 * np.pi * np.arange(1, terms + 1) / PERIOD
    power = (5 / length**2 + frequency**2) ** -3
    angle = position[..., None] * frequency
    weight = amplitude * np.sqrt(power / power.sum())
    return np.concatenate([weight * np.cos(angle), weight * np.sin(angle)], axis=-1)


@lru_cache(maxsize=512)
def _features(windows: tuple[int, ...], stations: int) -> Floats:
    """By hypothesis, window and weight. The link speed is left at 0, which is the latest."""
    shift = np.array([octaves(window) for window in windows]) - _SLOPE[:, None] * math.log2(stations)
    count = np.full_like(shift, math.log2(stations))
    features = [
        np.stack([np.ones_like(count), np.zeros_like(count), COUNT_AMPLITUDE * count], axis=-1),
        _series(count, COUNT_AMPLITUDE, COUNT_LENGTH, COUNT_TERMS),
        _series(shift, WINDOW_AMPLITUDE, WINDOW_LENGTH, WINDOW_TERMS),
    ]
    return np.concatenate(features, axis=-1)


class Posterior:
    def __init__(self, windows: Sequence[int]) -> None:
        self._windows = tuple(windows)
        hypotheses, _, size = _features(self._windows, 1).shape
        self._mean = np.zeros((hypotheses, size, 1))
        self._mean[:, _SPEED] = 1
        self._covariance = np.tile(np.eye(size), (hypotheses, 1, 1))
        self._covariance[:, _LEVEL, _LEVEL] = 100
        self._growth = np.zeros_like(self._covariance)
        self._growth[:] = np.eye(size) / MEMORY_STEPS
        self._growth[:, _LEVEL, _LEVEL] = _DRIFT**2
        self._log_likelihood = np.zeros(hypotheses)
        self._weights = np.full(hypotheses, 1 / hypotheses)
        self._speed = 0.0

    @property
    def slope(self) -> float:
        return float(self._weights @ _SLOPE)

    def observe(
        self, stations: int, window: int, speed: float, reward: float, variance: float, steps: int
    ) -> None:
        """`speed` and `reward` are means of logarithms over `steps` steps; `variance` is that of the mean."""
        self._speed = speed
        features = _features(self._windows, stations)[:, self._windows.index(window), None, :].copy()
        features[:, 0, _SPEED] = speed
        self._covariance += steps * self._growth
        shared = features @ self._covariance
        total = shared @ features.mT + (variance + MISFIT**2)
        error = reward - features @ self._mean
        gain = shared.mT / total
        self._mean += gain * error
        self._covariance -= gain @ shared
        fit = self._log_likelihood - (np.log(total) + error * error / total).ravel() / 2
        self._log_likelihood = np.maximum(fit - fit.max(), -MAX_DOUBT)
        likelihood = np.exp(self._log_likelihood)
        self._weights = likelihood / likelihood.sum()

    def unsettle(self, jump: float) -> None:
        """The reward jumped for no visible reason: the level has moved, and perhaps the rest."""
        self._covariance[:, _LEVEL, _LEVEL] += jump**2

    def predict(self, stations: int) -> tuple[Floats, Floats]:
        """The mean and the standard deviation for each window, over all hypotheses."""
        features = _features(self._windows, stations).copy()
        features[:, :, _SPEED] = self._speed
        means = (features @ self._mean)[:, :, 0]
        variances = np.vecdot(features @ self._covariance, features)
        mean = self._weights @ means
        return mean, np.sqrt(self._weights @ (variances + (means - mean) ** 2))
