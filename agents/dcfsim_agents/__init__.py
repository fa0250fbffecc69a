"""Agents that choose a window, channel, power or threshold. They need NumPy, and not the simulator."""

from dcfsim_agents.actions import WINDOWS, Action, Config, as_config, combinations
from dcfsim_agents.agent import Agent, Controller, Observation
from dcfsim_agents.bandits import Thompson, Ucb
from dcfsim_agents.baselines import Fixed, Random, Standard
from dcfsim_agents.channels import ChannelBandit, LeastBusy
from dcfsim_agents.checks import AgentError
from dcfsim_agents.coordinator import Coordinator
from dcfsim_agents.epsilon import Coin, EpsilonGreedy
from dcfsim_agents.gp import GaussianProcess
from dcfsim_agents.idle_sense import IdleSense
from dcfsim_agents.registry import AGENTS, make
from dcfsim_agents.team import Team
from dcfsim_agents.tracker import Tracker
from dcfsim_agents.tree import Tree

__all__ = [
    "AGENTS",
    "WINDOWS",
    "Action",
    "Agent",
    "AgentError",
    "ChannelBandit",
    "Coin",
    "Config",
    "Controller",
    "Coordinator",
    "EpsilonGreedy",
    "Fixed",
    "GaussianProcess",
    "IdleSense",
    "LeastBusy",
    "Observation",
    "Random",
    "Standard",
    "Team",
    "Thompson",
    "Tracker",
    "Tree",
    "Ucb",
    "as_config",
    "combinations",
    "make",
]
