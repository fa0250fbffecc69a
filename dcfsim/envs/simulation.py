"""What both environments share: the checks, the episode, and the neighbours that have agents of their own."""

import math
import warnings
from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any

from numpy.typing import ArrayLike

from dcfsim.actions import allowed_configs, allowed_windows, steered
from dcfsim.episode import Episode, check_playable
from dcfsim.errors import InputError
from dcfsim.experiments.agents import build_agents, reset_agent
from dcfsim.experiments.sweeps.loading import load
from dcfsim.metrics.rows import Row
from dcfsim.scenario.loading import Source
from dcfsim.world.deployment import deployed
from dcfsim_agents import Action, Observation

RewardFunction = Callable[[Observation], float]
ObservationFunction = Callable[[Observation], ArrayLike]

BRIEF_STEP_S = 0.001


class Simulation:
    """`scenario` is `written` as its own seed deploys it. `networks` are those that the learners steer."""

    def __init__(self, source: Source, engine: str, overrides: Mapping[str, Any] | None) -> None:
        self.written, self._engine = load(source, overrides), engine
        self.scenario = deployed(self.written)
        self._source, self._overrides = source, dict(overrides or {})
        if self.written.sweep:
            raise InputError(
                "sweep: an environment plays one scenario. For this one's own values, give "
                'overrides={"sweep": None}; for a point of the sweep, add its keys to that.'
            )
        names = self.scenario.network_names
        self.networks = [names[number] for number in steered(self.scenario, needed=True)]
        self._alone = len(names) == 1
        # Whatever a first step would refuse is refused here.
        check_playable(self.scenario, engine)
        build_agents(self.scenario, [])
        self.reset(self.scenario.seed)

    def with_options(self, options: Mapping[str, Any] | None) -> "Simulation":
        """This one, or another if the options of an environment's `reset` have overrides."""
        unknown = dict(options or {})
        overrides = unknown.pop("overrides", None) or {}
        if unknown:
            warnings.warn(f"reset ignores {list(unknown)}: its one option is 'overrides'.", stacklevel=3)
        if not isinstance(overrides, Mapping):
            raise InputError(f'overrides: give a dict, such as {{"duration_s": 5}}, not {overrides!r:.60}.')
        if not overrides:
            return self
        other = Simulation(self._source, self._engine, {**self._overrides, **overrides})
        if other._interface() != self._interface():
            raise InputError(
                "overrides: reset cannot change the steered networks, or the spaces of actions and "
                "observations. Make another environment for that."
            )
        return other

    def _interface(self) -> tuple[object, ...]:
        return self.networks, self._alone, allowed_windows(self.scenario), allowed_configs(self.scenario)

    def reset(self, seed: int) -> None:
        scenario = deployed(self.written, seed)
        self.episode = Episode(scenario, self._engine, seed)
        self._neighbours = reset_agent(None, scenario, seed, self._engine)

    def reset_briefly(self, steps: int) -> None:
        """Begins an episode that costs next to nothing, to see what columns its steps have."""
        times = {"warmup_s": 0.0, "step_s": BRIEF_STEP_S, "duration_s": steps * BRIEF_STEP_S}
        self.episode = Episode(self.scenario.model_copy(update=times), self._engine, self.scenario.seed)
        self._neighbours = None

    def observe(self) -> Observation:
        return self.episode.observe_networks(self.networks)

    def observe_own(self) -> Observation:
        """What one learner for all sees: with a single network, only that one."""
        return self.episode.observe() if self._alone else own_view(self.observe())

    def play(self, plan: Mapping[str, Action]) -> Row:
        """Returns the step's row."""
        return self.episode.play_with(self._neighbours, plan)

    def ending(self) -> tuple[bool, bool]:
        """Time running out is a truncation, but a scenario of one step is a single whole decision."""
        terminated = self.episode.done and self.episode.step == 1
        return terminated, self.episode.done and not terminated


def own_view(observation: Observation) -> Observation:
    first, *others = observation.networks.values()
    return observation if others else first


def own_reward(function: RewardFunction, observation: Observation) -> float:
    reward = function(observation)
    if not isinstance(reward, Real) or not math.isfinite(reward):
        step = observation.step - 1
        raise InputError(f"reward: in step {step} the function gave {reward!r}, not a finite number.")
    return float(reward)
