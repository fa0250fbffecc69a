"""What positions mean to the model: who can capture the channel, and how many bystanders wait EIFS."""

from functools import lru_cache
from math import log, log10
from statistics import fmean

import numpy as np

from dcfsim.core import BssConfig, Floats, Ints, Topology
from dcfsim.mac.exchange import Exchange
from dcfsim.mac.framer import Framer
from dcfsim.phy.error_curves import LOCK_SINR_DB, ErrorModel, error_curve, header
from dcfsim.phy.timing import Timing
from dcfsim.scenario.flows import Flow, Flows
from dcfsim.scenario.schema import Scenario

BAND_DB = 6  # stations at one rate are one class if their powers are this close
MOST_NOISE_LOSS, MOST_IDEAL_LOSS = 0.01, 0.05  # of MPDUs; Ideal loses more only at the slowest rate
PRIMARY_MHZ = 20
SAMPLES = 32  # sets of colliders, and ends of a downlink
TWO_RIVALS_DB = 10 * log10(2)
FAINTEST_MW = 1e-11
_LOCK_SINR = 10 ** (LOCK_SINR_DB / 10)


class SenderPowers:
    """Among the nodes that send. `doubt` says why the model does not hold for them, if it does not."""

    def __init__(self, scenario: Scenario, flows: Flows, topology: Topology, config: BssConfig) -> None:
        self._model, self._rts = scenario.radio.error_model, scenario.mac.rts
        self._noise_figure_db, self._adapts = scenario.radio.noise_figure_db, scenario.adapts
        self._flows, self._topology, self._config = flows, topology, config
        self._power_dbm: list[float] = topology.rx_power_dbm[flows.station].tolist()
        is_active = topology.active[flows.station]
        self._senders = np.unique(flows.sender[is_active])
        self._stations = self._senders[self._senders < len(topology.group)]
        self._stations_dbm = topology.rx_power_dbm[self._stations]
        self._among_mw = topology.gains.received_mw((config,), self._senders)
        self._weakest_mw = (self._among_mw + np.diag(np.full(len(self._senders), np.inf))).min(initial=np.inf)
        locks = np.zeros((2, len(topology.group) + 1))
        locks[:, self._senders] = self._locking(2), self._locking(4)
        self._locks: list[list[float]] = locks[:, flows.sender].tolist()
        self.doubt: str | None = None
        # A narrow frame has more of its power in the primary channel, which changes who captures it.
        if len(self._senders) > 1 and np.ptp(topology.width_mhz[flows.station[is_active]]):
            self.doubt = "links of different widths contend, and positions decide between them"

    def bands(self, numbers: list[int], rates_mbps: list[float]) -> list[int]:
        """By flow, how far its power is above the weakest of its like."""
        weakest: dict[tuple[int, float], float] = {}
        flows = list(zip(zip(numbers, rates_mbps, strict=True), self._power_dbm, strict=True))
        for key, power_dbm in flows:
            weakest[key] = min(weakest.get(key, power_dbm), power_dbm)
        return [int((power_dbm - weakest[key]) / BAND_DB) for key, power_dbm in flows]

    def levels(self, alike: list[int], link: Framer, slow: Framer, kind: Flow) -> tuple[float, ...]:
        """The fields of `BssTable` from `power_db` to `locks_on_four`, for the class of these flows."""
        powers_dbm = [self._power_dbm[flow] for flow in alike]
        if kind.downlink:
            powers_dbm = self._above_stations_db(self._flows.station[alike], powers_dbm)
        mean_db = fmean(powers_dbm)
        spread_db = fmean([(each - mean_db) ** 2 for each in powers_dbm]) ** 0.5
        usual, slowed = (each.exchange(kind.packet_bytes, 1, self._rts) for each in (link, slow))
        request = link.block_ack_request(self._rts)
        needs_db = [_capture_db(each, self._model) for each in (usual, request, slowed)]
        two, four = (round(sum([locks[flow] for flow in alike]) / len(alike), 2) for locks in self._locks)
        return round(mean_db, 1), round(spread_db, 1), *needs_db, two, min(two, four)

    def captured_sinrs_db(self, alike: list[int], link: Framer, kind: Flow) -> Floats:
        """What Ideal is told after a BlockAckReq that survives a rival, for pairs of a flow and a rival."""
        powers_dbm = [self._power_dbm[flow] for flow in alike]
        if kind.downlink:
            leads_db = np.array(self._above_stations_db(self._flows.station[alike], powers_dbm))
        else:
            leads_db = np.subtract.outer(powers_dbm[:SAMPLES], self._stations_dbm)
        leads_db = np.append(leads_db, leads_db - TWO_RIVALS_DB)  # it may meet two rivals as well as one
        needed_db = max(_capture_db(link.block_ack_request(self._rts), self._model), LOCK_SINR_DB)
        return leads_db[leads_db > needed_db] if leads_db.max() > needed_db else np.array([needed_db])

    def noise_loss(self, alike: list[int], link: Framer, kind: Flow) -> float:
        """The share of MPDUs that noise takes at Ideal's rate. Any other rate must lose next to none."""
        powers_dbm = [self._power_dbm[flow] for flow in alike]
        least_mw = 10 ** (self._config.carrier_sense_dbm / 10)
        sensed = header(link.mode, self._model, self._noise_figure_db).curve
        curve = error_curve(link.mode, self._model, self._noise_figure_db)
        losses = [0.0]
        if 10 ** (min(powers_dbm) / 10) < curve.noise_mw * curve.edges[-1]:
            hazards = curve.hazard_per_ns(10 ** (np.array(powers_dbm) / 10) / curve.noise_mw)
            losses = (-np.expm1(-hazards * 8e3 * kind.packet_bytes / link.mode.rate_mbps)).tolist()
        is_ideal = self._adapts[kind.group]
        # A wide frame is sensed only in the primary channel.
        primary_db = 10 * log10(max(link.mode.width_mhz // PRIMARY_MHZ, 1))
        audible_mw = max(least_mw, sensed.noise_mw * max(_LOCK_SINR, sensed.edges[-1]))
        most_loss = MOST_IDEAL_LOSS if is_ideal else MOST_NOISE_LOSS
        if self._weakest_mw / 10 ** (primary_db / 10) < audible_mw:
            self.doubt = "some stations are hidden from each other"
        elif max(losses) > most_loss or min(powers_dbm) - primary_db < self._config.carrier_sense_dbm:
            self.doubt = "a link is too weak for its rate"
        return round(fmean(losses), 4) if is_ideal else 0.0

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
        stations, receivers = self._stations[:SAMPLES], receivers[:SAMPLES]
        received_mw = self._topology.gains.received_mw((self._config,), np.append(stations, receivers))
        from_stations_dbm = 10 * np.log10(received_mw[: len(stations), len(stations) :].clip(FAINTEST_MW))
        return (powers_dbm[:SAMPLES] - from_stations_dbm)[stations[:, None] != receivers].tolist() or [0.0]


@lru_cache(maxsize=256)
def _capture_db(exchange: Exchange, model: ErrorModel) -> float:
    """The SINR at which its first frame is lost half of the time."""
    first = exchange.frames[0]
    curve = error_curve(first.mode, model)
    half_lost = int((curve.hazards_per_ns * (first.end_ns - first.mode.preamble_ns) > log(2)).sum())
    return 10 * log10(curve.edges[max(half_lost - 1, 0)])


@lru_cache(maxsize=256)
def _sample(senders: int, colliders: int) -> tuple[Ints, Floats]:
    """The same few sets of colliders every time, and by set and sender a weight: 0 if it is one of them."""
    ranks = np.random.default_rng(0).random((SAMPLES, senders)).argsort(axis=1)
    watching = ranks >= colliders
    weight = np.where(watching, 1 / np.maximum(watching.sum(axis=0), 1), 0)
    return ranks.argsort(axis=1)[:, :colliders], weight
