"""From what a user calls an agent to one that is ready to play."""

from dcfsim.experiments.agents.building import build_agents, oracle_of
from dcfsim.experiments.agents.isolation import isolated
from dcfsim.experiments.agents.names import EXTERNAL, AgentLike, is_file, label, load_class, parse_agent
from dcfsim.experiments.agents.players import make_agent, reset_agent

__all__ = [
    "EXTERNAL",
    "AgentLike",
    "build_agents",
    "is_file",
    "isolated",
    "label",
    "load_class",
    "make_agent",
    "oracle_of",
    "parse_agent",
    "reset_agent",
]
