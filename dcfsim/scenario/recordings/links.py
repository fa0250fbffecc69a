"""Finds the IP packets behind a captured frame's link-layer headers.

dpkt's classes for these layers go on to decode the whole packet, and fail where the snap length has cut it.
Only the headers are needed here.
"""

import struct
from collections import Counter, defaultdict, deque
from functools import lru_cache
from ipaddress import ip_address
from typing import NamedTuple

from dpkt import ethernet, ieee80211, pcap

from dcfsim.errors import InputError

# Link types, each with the place of its EtherType and the length of its header.
_WITH_ETHERTYPE = {pcap.DLT_EN10MB: (12, 14), pcap.DLT_LINUX_SLL: (14, 16), pcap.DLT_LINUX_SLL2: (0, 20)}
# Loopback and raw IP, which has several numbers, with the length of the header.
_IP_ONLY = {pcap.DLT_NULL: 4, pcap.DLT_LOOP: 4} | dict.fromkeys((12, 14, 101, 228, 229), 0)
_VLAN_TAGS = (ethernet.ETH_TYPE_8021Q, ethernet.ETH_TYPE_8021AD, ethernet.ETH_TYPE_QINQ1)
_PPPOE_BYTES = 8
_IPV4_HEADER = struct.Struct("!2xH8x4s4s")  # the total length, the source and the destination
_IPV6_HEADER = struct.Struct("!4xH2x16s16s")  # the payload's length, the source and the destination
_SNAP = bytes.fromhex("aaaa03000000")  # what comes before the EtherType in 802.11

# Radiotap: which fields are present, and its flags.
_HAS_TIMER, _HAS_FLAGS, _HAS_MORE_WORDS = 0x1, 0x2, 0x8000_0000
_PADDED, _BAD_FCS = 0x20, 0x40
# 802.11: the data subtypes, the frame control's flags, and the QoS control.
_NO_BODY, _QOS = 0x4, 0x8
_FOUR_ADDRESSES, _RETRY, _PROTECTED, _HT_CONTROL = 0x03, 0x08, 0x40, 0x80
_TID, _AMSDU = 0x0F, 0x80
_MAC_HEADER = struct.Struct("<BB2x12s6xH")  # frame control and flags, receiver and sender, sequence control
_SUBFRAME_HEADER = struct.Struct("!12xH")  # ends with the length
_RETRY_WINDOW = 1024  # the widest Block Ack window: a retry is of one of the last so many frames

ENCRYPTED = "Encrypted frames"


class CapturedFrame(NamedTuple):
    time_ns: int
    link_type: int
    content: bytes  # up to the snap length
    size_bytes: int  # before that cut


class IpPacket(NamedTuple):
    size_bytes: int
    ends: tuple[str, str]  # its source and destination


