"""From receive power to rate."""

from math import inf, nan

import numpy as np

from dcfsim.core import Floats, Ints
from dcfsim.phy.error_curves import FLOOR_DBM, noise_dbm
from dcfsim.phy.thresholds import threshold_db
from dcfsim.scenario.schema import FIXED, Scenario


class RateTable:
    """Each group's rate in each span of receive power, the spans lying between the modes' sensitivities."""

    def __init__(self, scenario: Scenario, group: Ints) -> None:
        """`group` is by station."""
        choices = _choices(scenario)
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


def _choices(scenario: Scenario) -> list[dict[float, float]]:
    """By group, the rates in Mb/s that it may use, by the least receive power for each."""
    placed, by_sinr, radio = scenario.has_positions, scenario.hears_by_position, scenario.radio
    choices = []
    for group, control in zip(scenario.stations, scenario.rate_controls, strict=True):
        phy = scenario.phy_of(group)
        if control == FIXED or not placed:
            mode = phy.mode(group.rate_mbps, group.mcs)
            # Where SINR decides what arrives, a fixed rate is tried however weak the link.
            choices.append({mode.min_rx_dbm if placed and not by_sinr else -inf: mode.rate_mbps})
        elif control == "sensitivity":
            choices.append({mode.min_rx_dbm: mode.rate_mbps for mode in phy.modes})
        else:  # what Ideal picks without interference
            noise = noise_dbm(phy.width_mhz, radio.noise_figure_db)
            faster = {noise + threshold_db(mode, radio.error_model): mode.rate_mbps for mode in phy.modes[1:]}
            choices.append({FLOOR_DBM: phy.modes[0].rate_mbps, **faster})
    return choices
