"""Agents that choose a contention window. They need NumPy, and nothing from the simulator."""

from dcfsim_agents.agent import WINDOWS, Action, Agent, Observation
from dcfsim_agents.bandits import Thompson, Ucb
from dcfsim_agents.baselines import Fixed, Random, Standard
from dcfsim_agents.checks import AgentError
from dcfsim_agents.epsilon import EpsilonGreedy
from dcfsim_agents.gp import GaussianProcess
from dcfsim_agents.idle_sense import IdleSense
from dcfsim_agents.registry import AGENTS, make
from dcfsim_agents.tracker import Tracker
from dcfsim_agents.tree import Tree

__all__ = [
    "AGENTS",
    "WINDOWS",
    "Action",
    "Agent",
    "AgentError",
    "EpsilonGreedy",
    "Fixed",
    "GaussianProcess",
    "IdleSense",
    "Observation",
    "Random",
    "Standard",
    "Thompson",
    "Tracker",
    "Tree",
    "Ucb",
    "make",
]
