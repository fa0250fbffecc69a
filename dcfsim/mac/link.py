"""How one node sends to another: at which rate, width and power."""

from functools import cache, partial
from math import inf
from typing import NamedTuple

import numpy as np

from dcfsim.errors import InputError
from dcfsim.mac.framer import Framer
from dcfsim.mac.rate_control.base import Ladder, RateControl
from dcfsim.phy.channels import WIDTHS_MHZ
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


class LinkKind:
    """What the links of one group share."""

    def __init__(self, scenario: Scenario, group: Group, control: type[RateControl] | None) -> None:
        self.control = control  # None where the world sets the rate
        self._scenario, self._group = scenario, group
        self.framer = cache(partial(Framer, scenario, group))
        self.ladder = cache(self._ladder)
        self.widest_phy = scenario.phy_of(group, WIDTHS_MHZ[-1])
        self.noise_figure_db = scenario.radio.noise_figure_db

    def _ladder(self, width_mhz: int) -> Ladder:
        modes = self._scenario.phy_of(self._group, width_mhz).modes
        aggregation = self._scenario.aggregation_of(self._group)
        return Ladder(
            modes,
            tuple(mode.rate_mbps for mode in modes),
            tuple(threshold_db(mode, self._scenario.radio.error_model) for mode in modes),
            aggregation is not None,
            aggregation is not None and aggregation.most_packets > 1,
        )


class Link:
    """One direction between a station and its access point. All its access categories share it."""

    # These are set when the station comes in range.
    framer: Framer
    usual_mode: Mode  # the world's, at which the recorder counts an attempt unless it is told otherwise
    tx_power_dbm: float
    snr_db: float
    since_ns: int

    def __init__(self, kind: LinkKind, rng: np.random.Generator) -> None:
        self._kind, self._rng = kind, rng
        self.adapts = kind.control is not None
        self.control: RateControl | None = None
        self.sends_one_mpdu = False
        self._controls: dict[int, RateControl] = {}  # by width, since each has its own ladder
        self._settings = 0, inf, False  # its width, the fastest rate of a request, and whether it protects
        self._framers: dict[int, Framer] = {}  # at those, by rate

    def tune(
        self,
        rate_mbps: float,
        width_mhz: int,
        tx_power_dbm: float,
        rx_power_dbm: float,
        protects: bool,
        now_ns: int,
    ) -> None:
        """The world's word on the link. Its rate holds unless there is a rate control."""
        kind, self.tx_power_dbm = self._kind, tx_power_dbm
        self.framer = kind.framer(rate_mbps, width_mhz, inf, protects)
        self.usual_mode = self.framer.mode
        if kind.control is None:
            return
        ladder = kind.ladder(width_mhz)
        self.snr_db = rx_power_dbm - noise_dbm(self.usual_mode.width_mhz, kind.noise_figure_db)
        # A failed request teaches a rate control nothing, so one that is too fast would fail for ever.
        request_mbps = ladder.modes[fastest_rate(ladder.thresholds_db, self.snr_db)].control_rate_mbps
        if (width_mhz, request_mbps, protects) != self._settings:
            self._settings, self._framers = (width_mhz, request_mbps, protects), {}
        if not self._controls:
            self.since_ns = now_ns
        if width_mhz not in self._controls:
            self._controls[width_mhz] = kind.control(ladder, self._rng)
        self.control = self._controls[width_mhz]
        self.control.on_link(self.snr_db)
        self.follow(self.control)

    def forget(self) -> None:
        """The station has left. The next `tune` starts afresh."""
        self.control, self._controls = None, {}

    def tell_drop(self) -> None:
        if self.control:
            self.control.on_drop()
            self.follow(self.control)

    def follow(self, control: RateControl) -> None:
        """Take on the rate that the control now wants."""
        rate, self.sends_one_mpdu = control.rate, control.sends_one_mpdu
        if rate not in self._framers:
            rates_mbps = control.ladder.rates_mbps
            if rate not in range(len(rates_mbps)):
                raise InputError(
                    f"{type(control).__name__} set rate = {rate!r:.60}, but that is an index into "
                    f"ladder.rates_mbps: a whole number from 0 to {len(rates_mbps) - 1}."
                )
            self._framers[rate] = self._kind.framer(rates_mbps[int(rate)], *self._settings)
        self.framer = self._framers[rate]
