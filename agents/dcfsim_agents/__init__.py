"""Agents that choose a contention window. They need NumPy, and nothing from the simulator."""

from dcfsim_agents.agent import WINDOWS, Action, Agent, Observation
from dcfsim_agents.baselines import Fixed, Random, Standard
from dcfsim_agents.checks import AgentError
from dcfsim_agents.epsilon import EpsilonGreedy
from dcfsim_agents.registry import AGENTS, make

__all__ = [
    "AGENTS",
    "WINDOWS",
    "Action",
    "Agent",
    "AgentError",
    "EpsilonGreedy",
    "Fixed",
    "Observation",
    "Random",
    "Standard",
    "make",
]
