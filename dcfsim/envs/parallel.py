"""`dcfsim.parallel_env`: an episode behind PettingZoo's interface, with several learners."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

try:
    import pettingzoo  # type: ignore[import-untyped]
    from gymnasium.spaces import Tuple, flatten, flatten_space
    from gymnasium.utils import EzPickle
except ImportError as error:
    raise ImportError(
        "parallel_env needs PettingZoo, which cannot be installed on Python 3.15 or later. "
        'On Python 3.11 to 3.14, in the clone: pip install ".[gym]"'
    ) from error

from dcfsim.actions import chooses_plan
from dcfsim.engines import EngineName
from dcfsim.envs.info import Info, info_columns
from dcfsim.envs.learners import Learners, Per
from dcfsim.envs.policy import Policy, as_function
from dcfsim.envs.simulation import ObservationFunction, RewardFunction, Simulation, own_reward
from dcfsim.envs.spaces import Spaces, Vector
from dcfsim.errors import InputError
from dcfsim.scenario.loading import Source
from dcfsim_agents import Action, Agent, Observation

ByAgent = dict[str, Any]


class ParallelEnv(pettingzoo.ParallelEnv[str, Vector, Any], EzPickle):  # type: ignore[misc]
    """Made by `parallel_env`. An agent's action i plays `actions[i]` for one step."""

    metadata: dict[str, Any] = {"name": "dcfsim_v0", "render_modes": []}  # noqa: RUF012
    render_mode = None

    def __init__(
        self,
        scenario: Source,
        engine: EngineName,
        overrides: Mapping[str, Any] | None,
        per: Per | None,
        continuous: bool,
        reward: RewardFunction | None,
        observation: ObservationFunction | None,
    ) -> None:
        EzPickle.__init__(self, scenario, engine, overrides, per, continuous, reward, observation)
        self._usual = self._simulation = simulation = Simulation(scenario, engine, overrides)
        self.scenario, self._reward, self._rng = simulation.written, reward, np.random.default_rng()
        self._per = per or ("network" if chooses_plan(simulation.scenario) else "group")
        if per == "station" and engine != "packet":
            raise InputError("per: only the packet engine gives each station a window of its own.")
        self._learners = Learners(simulation.written, simulation.networks, self._per)
        self.possible_agents = list(self._learners.names)
        self.agents: list[str] = []
        names = self.possible_agents
        self._spaces = {name: Spaces(simulation.scenario, continuous, observation) for name in names}
        self.actions = self._spaces[names[0]].actions
        first = self._learners.observations(simulation.observe(), {})
        self.observation_spaces = {name: self._spaces[name].observation_space(first[name]) for name in names}
        self.action_spaces = {name: own.action_space() for name, own in self._spaces.items()}
        self._joint_space = Tuple(self.observation_spaces.values())
        self.state_space = flatten_space(self._joint_space)
        self._vectors: tuple[Vector, ...] = ()
        self._blank_infos = self._rehearse()

    def observation_space(self, agent: str) -> Any:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Any:
        return self.action_spaces[agent]

    def state(self) -> Any:
        """All agents' latest observations, one after another, for a central critic."""
        if not self._vectors:
            raise InputError("Call reset() before state().")
        return flatten(self._joint_space, self._vectors)

    def reset(self, seed: int | None = None, options: ByAgent | None = None) -> tuple[ByAgent, ByAgent]:
        """With a seed, the episode is that of `dcfsim.run`. `options["overrides"]` changes it alone."""
        simulation = self._usual.with_options(options)
        if simulation is not self._simulation:
            learners = Learners(simulation.written, simulation.networks, self._per)
            if learners.names != self.possible_agents:
                raise InputError(f"overrides: reset cannot change the agents, which are one a {self._per}.")
            self._simulation, self._learners = simulation, learners
            self._blank_infos = self._rehearse()
        if seed is None:
            seed = int(self._rng.integers(2**63))
        else:
            self._rng = np.random.default_rng(seed)
        simulation.reset(seed)
        stations = self._learners.stations
        self._accounts = {name: simulation.episode.account(own) for name, own in stations.items()}
        self.agents = list(self.possible_agents)
        seen = self._learners.observations(simulation.observe(), {})
        return self._encoded(seen), {name: self._blank_infos[name] | {"seed": seed} for name in self.agents}

    def step(self, actions: ByAgent) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        """Each agent's info is what it measured in the step."""
        simulation, names = self._simulation, self.agents
        if not names:
            raise InputError("Call reset() before step(), and after an episode has ended.")
        if set(actions) != set(names):
            raise InputError(f"step needs an action for each of {names}, and was given {list(actions)}.")
        decoded = {name: self._spaces[name].decode(actions[name])[0] for name in names}
        plan = self._learners.plan(simulation.networks, decoded)
        row = simulation.play(plan)
        seen = self._learners.observations(simulation.observe(), plan)
        if self._reward is not None:
            rewards = {name: own_reward(self._reward, seen[name]) for name in names}
        elif simulation.scenario.agent.shared_reward:
            rewards = dict.fromkeys(names, row["reward"])
        elif self._accounts:
            rewards = {name: account() for name, account in self._accounts.items()}
        else:
            rewards = {name: simulation.episode.rewards[name] for name in names}
        terminated, truncated = (dict.fromkeys(names, flag) for flag in simulation.ending())
        if simulation.episode.done:
            self.agents = []
        infos = {name: Info(seen[name].last) for name in names}
        return self._encoded(seen), rewards, terminated, truncated, infos

    def as_agent(self, policy: Any, label: str = "policy") -> Agent:
        """An agent for `run` and `compare` that observes and acts as this environment's agents do.

        Args:
            policy: A function from one agent's observation to its action, or a model of Stable-Baselines3;
                or a dict with one for each agent.
            label: What tables and figures call it.
        """
        if isinstance(policy, Mapping):
            policies = {name: as_function(each) for name, each in policy.items()}
        else:
            policies = {None: as_function(policy)}
        return Policy(partial(_decide, self._learners, self._spaces, policies), label)

    def _encoded(self, seen: Mapping[str, Observation]) -> dict[str, Vector]:
        vectors = {name: spaces.encode(seen[name]) for name, spaces in self._spaces.items()}
        self._vectors = tuple(vector.copy() for vector in vectors.values())  # wrappers may write to theirs
        return vectors

    def _rehearse(self) -> ByAgent:
        """By agent, 0 for each key that a step's info may have: TorchRL makes room for them at reset."""
        simulation = self._simulation
        infos: ByAgent = {name: {} for name in self.possible_agents}
        # A window has columns of its own only where it differs from the action's, so two are tried.
        actions = self.actions[0], self.actions[-1]
        simulation.reset_briefly(len(actions))
        for action in actions:
            plan = self._learners.plan(simulation.networks, dict.fromkeys(infos, action))
            simulation.play(plan)
            for name, seen in self._learners.observations(simulation.observe(), plan).items():
                infos[name] |= dict.fromkeys(info_columns(seen.last), 0.0)
        return infos


def _decide(
    learners: Learners,
    spaces: Mapping[str, Spaces],
    policies: Mapping[str | None, Callable[[Vector], Any]],
    observation: Observation,
    last_plan: Mapping[str, Action],
) -> Mapping[str, Action]:
    """One policy for all also plays networks of other names, and more of them."""
    actions = {}
    for name, seen in learners.observations(observation, last_plan).items():
        if (policy := policies.get(name, policies.get(None))) is None:
            raise InputError(f"There is no policy for {name}, only for {', '.join(map(str, policies))}.")
        own = spaces.get(name) or next(iter(spaces.values()))
        actions[name] = own.decode(policy(own.encode(seen)))[0]
    return learners.plan(list(observation.networks), actions)
