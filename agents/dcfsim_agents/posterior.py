"""What the `gp` agent believes about log reward, as a function of the window and the station count.

With n = log₂ stations and u = log₂ window − b·n:

    log reward = f(u) + n·h(u) + g(n) + c·log link speed + level + noise

f, g and h are Gaussian processes, each written as a short Fourier series with normal weights. That makes the
posterior a Kalman filter of fixed size, whatever the number of steps, and lets old evidence fade. One filter
runs for each slope b and each kind of network, weighted by its marginal likelihood.
"""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from dcfsim_agents.scales import octaves

Floats = NDArray[np.float64]

# The priors. Amplitudes are standard deviations of log reward; lengths are in octaves.
SLOPES = {0.0: -2, 0.5: -1, 0.8: 0, 1.1: 0}  # with the log of each one's prior odds
KINDS = (  # the level's drift in a step, and the amplitudes of g and h
    (0.001, 0.07, 0.01),  # steady: the count only shifts the curve
    (0.03, 0.07, 0.01),  # the reward's scale wanders
    (0.001, 0.6, 0.15),  # the count changes the curve's height and shape, as under a finite load
)
F_AMPLITUDE = 1 / 3
LENGTH = 2.5
F_TERMS, G_TERMS, H_TERMS = 9, 3, 4
PERIOD = 20.0  # of the series: well above the 15 octaves that windows can span
USUAL_STATIONS = 16  # n is counted from here
MEMORY_STEPS = 20_000  # after which evidence has faded
MISFIT = 0.01  # what the formula above misses, however often a window is played
MAX_DOUBT = 30.0  # in log likelihood: a beaten hypothesis can come back when the network changes

_SLOPE, _ODDS, _DRIFT, _G, _H = np.array([(*slope, *kind) for kind in KINDS for slope in SLOPES.items()]).T
_LEVEL, _SPEED, _F = 0, 1, slice(3, 3 + 2 * F_TERMS)  # their places among the features


def _series(position: Floats, terms: int) -> Floats:
    """Features whose inner product is a Matérn 5/2 kernel of amplitude 1."""
    frequency = 2 * np.pi * np.arange(1, terms + 1) / PERIOD
    power = (5 / LENGTH**2 + frequency**2) ** -3
    angle = position[..., None] * frequency
    weight = np.sqrt(power / power.sum())
    return np.concatenate([weight * np.cos(angle), weight * np.sin(angle)], axis=-1)


@lru_cache(maxsize=64)
def _features(windows: tuple[int, ...], stations: int) -> Floats:
    """By hypothesis, window and weight. The link speed is left for the caller to fill in."""
    n = math.log2(stations / USUAL_STATIONS)
    u = np.array([octaves(window) for window in windows]) - _SLOPE[:, None] * n
    ones = np.ones_like(u)
    features = [
        np.stack([ones, 0 * ones, _G[:, None] * n * ones], axis=-1),
        F_AMPLITUDE * _series(u, F_TERMS),
        _G[:, None, None] * _series(n * ones, G_TERMS),
        _H[:, None, None] * n * _series(u, H_TERMS),
    ]
    return np.concatenate(features, axis=-1)


class Posterior:
    def __init__(self, windows: Sequence[int]) -> None:
        self._windows = tuple(windows)
        hypotheses, _, size = _features(self._windows, USUAL_STATIONS).shape
        self._mean = np.zeros((hypotheses, size, 1))
        self._mean[:, _SPEED] = 1
        self._covariance = np.tile(np.eye(size), (hypotheses, 1, 1))
        self._covariance[:, _LEVEL, _LEVEL] = 100
        self._growth = np.full((hypotheses, size), 1 / MEMORY_STEPS)  # of each variance, in a step
        self._growth[:, _LEVEL] = _DRIFT**2
        self._speed = 0.0
        self._weigh(_ODDS)

    @property
    def slope(self) -> float:
        """The mean of b: by how many octaves the best window moves when the count doubles."""
        return float(self._weights @ _SLOPE)

    def observe(
        self, stations: int, window: int, speed: float, reward: float, variance: float, steps: int
    ) -> None:
        """`speed` and `reward` are means of logarithms over `steps` steps; `variance` is that of the mean."""
        self._speed = speed
        features = _features(self._windows, stations)[:, self._windows.index(window), None, :].copy()
        features[:, 0, _SPEED] = speed
        variances = self._variances()
        variances += steps * self._growth
        shared = features @ self._covariance
        total = shared @ features.mT + (variance + MISFIT**2)
        error = reward - features @ self._mean
        gain = shared / total
        self._mean += (gain * error).mT
        self._covariance -= np.einsum("hki,hkj->hij", gain, shared)
        self._weigh(self._log_odds - (np.log(total) + error * error / total).ravel() / 2)

    def unsettle(self, jump: float) -> None:
        """The reward has jumped by this much for no visible reason, so the level or f has changed."""
        variances = self._variances()
        variances[:, _LEVEL] += jump**2
        variances[:, _F] += min((jump / F_AMPLITUDE / 2) ** 2, 1)

    def predict(self, stations: int) -> tuple[Floats, Floats]:
        """The mean and the standard deviation for each window, over all hypotheses."""
        features = _features(self._windows, stations).copy()
        features[:, :, _SPEED] = self._speed
        means = (features @ self._mean)[:, :, 0]
        variances = np.vecdot(features @ self._covariance, features)
        mean = self._weights @ means
        return mean, np.sqrt(self._weights @ (variances + (means - mean) ** 2))

    def _variances(self) -> Floats:
        """A view of the covariances' diagonals."""
        return np.einsum("hii->hi", self._covariance)  # type: ignore[no-any-return]

    def _weigh(self, log_odds: Floats) -> None:
        self._log_odds = np.maximum(log_odds - log_odds.max(), -MAX_DOUBT)
        odds = np.exp(self._log_odds)
        self._weights = odds / odds.sum()
