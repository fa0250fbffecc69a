"""`dcfsim/ContentionWindow-v0`: an episode behind Gymnasium's interface."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from dcfsim.engines import EngineName
from dcfsim.envs.info import Info
from dcfsim.envs.policy import Policy, as_function
from dcfsim.envs.simulation import ObservationFunction, RewardFunction, Simulation, own_reward, own_view
from dcfsim.envs.spaces import Spaces, Vector
from dcfsim.errors import InputError
from dcfsim.scenario.loading import Source
from dcfsim_agents import Action, Agent, Observation

import gymnasium  # isort: skip  # after `spaces`, which says what to install


class NoRenderingError(InputError, TypeError):
    """Stable-Baselines3 asks every environment to render, and does without after a TypeError."""


class ContentionWindowEnv(gymnasium.Env[Vector, Any], gymnasium.utils.EzPickle):
    """One learner for all the networks that are steered. Action i plays `actions[i]` for one step.

    Args:
        scenario: A path, a built-in name, a dict or a `Scenario`.
        engine: "packet", "analytic" or "analytic-noise".
        overrides: Keys of the scenario to change, such as {"agent.reward": "delay"}.
        render_mode: Only None.
        continuous: The action is a number from -1 to 1, which spans the windows on a logarithmic scale.
        reward: A function of the `Observation` after a step, in place of the scenario's reward.
        observation: A function from an `Observation` to an array, in place of the usual vector.
    """

    def __init__(
        self,
        scenario: Source = "dynamic-wifi",
        engine: EngineName = "packet",
        overrides: Mapping[str, Any] | None = None,
        render_mode: str | None = None,
        *,
        continuous: bool = False,
        reward: RewardFunction | None = None,
        observation: ObservationFunction | None = None,
    ) -> None:
        if render_mode is not None:
            raise NoRenderingError(f"The environment draws nothing: render_mode cannot be {render_mode!r}.")
        gymnasium.utils.EzPickle.__init__(
            self, scenario, engine, overrides, continuous=continuous, reward=reward, observation=observation
        )
        self._usual = self._simulation = simulation = Simulation(scenario, engine, overrides)
        self.scenario, self.engine, self.networks = simulation.written, engine, simulation.networks
        self._spaces, self._reward = Spaces(simulation.scenario, continuous, observation), reward
        self.windows, self.actions = self._spaces.windows, self._spaces.actions
        self.action_space = self._spaces.action_space(len(self.networks))
        self.observation_space = self._spaces.observation_space(simulation.observe_own(), len(self.networks))
        self._begun = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Vector, dict[str, Any]]:
        """With a seed, the episode is that of `dcfsim.run`. `options["overrides"]` changes it alone."""
        self._simulation = self._usual.with_options(options)
        super().reset(seed=seed)
        seed = int(self.np_random.integers(2**63)) if seed is None else seed
        self._simulation.reset(seed)
        self._begun = True
        return self._spaces.encode(self._simulation.observe_own()), {"seed": seed}

    def step(self, action: Any) -> tuple[Vector, float, bool, bool, dict[str, Any]]:
        """`info` is the step's row of the step log."""
        simulation = self._simulation
        if not self._begun or simulation.episode.done:
            raise gymnasium.error.ResetNeeded("Call reset() before step(), and after an episode has ended.")
        actions = self._spaces.decode(action, len(self.networks))
        row = simulation.play(dict(zip(self.networks, actions, strict=True)))
        seen = simulation.observe_own()
        reward = row["reward"] if self._reward is None else own_reward(self._reward, seen)
        return self._spaces.encode(seen), reward, *simulation.ending(), Info(row)

    def as_agent(self, policy: Any, label: str = "policy") -> Agent:
        """An agent for `run` and `compare` that observes and acts as this environment does.

        Args:
            policy: A function from an observation to an action, or a model of Stable-Baselines3.
            label: What tables and figures call it.
        """
        return Policy(partial(_decide, self._spaces, as_function(policy), len(self.networks)), label)


def _decide(
    spaces: Spaces, policy: Callable[[Vector], Any], count: int, observation: Observation, last_plan: object
) -> dict[str, Action]:
    if (found := len(observation.networks)) != count:
        raise InputError(f"The policy was trained to steer {count} networks, not {found}.")
    actions = spaces.decode(policy(spaces.encode(own_view(observation))), count)
    return dict(zip(observation.networks, actions, strict=True))
