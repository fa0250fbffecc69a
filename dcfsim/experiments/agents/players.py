"""The player of one run: an agent, or with several networks a team of its copies and the networks' own."""

import copy
from collections import Counter

import numpy as np

from dcfsim.actions import allowed_configs, allowed_windows, steered
from dcfsim.errors import InputError, suggest
from dcfsim.experiments.agents.building import build_agents, own_agents
from dcfsim.experiments.agents.names import AgentLike
from dcfsim.experiments.best_plan import BestPlan
from dcfsim.experiments.oracle import Oracle
from dcfsim.refusals import as_input_error
from dcfsim.scenario.schema import Scenario
from dcfsim.scenario.streams import Stream, generator
from dcfsim_agents import Agent, Controller, Team


def make_agent(scenario: Scenario, agent: AgentLike | None, seed: int, engine: str) -> Agent | None:
    """An object is reset and played in place, so that its owner can read what it learned."""
    chosen = scenario.agent.name if agent is None else agent
    agents = build_agents(scenario, [] if chosen is None else [chosen])
    return reset_agent(agents[0] if agents else None, scenario, seed, engine)


@as_input_error()
def reset_agent(agent: Agent | None, scenario: Scenario, seed: int, engine: str) -> Agent | None:
    """Reset, and ready for `Episode.rows`. None if no network has an agent."""
    own = own_agents(scenario)
    if isinstance(agent, Oracle):
        agent.watch(scenario, seed, engine)
    if agent is None or len(own) > 1 or isinstance(agent, Controller):
        members = own | _members(scenario, agent)
        if all(member is None for member in members.values()):
            return None
        for oracle in {member for member in members.values() if isinstance(member, BestPlan)}:
            oracle.watch(scenario, seed, engine, own)
        agent = Team(members)
    rng, windows = generator(seed, Stream.AGENT), allowed_windows(scenario)
    # An agent may have overridden `reset` for windows alone.
    configs = allowed_configs(scenario)
    return agent.reset(rng, windows, configs) if configs else agent.reset(rng, windows)


def _members(scenario: Scenario, agent: Agent | None) -> dict[str, Agent | None]:
    if agent is None:
        return {}
    known = scenario.network_names
    if isinstance(agent, Team):
        for name in agent.agents:
            if name not in known:
                hint = suggest(name, known)
                raise InputError(f"The team has an agent for the unknown network {name!r}. {hint}")
        uses = Counter(map(id, agent.agents.values()))
        # One object under several networks learns for each by itself.
        return {name: _own(each, uses[id(each)]) for name, each in agent.agents.items()}
    names = [known[number] for number in steered(scenario)]
    return {name: _own(agent, len(names)) for name in names}


def _own(agent: Agent | None, networks: int) -> Agent | None:
    if agent is None or networks == 1 or isinstance(agent, Controller):
        return agent
    own = copy.deepcopy(agent)
    # A table that was written in the class's body would otherwise be learned by all networks together.
    for kind in type(agent).__mro__:
        for name, value in vars(kind).items():
            if isinstance(value, list | dict | set | np.ndarray) and not name.startswith("__"):
                vars(own).setdefault(name, copy.deepcopy(value))
    return own
