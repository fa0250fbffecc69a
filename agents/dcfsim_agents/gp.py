"""Upper confidence bounds on a Gaussian process, which carries one station count's lesson over to others."""

import math
from dataclasses import dataclass

from dcfsim_agents.agent import Agent, Observation
from dcfsim_agents.checks import check_number
from dcfsim_agents.posterior import Posterior
from dcfsim_agents.scales import LogScale, middle

FIRST_NOISE = 0.03  # of log reward, until repeated plays have measured it
NOISE_STEPS = 30  # how many repeats the estimate of the noise remembers
SURPRISE = 4  # standard deviations: more than this is a change, not noise
MAX_PATIENCE = 16  # steps
GROW = 3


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
        self._window = middle(self.windows)
        self._stations = 0
        self._patience = 1
        self._learned = False
        self._unread: tuple[int, int, int, float] | None = None
        self._streak: _Streak | None = None
        self._previous = (0, 0, 0.0)
        self._noise, self._repeats = FIRST_NOISE**2, 1
        self._first_speed = self._speed = 0.0

    def act(self, observation: Observation) -> int:
        self._read(observation)
        stations = observation.stations
        waiting = self._streak is not None and self._streak.steps < self._patience
        if not stations or not self._learned or (waiting and stations == self._stations):
            return self._window
        self._close_streak()
        mean, deviation = self.posterior.predict(stations)
        window = self.windows[(mean + self.optimism * deviation).argmax()]
        # A choice that keeps being confirmed is reviewed less and less often.
        confirmed = (stations, window) == (self._stations, self._window)
        self._patience = min(GROW * self._patience, MAX_PATIENCE) if confirmed else 1
        self._stations, self._window = stations, window
        return window

    def learn(self, observation: Observation, action: int, reward: float) -> None:
        self._read(observation)
        if observation.stations:
            self._unread = (observation.step, observation.stations, action, reward)

    def _read(self, observation: Observation) -> None:
        """Take in the latest reward, now that its step's measurements have come."""
        if self._unread is None:
            return
        step, stations, window, reward = self._unread
        self._unread, self._learned = None, True
        if observation.step == step + 1:
            self._measure_speed(observation)
        value = self._log(reward)
        jump = self._jump(stations, window, value - self._speed)
        if self._streak and (jump or (self._streak.stations, self._streak.window) != (stations, window)):
            self._close_streak()
        if jump:
            self.posterior.unsettle(jump)
            self._patience = 1
        streak = self._streak = self._streak or _Streak(stations, window)
        streak.steps += 1
        streak.reward += value
        streak.speed += self._speed

    def _measure_speed(self, observation: Observation) -> None:
        """Throughput while the channel succeeds: it follows the stations' rates, and not the window."""
        throughput, share = (observation.last.get(name, 0) for name in ("throughput_mbps", "success_share"))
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
