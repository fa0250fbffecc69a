"""The interface between an agent and whatever runs it."""

from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from dcfsim_agents.actions import WINDOWS, Action, Config
from dcfsim_agents.checks import AgentError, check_windows

if TYPE_CHECKING:
    import pandas as pd


class Observation(NamedTuple):
    """All that an agent knows before it acts: with several networks, of its own network only.

    Attributes:
        step: Counted from 0.
        stations: How many are present and in range in the coming step.
        last: The previous row of the step log; empty before the first step.
        per_station: The previous step by station, as an array for each column; empty before the first step.
        config: The channel, power and threshold in force, and the last window as it was chosen. It has the
            width and the OBSS-PD level if they can be chosen, or if several networks bond or reuse.
        networks: For a `Controller`, each network's own observation.
    """

    step: int
    stations: int
    last: Mapping[str, Any] = MappingProxyType({})
    per_station: Mapping[str, NDArray[Any]] = MappingProxyType({})
    config: Config = Config()
    networks: Mapping[str, "Observation"] = MappingProxyType({})


class _Actions:
    """Unlike a property, this gives way to an attribute of the same name that a subclass sets."""

    def __get__(self, agent: "Agent | None", kind: type) -> Sequence[Any]:
        return () if agent is None else agent._configs or agent.windows


class Agent:
    """Write `act`, and `start`, `learn` and `log` as needed.

    A run calls `reset` once, then `act`, `learn` and `log` at each step. Draw from `self.rng` and choose
    from `self.windows` or `self.actions`, so that the run's seed and the `[agent]` table decide both.
    `actions` is the windows, or a `Config` for each combination if the table lists more than windows.
    """

    rng: np.random.Generator
    warm_start_log: "pd.DataFrame | None" = None
    actions: Sequence[Any] = _Actions()  # type: ignore[assignment]
    _configs: tuple[Config, ...] = ()
    _offered: tuple[int, ...] = WINDOWS
    _own: tuple[int, ...] = ()

    def start(self) -> None:
        """Set up what the agent learns, forgetting any earlier run."""

    def act(self, observation: Observation) -> Action:
        """The action for the coming step."""
        raise NotImplementedError(f"{type(self).__name__} needs an act(self, observation) method.")

    def learn(self, observation: Observation, action: Any, reward: float) -> None:
        """`action` was played after `observation`, and earned `reward`."""

    def log(self) -> Mapping[str, Any]:
        """Further columns for the step just played."""
        return {}

    @property
    def windows(self) -> tuple[int, ...]:
        """The windows to choose from: the scenario's, unless the agent was assigned its own."""
        return self._own or self._offered

    @windows.setter
    def windows(self, windows: Iterable[int]) -> None:
        self._own = check_windows(windows)

    def reset(
        self,
        seed: int | np.random.Generator = 0,
        windows: Iterable[int] = WINDOWS,
        configs: Iterable[Config] = (),
    ) -> Self:
        """Begin a run, knowing only the log given to `warm_start`.

        Args:
            seed: Of `self.rng`.
            windows: Those to choose from.
            configs: The actions to choose from, if they set more than the window.
        """
        self.rng = np.random.default_rng(seed)
        self._offered, self._configs = check_windows(windows), tuple(configs)
        self.start()
        if self.warm_start_log is not None:
            if self._configs:
                raise AgentError("A warm start teaches windows only, not channels, powers or thresholds.")
            self._replay(self.warm_start_log)
        return self

    def warm_start(self, steps: "pd.DataFrame") -> Self:
        """Learn from a step log now and at the start of every later run, as if the agent had played it."""
        if missing := [name for name in ("stations", "cw", "reward") if name not in steps]:
            raise AgentError(f"A warm start needs a step log, and this table has no {missing[0]!r} column.")
        for name in ("stations", "cw", "reward"):
            if steps[name].dtype.kind not in "iuf":
                raise AgentError(f"The {name!r} column of the warm-start log must hold only numbers.")
        self.warm_start_log = steps.copy()
        return self.reset(windows=self._offered)

    def _replay(self, steps: "pd.DataFrame") -> None:
        usable = steps["cw"].isin(self.windows) & np.isfinite(steps["reward"]) & (steps["stations"] >= 0)
        if "cw_max" in steps:  # exponential backoff from a window says nothing of that window
            usable &= steps["cw_max"] == steps["cw"]
        if not usable.any():
            raise AgentError(f"The warm-start log has no rewarded step at one of the windows {self.windows}.")
        last: Mapping[Any, Any] = {}
        for step, (row, use) in enumerate(zip(steps.to_dict("records"), usable, strict=True)):
            if use:
                self.learn(Observation(step, int(row["stations"]), last), int(row["cw"]), row["reward"])
            last = row

    def __post_init__(self) -> None:
        """An agent written as a dataclass is checked, and ready, as soon as it is made."""
        self.reset()


class Controller(Agent):
    """One agent for all networks.

    `act` returns a dict with an action for each name in `self.networks`, and finds each network's own
    observation in `observation.networks`. `learn` is given that dict, and one of the networks' rewards.
    """

    networks: Sequence[str] = ()

    def act(self, observation: Observation) -> Mapping[str, Any]:
        raise NotImplementedError(f"{type(self).__name__} needs an act(self, observation) method.")

    def learn(self, observation: Observation, action: Any, reward: Any) -> None:
        """`action` was played after `observation`; `reward` has what each network earned, by name."""
