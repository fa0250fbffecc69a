"""How one node sends to another: at which rate, width and power."""

from math import inf
from typing import NamedTuple

import numpy as np

from dcfsim.errors import InputError
from dcfsim.mac.exchange import Framer
from dcfsim.mac.rate_control.base import Ladder, RateControl
from dcfsim.phy.error_curves import noise_dbm
from dcfsim.phy.modes import Mode
from dcfsim.phy.thresholds import fastest_rate, threshold_db
from dcfsim.scenario.group import Group
from dcfsim.scenario.schema import Scenario


class TxVector(NamedTuple):
    """What the MAC tells the PHY about a frame."""

    mode: Mode
    width_mhz: int
    tx_power_dbm: float

    @classmethod
    def of(cls, mode: Mode, tx_power_dbm: float) -> "TxVector":
        return cls(mode, mode.width_mhz, tx_power_dbm)


class LinkKind:
    """What the links of one group share."""

    def __init__(self, scenario: Scenario, group: Group, control: type[RateControl] | None) -> None:
        self.control = control  # None where the world sets the rate
        self._scenario, self._group = scenario, group
        self._framers: dict[tuple[float, float], Framer] = {}
        if control:
            phy, radio, aggregation = scenario.phy_of(group), scenario.radio, scenario.aggregation_of(group)
            self.ladder = Ladder(
                phy.modes,
                tuple(mode.rate_mbps for mode in phy.modes),
                tuple(threshold_db(mode, radio.error_model) for mode in phy.modes),
                aggregation is not None,
                aggregation is not None and aggregation.most_packets > 1,
            )
            self.noise_dbm = noise_dbm(phy.width_mhz, radio.noise_figure_db)

    def framer(self, rate_mbps: float, request_mbps: float = inf) -> Framer:
        """An RTS or a BlockAckReq goes no faster than `request_mbps`."""
        framer = self._framers.get((rate_mbps, request_mbps))
        if framer is None:
            framer = Framer(self._scenario, self._group, rate_mbps, request_mbps)
            self._framers[rate_mbps, request_mbps] = framer
        return framer


class Link:
    """One direction between a station and its access point. All its access categories share it."""

    __slots__ = (
        "_framers",
        "_kind",
        "_request_mbps",
        "_rng",
        "adapts",
        "control",
        "framer",
        "sends_one_mpdu",
        "since_ns",
        "snr_db",
        "tx_power_dbm",
    )
    # These are set when the station comes in range.
    framer: Framer
    tx_power_dbm: float
    snr_db: float
    since_ns: int

    def __init__(self, kind: LinkKind, rng: np.random.Generator) -> None:
        self._kind, self._rng = kind, rng
        self.adapts = kind.control is not None
        self.control: RateControl | None = None
        self.sends_one_mpdu = False
        self._request_mbps = inf
        self._framers: dict[int, Framer] = {}  # by rate

    def tune(self, rate_mbps: float, tx_power_dbm: float, rx_power_dbm: float, now_ns: int) -> None:
        """The world's word on the link. Its rate holds unless there is a rate control."""
        kind, self.tx_power_dbm = self._kind, tx_power_dbm
        if kind.control is None:
            self.framer = kind.framer(rate_mbps)
            return
        ladder, self.snr_db = kind.ladder, rx_power_dbm - kind.noise_dbm
        # A failed request teaches a rate control nothing, so one that is too fast would fail for ever.
        request_mbps = ladder.modes[fastest_rate(ladder.thresholds_db, self.snr_db)].control_rate_mbps
        if request_mbps != self._request_mbps:
            self._request_mbps, self._framers = request_mbps, {}
        if self.control is None:
            self.control, self.since_ns = kind.control(ladder, self._rng), now_ns
        self.control.on_link(self.snr_db)
        self.follow(self.control)

    def forget(self) -> None:
        """The station has left. The next `tune` starts afresh."""
        self.control = None

    def follow(self, control: RateControl) -> None:
        """Take on the rate that the control now wants."""
        rate, self.sends_one_mpdu = control.rate, control.sends_one_mpdu
        if rate not in self._framers:
            rates_mbps = self._kind.ladder.rates_mbps
            if rate not in range(len(rates_mbps)):
                raise InputError(
                    f"{type(control).__name__} set rate = {rate!r:.60}, but that is an index into "
                    f"ladder.rates_mbps: a whole number from 0 to {len(rates_mbps) - 1}."
                )
            self._framers[rate] = self._kind.framer(rates_mbps[int(rate)], self._request_mbps)
        self.framer = self._framers[rate]
