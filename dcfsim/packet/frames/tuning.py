"""What the networks' settings mean for each node of a medium."""

import numpy as np

from dcfsim.core import NO_REUSE_DBM, Configs
from dcfsim.packet.frames.masks import mask_of
from dcfsim.packet.frames.members import Members
from dcfsim.phy.channels import WIDTHS_MHZ, primary

REFERENCE_POWER_DBM = (
    21  # a node that has ignored a frame gives up 1 dB of this for each by which it raised its level
)


class Tuning:
    """Lists and arrays are by node."""

    def __init__(self, members: Members, configs: Configs) -> None:
        self._members = members
        own = [configs[bss.number] for bss in members.networks]
        by_node = [own[network] for network in members.network]
        self.primaries = np.take(
            [primary(config.channel, config.width_mhz) for config in own], members.network
        ).tolist()
        self.widths_mhz = [
            min(config.width_mhz, most) for config, most in zip(by_node, members.widest_mhz, strict=True)
        ]
        self.carrier_sense_dbm = np.array([config.carrier_sense_dbm for config in by_node])
        self.obss_pd_dbm = [config.obss_pd_dbm for config in by_node]
        self.widest_mhz = max(self.widths_mhz)
        reuses = len(own) > 1 and any(config.obss_pd_dbm > NO_REUSE_DBM for config in own)
        # Otherwise the secondaries are busy only when the primary is, and every node can read every frame.
        self.is_mixed = reuses or len(set(zip(self.primaries, self.widths_mhz, strict=True))) > 1
        self.reusers = 0
        if self.is_mixed:
            levels_dbm = np.array(self.obss_pd_dbm)
            self.obss_pd_mw = 10 ** (levels_dbm / 10)
            self.reusers = mask_of(levels_dbm > NO_REUSE_DBM) & members.read_colours
            self.limits_dbm: list[float] = (REFERENCE_POWER_DBM - (levels_dbm - NO_REUSE_DBM)).tolist()
            self.too_narrow = {
                width_mhz: mask_of(np.array(self.widths_mhz) < width_mhz) for width_mhz in WIDTHS_MHZ
            }
        self.tx_powers_dbm = [config.station_power_dbm for config in by_node]
        self.tx_powers_dbm[: len(own)] = [config.tx_power_dbm for config in own]

    def network_of(self, node: int) -> int:
        """All the nodes of its network."""
        return self._members.by_network[self._members.network[node]]
