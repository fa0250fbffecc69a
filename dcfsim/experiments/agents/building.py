"""Agents built with their parameters, from their names and the scenario's [agent] table."""

from collections.abc import Callable, Mapping, Sequence
from inspect import signature
from pathlib import Path
from typing import Any, NamedTuple

from dcfsim.actions import allowed_configs, allowed_windows, chooses_plan, steered
from dcfsim.errors import InputError, suggest
from dcfsim.experiments.agents.names import EXTERNAL, AgentLike, is_file, label, load_class, parse_agent
from dcfsim.experiments.best_plan import BestPlan
from dcfsim.experiments.oracle import Oracle
from dcfsim.refusals import as_input_error
from dcfsim.scenario.agent import AgentTable
from dcfsim.scenario.schema import Scenario
from dcfsim_agents import AGENTS, Agent, AgentError, Team
from dcfsim_agents.registry import build

BUILT_IN: dict[str, Callable[..., Agent]] = {**AGENTS, "oracle": Oracle}


class _Spec(NamedTuple):
    name: str
    kind: Callable[..., Agent] | Agent
    parameters: dict[str, Any]

    def takes(self, key: str) -> bool:
        if isinstance(self.kind, Agent):
            return False
        if key == "warm_start":
            kind: Any = getattr(self.kind, "func", self.kind)
            return kind.learn is not Agent.learn
        return any(key == p.name or p.kind is p.VAR_KEYWORD for p in signature(self.kind).parameters.values())


def oracle_of(scenario: Scenario) -> Agent:
    return BestPlan() if chooses_plan(scenario) else Oracle()


@as_input_error()
def build_agents(scenario: Scenario, agents: Sequence[AgentLike]) -> list[Agent]:
    """The parameters in [agent] are for the agent that it names; if it names none, for each that has them."""
    allowed_windows(scenario)
    allowed_configs(scenario)
    steered(scenario, needed=any(map(_is_single, agents)))
    shared = dict(scenario.agent.model_extra or {})
    if (name := scenario.agent.name) is not None and name.startswith(EXTERNAL):
        name = None
    if name is not None:
        _refuse_code("agent.name", name)
    specs = [_spec(agent) if _is_single(agent) else _team(scenario, agent) for agent in agents]
    if name is not None:
        owner = _spec(name)
        if all(spec.name != owner.name for spec in specs):
            _build(scenario, owner, shared)  # a mistake is reported even while another agent plays
        shared |= owner.parameters
        return [_build(scenario, each, shared if each.name == owner.name else {}) for each in specs]
    for key in shared:
        if not any(spec.takes(key) for spec in specs):
            raise InputError(f"agent.{key}: {_nobody_takes(key, specs)}")
    return [
        _build(scenario, spec, {key: value for key, value in shared.items() if spec.takes(key)})
        for spec in specs
    ]


def own_agents(scenario: Scenario) -> dict[str, Agent | None]:
    """By network, the agent that its own table names."""
    agents: dict[str, Agent | None] = dict.fromkeys(scenario.network_names)
    for number, (name, table) in enumerate(zip(agents, scenario.network_tables, strict=True)):
        if table.agent is not None and table.agent.strip().lower() != "none":
            _refuse_code(f"networks.{number}.agent", table.agent)
            agents[name] = _member(scenario, table.agent, f"networks.{number}.agent")
    return agents


def _refuse_code(key: str, agent: str) -> None:
    if is_file(parse_agent(agent)[0]):
        raise InputError(
            f"{key}: a scenario never runs code. Give {agent!r} with --agent, or as agent= in Python."
        )


def _is_single(agent: AgentLike) -> bool:
    """Whether it is not a dict of agents by network."""
    return not isinstance(agent, Mapping) or "name" in agent or not agent


def _team(scenario: Scenario, agents: Any) -> _Spec:
    for name in agents:
        if name not in scenario.network_names:
            raise InputError(
                "A dict gives an agent's name and parameters, or an agent for each network. This one has no "
                f"'name', and no network is called {name!r}. {suggest(str(name), scenario.network_names)}"
            )
    members = {name: None if each is None else _member(scenario, each, name) for name, each in agents.items()}
    return _Spec(label(agents), Team(members), {})


