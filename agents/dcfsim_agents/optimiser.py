"""Bayesian optimisation of one reward: when to think again, and which action is worth a try."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dcfsim_agents.actions import Setting
from dcfsim_agents.airtime import Balance
from dcfsim_agents.posterior import MISFIT, ActionGains, Floats, Posterior
from dcfsim_agents.scales import LogScale, middle, octaves

FIRST_NOISE = 1.0  # of log reward in a step of weight 1, until repeated plays have measured it
NOISE_STEPS = 30  # how many repeats the estimate of the noise remembers
SURPRISE = 4  # standard deviations: more than this is a change, not noise
PATIENCE = (1, 3, 9, 16)  # steps until a choice is reviewed, by how often it has been confirmed
HORIZON = 20  # steps for which a better action is expected to pay
PROBE_STEPS = 2  # a try is valued as if it lasted this long, since one noisy step may settle nothing
REACH = 2.5  # octaves from the best window at which optimism has faded: far probes are dear
SOFTPLUS = 0.57  # at this scale, softplus is close to the mean of the positive part of a normal variable
LEAN = 0.001  # log reward an octave. Of equal windows try the wider: only narrow ones hold a false peak


@dataclass(slots=True)
class _Streak:
    """Steps in a row at one count and action. The posterior takes them as one observation."""

    stations: int
    index: int
    steps: int = 0
    weight: float = 0.0
    reward: float = 0.0
    speed: float = 0.0


class Optimiser:
    """Plays the action with the greatest mean, unless trying another is worth more than it costs.

    Args:
        actions: Fixed windows, and at most one pair for exponential backoff. Methods name them by index.
        optimism: A factor on the uncertainty. At 0 nothing is tried for the sake of learning.
    """

    def __init__(self, actions: Sequence[Setting], optimism: float) -> None:
        self.posterior = Posterior(actions)
        self.balance, self._optimism = Balance(actions), optimism
        windows = [action for action in actions if isinstance(action, int)]
        positions = np.array([octaves(cw if isinstance(cw, int) else middle(windows)) for cw in actions])
        self._lean = LEAN * positions
        self._nearness = np.exp(-(((positions[:, None] - positions) / REACH) ** 2) / 2)
        self._nearness[:, len(windows) :] = 1  # exponential backoff is never far off
        self._log = LogScale()
        self._streak: _Streak | None = None
        self._confirmed = 0
        self._previous = (0, 0, 0.0)
        self._noise, self._repeats, self._weight = FIRST_NOISE**2, 1, 1.0

    def choose(self, stations: int, playing: int) -> int:
        """The action for the coming step, after `playing` in the last."""
        streak = self._streak
        same = streak is not None and (streak.stations, streak.index) == (stations, playing)
        if streak and same and streak.steps < PATIENCE[self._confirmed]:
            return playing
        self._close_streak()
        scores = self._scores(self.posterior.compare(stations, self.balance.curve(stations), playing))
        choice = int(scores.argmax())
        self._confirmed = min(self._confirmed + 1, len(PATIENCE) - 1) if same and choice == playing else 0
        return choice

    def best(self, stations: int, playing: int) -> int:
        """The action with the greatest mean."""
        self._close_streak()
        return self.posterior.compare(stations, self.balance.curve(stations), playing).best

    def learn(self, stations: int, index: int, reward: float, speed: float, weight: float) -> None:
        """Take in a step. The greater its `weight`, the less of its reward is chance."""
        self._weight += (weight - self._weight) / self._repeats
        jump = self._jump(stations, index, self._log(reward) - math.log(speed), weight)
        if self._streak and (jump or (self._streak.stations, self._streak.index) != (stations, index)):
            self._close_streak()
        if jump:
            self.posterior.unsettle(jump)
            self._confirmed = 0
        streak = self._streak = self._streak or _Streak(stations, index)
        streak.steps += 1
        streak.weight += weight
        streak.reward += reward
        streak.speed += speed

    def _scores(self, gains: ActionGains) -> Floats:
        """The knowledge gradient: the gain in the coming step, and in later ones from what it teaches."""
        best, gain, variance, covariance = gains
        seen = np.sqrt(variance + (self._noise / self._weight / PROBE_STEPS + MISFIT**2))
        # By how much the belief in an action's gain moves, if it is played and if the best is.
        moves = np.abs([(variance - covariance) / seen, (covariance - variance[:, [best]]) / seen[:, [best]]])
        scale = moves * (SOFTPLUS * self._optimism * self._nearness[best]) + 1e-9
        chances = self.posterior.weights()
        worth, by_best = chances @ (scale * np.logaddexp(0, gain / scale))
        worth[best] = by_best.max()
        horizon = HORIZON * min(self._optimism, 1) * (1 + self._confirmed / 3)
        return np.asarray(chances @ gain + horizon * worth + self._lean)

    def _jump(self, stations: int, index: int, value: float, weight: float) -> float:
        """The change from the previous step if that played the same and noise cannot explain it, else 0."""
        previous, self._previous = self._previous, (stations, index, value)
        if previous[:2] != (stations, index):
            return 0
        change = value - previous[2]
        square = weight * change**2 / 2
        # The fewer repeats the noise was measured on, the more it takes to be surprised.
        limit = SURPRISE**2 * (1 + 4 / self._repeats) * self._noise + weight * MISFIT**2
        self._repeats = min(self._repeats + 1, NOISE_STEPS)
        self._noise += (min(square, limit) - self._noise) / self._repeats
        return change if square > limit else 0

    def _close_streak(self) -> None:
        if streak := self._streak:
            steps, curve = streak.steps, self.balance.curve(streak.stations)
            means = math.log(streak.speed / steps), self._log(streak.reward / steps)
            self.posterior.observe(
                streak.stations, streak.index, curve, *means, self._noise / streak.weight, steps
            )
            self._streak = None
