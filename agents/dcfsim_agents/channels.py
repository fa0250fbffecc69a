"""Agents by which each access point picks its own channel."""

import math
from dataclasses import dataclass
from typing import Any

from dcfsim_agents.actions import Config, as_config, lists_of
from dcfsim_agents.agent import Agent, Observation
from dcfsim_agents.checks import check_number
from dcfsim_agents.scales import LogScale
from dcfsim_agents.trials import Trials

# All in log reward, so 0.1 is about 10%.
FIRST_DRIFT = 0.25  # how far an action's worth moves in a step, while the neighbours are still searching
SETTLING_STEPS = 5  # the drift's variance falls with the square of the time past this
OWN_DRIFT = 0.03  # of the action in use, for ever
LEAST_NOISE = 0.02
NOISE_STEP = 1.1  # the factor by which the estimate of the noise moves
LEAST_SURPRISE, SURPRISE_NOISES = 0.14, 3  # a reward that is off by less, or by fewer noises, is chance
SPILL = 0.25  # the share of a surprising loss that puts the other actions in doubt too
DITHER = 0.2  # in standard deviations; it keeps two neighbours from moving in step
UNTRIED = 1e4  # a variance


@dataclass(eq=False)
class LeastBusy(Agent):
    """Listens on each channel for a step, then stays on the one that its neighbours used least.

    This is the survey of hostapd's automatic channel selection (src/ap/acs.c), without its weighting by the
    noise floor. It ignores the reward.

    Args:
        start_steps: The scan begins at a random step before this one, as access points start one by one.
        rescan_steps: The mean time from one scan to the next. By default there is only one.
    """

    start_steps: int = 20
    rescan_steps: int | None = None

    def start(self) -> None:
        check_number("start_steps", self.start_steps, 1, whole=True)
        if self.rescan_steps is not None:
            check_number("rescan_steps", self.rescan_steps, 1, whole=True)
        channels = dict.fromkeys(as_config(action).channel for action in self.actions)
        self._channels = [channel for channel in channels if channel is not None]
        self._scan_step = float(self.rng.integers(self.start_steps))
        self._unheard: list[int] = []
        self._channel: int | None = None
        self.survey: dict[int | None, float] = {}

    def act(self, observation: Observation) -> Config:
        if self._unheard:
            self.survey[self._unheard.pop()] = _interference(observation)
            self._channel = min(self.survey, key=self.survey.__getitem__)
        elif observation.step >= self._scan_step:
            self._unheard, self.survey = self.rng.permutation(self._channels).tolist(), {}
            wait = self.rescan_steps * self.rng.uniform(0.5, 1.5) if self.rescan_steps else math.inf
            self._scan_step = observation.step + wait
        return Config(channel=self._unheard[-1] if self._unheard else self._channel)


def _interference(observation: Observation) -> float:
    """Of the time that the network itself left free, the share that others took."""
    return float(observation.last.get("neighbour_share", 0) / max(observation.last["idle_share"], 1e-9))


@dataclass(eq=False)
class ChannelBandit(Agent):
    """A bandit for a world in which the neighbours learn too. It goes by its own reward alone.

    A Kalman filter follows each action's log reward, and the agent plays the greatest mean plus a multiple of
    the doubt about it. Doubt grows fast at first and ever more slowly, so that the networks settle together.
    A sudden loss means that a neighbour has moved in, and may have left room elsewhere: doubt then jumps.

    Where there is more to choose, the filter still follows the channels. The rest starts as the scenario has
    it, and changes by brief trials. Both then go by the network's own reward even if a shared one is paid,
    since there the neighbours' trials would drown the effect of its own.

    Args:
        optimism: Standard deviations added to each action's mean.
    """

    optimism: float = 0.5

    def start(self) -> None:
        check_number("optimism", self.optimism, 0)
        self._arms = tuple(self.actions)
        self._trials: Trials | None = None
        lists = lists_of(self._configs) if self._arms == self._configs else {}
        if others := {key: values for key, values in lists.items() if key != "channel"}:
            self._trials = Trials(others, self.rng)
            self._arms = tuple(dict.fromkeys(config.channel for config in self._configs))
        self.means = [0.0] * len(self._arms)
        self._variances = [UNTRIED] * len(self._arms)
        self._log = LogScale()
        self._noise = 2 * LEAST_NOISE
        self._steps, self._last = 0, -1
        self._unread: tuple[int, float] | None = None  # the arm just played, and what it was paid

    def act(self, observation: Observation) -> Any:
        if (trials := self._trials) is None:
            return self._choose()
        if self._unread is None:
            trials.begin(observation.config)
        else:
            index, paid = self._unread
            earned = self._log(observation.last.get("reward", paid))
            if not trials.running:
                self._follow(index, earned)
            if trials.review(observation, earned):  # what the new setting gains, it gains on any channel
                self.means = [mean + (earned - self.means[index]) for mean in self.means]
        channel = self._arms[self._last] if trials.running else self._choose()
        return trials.tried._replace(channel=channel)

    def learn(self, observation: Observation, action: Any, reward: float) -> None:
        if self._trials is None:
            self._follow(self._arms.index(action), self._log(reward))
        else:
            self._unread = self._arms.index(action.channel), reward

    def _choose(self) -> Any:
        draws = self.rng.normal(self.optimism, DITHER, len(self.means)).tolist()
        scores = [
            mean + (draw if variance < UNTRIED else abs(draw)) * math.sqrt(variance)
            for mean, variance, draw in zip(self.means, self._variances, draws, strict=True)
        ]
        return self._arms[scores.index(max(scores))]

    def _follow(self, index: int, log_reward: float) -> None:
        error = log_reward - self.means[index]
        if index == self._last:  # this follows the median error, which a neighbour's move hardly shifts
            factor = NOISE_STEP if abs(error) > self._noise else 1 / NOISE_STEP
            self._noise = max(self._noise * factor, LEAST_NOISE)
        self._steps, self._last = self._steps + 1, index
        chance = max(LEAST_SURPRISE, SURPRISE_NOISES * self._noise)
        surprise = max(error**2 - chance**2, 0) if self._variances[index] < UNTRIED else 0
        doubt = (FIRST_DRIFT / (1 + self._steps / SETTLING_STEPS)) ** 2
        if error < 0:
            doubt += SPILL * surprise
        self._variances = [variance + doubt for variance in self._variances]
        variance = self._variances[index] + OWN_DRIFT**2 + SPILL * surprise
        gain = variance / (variance + self._noise**2)
        self.means[index] += gain * error
        self._variances[index] = (1 - gain) * variance
