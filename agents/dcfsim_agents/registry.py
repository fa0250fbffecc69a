"""The built-in agents by name."""

from collections.abc import Callable
from functools import partial
from inspect import signature
from typing import Any

from dcfsim_agents.agent import Agent
from dcfsim_agents.bandits import Thompson, Ucb
from dcfsim_agents.baselines import Fixed, Random, Standard
from dcfsim_agents.channels import ChannelBandit, LeastBusy
from dcfsim_agents.checks import AgentError, check_choice
from dcfsim_agents.coordinator import Coordinator
from dcfsim_agents.epsilon import EpsilonGreedy
from dcfsim_agents.gp import GaussianProcess
from dcfsim_agents.idle_sense import IdleSense
from dcfsim_agents.tracker import Tracker
from dcfsim_agents.tree import Tree

AGENTS: dict[str, Callable[..., Agent]] = {
    "fixed": Fixed,
    "random": Random,
    "standard": Standard,
    "epsilon-greedy": EpsilonGreedy,
    "epsilon-last": partial(EpsilonGreedy, estimate="last"),
    "epsilon-on-change": partial(EpsilonGreedy, estimate="last", schedule="on-change"),
    "epsilon-decay": partial(EpsilonGreedy, estimate="last", schedule="decay"),
    "epsilon-per-count": partial(EpsilonGreedy, per_count=True),
    "ucb": Ucb,
    "thompson": Thompson,
    "idle-sense": IdleSense,
    "gp": GaussianProcess,
    "tracker": Tracker,
    "tree": Tree,
    "least-busy": LeastBusy,
    "channel-bandit": ChannelBandit,
    "coordinator": Coordinator,
}


def make(name: str, /, **parameters: Any) -> Agent:
    """The built-in agent that `name` stands for in `AGENTS`, with these parameters."""
    check_choice("agent", name, AGENTS)
    return build(AGENTS[name], name, parameters)


def build(kind: Callable[..., Agent], name: str, parameters: dict[str, Any]) -> Agent:
    """Call `kind`, with a clear refusal for a parameter that it lacks or needs."""
    accepted = signature(kind)
    if not any(each.kind is each.VAR_KEYWORD for each in accepted.parameters.values()):
        for key in parameters:
            check_choice(f"parameter of {name}:", key, accepted.parameters)
    try:
        accepted.bind(**parameters)
    except TypeError as error:
        raise AgentError(f"The agent {name} is {error}.") from None
    return kind(**parameters)
