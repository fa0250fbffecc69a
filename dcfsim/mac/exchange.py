"""The frames of one attempt, and how many packets fit into them."""

from bisect import bisect
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate
from math import inf
from typing import NamedTuple

from dcfsim.phy.link import ACK_BYTES, RTS_BYTES, make_phy
from dcfsim.phy.modes import Mode
from dcfsim.phy.timing import MAX_PPDU_NS
from dcfsim.scenario.group import Group
from dcfsim.scenario.schema import Scenario

NEVER_NS = 2**59
DELIMITER_BYTES = 4  # before each MPDU of an A-MPDU, which is also padded to a multiple of this
CF_END_BYTES = 20
BLOCK_ACK_REQUEST_BYTES = 24
BLOCK_ACK_BYTES = {64: 32, 256: 56}  # by the length of its bitmap
PROTECTION_RATE_MBPS = 2.0
RESPONSES = ("CTS", "ACK", "BlockAck")


class Frame(NamedTuple):
    """One PPDU. Times count from the start of its exchange."""

    kind: str  # RTS, CTS, DATA, ACK, BlockAckReq, BlockAck or CF-End
    start_ns: int
    end_ns: int
    mode: Mode
    is_response: bool


class Exchange:
    """The frames of one attempt, SIFS apart, if all goes well. It never changes, so flows share it."""

    __slots__ = (
        "data_end_ns",
        "data_mode",
        "first_ns",
        "frames",
        "has_rts",
        "packets",
        "psdu_bytes",
        "requests",
        "success_ns",
        "timeout_ns",
    )

    def __init__(self, frames: Sequence[Frame], packets: int, psdu_bytes: int, timeout_ns: int) -> None:
        self.frames = tuple(frames)
        self.requests = self.frames[::2]  # each is followed by its response
        self.has_rts = frames[0].kind == "RTS"
        self.packets = packets
        self.psdu_bytes = psdu_bytes
        self.timeout_ns = timeout_ns  # from the end of a frame until its sender gives up on the response
        self.first_ns = frames[0].end_ns  # the frame that can collide
        self.data_end_ns = self.requests[-1].end_ns
        self.data_mode = self.requests[-1].mode
        self.success_ns = frames[-1].end_ns


