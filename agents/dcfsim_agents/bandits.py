"""Upper confidence bounds and Thompson sampling, which treat the windows as unrelated arms."""

import math
from dataclasses import dataclass

from dcfsim_agents.agent import Agent, Observation
from dcfsim_agents.checks import check_flag, check_number


@dataclass(eq=False)
class _Bandit(Agent):
    """Plays each window once, then the one whose mean plus `_luck` standard errors is greatest."""

    exploration: float = 0.1  # the rewards' assumed standard deviation, as a share of their range
    discount: float = 1.0  # what is left of a reward's weight after a step
    per_count: bool = True

    def start(self) -> None:
        check_number("exploration", self.exploration, 0)
        check_number("discount", self.discount, 0.01, 1)
        check_flag("per_count", self.per_count)
        self._tables: dict[int, tuple[list[float], list[float]]] = {}
        self._least, self._greatest = math.inf, -math.inf

    def act(self, observation: Observation) -> int:
        means, weights = self._table(observation)
        if 0 in weights:
            return self.windows[weights.index(0)]
        # While all rewards are equal, any scale keeps the agent looking.
        deviation = self.exploration * (self._greatest - self._least or 1)
        scores = [
            mean + luck * deviation / math.sqrt(weight)
            for mean, weight, luck in zip(means, weights, self._luck(sum(weights)), strict=True)
        ]
        return self.windows[scores.index(max(scores))]

    def learn(self, observation: Observation, action: int, reward: float) -> None:
        means, weights = self._table(observation)
        if self.discount < 1:
            weights[:] = [weight * self.discount for weight in weights]
        index = self.windows.index(action)
        weights[index] += 1
        means[index] += (reward - means[index]) / weights[index]
        self._least, self._greatest = min(self._least, reward), max(self._greatest, reward)

    def _table(self, observation: Observation) -> tuple[list[float], list[float]]:
        key = observation.stations if self.per_count else 0
        if key not in self._tables:
            self._tables[key] = [0.0] * len(self.windows), [0.0] * len(self.windows)
        return self._tables[key]

    def _luck(self, plays: float) -> list[float]:
        raise NotImplementedError


@dataclass(eq=False)
class Ucb(_Bandit):
    """UCB1; with `discount` below 1, discounted UCB."""

    def _luck(self, plays: float) -> list[float]:
        return [math.sqrt(2 * math.log(plays))] * len(self.windows)


@dataclass(eq=False)
class Thompson(_Bandit):
    """Draws each window's mean from a normal posterior."""

    def _luck(self, plays: float) -> list[float]:
        return self.rng.standard_normal(len(self.windows)).tolist()  # type: ignore[no-any-return]
