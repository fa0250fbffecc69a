"""All the packets in a trace's file, whoever sent them."""

from collections import Counter
from ipaddress import ip_address
from typing import NamedTuple

import numpy as np

from dcfsim.core import Bools, Ints
from dcfsim.errors import InputError

LISTED_ADDRESSES = 6


class Recording(NamedTuple):
    times_ns: Ints  # in the file's order
    sizes_bytes: Ints
    ends: list[tuple[str, str]] | None  # each packet's source and destination, where the file has them
    notes: list[str]  # on what was left out
    is_dated: bool = False  # the times are a clock's, so their zero means nothing to a run
    unit_doubt: str | None = None  # why the times may not be the seconds that they were taken for

    def of_station(self, address: str | None, received: bool, notes: list[str]) -> tuple[Bools, Bools]:
        """Which packets are the station's, and which of these go in the direction that is asked for."""
        pairs = set(self.ends or ())
        if address is None:
            links = [pair for pair in pairs if all(pair) and pair[0] != pair[1]]
            if {source for source, _ in links} & {destination for _, destination in links}:
                raise InputError(
                    f"has both directions. Set its address to the station's: {self._busiest()}. "
                    "Then trace takes the packets from it, and downlink_trace those to it"
                )
            everything = np.ones(len(self.times_ns), bool)
            return everything, everything
        if self.ends is None:
            raise InputError("has no columns Source and Destination, or ip.src and ip.dst, for address")
        wanted = _canonical(address)
        spellings = {name for pair in pairs for name in pair if _canonical(name) == wanted}
        is_sent = np.array([source in spellings for source, _ in self.ends])
        is_received = np.array([destination in spellings for _, destination in self.ends])
        is_played = is_received if received else is_sent
        if not is_played.any():
            raise InputError(
                f"has no packet {'to' if received else 'from'} the address {address}. "
                f"Its busiest addresses are {self._busiest()}"
            )
        if others := np.count_nonzero(~is_sent & ~is_received):
            notes.append(f"Packets neither from nor to {address} left out: {others:,}.")
        if both := np.count_nonzero(is_sent & is_received):
            notes.append(f"Packets from {address} to itself, which count in either direction: {both:,}.")
        return is_sent | is_received, is_played

    def _busiest(self) -> str:
        packets = Counter(name for pair in self.ends or () for name in pair if name)
        return ", ".join(f"{name:.60}" for name, _ in packets.most_common(LISTED_ADDRESSES))


def _canonical(address: str) -> str:
    """An IPv6 address has many spellings. Wireshark may also show a MAC address, or a host's name."""
    try:
        return str(ip_address(address.strip()))
    except ValueError:
        return address.strip().lower()
