"""Following a peak that moves, from rewards alone."""

from dataclasses import dataclass

import numpy as np

from dcfsim_agents.agent import Agent, Observation
from dcfsim_agents.checks import check_number
from dcfsim_agents.scales import LogScale, middle, octaves

# The priors. Amplitudes are in log reward, and distances in octaves of the window.
SPACING = 1 / 3  # of the peak's possible positions
REACH = 2.5  # of a typical move
SHARPNESS = (0.02, 0.05, 0.12, 0.3)  # about the loss one octave from the peak
SKEW = 4 / 3  # the narrow side falls faster than the wide one
MAX_LOSS = 1.2
LEVEL_JUMPS = (0.03, 0.3)  # how far the peak's height moves when its position does
NOISES = (0.015, 0.04, 0.12)
MISFIT = 0.2  # of the loss: far from the peak the assumed shape is only a sketch
LEVEL_DRIFT = 0.2  # of the noise, in a step
FREEDOM = 9  # degrees, of the errors' Student's t: one odd step should not overturn everything
SWITCH = 1e-4  # the chance in a step that the kind of peak changes


@dataclass(eq=False)
class Tracker(Agent):
    """A Bayes filter over the peak's position, for each of a few kinds of peak and levels of noise.

    Each cell of that grid also holds a normal belief about the peak's height. A drop in reward tells how far
    the peak has moved, and one probe tells which way. It sees neither the station count nor the channel. The
    method is this project's own.

    Args:
        move_probability: That the peak moves before a step.
        optimism: Standard deviations added to each window's mean.
    """

    move_probability: float = 0.05
    optimism: float = 0.8

    def start(self) -> None:
        check_number("move_probability", self.move_probability, 1e-6, 0.999)
        check_number("optimism", self.optimism, 0)
        windows = np.array([octaves(window) for window in self.windows])
        peaks = np.arange(windows.min() - 1, windows.max() + 1 + SPACING / 2, SPACING)
        kinds = np.meshgrid(SHARPNESS, LEVEL_JUMPS, NOISES)
        sharpness, self._jump, self._noise = (kind.reshape(-1, 1) for kind in kinds)
        # By window, kind and peak. Far on the wide side the reward halves with each octave.
        ratio = 2 ** (windows[:, None, None] - peaks)
        bowl = (ratio - 1 + (ratio**-SKEW - 1) / SKEW) * 4 / (1 + SKEW)
        self._loss = np.minimum(np.log1p(sharpness * bowl), MAX_LOSS)
        self._moves = np.exp(-(((peaks[:, None] - peaks) / REACH) ** 2) / 2)
        self._moves /= self._moves.sum(axis=1, keepdims=True)
        # An octave above the middle, so that the first probe is wider: only narrow windows hold a false peak.
        central = np.exp(-(((peaks - peaks.mean() - 1) / REACH) ** 2) / 2)
        self._belief = np.tile(central / central.sum() / len(sharpness), (len(sharpness), 1))
        self._height = np.zeros_like(self._belief)
        self._variance = np.full_like(self._belief, 100)
        self._log = LogScale()
        self._window = middle(self.windows)

    def act(self, observation: Observation) -> int:
        return self._window

    def learn(self, observation: Observation, action: int, reward: float) -> None:
        loss = self._loss[self.windows.index(action)]
        seen = self._log(reward) + loss
        moved = self._belief @ self._moves
        moved_height = (self._belief * self._height) @ self._moves / moved
        moved_square = (self._belief * (self._variance + self._height**2)) @ self._moves / moved
        # Axis 0: the peak stayed, or it moved.
        prior = np.stack([self._belief * (1 - self.move_probability), moved * self.move_probability])
        height = np.stack([self._height, moved_height])
        stayed_variance = self._variance + (LEVEL_DRIFT * self._noise) ** 2
        variance = np.stack([stayed_variance, moved_square - moved_height**2 + self._jump**2])
        total = variance + self._noise**2 + (MISFIT * loss) ** 2
        error = seen - height
        weight = prior * (1 + error**2 / (FREEDOM * total)) ** (-(FREEDOM + 1) / 2) / np.sqrt(total)
        height += variance / total * error
        variance *= 1 - variance / total

        belief = weight.sum(axis=0)
        share = weight / belief
        self._height = (share * height).sum(axis=0)
        self._variance = (share * (variance + (height - self._height) ** 2)).sum(axis=0)
        belief /= belief.sum()
        self._belief = belief + SWITCH * belief.mean(axis=0) + 1e-30
        self._choose()

    def _choose(self) -> None:
        belief = self._belief.ravel()
        rewards = (self._height - self._loss).reshape(len(self.windows), -1)
        mean = rewards @ belief / belief.sum()
        spread = np.sqrt((rewards - mean[:, None]) ** 2 @ belief)
        self._window = self.windows[(mean + self.optimism * spread).argmax()]
