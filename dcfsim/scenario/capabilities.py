"""What a group's stations can do, where that is less than their access point can."""

from typing import NamedTuple

from dcfsim.phy.link import Phy, make_phy
from dcfsim.phy.standards import STANDARDS
from dcfsim.scenario.channel import PhyTable
from dcfsim.scenario.group import Group

QOS_OVERHEAD_BYTES = 38  # a QoS header is two bytes longer
# By band in GHz, the standards that exist there, oldest first.
STANDARDS_IN_BAND: dict[float, tuple[str, ...]] = {
    2.4: ("802.11b", "802.11g", "802.11n", "802.11ax"),
    5: ("802.11a", "802.11n", "802.11ac", "802.11ax"),
}


class Aggregation(NamedTuple):
    max_ampdu_bytes: int
    block_ack_window: int

    @property
    def most_packets(self) -> int:
        """In one frame."""
        return self.block_ack_window if self.max_ampdu_bytes else 1


DEFAULT_AGGREGATION = {"max_ampdu_bytes": 65_535, "block_ack_window": 64, "max_amsdu_bytes": 0}
_LARGEST_AGGREGATION = {
    "802.11n": {"max_ampdu_bytes": 65_535, "block_ack_window": 64, "max_amsdu_bytes": 7_935},
    "802.11ac": {"max_ampdu_bytes": 1_048_575, "block_ack_window": 64, "max_amsdu_bytes": 11_398},
    "802.11ax": {"max_ampdu_bytes": 6_500_631, "block_ack_window": 256, "max_amsdu_bytes": 11_398},
}


def largest_in(standard: str, key: str, band_ghz: float = 5) -> int:
    """What a key of aggregation may be at most: 0 in a standard that has none."""
    if standard not in _LARGEST_AGGREGATION:
        return 0
    if key == "max_amsdu_bytes" and band_ghz == 2.4:
        standard = "802.11n"
    return _LARGEST_AGGREGATION[standard][key]


def phy_of(table: PhyTable, group: Group, qos: bool, width_mhz: int | None) -> Phy:
    """Whatever the group leaves out is its access point's, as far as the group's standard goes."""
    keys = dict(vars(table))
    if qos and table.overhead_bytes is None:
        keys["overhead_bytes"] = QOS_OVERHEAD_BYTES
    if width_mhz or group.standard or group.width_mhz is not None or group.streams is not None:
        own, theirs = STANDARDS[group.standard or table.standard], table.link
        _check_not_newer(own.name, theirs.standard.name)
        keys["standard"] = own.name
        if own.name in ("802.11b", "802.11g") and theirs.standard.name in _LARGEST_AGGREGATION:
            keys["beside_newer"] = True
        keys["guard_ns"] = theirs.guard_ns if theirs.guard_ns in own.guards_ns else None
        keys["streams"] = min(theirs.streams, own.max_streams) if group.streams is None else group.streams
        if keys["streams"] > theirs.streams:
            raise ValueError(
                f"streams = {group.streams} is more than the access point's {theirs.streams}, under [phy]"
            )
        offered_mhz = max(width_mhz or theirs.width_mhz, own.widths_mhz[0])  # 802.11b's 22 MHz count as 20
        widest_mhz = max(own.widths_mhz) if group.width_mhz is None else group.width_mhz
        keys["width_mhz"] = min(offered_mhz, widest_mhz)
    return make_phy(**keys)


def _check_not_newer(own: str, theirs: str) -> None:
    bands = [names for names in STANDARDS_IN_BAND.values() if theirs in names] or [(theirs,)]
    allowed = dict.fromkeys(name for names in bands for name in names[: names.index(theirs) + 1])
    if own not in allowed:
        raise ValueError(f"standard: {own} cannot join a network of {theirs}. Allowed: {', '.join(allowed)}.")
