"""How many packets fit into an attempt, and which frames carry them."""

from bisect import bisect
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, lru_cache, partial
from itertools import accumulate
from math import inf

from dcfsim.core import Category
from dcfsim.mac.exchange import NEVER_NS, RESPONSES, Exchange, Frame
from dcfsim.phy.link import ACK_BYTES, LLC_BYTES, RTS_BYTES, SUBFRAME_HEADER_BYTES, make_phy
from dcfsim.phy.modes import Mode
from dcfsim.phy.timing import MAX_PPDU_NS
from dcfsim.scenario.group import Group
from dcfsim.scenario.schema import Scenario

DELIMITER_BYTES = 4  # before each MPDU of an A-MPDU. Subframes of both kinds are padded to a multiple of it.
CF_END_BYTES = 20
BLOCK_ACK_REQUEST_BYTES = 24
BLOCK_ACK_BYTES = {64: 32, 256: 56}  # by the length of its bitmap
_DSSS = make_phy("802.11b")
PROTECTING_RTS, SLOWEST_DSSS = _DSSS.mode(2), _DSSS.mode(1)


class Framer:
    """Between one group's stations and their access point, at one rate, either way.

    Args:
        width_mhz: By default the group's.
        request_mbps: An RTS or a BlockAckReq goes no faster.
        protects: Whether an 802.11b station is present. By default, whether the scenario has one.
        category: It decides the limits of aggregation.
        opens_txop: Only the first attempt of a TXOP has a CTS-to-self.
    """

    def __init__(
        self,
        scenario: Scenario,
        group: Group,
        rate_mbps: float,
        width_mhz: int | None = None,
        request_mbps: float = inf,
        protects: bool | None = None,
        category: Category = Category.BEST_EFFORT,
        opens_txop: bool = True,
    ) -> None:
        if protects is None:
            protects = any(each.standard == "802.11b" and each.max_count for each in scenario.stations)
        self._remake = partial(Framer, scenario, group)
        self._phy_at, self._request_mbps, self._protects = (
            partial(scenario.phy_of, group),
            request_mbps,
            protects,
        )
        phy, aggregation = scenario.phy_of(group, width_mhz), scenario.aggregation_of(group, category)
        self.mode, self.width_mhz = phy.mode(rate_mbps), phy.occupied_mhz
        # Under a Block Ack agreement no packet is ever dropped for its failures.
        self.has_block_ack = aggregation is not None
        self.max_ampdu_bytes, window = aggregation or (0, 1)
        self.window = aggregation.most_packets if aggregation else 1
        self.max_amsdu_bytes = scenario.max_amsdu_bytes_of(group, category)
        self._overhead_bytes = phy.overhead_bytes
        # 802.11ac and ax wrap even a lone MPDU in an A-MPDU.
        self._lone_bytes = DELIMITER_BYTES if self.has_block_ack and phy.standard.name != "802.11n" else 0
        self._block_ack_bytes = BLOCK_ACK_BYTES[min(bits for bits in BLOCK_ACK_BYTES if bits >= window)]
        self._sifs_ns, self._timeout_ns, self._longest_ns = phy.sifs_ns, phy.timing.timeout_ns, MAX_PPDU_NS
        self._control = phy.control_mode(phy.control_rate_mbps or self.mode.control_rate_mbps)
        self.request_mode = phy.control_mode(
            phy.control_rate_mbps or min(self.mode.control_rate_mbps, request_mbps)
        )
        self._handshake = self.request_mode
        if protects and scenario.mac.protection and self.mode.modulation:
            self._protect(scenario.mac.rts, opens_txop)
        lowest = phy.control_mode(phy.modes[0].control_rate_mbps) if phy.modes else self._control
        if self.width_mhz == 20 and scenario.band_of(group) == 2.4:
            lowest = SLOWEST_DSSS
        self.cf_end = Exchange([Frame("CF-End", 0, lowest.airtime_ns(CF_END_BYTES), lowest, False)], (), 0, 0)
        self._known: dict[tuple[int, int, bool], Exchange] = {}
        self.variant, self.block_ack_request = cache(self._variant), cache(self._block_ack_request)
        self.amsdu_exchange = lru_cache(maxsize=128)(self._amsdu_exchange)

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

    def full_exchange(self, payload_bytes: int, rts: bool) -> Exchange:
        """With all the packets of one size that a frame can hold."""
        per_mpdu = self.max_amsdu_bytes // (SUBFRAME_HEADER_BYTES + payload_bytes)
        if per_mpdu <= 1:
            return self.exchange(payload_bytes, self.window, rts)
        return self.amsdu_exchange((payload_bytes,) * per_mpdu * self.window, (), self.window, rts, NEVER_NS)

    def mixed_exchange(self, payloads_bytes: Sequence[int], rts: bool, room_ns: int = NEVER_NS) -> Exchange:
        """The same for packets of any sizes, taken in order."""
        mpdus_bytes = [payload + self._overhead_bytes for payload in payloads_bytes]
        before_bytes = [0, *accumulate(DELIMITER_BYTES + _padded(each) for each in mpdus_bytes)]

        def psdu_bytes(packets: int) -> int:
            return self._psdu_bytes(before_bytes[packets - 1], mpdus_bytes[packets - 1])

        return self._fit(len(mpdus_bytes), psdu_bytes, rts, room_ns)

    def _amsdu_exchange(
        self, payloads_bytes: tuple[int, ...], sent: tuple[int, ...], most_mpdus: int, rts: bool, room_ns: int
    ) -> Exchange:
        """Each MPDU takes packets while every limit holds. Those that were `sent` stay as they are."""
        lone_bytes, ampdu_bytes = self._most_bytes(1, rts, room_ns), self._most_bytes(2, rts, room_ns)
        amsdus: list[int] = []
        first = before_bytes = psdu_bytes = 0
        while first < len(payloads_bytes) and len(amsdus) < most_mpdus:
            most_bytes = min(ampdu_bytes, self.max_ampdu_bytes) if amsdus else lone_bytes
            room_bytes = most_bytes - self._psdu_bytes(before_bytes, 0)
            if len(amsdus) < len(sent):
                packets, mpdu_bytes = self._fill(payloads_bytes[first : first + sent[len(amsdus)]], inf)
            else:
                packets, mpdu_bytes = self._fill(payloads_bytes[first:], room_bytes)
            if amsdus and mpdu_bytes > room_bytes:
                break
            amsdus.append(packets)
            psdu_bytes = self._psdu_bytes(before_bytes, mpdu_bytes)
            first, before_bytes = first + packets, before_bytes + DELIMITER_BYTES + _padded(mpdu_bytes)
        return self._build(amsdus, psdu_bytes, rts)

    def _fill(self, payloads_bytes: Sequence[int], room_bytes: float) -> tuple[int, int]:
        """How many of the packets one MPDU takes, and its size. A lone packet stays a plain MPDU."""
        packets, mpdu_bytes = 1, payloads_bytes[0] + self._overhead_bytes
        amsdu_bytes, header_bytes = (
            SUBFRAME_HEADER_BYTES + payloads_bytes[0],
            self._overhead_bytes - LLC_BYTES,
        )
        for payload_bytes in payloads_bytes[1:]:
            amsdu_bytes = _padded(amsdu_bytes) + SUBFRAME_HEADER_BYTES + payload_bytes
            if amsdu_bytes > self.max_amsdu_bytes or amsdu_bytes + header_bytes > room_bytes:
                break
            packets, mpdu_bytes = packets + 1, amsdu_bytes + header_bytes
        return packets, mpdu_bytes

    def _most_bytes(self, mpdus: int, rts: bool, room_ns: int) -> int:
        """Of the DATA in an exchange that must not outlast `room_ns`."""
        longest_ns = self._longest_data_ns(self._build([1] * mpdus, 0, rts), room_ns)
        return bisect(
            range(1, max(self.max_ampdu_bytes, 2 * self.max_amsdu_bytes)),
            longest_ns,
            key=self.mode.airtime_ns,
        )

    def _longest_data_ns(self, exchange: Exchange, room_ns: int) -> int:
        data = exchange.requests[-1]
        return min(self._longest_ns, room_ns - exchange.success_ns + data.end_ns - data.start_ns)

    def _variant(self, width_mhz: int, category: Category, opens_txop: bool) -> "Framer":
        """At the same MCS."""
        rate_mbps = self._phy_at(width_mhz).like(self.mode).rate_mbps
        return self._remake(rate_mbps, width_mhz, self._request_mbps, self._protects, category, opens_txop)

    def _block_ack_request(self, rts: bool) -> Exchange:
        request, answer = ("BlockAckReq", BLOCK_ACK_REQUEST_BYTES), ("BlockAck", self._block_ack_bytes)
        return self._join([(*request, self.request_mode), (*answer, self.request_mode)], rts, ())

    def _uniform_bytes(self, mpdu_bytes: int, packets: int) -> int:
        return self._psdu_bytes((packets - 1) * (DELIMITER_BYTES + _padded(mpdu_bytes)), mpdu_bytes)

    def _psdu_bytes(self, before_bytes: int, last_mpdu_bytes: int) -> int:
        """The last MPDU is not padded."""
        return before_bytes + last_mpdu_bytes + (DELIMITER_BYTES if before_bytes else self._lone_bytes)

    def _fit(self, most: int, psdu_bytes: Callable[[int], int], rts: bool, room_ns: int) -> Exchange:
        packets = min(most, self.window)
        exchange = self._build([1] * packets, psdu_bytes(packets), rts)
        if packets == 1:
            return exchange
        longest_ns = self._longest_data_ns(exchange, room_ns)

        def too_long(count: int) -> bool:
            size_bytes = psdu_bytes(count)
            return size_bytes > self.max_ampdu_bytes or self.mode.airtime_ns(size_bytes) > longest_ns

        if not too_long(packets):
            return exchange
        packets = 1 + bisect(range(2, packets), False, key=too_long)
        return self._build([1] * packets, psdu_bytes(packets), rts)

    def _build(self, amsdus: Sequence[int], psdu_bytes: int, rts: bool) -> Exchange:
        response = ("ACK", ACK_BYTES) if len(amsdus) == 1 else ("BlockAck", self._block_ack_bytes)
        return self._join([("DATA", psdu_bytes, self.mode), (*response, self._control)], rts, amsdus)

    def _join(self, parts: list[tuple[str, int, Mode]], rts: bool, amsdus: Sequence[int]) -> Exchange:
        """`parts` are the kind, size and mode of a frame and of its response."""
        psdu_bytes = parts[0][1]
        if rts:
            parts = [("RTS", RTS_BYTES, self._handshake), ("CTS", ACK_BYTES, self._handshake), *parts]
        frames, start_ns = [], 0
        for kind, size_bytes, mode in parts:
            end_ns = start_ns + mode.airtime_ns(size_bytes)
            frames.append(Frame(kind, start_ns, end_ns, mode, kind in RESPONSES))
            start_ns = end_ns + self._sifs_ns
        return Exchange(frames, amsdus, psdu_bytes, self._timeout_ns)

    def _protect(self, rts: bool, opens_txop: bool) -> None:
        """802.11b cannot read OFDM, so a TXOP opens with an RTS or a CTS-to-self that it can read."""
        if rts:
            self._handshake, self._timeout_ns = PROTECTING_RTS, _DSSS.timing.timeout_ns
        elif opens_txop:  # nobody answers a CTS-to-self, so it acts as a longer preamble
            lead_ns = SLOWEST_DSSS.airtime_ns(ACK_BYTES) + _DSSS.sifs_ns
            self.mode = replace(self.mode, preamble_ns=lead_ns + self.mode.preamble_ns)
            self._longest_ns += lead_ns


def _padded(size_bytes: int) -> int:
    padding_bytes = -size_bytes % DELIMITER_BYTES
    return size_bytes + padding_bytes
