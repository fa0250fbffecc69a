"""From what a user calls an agent to one that is ready to play."""

from dcfsim.experiments.agents.building import build_agents as build_agents
from dcfsim.experiments.agents.building import oracle_of as oracle_of
from dcfsim.experiments.agents.isolation import isolated as isolated
from dcfsim.experiments.agents.names import EXTERNAL as EXTERNAL
from dcfsim.experiments.agents.names import AgentLike as AgentLike
from dcfsim.experiments.agents.names import agent_text as agent_text
from dcfsim.experiments.agents.names import is_file as is_file
from dcfsim.experiments.agents.names import label as label
from dcfsim.experiments.agents.names import load_class as load_class
from dcfsim.experiments.agents.names import parse_agent as parse_agent
from dcfsim.experiments.agents.players import make_agent as make_agent
from dcfsim.experiments.agents.players import reset_agent as reset_agent
