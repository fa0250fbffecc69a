"""From receive power to rate."""

from math import inf, nan

import numpy as np

from dcfsim.core import Floats, Ints
from dcfsim.phy.link import Phy
from dcfsim.scenario.group import Group
from dcfsim.scenario.schema import Scenario


class RateTable:
    """Each group's rate in each span of receive power, the spans lying between the modes' sensitivities."""

    def __init__(self, scenario: Scenario, group: Ints) -> None:
        """`group` is by station."""
        placed, by_sinr = scenario.has_positions, scenario.hears_by_position
        choices = [_choices(each, scenario.phy_of(each), placed, by_sinr) for each in scenario.stations]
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
        """By station; NaN where no rate gets through."""
        return self._rates_mbps.take(self._first_row + self._edges_dbm.searchsorted(rx_power_dbm, "right"))


def _choices(group: Group, phy: Phy, placed: bool, by_sinr: bool) -> dict[float, float]:
    """The rates in Mb/s that the group may use, by the least receive power for each."""
    fixed = group.rate_mbps is not None or group.mcs is not None
    if not fixed and placed:
        return {mode.min_rx_dbm: mode.rate_mbps for mode in phy.modes}
    mode = phy.mode(group.rate_mbps, group.mcs)
    # Where SINR decides what arrives, a fixed rate is tried however weak the link.
    by_sensitivity = placed and not by_sinr
    return {mode.min_rx_dbm if by_sensitivity else -inf: mode.rate_mbps}
