"""What the `gp` agent believes about log reward, as a function of the action and the station count.

With n = log₂ stations and u = log₂ window − b·n:

    log reward = level + c·log link speed + g(n) + the rule of thumb's curve + f(u) + n·h(u) + noise

and for exponential backoff s(n) stands in place of f and h. The curve, from `airtime.py`, may be deeper or
shifted. f, g, h and s are Gaussian processes, each written as a short Fourier series with normal weights.
That makes the posterior a Kalman filter of fixed size, whatever the number of steps, and lets old evidence
fade. One filter runs for each slope b and each kind of network, weighted by its marginal likelihood.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dcfsim_agents.actions import Setting
from dcfsim_agents.scales import octaves

Floats = NDArray[np.float64]
Curve = tuple[Floats, Floats] | None


class Kind(NamedTuple):
    """Standard deviations of log reward: of the level's drift in a step, and of each process."""

    drift: float
    f: float
    g: float
    h: float
    s: float
    curve: float  # by how much the rule's curve may be off: as a share of its depth, and in octaves


class ActionGains(NamedTuple):
    """The arrays are by hypothesis and action."""

    best: int
    gain: Floats  # the mean, less the best action's
    variance: Floats
    covariance: Floats  # with the best action


SLOPES = {0.0: -2, 0.5: -1, 0.8: 0, 1.1: 0}  # with the log of each one's prior odds
FREE_KINDS = (
    Kind(0.001, 0.2, 0.07, 0.01, 0.15, 0.6),  # steady: the count only shifts the curve
    Kind(0.03, 0.2, 0.07, 0.01, 0.15, 0.6),  # the reward's scale wanders
    Kind(0.001, 0.33, 0.6, 0.15, 0.3, 0.6),  # the count changes the curve's height and shape
)
# In these the rule of thumb holds.
THUMB_KINDS = Kind(0.001, 0.01, 0.05, 0.003, 0.03, 0.3), Kind(0.03, 0.01, 0.15, 0.003, 0.03, 0.3)
LENGTH = 2.5  # of the processes, in octaves
F_TERMS, G_TERMS, H_TERMS = 9, 3, 4
PERIOD = 20.0  # of the series: well above the 15 octaves that windows can span
USUAL_STATIONS = 16  # n is counted from here
MEMORY_STEPS = 20_000  # after which evidence has faded
MISFIT = 0.01  # what the formula above misses, however often a window is played
TIE = MISFIT / 5  # a smaller gain is no reason to change the window
MAX_DOUBT = 30.0  # in log likelihood: a beaten hypothesis can come back when the network changes

_SLOPE, _ODDS, _THUMB, _DRIFT, _F, _G, _H, _S, _CURVE = np.array(
    [(*slope, 0, *kind) for kind in FREE_KINDS for slope in SLOPES.items()]
    + [(1, 0, 1, *kind) for kind in THUMB_KINDS]
).T
# Places among the features.
_LEVEL, _SPEED, _DEPTH, _SHIFT = range(4)
_SHAPE, _BACKOFF = slice(5, 5 + 2 * F_TERMS), slice(-2 - 2 * G_TERMS, None)


def _series(position: Floats, terms: int) -> Floats:
    """Features whose inner product is a Matérn 5/2 kernel of amplitude 1."""
    frequency = 2 * np.pi * np.arange(1, terms + 1) / PERIOD
    power = (5 / LENGTH**2 + frequency**2) ** -3
    angle = position[..., None] * frequency
    weight = np.sqrt(power / power.sum())
    return np.concatenate([weight * np.cos(angle), weight * np.sin(angle)], axis=-1)


@lru_cache(maxsize=64)
def _features(actions: tuple[Setting, ...], stations: int) -> Floats:
    """By hypothesis, action and weight. What comes from measurements is left for the caller to fill in."""
    n = math.log2(stations / USUAL_STATIONS)
    fixed = np.array([[isinstance(action, int)] for action in actions])
    u = np.array([octaves(each) if isinstance(each, int) else 0 for each in actions]) - _SLOPE[:, None] * n
    ones = np.ones_like(u)[..., None]
    f, g, h, s = (amplitude[:, None, None] for amplitude in (_F, _G, _H, _S))
    by_count = _series(np.array(n), G_TERMS)
    features = [
        ones * [1, 0, 0, 0],
        ones * g * n,
        np.where(fixed, f * _series(u, F_TERMS), 0),
        np.where(fixed, h * n * _series(u, H_TERMS), 0),
        ones * g * by_count,
        np.where(fixed, 0, s * [1, n / 2, *by_count]),
    ]
    return np.concatenate(features, axis=-1)


