"""The IP packets in a .pcap or .pcapng file.

dpkt's own readers drop each frame's original length, and take all interfaces for the first. So the records
are walked here, and dpkt unpacks them.
"""

import gzip
import struct
import zlib
from collections.abc import Iterator
from io import BufferedIOBase
from itertools import islice
from pathlib import Path
from typing import Any

import dpkt
import numpy as np
from dpkt import pcap, pcapng

from dcfsim.errors import InputError
from dcfsim.scenario.limits import MAX_TRACE_BYTES, MAX_TRACE_PACKETS
from dcfsim.scenario.recordings.links import ENCRYPTED, CapturedFrame, Unwrapper
from dcfsim.scenario.recordings.recording import Recording

PCAPNG_MAGIC = pcapng.PCAPNG_BT_SHB.to_bytes(4)
LINK_TYPE_BITS = 0xFFFF  # the rest of a pcap's field says whether frames end in a checksum
_BLOCKS = {  # by their kind and byte order
    pcapng.PCAPNG_BT_IDB: {">": pcapng.InterfaceDescriptionBlock, "<": pcapng.InterfaceDescriptionBlockLE},
    pcapng.PCAPNG_BT_EPB: {">": pcapng.EnhancedPacketBlock, "<": pcapng.EnhancedPacketBlockLE},
    pcapng.PCAPNG_BT_PB: {">": pcapng.PacketBlock, "<": pcapng.PacketBlockLE},
}
_POWER_OF_TWO = 0x80  # in an interface's time resolution; else it is a power of ten


def read_capture(path: Path) -> Recording:
    unwrapper, times_ns, sizes_bytes, ends, notes = Unwrapper(), [], [], [], []
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            frames = _pcapng_frames(file) if file.peek(4).startswith(PCAPNG_MAGIC) else _pcap_frames(file)
            for frame in islice(frames, MAX_TRACE_PACKETS):
                for packet in unwrapper.packets(frame):
                    times_ns.append(frame.time_ns)
                    sizes_bytes.append(packet.size_bytes)
                    ends.append(packet.ends)
            if next(frames, None):
                raise InputError(f"has more frames than the limit of {MAX_TRACE_PACKETS:,}")
    except (EOFError, dpkt.NeedData):
        notes.append("The file ends in the middle of a frame, which was left out.")
    except (dpkt.Error, OSError, zlib.error, struct.error, IndexError, UnicodeError) as error:
        raise InputError(f"is damaged ({error}); Wireshark's editcap may save what is left") from None
    # On an encrypted network the few readable packets would be the neighbours'.
    if (encrypted := unwrapper.left_out[ENCRYPTED]) > len(times_ns):
        raise InputError(
            f"has {encrypted:,} encrypted 802.11 frames, whose IP lengths cannot be read. Capture "
            "on the station itself, or let Wireshark decrypt it and export the time, the addresses and ip.len"
        )
    notes += [f"{what} left out: {count:,}." for what, count in unwrapper.left_out.items()]
    if not times_ns:
        raise InputError(" ".join(["has no IP packet.", *notes]))
    if max(times_ns) > np.iinfo(np.int64).max:
        raise InputError("is damaged: it has a time that is centuries away")
    return Recording(np.array(times_ns), np.array(sizes_bytes), ends, notes, is_dated=True)


def _pcap_frames(file: BufferedIOBase) -> Iterator[CapturedFrame]:
    head = file.read(pcap.FileHdr.__hdr_len__)
    magic = int.from_bytes(head[:4])
    if magic not in pcap.MAGIC_TO_PKT_HDR:
        raise InputError("is neither a pcap nor a pcapng file; save it as one in Wireshark")
    record_header = pcap.MAGIC_TO_PKT_HDR[magic]
    file_header = pcap.LEFileHdr if record_header.__hdr_fmt__.startswith("<") else pcap.FileHdr
    link_type = file_header(head).linktype & LINK_TYPE_BITS
    tick_ns = 1 if magic in (pcap.TCPDUMP_MAGIC_NANO, pcap.PMUDPCT_MAGIC_NANO) else 1000
    while head := file.read(record_header.__hdr_len__):
        record = record_header(head)
        time_ns = record.tv_sec * 10**9 + record.tv_usec * tick_ns
        yield CapturedFrame(time_ns, link_type, _read(file, record.caplen), record.len)


def _pcapng_frames(file: BufferedIOBase) -> Iterator[CapturedFrame]:
    interfaces: list[tuple[int, int, int]] = []
    order = "<"
    while block := file.read(1):
        block += _read(file, 11)  # the least that a block has
        if block.startswith(PCAPNG_MAGIC):  # a new section
            interfaces = []
            order = ">" if int.from_bytes(block[8:]) == pcapng.BYTE_ORDER_MAGIC else "<"
        kind, length = struct.unpack_from(f"{order}II", block)
        block += _read(file, length - len(block))
        if kind == pcapng.PCAPNG_BT_IDB:
            interfaces.append(_interface(_BLOCKS[kind][order](block), order))
        elif kind in _BLOCKS:
            record = _BLOCKS[kind][order](block)
            link_type, ticks_per_s, offset_s = interfaces[record.iface_id]
            ticks = record.ts_high * 2**32 + record.ts_low
            time_ns = offset_s * 10**9 + ticks * 10**9 // ticks_per_s
            yield CapturedFrame(time_ns, link_type, record.pkt_data, record.pkt_len)
        elif kind == pcapng.PCAPNG_BT_SPB:
            raise InputError("has frames without times")


def _interface(description: Any, order: str) -> tuple[int, int, int]:
    """Its link type, its clock's ticks per second, and that clock's offset in seconds."""
    options = {option.code: option.data for option in description.opts}
    (digits,) = struct.unpack("B", options.get(pcapng.PCAPNG_OPT_IF_TSRESOL, b"\6"))
    (offset_s,) = struct.unpack(f"{order}q", options.get(pcapng.PCAPNG_OPT_IF_TSOFFSET, bytes(8)))
    ticks_per_s = 2 ** (digits - _POWER_OF_TWO) if digits >= _POWER_OF_TWO else 10**digits
    return description.linktype, ticks_per_s, offset_s


def _read(file: BufferedIOBase, size_bytes: int) -> bytes:
    if not 0 <= size_bytes <= MAX_TRACE_BYTES:
        raise dpkt.UnpackError("a record has an impossible length")
    if len(content := file.read(size_bytes)) < size_bytes:
        raise EOFError
    return content