class Unwrapper:
    """Takes the frames of one capture in order, and counts those that it leaves out, by the reason."""

    def __init__(self) -> None:
        self.left_out: Counter[str] = Counter()
        self._recent: dict[tuple[bytes, int], deque[int]] = defaultdict(lambda: deque(maxlen=_RETRY_WINDOW))

    def packets(self, frame: CapturedFrame) -> list[IpPacket]:
        try:
            found = self._unwrap(frame)
        except struct.error:  # the frame ends inside a header
            if len(frame.content) < frame.size_bytes:
                raise InputError(
                    f"has frames cut off at {len(frame.content)} B, before the end of an IP header; "
                    "capture it with a longer snap length"
                ) from None
            found = []
        if isinstance(found, list) and found:
            return found
        self.left_out[found if isinstance(found, str) else "Frames without an IP packet"] += 1
        return []

    def _unwrap(self, frame: CapturedFrame) -> list[IpPacket] | str:
        """The packets, or the reason to leave the frame out."""
        if frame.link_type in _WITH_ETHERTYPE:
            return _by_ethertype(frame, *_WITH_ETHERTYPE[frame.link_type])
        if frame.link_type in _IP_ONLY:
            return _ip(frame, _IP_ONLY[frame.link_type])
        if frame.link_type == pcap.DLT_IEEE802_11:
            return self._wifi(frame, 0, is_padded=False)
        if frame.link_type == pcap.DLT_IEEE802_11_RADIO:
            start, flags = _radiotap(frame.content)
            return "Damaged frames" if flags & _BAD_FCS else self._wifi(frame, start, bool(flags & _PADDED))
        raise InputError(
            f"has link type {frame.link_type}, which is not Ethernet, raw IP, Linux cooked, loopback, "
            "802.11 or radiotap; export the time, the addresses and ip.len from Wireshark as a table"
        )

    def _wifi(self, frame: CapturedFrame, start: int, is_padded: bool) -> list[IpPacket] | str:
        (control,) = struct.unpack_from("B", frame.content, start)
        subtype, kind = divmod(control // 4, 4)  # above the two bits of the version
        if kind != ieee80211.DATA_TYPE or subtype & _NO_BODY:
            return []
        _, flags, link, sequence = _MAC_HEADER.unpack_from(frame.content, start)
        header_bytes, qos = _MAC_HEADER.size, 0
        if flags & _FOUR_ADDRESSES == _FOUR_ADDRESSES:
            header_bytes += 6
        if subtype & _QOS:
            (qos,) = struct.unpack_from("<H", frame.content, start + header_bytes)
            header_bytes += 6 if flags & _HT_CONTROL else 2
        body = start + (_rounded_up(header_bytes, 4) if is_padded else header_bytes)

        # A retry counts if the capture missed the first attempt.
        recent = self._recent[link, qos & _TID]
        if flags & _RETRY and sequence in recent:
            return "Retries"
        recent.append(sequence)
        if flags & _PROTECTED:
            return ENCRYPTED
        return _amsdu(frame, body) if qos & _AMSDU else _msdu(frame, body)


def _radiotap(content: bytes) -> tuple[int, int]:
    """Its length and its flags. Only the timer can come before them."""
    length, present = struct.unpack_from("<2xHI", content)
    place, word = 8, present
    while word & _HAS_MORE_WORDS:
        (word,) = struct.unpack_from("<I", content, place)
        place += 4
    if present & _HAS_TIMER:
        place = _rounded_up(place, 8) + 8
    return length, struct.unpack_from("B", content, place)[0] if present & _HAS_FLAGS else 0


def _amsdu(frame: CapturedFrame, place: int) -> list[IpPacket]:
    packets = []
    while place + _SUBFRAME_HEADER.size < frame.size_bytes:
        (length,) = _SUBFRAME_HEADER.unpack_from(frame.content, place)
        packets += _msdu(frame, place + _SUBFRAME_HEADER.size)
        place += _rounded_up(_SUBFRAME_HEADER.size + length, 4)
    return packets


def _msdu(frame: CapturedFrame, place: int) -> list[IpPacket]:
    (snap,) = struct.unpack_from("6s", frame.content, place)
    return _by_ethertype(frame, place + 6, place + 8) if snap == _SNAP else []


def _by_ethertype(frame: CapturedFrame, place: int, payload: int) -> list[IpPacket]:
    (ethertype,) = struct.unpack_from("!H", frame.content, place)
    while ethertype in _VLAN_TAGS:
        (ethertype,) = struct.unpack_from("!2xH", frame.content, payload)
        payload += 4
    if ethertype == ethernet.ETH_TYPE_PPPoE:
        return _ip(frame, payload + _PPPOE_BYTES)
    return _ip(frame, payload) if ethertype in (ethernet.ETH_TYPE_IP, ethernet.ETH_TYPE_IP6) else []


def _ip(frame: CapturedFrame, place: int) -> list[IpPacket]:
    version = struct.unpack_from("B", frame.content, place)[0] // 16  # the upper four bits
    if version not in (4, 6):
        return []
    header = _IPV4_HEADER if version == 4 else _IPV6_HEADER
    size_bytes, source, destination = header.unpack_from(frame.content, place)
    if size_bytes == 0:  # with segmentation offload, the network card fills it in later
        size_bytes = max(frame.size_bytes - place, header.size)
    elif version == 6:
        size_bytes += header.size
    return [IpPacket(size_bytes, _ends(source, destination))]


@lru_cache(maxsize=4096)
def _ends(source: bytes, destination: bytes) -> tuple[str, str]:
    return str(ip_address(source)), str(ip_address(destination))


def _rounded_up(size_bytes: int, multiple: int) -> int:
    return size_bytes + -size_bytes % multiple
