"""Agents that learn nothing."""

from dataclasses import dataclass

from dcfsim_agents.agent import Agent, Observation
from dcfsim_agents.checks import MAX_WINDOW, AgentError, check_number


@dataclass(eq=False)
class Fixed(Agent):
    cw: int = 15

    def start(self) -> None:
        check_number("cw", self.cw, 0, MAX_WINDOW, whole=True)

    def act(self, observation: Observation) -> int:
        return int(self.cw)


@dataclass(eq=False)
class Random(Agent):
    """A uniform window at each step: the log to learn from, since it tries everything everywhere."""

    def act(self, observation: Observation) -> int:
        return self.windows[self.rng.integers(len(self.windows))]


@dataclass(eq=False)
class Standard(Agent):
    """Exponential backoff, as stations do when nobody steers them."""

    cw_min: int = 15
    cw_max: int = 1023

    def start(self) -> None:
        check_number("cw_min", self.cw_min, 0, MAX_WINDOW, whole=True)
        check_number("cw_max", self.cw_max, 0, MAX_WINDOW, whole=True)
        if self.cw_min > self.cw_max:
            raise AgentError(f"cw_min ({self.cw_min}) must not be above cw_max ({self.cw_max}).")

    def act(self, observation: Observation) -> tuple[int, int]:
        return int(self.cw_min), int(self.cw_max)