class Framer:
    """How packets become frames between one station and its access point, at one rate, either way."""

    def __init__(
        self,
        scenario: Scenario,
        group: Group,
        rate_mbps: float,
        width_mhz: int | None = None,
        request_mbps: float = inf,
    ) -> None:
        """The width is by default the group's. An RTS or a BlockAckReq goes no faster than `request_mbps`."""
        self._scenario, self._group, self._request_mbps = scenario, group, request_mbps
        self._narrower: dict[int, Framer] = {}
        phy, aggregation = scenario.phy_of(group, width_mhz), scenario.aggregation_of(group)
        self.mode = phy.mode(rate_mbps)
        self.width_mhz = phy.occupied_mhz
        # Under a Block Ack agreement no packet is ever dropped for its failures.
        self.has_block_ack = aggregation is not None
        self.max_ampdu_bytes, window = aggregation or (0, 1)
        self.window = aggregation.most_packets if aggregation else 1
        self._overhead_bytes = phy.overhead_bytes
        # 802.11ac and ax wrap even a lone MPDU in an A-MPDU.
        self._lone_bytes = DELIMITER_BYTES if self.has_block_ack and phy.standard.name != "802.11n" else 0
        self._block_ack_bytes = BLOCK_ACK_BYTES[min(bits for bits in BLOCK_ACK_BYTES if bits >= window)]
        self._sifs_ns, self._timeout_ns = phy.sifs_ns, phy.timing.timeout_ns
        self._control = phy.control_mode(phy.control_rate_mbps or self.mode.control_rate_mbps)
        self._handshake = phy.control_mode(
            phy.control_rate_mbps or min(self.mode.control_rate_mbps, request_mbps)
        )
        self.request_mode = self._handshake
        if phy.standard.name == "802.11g" and any(g.standard == "802.11b" for g in scenario.stations):
            self._protect(scenario.mac.rts)
        lowest = phy.control_mode(phy.modes[0].control_rate_mbps) if phy.modes else self._control
        cf_end = Frame("CF-End", 0, lowest.airtime_ns(CF_END_BYTES), lowest, False)
        self.cf_end = Exchange([cf_end], 0, CF_END_BYTES, 0)
        self._known: dict[tuple[int, int, bool], Exchange] = {}
        self._requests: dict[bool, Exchange] = {}

    def exchange(self, payload_bytes: int, packets: int, rts: bool, room_ns: int = NEVER_NS) -> Exchange:
        """With as many as fit of `packets` of one size; never with fewer than one."""
        known = self._known.get((payload_bytes, packets, rts))
        if known is not None and (known.success_ns <= room_ns or packets == 1):
            return known
        psdu_bytes = partial(self._uniform_bytes, payload_bytes + self._overhead_bytes)
        if known is None:
            self._known[payload_bytes, packets, rts] = self._fit(packets, psdu_bytes, rts, NEVER_NS)
            return self.exchange(payload_bytes, packets, rts, room_ns)
        return self._fit(packets, psdu_bytes, rts, room_ns)

    def mixed_exchange(self, payloads_bytes: Sequence[int], rts: bool, room_ns: int = NEVER_NS) -> Exchange:
        """The same for packets of any sizes, taken in order."""
        mpdus_bytes = [payload + self._overhead_bytes for payload in payloads_bytes]
        before_bytes = [0, *accumulate(map(_subframe_bytes, mpdus_bytes))]

        def psdu_bytes(packets: int) -> int:
            return self._psdu_bytes(before_bytes[packets - 1], mpdus_bytes[packets - 1])

        return self._fit(len(mpdus_bytes), psdu_bytes, rts, room_ns)

    def narrower(self, width_mhz: int) -> "Framer":
        """At the same MCS."""
        if width_mhz not in self._narrower:
            rate_mbps = self._scenario.phy_of(self._group, width_mhz).like(self.mode).rate_mbps
            self._narrower[width_mhz] = Framer(
                self._scenario, self._group, rate_mbps, width_mhz, self._request_mbps
            )
        return self._narrower[width_mhz]

    def block_ack_request(self, rts: bool) -> Exchange:
        if rts not in self._requests:
            request = "BlockAckReq", BLOCK_ACK_REQUEST_BYTES, self.request_mode
            self._requests[rts] = self._join(
                [request, ("BlockAck", self._block_ack_bytes, self.request_mode)], rts, 0
            )
        return self._requests[rts]

    def _uniform_bytes(self, mpdu_bytes: int, packets: int) -> int:
        return self._psdu_bytes((packets - 1) * _subframe_bytes(mpdu_bytes), mpdu_bytes)

    def _psdu_bytes(self, before_bytes: int, last_mpdu_bytes: int) -> int:
        """The last MPDU is not padded."""
        return before_bytes + last_mpdu_bytes + (DELIMITER_BYTES if before_bytes else self._lone_bytes)

    def _fit(self, most: int, psdu_bytes: Callable[[int], int], rts: bool, room_ns: int) -> Exchange:
        packets = min(most, self.window)
        exchange = self._build(packets, psdu_bytes(packets), rts)
        if packets == 1:
            return exchange
        data = exchange.frames[-2]
        longest_ns = min(MAX_PPDU_NS, room_ns - exchange.success_ns + data.end_ns - data.start_ns)

        def too_long(count: int) -> bool:
            size_bytes = psdu_bytes(count)
            return size_bytes > self.max_ampdu_bytes or self.mode.airtime_ns(size_bytes) > longest_ns

        if not too_long(packets):
            return exchange
        packets = 1 + bisect(range(2, packets), False, key=too_long)
        return self._build(packets, psdu_bytes(packets), rts)

    def _build(self, packets: int, psdu_bytes: int, rts: bool) -> Exchange:
        response = ("ACK", ACK_BYTES) if packets == 1 else ("BlockAck", self._block_ack_bytes)
        return self._join([("DATA", psdu_bytes, self.mode), (*response, self._control)], rts, packets)

    def _join(self, parts: list[tuple[str, int, Mode]], rts: bool, packets: int) -> Exchange:
        """`parts` are the kind, size and mode of a frame and of its response."""
        psdu_bytes = parts[0][1]
        if rts:
            parts = [("RTS", RTS_BYTES, self._handshake), ("CTS", ACK_BYTES, self._handshake), *parts]
        frames, start_ns = [], 0
        for kind, size_bytes, mode in parts:
            end_ns = start_ns + mode.airtime_ns(size_bytes)
            frames.append(Frame(kind, start_ns, end_ns, mode, kind in RESPONSES))
            start_ns = end_ns + self._sifs_ns
        return Exchange(frames, packets, psdu_bytes, self._timeout_ns)

    def _protect(self, rts: bool) -> None:
        """802.11b cannot read OFDM, so an exchange opens with an RTS or a CTS-to-self that it can read."""
        dsss = make_phy("802.11b")
        self._handshake = dsss.mode(PROTECTION_RATE_MBPS)
        if rts:
            self._timeout_ns = dsss.timing.timeout_ns
        else:  # nobody answers a CTS-to-self, so it acts as a longer preamble
            lead_ns = self._handshake.airtime_ns(ACK_BYTES) + self._sifs_ns
            self.mode = replace(self.mode, preamble_ns=lead_ns + self.mode.preamble_ns)


def _subframe_bytes(mpdu_bytes: int) -> int:
    padding_bytes = -mpdu_bytes % DELIMITER_BYTES
    return DELIMITER_BYTES + mpdu_bytes + padding_bytes
