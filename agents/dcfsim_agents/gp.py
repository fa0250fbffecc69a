"""The agent to pick without thinking: it optimises a busy channel, and leaves a quiet one alone."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from dcfsim_agents.actions import Setting
from dcfsim_agents.agent import Agent, Observation
from dcfsim_agents.baselines import STANDARD
from dcfsim_agents.checks import check_flag, check_number
from dcfsim_agents.load import Load
from dcfsim_agents.optimiser import Optimiser
from dcfsim_agents.posterior import Posterior
from dcfsim_agents.scales import middle, nearest, octaves

MEASURES = (
    *("throughput_mbps", "offered_mbps", "offered_packets", "queued_packets", "queue_drops", "retry_drops"),
    *("attempts", "successes", "collisions", "frame_errors", "hidden_losses", "collision_probability"),
    *("idle_slots", "idle_share", "success_share", "collision_share"),
)
TRUST = 4.0  # the log prior odds that airtime shows the best window
# Among a few hidden stations, exponential backoff lets one side hold the channel.
DISTRUST = 3.0  # how much more doubt that adds, in prior standard deviations
CLOSE = 0.01  # a reward within this share of the throughput is taken to be the throughput
LEAST_LUCK = 0.05  # throughput varies as if this share more of the attempts collided
USUAL_WEIGHT = 1000  # of a step that comes without measurements
# A load that is carried waits least under a narrow window, which is safe while few attempts collide.
FEW_COLLISIONS, MANY_COLLISIONS = 0.1, 0.3


@dataclass(eq=False)
class GaussianProcess(Agent):
    """Bayesian optimisation of the window, for any load, reward, standard and layout.

    On a busy channel a Gaussian process carries what one station count taught over to others. Its prior mean
    comes from the measured airtime, and it explores by the knowledge gradient (Ryzhov, Powell and Frazier,
    "The knowledge gradient algorithm for a general class of online learning problems", 2012). A finite load
    is left to standard backoff for as long as that keeps up with it.

    Args:
        optimism: A factor on the uncertainty that it explores. At 0 it never explores.
        fallback: Whether it may play the standard's exponential backoff, besides the windows.
    """

    optimism: float = 1.0
    fallback: bool = True

    def start(self) -> None:
        check_number("optimism", self.optimism, 0)
        check_flag("fallback", self.fallback)
        self._actions: tuple[Setting, ...] = (*self.windows, STANDARD) if self.fallback else self.windows
        self._optimiser = Optimiser(self._actions, self.optimism)
        self._load: Load | None = None
        self._playing = self._actions.index(STANDARD if self.fallback else middle(self.windows))
        self._unread: tuple[int, int, float] | None = None
        self._stations = 0  # in the latest step that it has read
        self._measured = self._paid_throughput = False
        self._first_speed_mbps = 0.0

    @property
    def posterior(self) -> Posterior:
        """What it believes about a busy channel."""
        return self._optimiser.posterior

    def act(self, observation: Observation) -> Setting:
        self._read(observation)
        stations, load = observation.stations, self._load
        if stations and self._stations:
            if load is None or load.behind:
                self._playing = self._optimiser.choose(stations, self._playing)
            else:
                self._playing = self._carry(load, stations)
        return self._actions[self._playing]

    def learn(self, observation: Observation, action: Setting, reward: float) -> None:
        self._read(observation)
        self._playing = self._actions.index(action)
        if observation.stations:
            self._unread = (observation.step, observation.stations, reward)

    def _carry(self, load: Load, stations: int) -> int:
        """Without exploring, since a single jam costs more than the very best window would gain."""
        if self.fallback and load.trusts(len(self.windows), stations):
            return len(self.windows)
        playing = self._actions[self._playing]
        unsafe = load.collision_probability > MANY_COLLISIONS or stations > self._stations
        if self._paid_throughput or unsafe or not isinstance(playing, int):
            return self._optimiser.best(stations, self._playing)
        narrower = self.windows.index(nearest(self.windows, octaves(playing) - 1))
        if load.collision_probability < FEW_COLLISIONS and load.trusts(narrower, stations):
            load.collision_probability *= 2  # to be expected, until steps at that window have measured it
            return narrower
        return self._playing

    def _read(self, observation: Observation) -> None:
        """Take in the latest reward, now that its step's measurements have come."""
        if self._unread is None:
            return
        step, self._stations, reward = self._unread
        self._unread = None
        row = observation.last if observation.step == step + 1 else {}
        self._measured = self._measured or all(name in row for name in MEASURES)
        if not (row and self._measured):
            if self._load is None:
                self._optimiser.learn(self._stations, self._playing, reward, 1, USUAL_WEIGHT)
        elif math.isnan(offered_mbps := row["offered_mbps"]):
            self._load = None
            self._read_busy(reward, row)
        else:
            self._load = load = self._load or Load(self._actions)
            load.read(self._stations, self._playing, row)
            mbps = row["throughput_mbps"]
            self._paid_throughput = (1 - CLOSE) * min(mbps, offered_mbps) <= reward <= (1 + CLOSE) * mbps
            # The reward now mostly tells of earlier steps. Whatever it is, catching up is what improves it.
            if load.backlog:
                self._read_busy(mbps, row)
            elif load.lossy and offered_mbps:
                self._read_busy(mbps / offered_mbps * self._stations * load.station_mbps, row)

    def _read_busy(self, reward: float, row: Mapping[str, Any]) -> None:
        balance, action = self._optimiser.balance, self._actions[self._playing]
        if not balance.hidden and row["hidden_losses"]:
            balance.hidden = True
            self.posterior.doubt_backoff(DISTRUST)
        self.posterior.trust = TRUST
        balance.read(self._stations, action, row)
        # Throughput while the channel succeeds follows the stations' rates. Those move by more than a
        # window can gain, as stations walk or their rate control settles, so they are not put down to it.
        speed = 1.0
        if row["throughput_mbps"] > 0 and row["success_share"] > 0:
            speed_mbps = row["throughput_mbps"] / row["success_share"]
            self._first_speed_mbps = self._first_speed_mbps or speed_mbps
            speed = speed_mbps / self._first_speed_mbps
        # Throughput varies with the luck of the collisions, and the less the more frames there are.
        weight = (1 + row["successes"]) / (row["collision_probability"] + LEAST_LUCK)
        self._optimiser.learn(self._stations, self._playing, reward, speed, weight)
