"""One agent that plans all networks' channels and other settings from their rewards."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dcfsim_agents.agent import Controller, Observation
from dcfsim_agents.checks import check_number
from dcfsim_agents.plan_model import Floats, Ints, PlanModel
from dcfsim_agents.plans import PlanSpace

MAX_PLANS = 64  # that are remembered
MAX_WEIGHT = 20  # steps: past this, a plan's mean reward forgets the oldest
FIRST_NOISE, FIRST_REPEATS = 0.06, 5  # of a step's utility, as if that many repeats had measured it
MISFIT = 0.01
DRIFT = 0.0005  # of a utility, in a step
STARVED = 0.02  # of the best reward: the logarithm of less is mostly noise
SWITCH_COST = 0.002  # for each network that changes, so that of equal plans the one in force stays
HALF_OPTIMISM_STEPS = 60  # for each kind of setting that there is to choose
PATIENCE = 16  # the most steps between reviews of a plan
REACH = 1.01  # steps of a network's settings from the best plan: a leap that fails teaches too little
PARENTS, GENERATIONS = 12, 3


@dataclass(slots=True)
class _Record:
    rewards: Floats  # the mean, by network
    weight: int
    step: int


@dataclass(eq=False)
class Coordinator(Controller):
    """Seeks the plan with the greatest geometric mean of the networks' rewards, or mean if any is negative.

    It regresses each network's log reward on who shared its band, and plays the plan with the greatest
    upper confidence bound. It knows no positions and no formula for throughput. The method follows Baptista
    and Poloczek (2018), "Bayesian optimization of combinatorial structures": a model of pairs, searched
    by local moves.

    Args:
        optimism: Standard deviations added to a plan's mean, at first. It fades with time.
    """

    optimism: float = 1.5

    def start(self) -> None:
        check_number("optimism", self.optimism, 0)
        self._actions = tuple(self.actions)
        self._records: dict[tuple[int, ...], _Record] = {}
        self._plan: Ints = np.zeros(0, np.int64)
        self._steps = self._wait = self._patience = 0
        self._noise, self._repeats = FIRST_NOISE**2, FIRST_REPEATS

    def act(self, observation: Observation) -> dict[str, Any]:
        if not self._records:
            self._begin(observation)
        elif self._wait:
            self._wait -= 1
        else:
            plan = self._choose()
            self._patience = min(2 * self._patience + 1, PATIENCE) if (plan == self._plan).all() else 0
            self._plan, self._wait = plan, self._patience
        return self._named(self._plan)

    def learn(self, observation: Observation, action: Any, reward: Any) -> None:
        self._steps += 1
        rewards = np.array([reward[name] for name in self.networks], float)
        plan = tuple(self._actions.index(action[name]) for name in self.networks)
        record = self._records.pop(plan, None) or _Record(rewards, 0, 0)
        if record.weight:
            now, before = _utilities(np.array([rewards, record.rewards]))
            self._repeats = min(self._repeats + 1, MAX_WEIGHT)
            square = np.mean((now - before) ** 2) / (1 + 1 / record.weight)
            self._noise += (float(square) - self._noise) / self._repeats
        weight = min(record.weight + 1, MAX_WEIGHT)
        mean = record.rewards + (rewards - record.rewards) / weight
        self._records[plan] = _Record(mean, weight, self._steps)
        if len(self._records) > MAX_PLANS:
            del self._records[next(iter(self._records))]

    def best_plan(self) -> dict[str, Any]:
        """Of the plans that it remembers having played, the one that it believes to be best."""
        return self._named(self._fit()[0])

    def _named(self, plan: Ints) -> dict[str, Any]:
        return {name: self._actions[index] for name, index in zip(self.networks, plan, strict=True)}

    def _begin(self, observation: Observation) -> None:
        self._space = PlanSpace(self._actions, [observation.networks[name].config for name in self.networks])
        self._model = PlanModel(self._space.channels, self._space.bands, self._space.settings)
        self._plan = self._space.first(self.rng)
        self._parents = self._plan[None]

    def _fit(self) -> Ints:
        """Returns the plans that it remembers, the best first."""
        records = self._records.values()
        played = np.array(list(self._records))
        variances = [
            self._noise / record.weight + MISFIT**2 + (DRIFT * (self._steps - record.step)) ** 2
            for record in records
        ]
        utilities = _utilities(np.array([record.rewards for record in records]))
        self._model.fit(played, utilities, np.outer(variances, np.ones(len(self.networks))))
        return np.asarray(played[np.argsort(-self._model.predict(played)[0])])

    def _choose(self) -> Ints:
        played = self._fit()
        optimism = self.optimism / (1 + (self._steps / self._space.kinds / HALF_OPTIMISM_STEPS) ** 4)
        plans = np.vstack([self._parents, played])
        for _ in range(GENERATIONS):
            children = self._space.children(self._parents, self.rng)
            renamed = self._space.renamed(self._parents[0], self.rng)
            plans = np.unique(np.vstack([plans, children, renamed]), axis=0)
            plans = plans[self._space.distances(plans, played[0]) <= REACH]
            mean, deviation = self._model.predict(plans)
            scores = mean + optimism * deviation - SWITCH_COST * (plans != self._plan).sum(1)
            # Plans that only rename the channels score alike, and would crowd out the rest.
            order = np.argsort(-scores)
            distinct = np.sort(np.unique(mean[order].round(6), return_index=True)[1])
            plans = self._parents = plans[order[distinct[:PARENTS]]]
        return np.asarray(plans[0])


def _utilities(rewards: Floats) -> Floats:
    """Without a unit, and such that their sum ranks plans as the geometric or the plain mean does."""
    size = np.abs(rewards).max() or 1
    if (rewards < 0).any():
        return np.asarray(rewards / np.abs(rewards).mean())
    return np.asarray(np.log(np.maximum(rewards / size, STARVED)))
