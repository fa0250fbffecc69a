"""The Gymnasium and PettingZoo environments."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from dcfsim.engines import EngineName
from dcfsim.envs.learners import Per
from dcfsim.envs.simulation import ObservationFunction, RewardFunction
from dcfsim.scenario.loading import Source

if TYPE_CHECKING:
    from dcfsim.envs.parallel import ParallelEnv


def parallel_env(
    scenario: Source = "apartments",
    engine: EngineName = "packet",
    overrides: Mapping[str, Any] | None = None,
    *,
    per: Per | None = None,
    continuous: bool = False,
    reward: RewardFunction | None = None,
    observation: ObservationFunction | None = None,
) -> "ParallelEnv":
    """A PettingZoo environment, in which all agents act at once.

    Args:
        scenario: A path, a built-in name, a dict or a `Scenario`.
        engine: "packet", "analytic" or "analytic-noise".
        overrides: Keys of the scenario to change, such as {"agent.shared_reward": True}.
        per: An agent for each "network", or for each "group" or "station" of one network. By default for
            each network, or for each group if there is only one network and only its window to pick.
        continuous: An action is a number from -1 to 1, which spans the windows on a logarithmic scale.
        reward: A function of an agent's `Observation` after a step, in place of the scenario's reward.
        observation: A function from an agent's `Observation` to an array, in place of the usual vector.
    """
    # Not imported above, so that `from dcfsim import *` and `help(dcfsim)` work without PettingZoo.
    from dcfsim.envs.parallel import ParallelEnv

    return ParallelEnv(scenario, engine, overrides, per, continuous, reward, observation)
