"""One run, a step at a time: the loop under `run`, `compare` and the environments."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from operator import ne
from typing import Any

import numpy as np

from dcfsim.actions import Settings, Settler, steered
from dcfsim.core import Configs, Engine, Ints, Measurement, Topology
from dcfsim.engines import make_engine
from dcfsim.metrics.columns import Metrics
from dcfsim.metrics.rewards import NetworkRewards, Reward
from dcfsim.metrics.rows import Row
from dcfsim.metrics.totals import Totals
from dcfsim.scenario.fields import to_ns
from dcfsim.scenario.schema import Scenario
from dcfsim.world.world import World
from dcfsim_agents import Action, Agent, Config, Controller, Observation

# A long step is simulated in slices, so that memory does not grow with its length.
SLICE_S = 5.0
SLICE_PACKETS = 200_000
_NO_CONFIG = Config()


class Episode:
    """`topology` is that of the coming step; `measurement` and `rewards`, by network, are the last step's.

    `switches` counts the changes of a network's settings from one step to the next.
    """

    def __init__(
        self,
        scenario: Scenario,
        engine: str | Engine,
        seed: int,
        *,
        on_slice: Callable[[Measurement, bool], None] | None = None,
    ) -> None:
        """`on_slice` is given each measurement as it is made, and whether it belongs to the warm-up."""
        self.scenario = scenario
        self.metrics = Metrics(scenario)
        self._reward = Reward(scenario, self.metrics)
        self._engine = make_engine(scenario, engine, seed) if isinstance(engine, str) else engine
        self._world = World(scenario, seed)
        self._on_slice = on_slice
        self._step_ns, self._left_ns = to_ns(scenario.step_s), to_ns(scenario.duration_s)
        self._slice_ns = to_ns(min(SLICE_S, SLICE_PACKETS / max(scenario.peak_packets_per_s, 1)))
        self._names = scenario.network_names
        self._numbers = {name: number for number, name in enumerate(self._names)}
        numbers = steered(scenario) or list(range(len(self._names)))
        self._steered = [self._names[number] for number in numbers]
        self._settle = Settler(scenario, self.metrics.station_network)
        self._settle_known = lru_cache(maxsize=256, typed=True)(self._settle)
        self._settings = self._settle_known(*[None] * len(self._names))
        self.step = self.switches = self.unreliable_steps = 0
        self._played = self._world.advance()
        self._meet(self._played)
        self._networks = NetworkRewards(scenario, self.metrics, numbers) if len(self._names) > 1 else None
        self._metrics_of, self._counts = cache(self.metrics.of_network), lru_cache(maxsize=2)(self._count)
        self.measurement: Measurement | None = None
        self.rewards: dict[str, float] = {}
        self._last: Row | None = None

    @property
    def done(self) -> bool:
        return self._left_ns == 0

    def observe(self) -> Observation:
        """Of all networks together."""
        last, config = self._last, _NO_CONFIG if self._networks else self._settings.observed[0]
        if last is None:
            return Observation(0, self._stations, config=config)
        return Observation(self.step, self._stations, last, last.per_station, config)

    def observe_networks(self, names: Sequence[str]) -> Observation:
        """With these networks' own observations in `networks`."""
        whole = self.observe()
        if self._networks is None:
            return Observation(*whole[:-1], dict.fromkeys(names, whole))
        return whole._replace(networks={name: self._observe_network(name) for name in names})

    def play(self, action: Any = None) -> Row:
        """Play the coming step with one action for all steered networks, and return its row of the step log.

        The warm-up uses the first step's actions.
        """
        if self._networks is None and (action is None or type(action) is int):
            return self._play(self._settle_known(action))
        return self.play_plan(dict.fromkeys(self._steered, action))

    def play_plan(self, plan: Mapping[str, Any]) -> Row:
        """With an action by network. Those that are left out have the scenario's settings."""
        actions = tuple(map(plan.get, self._names))
        try:
            hash(actions)
        except TypeError:
            return self._play(self._settle(*actions))
        return self._play(self._settle_known(*actions))

    def play_with(self, agent: Agent | None, others: Mapping[str, Action]) -> Row:
        """A step in which `agent`, a `Controller` or none, acts and learns, beside `others`' actions."""
        if agent is None:
            return self.play_plan(others)
        assert isinstance(agent, Controller)
        observation = self.observe_networks(agent.networks)
        plan = agent.act(observation)
        row = self.play_plan({**plan, **others})
        rewards = self.rewards
        if self.scenario.agent.shared_reward:
            rewards = rewards | dict.fromkeys(self._steered, row["reward"])
        agent.learn(observation, plan, rewards)
        return row

    def rows(self, agent: Agent | None) -> Iterator[Row]:
        """Play to the end. The agent's own columns are added to each row."""
        while self._left_ns:
            if agent is None:
                yield self.play()
            elif isinstance(agent, Controller):
                yield self.play_with(agent, {}).logged(agent.log())
            else:
                observation = self.observe()
                action = agent.act(observation)
                row = self.play(action)
                agent.learn(observation, action, row.given["reward"])
                yield row.logged(agent.log())

    def account(self, stations: Ints) -> Callable[[], float]:
        """A function to call once after each step, for the reward of these stations alone."""
        own = np.isin(np.arange(self.scenario.station_count), stations)
        reward = Reward(self.scenario, self.metrics, own)

        def earned() -> float:
            assert self.measurement is not None
            return reward(self._played, self._settings.configs, self.measurement)

        return earned

    def _play(self, settings: Settings) -> Row:
        configs, step = settings.configs, self.step
        # A power or a threshold decides the rates, and who is in range.
        if (topology := self._world.retune(configs)) is not self.topology:
            self._meet(topology)
        if not step:
            if warmup_ns := to_ns(self.scenario.warmup_s):
                self._advance(configs, warmup_ns, warming_up=True)
        elif settings is not self._settings:
            self.switches += sum(map(ne, configs, self._settings.configs))
        duration_ns = min(self._step_ns, self._left_ns)
        if duration_ns <= self._slice_ns and self._on_slice is None:
            measurement = self._engine.step(topology, configs, duration_ns)
        else:
            measurement = self._advance(configs, duration_ns, warming_up=False)

        given = {"step": step, "time_s": step * self._step_ns / 1e9, "stations": self._stations}
        given.update(settings.columns)
        if self._networks is None:
            given["reward"] = self.rewards[self._names[0]] = self._reward(topology, configs, measurement)
        else:
            self.rewards, columns = self._networks.pay(topology, configs, measurement)
            given.update(columns)
        self._last = row = Row(self.metrics, topology, measurement, given)
        self._settings, self._played, self.measurement = settings, topology, measurement
        self.unreliable_steps += measurement.unreliable
        self.step += 1
        self._left_ns -= duration_ns
        if self._left_ns and (coming := self._world.advance()) is not topology:
            self._meet(coming)
        return row

    def _meet(self, topology: Topology) -> None:
        self.topology, self._stations = topology, int(np.count_nonzero(topology.active))

    def _advance(self, configs: Configs, duration_ns: int, warming_up: bool) -> Measurement:
        totals = Totals() if duration_ns > self._slice_ns else None
        while duration_ns:
            part = self._engine.step(self.topology, configs, min(duration_ns, self._slice_ns))
            if self._on_slice:
                self._on_slice(part, warming_up)
            if totals is not None:
                totals.add(part)
            duration_ns -= part.duration_ns
        return part if totals is None else totals.measurement()

    def _observe_network(self, name: str) -> Observation:
        number = self._numbers[name]
        stations, config = self._counts(self.topology)[number], self._settings.observed[number]
        if self._last is None or self.measurement is None:
            return Observation(0, stations, config=config)
        given = {
            "step": self.step - 1,
            "time_s": self._last["time_s"],
            "stations": self._counts(self._played)[number],
            **self._settings.own_columns[number],
            "reward": self.rewards[name],
        }
        row = Row(self._metrics_of(number), self._played, self.measurement, given)
        return Observation(self.step, stations, row, row.per_station, config)

    def _count(self, topology: Topology) -> list[int]:
        """The active stations of each network."""
        homes = self.metrics.station_network[topology.active]
        return list(map(int, np.bincount(homes, minlength=len(self._names))))


def check_playable(scenario: Scenario, engine: str) -> None:
    """Refuses what a first step would, and a model that is unreliable at the scenario's settings."""
    Episode(scenario, engine, scenario.seed)
    if engine != "packet":
        from dcfsim.analytic.engine import check_reliable

        check_reliable(scenario)
