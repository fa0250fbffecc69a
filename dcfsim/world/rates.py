"""From receive power to each link's width and rate."""

from math import inf, log10, nan

import numpy as np

from dcfsim.core import Floats, Ints
from dcfsim.phy.channels import WIDTHS_MHZ
from dcfsim.phy.error_curves import FLOOR_DBM, LOCK_SINR_DB, noise_dbm
from dcfsim.phy.thresholds import threshold_db
from dcfsim.scenario.schema import FIXED, Scenario

FADE_MARGIN_DB = 10  # Rayleigh fading lifts one frame in 22,000 by more


class LinkRates:
    def __init__(self, scenario: Scenario, group: Ints) -> None:
        """`group` is by station."""
        self._scenario, self._group, self._by_position = scenario, group, scenario.hears_by_position
        self._tables: dict[int, RateTable] = {}  # by width
        widest = [scenario.phy_of(each, WIDTHS_MHZ[-1]).occupied_mhz for each in scenario.stations]
        self._widest_mhz = np.array(widest, np.int64)[group]
        falls_back = [self._by_position and name != FIXED for name in scenario.rate_controls]
        self._falls_back = np.array(falls_back, bool)[group]
        margin_db = 0 if scenario.radio.fading == "none" else FADE_MARGIN_DB
        self._margin_db = np.where(scenario.adapts, margin_db, 0)[group]
        self._lock_dbm = noise_dbm(20, scenario.radio.noise_figure_db) + LOCK_SINR_DB

    def of(self, rx_power_dbm: Floats, carrier_sense_dbm: Floats, network_mhz: Ints) -> tuple[Floats, Ints]:
        """By station, the rate and the width. The rate is NaN where none gets through.

        Of the widths at which a frame can be locked on to in the primary channel, a link takes the fastest.
        """
        widths_mhz = own_mhz = np.minimum(self._widest_mhz, network_mhz)
        rates_mbps = self._rate_mbps(20, rx_power_dbm, carrier_sense_dbm - self._margin_db)
        widest_mhz = own_mhz.max(initial=20)
        if widest_mhz > 20:
            widths_mhz = np.where(self._falls_back, 20, own_mhz)
        for width_mhz in WIDTHS_MHZ[1 : WIDTHS_MHZ.index(widest_mhz) + 1]:
            least_dbm = np.maximum(carrier_sense_dbm, self._lock_dbm) + 10 * log10(width_mhz / 20)
            wider_mbps = self._rate_mbps(width_mhz, rx_power_dbm, least_dbm)
            is_faster = (wider_mbps >= rates_mbps) & (own_mhz >= width_mhz)
            takes = np.where(self._falls_back, is_faster, own_mhz == width_mhz)
            rates_mbps = np.where(takes, wider_mbps, rates_mbps)
            widths_mhz = np.where(takes, width_mhz, widths_mhz)
        return rates_mbps, widths_mhz

    def _rate_mbps(self, width_mhz: int, rx_power_dbm: Floats, least_dbm: Floats) -> Floats:
        if width_mhz not in self._tables:
            self._tables[width_mhz] = RateTable(_choices(self._scenario, width_mhz), self._group)
        if self._by_position:
            rx_power_dbm = np.where(rx_power_dbm >= least_dbm, rx_power_dbm, -inf)
        return self._tables[width_mhz].rate_mbps(rx_power_dbm)


class RateTable:
    """Each group's rate in each span of receive power, the spans lying between the modes' sensitivities."""

    def __init__(self, choices: list[dict[float, float]], group: Ints) -> None:
        floors_dbm = sorted({-inf}.union(*choices))
        rates_mbps = []
        for by_floor in choices:
            rate_mbps = nan
            for floor_dbm in floors_dbm:
                rate_mbps = by_floor.get(floor_dbm, rate_mbps)
                rates_mbps.append(rate_mbps)
        self._rates_mbps: Floats = np.array(rates_mbps, np.float64)
        self._edges_dbm = np.array(floors_dbm[1:])
        self._first_row = group * len(floors_dbm)

    def rate_mbps(self, rx_power_dbm: Floats) -> Floats:
        return self._rates_mbps.take(self._first_row + self._edges_dbm.searchsorted(rx_power_dbm, "right"))


def _choices(scenario: Scenario, width_mhz: int) -> list[dict[float, float]]:
    """By group, the rates in Mb/s that it may use, by the least receive power for each."""
    placed, by_sinr, radio = scenario.has_positions, scenario.hears_by_position, scenario.radio
    choices = []
    for group, control in zip(scenario.stations, scenario.rate_controls, strict=True):
        phy = scenario.phy_of(group, width_mhz)
        if control == FIXED:
            mode = phy.like(scenario.phy_of(group).mode(group.rate_mbps, group.mcs))
            # Where SINR decides what arrives, a fixed rate is tried however weak the link.
            choices.append({mode.min_rx_dbm if placed and not by_sinr else -inf: mode.rate_mbps})
        elif not placed:
            choices.append({-inf: phy.mode().rate_mbps})
        elif control == "sensitivity":
            choices.append({mode.min_rx_dbm: mode.rate_mbps for mode in phy.modes})
        else:  # what Ideal picks without interference
            noise = noise_dbm(phy.width_mhz, radio.noise_figure_db)
            faster = {noise + threshold_db(mode, radio.error_model): mode.rate_mbps for mode in phy.modes[1:]}
            choices.append({FLOOR_DBM: phy.modes[0].rate_mbps, **faster})
    return choices