class Posterior:
    """A belief about the log reward of each action, at any station count.

    Args:
        actions: Fixed windows, and at most one pair for exponential backoff.
    """

    def __init__(self, actions: Sequence[Setting]) -> None:
        self._actions = tuple(actions)
        hypotheses, _, size = _features(self._actions, USUAL_STATIONS).shape
        self._mean = np.zeros((hypotheses, size, 1))
        self._mean[:, [_SPEED, _DEPTH]] = 1
        self._covariance = np.tile(np.eye(size), (hypotheses, 1, 1))
        self._variances()[:, _LEVEL] = 100
        self._variances()[:, [_DEPTH, _SHIFT]] = _CURVE[:, None] ** 2
        self._growth = self._variances().clip(0, 1) / MEMORY_STEPS  # of each variance, in a step
        self._growth[:, _LEVEL] = _DRIFT**2
        self._log_odds = _ODDS
        self.trust = -math.inf  # the log prior odds that the rule of thumb holds

    @property
    def slope(self) -> float:
        """The mean of b: by how many octaves the best window moves when the count doubles."""
        return float(self.weights() @ _SLOPE)

    def weights(self) -> Floats:
        """The probability of each hypothesis."""
        odds = np.exp(self._log_odds + np.where(_THUMB, self.trust, 0))
        return np.asarray(odds / odds.sum())

    def observe(
        self,
        stations: int,
        index: int,
        curve: Curve,
        speed: float,
        reward: float,
        variance: float,
        steps: int,
    ) -> None:
        """`speed` and `reward` are logarithms of means over `steps` steps; `variance` is that of the mean."""
        features = self._features(stations, curve)[:, index, None, :]
        features[:, 0, _SPEED] = speed
        variances = self._variances()
        variances += steps * self._growth
        shared = features @ self._covariance
        total = shared @ features.mT + (variance + MISFIT**2)
        error = reward - features @ self._mean
        gain = shared / total
        self._mean += (gain * error).mT
        self._covariance -= np.einsum("hki,hkj->hij", gain, shared)
        log_odds = self._log_odds - (np.log(total) + error * error / total).ravel() / 2
        self._log_odds = np.maximum(log_odds - log_odds.max(), -MAX_DOUBT)

    def unsettle(self, jump: float) -> None:
        """The reward has jumped by this much for no visible reason, so the level or the shape has changed."""
        variances = self._variances()
        variances[:, _LEVEL] += jump**2
        for part in (_SHAPE, _BACKOFF):
            variances[:, part] += min((1.5 * jump) ** 2, 1)

    def doubt_backoff(self, deviations: float) -> None:
        """Exponential backoff may be this many more prior deviations off, and suit few stations best."""
        self._variances()[:, _BACKOFF] += deviations**2
        self._mean[:, _BACKOFF.start + 1] -= deviations  # the weight of n

    def compare(self, stations: int, curve: Curve, playing: int) -> ActionGains:
        """Every action against the best at this count. In a tie the best is the one that is `playing`."""
        features = self._features(stations, curve)
        means = (features @ self._mean)[:, :, 0]
        mean = self.weights() @ means
        best = int(mean.argmax()) if mean.max() > mean[playing] + TIE else playing
        shared = features @ self._covariance
        with_best = (shared @ features[:, best, :, None])[:, :, 0]
        return ActionGains(best, means - means[:, best, None], np.vecdot(shared, features), with_best)

    def _features(self, stations: int, curve: Curve) -> Floats:
        features = _features(self._actions, stations).copy()
        if curve:
            features[:, :, _DEPTH], features[:, :, _SHIFT] = curve
        return features

    def _variances(self) -> Floats:
        """A view of the covariances' diagonals."""
        return np.einsum("hii->hi", self._covariance)  # type: ignore[no-any-return]
