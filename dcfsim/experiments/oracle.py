"""The yardstick: at each step, the allowed window with the best expected reward."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from dcfsim.errors import InputError
from dcfsim.experiments.engines import make_engine
from dcfsim.experiments.metrics import Metrics
from dcfsim.experiments.rewards import reward_of
from dcfsim.scenario.engine import Measurement, Network, Window, Windows
from dcfsim.scenario.fields import to_ns
from dcfsim.scenario.schema import Scenario
from dcfsim.scenario.streams import Stream, generator
from dcfsim.world.world import World
from dcfsim_agents import Agent, Observation

# Without the model the windows race: each heat is (how many go on, for how many more trials).
TRIAL_S = 0.1
HEATS = ((None, 2), (5, 6), (2, 16))
SHORT_HEATS = ((None, 1), (3, 3))  # for walking stations, whose network is gone a step later
# The same for every run, so that a verdict can be shared, and far from any seed that a person types.
TRIAL_SEED = int(generator(0, Stream.ORACLE).integers(2**62))
TIE = 1e-6
MAX_VERDICTS = 4096

Measure = Callable[[Network, Windows, int], Measurement]


class Oracle(Agent):
    """Unlike any agent it sees the coming network, by running the same world in step."""

    def watch(self, scenario: Scenario, seed: int, engine: str) -> None:
        self._scenario = scenario
        self._world = World(scenario, seed)
        self._metrics = Metrics(scenario)
        self._reward = reward_of(scenario, self._metrics)
        self._model = _model(scenario, engine)
        self._verdicts = _verdicts(scenario.model_dump_json(exclude={"seed"}), self._model is None)
        self._network: Network | None = None

    def act(self, observation: Observation) -> int:
        network = self._world.advance()
        if network is not self._network:
            hearing = b"" if network.hears is None else np.packbits(network.hears).tobytes()
            key = hash((network.active.tobytes(), network.frames_ns[network.active].tobytes(), hearing))
            if (window := self._verdicts.get(key)) is None:
                window = _best(self._predict(self._model, network) if self._model else self._race(network))
                if len(self._verdicts) < MAX_VERDICTS:
                    self._verdicts[key] = window
            self._network, self._window = network, window
        return self._window

    def _score(self, measure: Measure, network: Network, window: int, duration_s: float) -> float:
        windows = self._scenario.windows(Window(window, window))
        return self._reward(self._metrics, network, measure(network, windows, to_ns(duration_s)))

    def _predict(self, model: Measure, network: Network) -> dict[int, float]:
        return {window: self._score(model, network, window, self._scenario.step_s) for window in self.windows}

    def _race(self, network: Network) -> dict[int, float]:
        scenario = self._scenario
        # Rewards other than throughput depend on the length of a step, so a trial keeps it where it can.
        step_s = min(scenario.step_s, 10 * TRIAL_S)
        steps = max(1, round(TRIAL_S / step_s))
        engines = {window: make_engine(scenario, "packet", TRIAL_SEED) for window in self.windows}
        for window, engine in engines.items():
            self._score(engine.step, network, window, TRIAL_S / 2)
        totals = dict.fromkeys(self.windows, 0.0)
        walking = scenario.area is not None and scenario.area.movement == "waypoint"
        for places, trials in SHORT_HEATS if walking else HEATS:
            last_place = sorted(totals.values(), reverse=True)[:places][-1]
            totals = {window: total for window, total in totals.items() if total >= last_place}
            for window in list(totals) * trials * steps:
                totals[window] += self._score(engines[window].step, network, window, step_s)
        return totals


def _model(scenario: Scenario, engine: str) -> Measure | None:
    """None where the model cannot tell the expected reward."""
    # It gives mean counts, and of the rewards only throughput is linear in the counts.
    if engine == "packet" and scenario.agent.reward != "throughput":
        return None
    from dcfsim.analytic.engine import AnalyticEngine

    try:
        return AnalyticEngine(scenario, 0).expect
    except InputError:
        return None


@lru_cache(maxsize=16)
def _verdicts(scenario_json: str, simulated: bool) -> dict[int, int]:
    """The best window by network, shared by all runs of a scenario in this process."""
    return {}


def _best(rewards: dict[int, float]) -> int:
    """Of windows that all carry the load, the middle one is the furthest from jamming and from idling."""
    most = max(rewards.values())
    tied = sorted(window for window, reward in rewards.items() if reward >= most - TIE * abs(most))
    return tied[len(tied) // 2]