def _member(scenario: Scenario, agent: AgentLike, key: str) -> Agent:
    try:
        if (spec := _spec(agent)).name == "oracle":
            raise InputError("the oracle plays all steered networks; name those in agent.networks.")
        return _build(scenario, spec, {})
    except (InputError, AgentError) as error:
        raise InputError(f"{key}: {error}") from None


def _nobody_takes(key: str, specs: Sequence[_Spec]) -> str:
    if not specs:
        return "a parameter needs an agent; set agent.name or give --agent."
    kinds = [spec.kind for spec in specs if not isinstance(spec.kind, Agent)]
    known = [*AgentTable.model_fields, *(name for kind in kinds for name in signature(kind).parameters)]
    names = " or ".join(spec.name for spec in specs)
    return f"{names} cannot be given this parameter. {suggest(key, dict.fromkeys(known))}"


def _spec(agent: AgentLike) -> _Spec:
    if isinstance(agent, Agent) or (isinstance(agent, type) and issubclass(agent, Agent)):
        return _Spec(label(agent), agent, {})
    if isinstance(agent, Mapping) and isinstance(agent.get("name"), str):
        named = _spec(agent["name"])
        named.parameters.update({key: value for key, value in agent.items() if key != "name"})
        return named
    if not isinstance(agent, str):
        raise InputError(
            f"An agent is a name, a dict with a name, or a subclass of dcfsim_agents.Agent, not {agent!r}."
        )
    if agent.startswith(EXTERNAL):
        raise InputError(
            f"agent.name: this run was played by {agent.removeprefix(EXTERNAL)}, which a scenario cannot "
            "hold. Give it with --agent, or as agent= in Python; run.json has the command."
        )
    name, parameters = parse_agent(agent)
    if is_file(name):
        return _Spec(name, load_class(name), parameters)
    if name not in BUILT_IN:
        raise InputError(
            f"Unknown agent {name!r}. {suggest(name, BUILT_IN)} "
            "Parameters are written NAME:KEY=VALUE, and your own agent FILE.py:Class."
        )
    return _Spec(name, BUILT_IN[name], parameters)


def _build(scenario: Scenario, spec: _Spec, shared: Mapping[str, Any]) -> Agent:
    agent = spec.kind
    if not isinstance(agent, Agent):
        agent = _construct(scenario, spec, agent, {**shared, **spec.parameters})
    if agent.warm_start_log is not None:
        ours = scenario.agent.reward
        theirs = agent.warm_start_log.attrs.get("dcfsim", {}).get("reward", ours)
        if theirs != ours:
            raise InputError(f"The warm-start log's reward is {theirs}, but this scenario's is {ours}.")
    return agent


def _construct(
    scenario: Scenario, spec: _Spec, kind: Callable[..., Agent], parameters: dict[str, Any]
) -> Agent:
    log = parameters.pop("warm_start", None)
    if log is not None and not spec.takes("warm_start"):
        raise InputError(f"{spec.name} learns nothing, so it has no use for warm_start.")
    if spec.name == "oracle":
        kind = type(oracle_of(scenario))
    if spec.name == "least-busy" and not scenario.agent.channels:
        raise InputError("least-busy picks a channel: list some in agent.channels.")
    if spec.name == "fixed" and scenario.mac.cw is not None:
        parameters.setdefault("cw", scenario.mac.cw)
    if spec.name == "tree" and "tree" in parameters:
        parameters["tree"] = _predictor(parameters["tree"], allowed_windows(scenario))
    agent = build(kind, spec.name, parameters).reset(windows=allowed_windows(scenario))
    if log is not None:
        agent.warm_start(_step_log(log))
    return agent


def _predictor(tree: Any, windows: tuple[int, ...]) -> Any:
    import dcfsim_trees

    if callable(tree):
        return tree
    if not isinstance(tree, str | Path | dcfsim_trees.Tree):
        raise InputError(f"tree must be a trained tree, or the path of a saved one, not {tree!r:.60}.")
    return dcfsim_trees.Chooser(dcfsim_trees.load(tree) if isinstance(tree, str | Path) else tree, windows)


def _step_log(log: Any) -> Any:
    import pandas as pd

    from dcfsim.tables import read_table

    if isinstance(log, str | Path):
        return read_table(Path(log))
    if not isinstance(log, pd.DataFrame):
        raise InputError(f"warm_start must be a step log or the path of one, not {log!r}.")
    return log
