"""What positions mean to the model: who can capture the channel, and how many bystanders wait EIFS."""

from functools import lru_cache
from math import log, log10
from statistics import fmean

import numpy as np

from dcfsim.core import BssConfig, Floats, Ints, Topology
from dcfsim.mac.framer import Framer
from dcfsim.phy.error_curves import LOCK_SINR_DB, error_curve, header
from dcfsim.phy.timing import Timing
from dcfsim.scenario.flows import Flow, Flows
from dcfsim.scenario.schema import Scenario

BAND_DB = 6  # stations at one rate are one class if their powers are this close
MOST_NOISE_LOSS = 0.01  # of MPDUs
SAMPLES = 32  # sets of colliders, and ends of a downlink
FAINTEST_MW = 1e-11
_LOCK_SINR = 10 ** (LOCK_SINR_DB / 10)


class SenderPowers:
    """Among the nodes that send. `doubt` says why the model does not hold for them, if it does not."""

    def __init__(self, scenario: Scenario, flows: Flows, topology: Topology, config: BssConfig) -> None:
        self._model, self._rts = scenario.radio.error_model, scenario.mac.rts
        self._flows, self._topology, self._config = flows, topology, config
        self._power_dbm: list[float] = topology.rx_power_dbm[flows.station].tolist()
        self._senders = np.unique(flows.sender[topology.active[flows.station]])
        self._among_mw = topology.gains.received_mw((config,), self._senders)
        self._weakest_mw = (self._among_mw + np.diag(np.full(len(self._senders), np.inf))).min(initial=np.inf)
        locks = np.zeros((2, len(topology.group) + 1))
        locks[:, self._senders] = self._locking(2), self._locking(4)
        self._locks: list[list[float]] = locks[:, flows.sender].tolist()
        self.doubt: str | None = None

    def bands(self, numbers: list[int], rates_mbps: list[float]) -> list[int]:
        """By flow, how far its power is above the weakest of its like."""
        weakest: dict[tuple[int, float], float] = {}
        flows = list(zip(zip(numbers, rates_mbps, strict=True), self._power_dbm, strict=True))
        for key, power_dbm in flows:
            weakest[key] = min(weakest.get(key, power_dbm), power_dbm)
        return [int((power_dbm - weakest[key]) / BAND_DB) for key, power_dbm in flows]

    def levels(self, alike: list[int], link: Framer, kind: Flow) -> tuple[float, ...]:
        """The fields of `BssTable` from `power_db` to `locks_on_four`, for the class of these flows."""
        powers_dbm = [self._power_dbm[flow] for flow in alike]
        self._check_link(link, kind, min(powers_dbm))
        if kind.downlink:
            powers_dbm = self._above_stations_db(self._flows.station[alike], powers_dbm)
        mean_db = fmean(powers_dbm)
        spread_db = fmean([(each - mean_db) ** 2 for each in powers_dbm]) ** 0.5
        first = link.exchange(kind.packet_bytes, 1, self._rts).frames[0]
        curve = error_curve(first.mode, self._model)
        half_lost = int((curve.hazards_per_ns * (first.end_ns - first.mode.preamble_ns) > log(2)).sum())
        two, four = (round(sum([locks[flow] for flow in alike]) / len(alike), 2) for locks in self._locks)
        capture_db = 10 * log10(curve.edges[max(half_lost - 1, 0)])
        return round(mean_db, 1), round(spread_db, 1), capture_db, two, min(two, four)

    def eifs_slots(self, timing: Timing) -> int:
        slots = max(round((timing.eifs_ns - timing.difs_ns) / timing.slot_ns), 1)
        return slots if len(self._senders) > 1 else 0

    def _locking(self, colliders: int) -> Floats:
        """By sender: how often, as a bystander, one of so many others stands out to it from the rest."""
        senders = len(self._senders)
        if senders - 1 < 2:  # too few others to collide
            return np.zeros(senders)
        sample, watching = _sample(senders, min(colliders, senders - 1))
        powers_mw = self._among_mw[sample]
        strongest_mw = powers_mw.max(axis=1)
        locks = strongest_mw >= _LOCK_SINR * (powers_mw.sum(axis=1) - strongest_mw)
        return np.asarray(np.where(locks, watching, 0).sum(axis=0))

    def _above_stations_db(self, receivers: Ints, powers_dbm: list[float]) -> list[float]:
        """For pairs of a receiver and another station that sends, the access point's lead there."""
        stations = self._senders[self._senders < len(self._topology.group)][:SAMPLES]
        receivers = receivers[:SAMPLES]
        received_mw = self._topology.gains.received_mw((self._config,), np.append(stations, receivers))
        from_stations_dbm = 10 * np.log10(received_mw[: len(stations), len(stations) :].clip(FAINTEST_MW))
        return (powers_dbm[:SAMPLES] - from_stations_dbm)[stations[:, None] != receivers].tolist() or [0.0]

    def _check_link(self, link: Framer, kind: Flow, power_dbm: float) -> None:
        least_mw = 10 ** (self._config.carrier_sense_dbm / 10)
        sensed = header(link.mode, self._model).curve
        if self._weakest_mw < max(least_mw, sensed.noise_mw * max(_LOCK_SINR, sensed.edges[-1])):
            self.doubt = "some stations are hidden from each other"
        elif power_dbm < max(link.mode.min_rx_dbm, self._config.carrier_sense_dbm):
            curve = error_curve(link.mode, self._model)
            hazard = curve.hazard_per_ns(np.array(10 ** (power_dbm / 10) / curve.noise_mw))
            loss = hazard * 8e3 * kind.packet_bytes / link.mode.rate_mbps
            if loss > MOST_NOISE_LOSS or power_dbm < self._config.carrier_sense_dbm:
                self.doubt = "a link is too weak for its fixed rate"


@lru_cache(maxsize=256)
def _sample(senders: int, colliders: int) -> tuple[Ints, Floats]:
    """The same few sets of colliders every time, and by set and sender a weight: 0 if it is one of them."""
    ranks = np.random.default_rng(0).random((SAMPLES, senders)).argsort(axis=1)
    watching = ranks >= colliders
    weight = np.where(watching, 1 / np.maximum(watching.sum(axis=0), 1), 0)
    return ranks.argsort(axis=1)[:, :colliders], weight
