"""ε-greedy, and its textbook improvements as options of one class."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from dcfsim_agents.actions import as_config, describe
from dcfsim_agents.agent import Agent, Observation
from dcfsim_agents.checks import AgentError, check_choice, check_flag, check_number

if TYPE_CHECKING:
    import pandas as pd

MAX_LOGGED = 32  # with more actions than this, Q is left out of the step log


class Coin:
    """Decides when to explore. An agent that tosses it as `EpsilonGreedy` does explores in the same steps.

    Args:
        rng: The agent's generator.
    """

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self._draws: list[float] = []

    def toss(self, probability: float, sure: bool = False) -> bool:
        """True with this probability, or always if `sure`."""
        if not self._draws:  # one draw at a time would cost as much as the rest of the decision
            self._draws = self._rng.random(256).tolist()[::-1]
        return sure or self._draws.pop() < probability


@dataclass(eq=False)
class EpsilonGreedy(Agent):
    """With probability ε a uniform action, else the first one with the greatest Q.

    See Sutton and Barto, "Reinforcement Learning: An Introduction", chapter 2. `q` and `counts` have one
    entry per action; with `per_count` they are the current count's.

    Args:
        epsilon: The probability of exploring: by default 0.1, or on a schedule 1 at first.
        estimate: Q is an action's "mean" reward, or its "last".
        step_size: With "last", Q moves this share of the way to the reward.
        schedule: "on-change" explores only for `explore_steps` after the number of stations changes.
            With "decay", ε falls to 0 over those steps.
        explore_steps: By default 3 on change, and 5 with decay.
        per_count: Keep a Q-table for each number of stations.
        keep_q: If false, Q is cleared when that number changes.
    """

    epsilon: float | None = None
    estimate: Literal["mean", "last"] = "mean"
    step_size: float | None = None
    schedule: Literal["constant", "on-change", "decay"] = "constant"
    explore_steps: int | None = None
    per_count: bool = False
    keep_q: bool = True

    def start(self) -> None:
        self._check()
        constant = self.schedule == "constant"
        self._epsilon = self.epsilon if self.epsilon is not None else 0.1 if constant else 1.0
        self._explore_steps = self.explore_steps or (3 if self.schedule == "on-change" else 5)
        self._step_size = self.step_size or (1.0 if self.estimate == "last" else None)
        self._actions = actions = tuple(self.actions)
        self._columns = [f"q[{describe(action)}]" for action in actions] if len(actions) <= MAX_LOGGED else []
        self._tables: dict[int | None, tuple[list[float], list[int]]] = {}
        self._stations: int | None = None
        self._since_change = 0
        self._coin = Coin(self.rng)
        self._acted = self._learned = False
        self.q, self.counts = self._blank()
        self.explored = False
        self.accumulated_reward = 0.0

    def explore(self) -> Any:
        """A uniform action."""
        return self._actions[self.rng.integers(len(self._actions))]

    def exploit(self) -> Any:
        """The first action with the greatest Q."""
        return self._actions[self.q.index(max(self.q))]

    def act(self, observation: Observation) -> Any:
        if observation.stations != self._stations:
            self._count_changed(observation.stations)
        epsilon = self._epsilon if self.schedule == "constant" else self._scheduled_epsilon()
        self._acted = True
        self.explored = self._coin.toss(epsilon, not self._learned)
        return self.explore() if self.explored else self.exploit()

    def learn(self, observation: Observation, action: Any, reward: float) -> None:
        if observation.stations != self._stations:
            self._count_changed(observation.stations)
        index = self._actions.index(action)
        self.counts[index] += 1
        self.q[index] += (reward - self.q[index]) * (self._step_size or 1 / self.counts[index])
        self._since_change += 1
        self._learned = True
        if self._acted:  # a warm start's rewards were earned by somebody else
            self.accumulated_reward += reward

    def log(self) -> dict[str, bool | float]:
        columns = {"explored": self.explored, "accumulated_reward": self.accumulated_reward}
        columns.update(zip(self._columns, self.q, strict=False))
        return columns

    def q_table(self) -> "pd.DataFrame":
        """Q and the number of plays, by action, and by station count too with `per_count`."""
        import pandas as pd

        actions = [
            {name: value for name, value in as_config(action)._asdict().items() if value is not None}
            for action in self._actions
        ]
        rows = [
            {"stations": stations, **settings, "q": value, "plays": plays}
            for stations, (q, counts) in (self._tables or {None: (self.q, self.counts)}).items()
            for settings, value, plays in zip(actions, q, counts, strict=True)
        ]
        table = pd.DataFrame(rows)
        if not self.per_count:
            return table.drop(columns="stations")
        return table.sort_values("stations", kind="stable", ignore_index=True)

    def _scheduled_epsilon(self) -> float:
        left = 1 - self._since_change / self._explore_steps
        if left <= 0:
            return 0
        return self._epsilon * left if self.schedule == "decay" else self._epsilon

    def _count_changed(self, stations: int) -> None:
        self._stations, self._since_change = stations, 0
        if self.per_count:
            self.q, self.counts = self._tables.setdefault(stations, self._blank())
        elif not self.keep_q:
            self.q, self.counts = self._blank()
        self._learned = any(self.counts)  # an empty table's first action is uniform

    def _blank(self) -> tuple[list[float], list[int]]:
        return [0.0] * len(self._actions), [0] * len(self._actions)

    def _check(self) -> None:
        check_choice("estimate", self.estimate, ("mean", "last"))
        check_choice("schedule", self.schedule, ("constant", "on-change", "decay"))
        check_flag("per_count", self.per_count)
        check_flag("keep_q", self.keep_q)
        if self.epsilon is not None:
            check_number("epsilon", self.epsilon, 0, 1)
        if self.step_size is not None:
            check_number("step_size", self.step_size, 1e-6, 1)
            if self.estimate == "mean":
                raise AgentError('step_size needs estimate = "last", as in epsilon-last.')
        if self.explore_steps is not None:
            check_number("explore_steps", self.explore_steps, 1, whole=True)
            if self.schedule == "constant":
                raise AgentError('explore_steps needs schedule = "on-change" or "decay".')
        if self.per_count and not self.keep_q:
            raise AgentError("per_count keeps a Q-table for each count, so keep_q cannot be false.")
