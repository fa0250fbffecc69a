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

    def sent_and_received(self, address: str) -> tuple[Bools, Bools]:
        """Which packets come from this address, and which go to it."""
        if self.ends is None:
            raise InputError("has no columns Source and Destination, or ip.src and ip.dst, for address")
        wanted = _canonical(address)
        spellings = {name for pair in set(self.ends) for name in pair if _canonical(name) == wanted}
        sent = np.array([source in spellings for source, _ in self.ends])
        received = np.array([destination in spellings for _, destination in self.ends])
        return sent, received

    @property
    def has_both_directions(self) -> bool:
        pairs = [pair for pair in set(self.ends or ()) if all(pair) and pair[0] != pair[1]]
        return not {source for source, _ in pairs}.isdisjoint(destination for _, destination in pairs)

    @property
    def busiest_addresses(self) -> str:
        packets = Counter(name for pair in self.ends or () for name in pair if name)
        return ", ".join(f"{name:.60}" for name, _ in packets.most_common(LISTED_ADDRESSES))


def _canonical(address: str) -> str:
    """An IPv6 address has many spellings. Wireshark may also show a MAC address, or a host's name."""
    try:
        return str(ip_address(address.strip()))
    except ValueError:
        return address.strip().lower()
