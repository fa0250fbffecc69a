"""Between a learner's arrays and the simulator's observations and actions."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dcfsim.actions import allowed_configs, allowed_windows, radio_lists
from dcfsim.envs.simulation import ObservationFunction
from dcfsim.errors import InputError
from dcfsim.scenario.limits import MAX_CW, MAX_STATIONS
from dcfsim.scenario.schema import Scenario
from dcfsim_agents import Action, Observation

try:
    from gymnasium import spaces
except ImportError as error:
    raise ImportError('The environments need Gymnasium. In the clone: pip install ".[gym]"') from error

SHARES = ("collision_probability", "success_share", "collision_share", "idle_share")
MAX_MBPS = 100_000
# Counts, windows and throughputs span decades, so a learner is given log₂(1 + x).
HIGHEST_SIZES = np.log2([1 + MAX_STATIONS, 1 + MAX_CW, 1 + MAX_MBPS]).tolist()

Vector = NDArray[np.float32]


class Spaces:
    """Of one learner, or of `count` networks that one learner steers together."""

    def __init__(self, scenario: Scenario, continuous: bool, observe: ObservationFunction | None) -> None:
        self.windows = allowed_windows(scenario)
        self.actions: Sequence[Action] = allowed_configs(scenario) or self.windows
        self._lists = radio_lists(scenario)
        if continuous and self._lists:
            raise InputError("continuous: only the window can be; leave out [agent]'s other lists.")
        self._continuous, self._observe = continuous, observe
        shares = (*SHARES, "neighbour_share") if len(scenario.network_names) > 1 else SHARES
        self._measured = "throughput_mbps", *shares
        flags = sum(map(len, self._lists.values()))
        self._highest = np.array(HIGHEST_SIZES + [1] * (len(shares) + flags), np.float32)
        self._shape: tuple[int, ...] | None = None

    def action_space(self, count: int = 1) -> spaces.Space[Any]:
        if self._continuous:
            return spaces.Box(-1, 1, (count,), np.float32)
        size = len(self.actions)
        return spaces.Discrete(size) if count == 1 else spaces.MultiDiscrete([size] * count)

    def observation_space(self, first: Observation, count: int = 1) -> spaces.Space[Any]:
        """A user's function is tried on the `first` observation, for its shape."""
        if self._observe is None:
            highest = np.tile(self._highest, count)
            return spaces.Box(np.zeros_like(highest), highest)
        self._shape = self.encode(first).shape
        return spaces.Box(-np.inf, np.inf, self._shape, np.float32)

    def encode(self, observation: Observation) -> Vector:
        """With several networks in `observation.networks`, their vectors follow each other."""
        if self._observe is not None:
            return self._own_vector(self._observe, observation)
        if len(observation.networks) > 1:
            return np.concatenate([self.encode(each) for each in observation.networks.values()])
        last, config = observation.last, observation.config
        mbps, *shares = map(last.__getitem__, self._measured) if last else [0] * len(self._measured)
        cw = config.cw if isinstance(config.cw, int) else 0
        values = [math.log2(1 + observation.stations), math.log2(1 + cw), math.log2(1 + mbps), *shares]
        for name, allowed in self._lists.items():
            values += [getattr(config, name) == value for value in allowed]
        # Rounding can put a share just outside its range.
        return np.minimum(np.abs(np.array(values, np.float32)), self._highest)

    def decode(self, action: Any, count: int = 1) -> list[Action]:
        """The action of each of `count` networks."""
        is_index = type(action) in (int, np.int64) and not self._continuous
        if is_index and count == 1 and 0 <= action < len(self.actions):
            return [self.actions[action]]
        array = np.asarray(action)
        numbers = array.ravel().tolist() if array.dtype.kind in "iuf" and array.size == count else [math.nan]
        each = f" for each of {count} networks" if count > 1 else ""
        if not self._continuous:
            if not all(number in range(len(self.actions)) for number in numbers):
                raise InputError(f"An action is an index into {self.actions!s:.200}{each}, not {action!r}.")
            return [self.actions[int(number)] for number in numbers]
        if not all(map(math.isfinite, numbers)):
            raise InputError(f"An action is a number from -1 to 1{each}, not {action!r}.")
        octaves = np.interp(numbers, (-1, 1), np.log2([min(self.windows) + 1, max(self.windows) + 1]))
        return [round(2**position) - 1 for position in octaves.tolist()]

    def _own_vector(self, observe: ObservationFunction, observation: Observation) -> Vector:
        try:
            vector = np.array(observe(observation), np.float32, ndmin=1)
        except KeyError as error:
            if observation.step:
                raise
            raise InputError(
                f"observation: {error} is not there before the first step. Write last.get({error}, 0)."
            ) from error
        if self._shape not in (None, vector.shape) or not np.isfinite(vector).all():
            raise InputError(
                f"observation: at step {observation.step} the function gave {vector.tolist()!s:.200}. "
                "It must always give finite numbers in one shape; a column without a value is NaN."
            )
        return vector
