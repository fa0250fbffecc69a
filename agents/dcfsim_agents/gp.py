"""Upper confidence bounds on a Gaussian process, which carries one station count's lesson over to others."""

import math
from dataclasses import dataclass

import numpy as np

from dcfsim_agents.agent import Agent, Observation
from dcfsim_agents.checks import check_number
from dcfsim_agents.posterior import MISFIT, Floats, Posterior
from dcfsim_agents.scales import LogScale, middle, octaves

FIRST_NOISE = 0.03  # of log reward, until repeated plays have measured it
NOISE_STEPS = 30  # how many repeats the estimate of the noise remembers
SURPRISE = 4  # standard deviations: more than this is a change, not noise
PATIENCE = (1, 3, 9, 16)  # steps until a choice is reviewed, by how often it has been confirmed
REACH = 3.0  # octaves from the best window at which optimism has faded: far probes are dear
LEAN = 0.001  # log reward an octave. Of equal windows try the wider: only narrow ones hold a false peak
DISTRUST = 3.0  # an untried wider window's bonus, by the share of airtime beyond a third that collides


@dataclass(slots=True)
class _Streak:
    """Steps in a row at one count and window. The posterior takes them as one observation."""

    stations: int
    window: int
    steps: int = 0
    reward: float = 0.0
    speed: float = 0.0


@dataclass(eq=False)
class GaussianProcess(Agent):
    optimism: float = 1.0  # standard deviations added to each window's mean

    def start(self) -> None:
        check_number("optimism", self.optimism, 0)
        self.posterior = Posterior(self.windows)
        self._log = LogScale()
        self._octaves = np.array([octaves(window) for window in self.windows])
        self._nearness = np.exp(-(((self._octaves[:, None] - self._octaves) / REACH) ** 2) / 2)
        self._untried: dict[int, Floats] = {}  # by station count
        self._stations, self._window, self._confirmed = 0, middle(self.windows), 0
        self._unread: tuple[int, int, int, float] | None = None
        self._streak: _Streak | None = None
        self._previous = (0, 0, 0.0)
        self._noise, self._repeats = FIRST_NOISE**2, 1
        self._first_speed = self._speed = 0.0

    def act(self, observation: Observation) -> int:
        self._read(observation)
        stations, streak = observation.stations, self._streak
        if not stations or streak is None:
            return self._window
        if stations == self._stations and streak.steps < PATIENCE[self._confirmed]:
            return self._window
        self._close_streak()
        window = self._choose(observation, streak)
        confirmed = (stations, window) == (self._stations, self._window)
        self._confirmed = min(self._confirmed + 1, len(PATIENCE) - 1) if confirmed else 0
        self._stations, self._window = stations, window
        return window

    def learn(self, observation: Observation, action: int, reward: float) -> None:
        self._read(observation)
        if observation.stations:
            self._unread = (observation.step, observation.stations, action, reward)

    def _choose(self, observation: Observation, latest: _Streak) -> int:
        mean, deviation = self.posterior.predict(observation.stations)
        playing = self.windows.index(latest.window)
        best = mean.argmax() if mean.max() > mean[playing] + MISFIT else playing
        bonus = self._nearness[best] * deviation
        if observation.stations == latest.stations:
            # The longer a choice has stood, the longer a better one would pay.
            bonus *= 1 + latest.steps / PATIENCE[-1] / 2
            # On a channel that is mostly collisions, what other counts taught is probably wrong here.
            if (excess := observation.last.get("collision_share", 0) - 1 / 3) > 0:
                bonus += (
                    DISTRUST * excess * self._untried[latest.stations] * (self._octaves > self._octaves[best])
                )
        return self.windows[int((mean + LEAN * self._octaves + self.optimism * bonus).argmax())]

    def _read(self, observation: Observation) -> None:
        """Take in the latest reward, now that its step's measurements have come."""
        if self._unread is None:
            return
        step, stations, window, reward = self._unread
        self._unread = None
        if observation.step == step + 1:
            self._measure_speed(observation)
        value = self._log(reward)
        jump = self._jump(stations, window, value - self._speed)
        if self._streak and (jump or (self._streak.stations, self._streak.window) != (stations, window)):
            self._close_streak()
        if jump:
            self.posterior.unsettle(jump)
            self._confirmed = 0
        if self._streak is None:
            self._streak = _Streak(stations, window)
            self._untried.setdefault(stations, np.ones_like(self._octaves))[self.windows.index(window)] = 0
        self._streak.steps += 1
        self._streak.reward += value
        self._streak.speed += self._speed

    def _measure_speed(self, observation: Observation) -> None:
        """Throughput while the channel succeeds: it follows the stations' rates, and not the window."""
        last = observation.last
        throughput, share = last.get("throughput_mbps", 0), last.get("success_share", 0)
        if throughput > 0 and share > 0:
            self._first_speed = self._first_speed or throughput / share
            self._speed = math.log(throughput / share / self._first_speed)

    def _jump(self, stations: int, window: int, value: float) -> float:
        """The change from the previous step if that played the same and noise cannot explain it, else 0."""
        previous, self._previous = self._previous, (stations, window, value)
        if previous[:2] != (stations, window):
            return 0
        change = value - previous[2]
        limit = SURPRISE**2 * self._noise + 1e-4
        self._repeats = min(self._repeats + 1, NOISE_STEPS)
        self._noise += (min(change**2 / 2, limit) - self._noise) / self._repeats
        return change if change**2 / 2 > limit else 0

    def _close_streak(self) -> None:
        if streak := self._streak:
            steps = streak.steps
            means = streak.speed / steps, streak.reward / steps
            self.posterior.observe(streak.stations, streak.window, *means, self._noise / steps, steps)
            self._streak = None
