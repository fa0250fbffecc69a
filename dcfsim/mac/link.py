"""How one node sends to another: at which rate, width and power."""

from typing import NamedTuple

from dcfsim.mac.exchange import Framer
from dcfsim.phy.modes import Mode


class TxVector(NamedTuple):
    """What the MAC tells the PHY about a frame."""

    mode: Mode
    width_mhz: int
    tx_power_dbm: float


class Link:
    """One direction between a station and its access point. All its access categories share it."""

    __slots__ = ("framer", "tx_vector")
    framer: Framer  # both are set when the station comes in range
    tx_vector: TxVector

    def tune(self, framer: Framer, tx_power_dbm: float) -> None:
        self.framer = framer
        self.tx_vector = TxVector(framer.mode, framer.mode.width_mhz, tx_power_dbm)
