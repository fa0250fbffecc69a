"""Capture files, which are built here byte by byte from the formats' descriptions."""

import gzip
from ipaddress import ip_address
from struct import pack

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import dcfsim

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

A, B = "192.0.2.10", "198.51.100.7"
EPOCH_S = 1_700_000_000
ETHERNET, RAW_IP, RADIOTAP = 1, 101, 127
ARP = bytes(12) + b"\x08\x06" + bytes(46)


def ipv4(size, source=A, destination=B, stated=None):
    ends = ip_address(source).packed + ip_address(destination).packed
    return (pack("!BxH8x", 0x45, size if stated is None else stated) + ends).ljust(size, b"\0")


def ipv6(size):
    ends = ip_address("2001:db8::1").packed + ip_address("2001:db8::2").packed
    return (pack("!B3xH2x", 0x60, size - 40) + ends).ljust(size, b"\0")


def ethertype(packet):
    return b"\x08\x00" if packet[0] == 0x45 else b"\x86\xdd"


def ethernet(packet, tags=b""):
    return (bytes(12) + tags + ethertype(packet) + packet).ljust(60, b"\0")


def msdu(packet):
    return bytes.fromhex("aaaa03000000") + ethertype(packet) + packet


def wifi(body, sequence=0, flags=0x01, qos=0, control=0x88, more=b""):
    return pack("<BB20xHH", control, flags, sequence << 4, qos) + more + body + b"FCS!"


def radiotap(frame, flags=0x10):
    """Two words of fields, and so padding before the timer."""
    return pack("<2xHII4x8sB", 25, 0x8000_0003, 0, b"\xff" * 8, flags) + frame


def pcap(link_type, frames, order="<", ticks_per_s=10**6, snap=65535):
    """The frames are 10 ms apart."""
    magic = 0xA1B2C3D4 if ticks_per_s == 10**6 else 0xA1B23C4D
    content = pack(f"{order}IHH8xII", magic, 2, 4, snap, link_type)
    for n, frame in enumerate(frames):
        content += pack(f"{order}4I", EPOCH_S, n * ticks_per_s // 100, len(frame[:snap]), len(frame))
        content += frame[:snap]
    return content


def pcapng(interfaces, frames, order="<"):
    """`interfaces` are (link type, decimal places), and `frames` (interface, content)."""

    def block(kind, body):
        body += bytes(-len(body) % 4)
        return pack(f"{order}II", kind, len(body) + 12) + body + pack(f"{order}I", len(body) + 12)

    content = block(0x0A0D0D0A, pack(f"{order}IHHq", 0x1A2B3C4D, 1, 0, -1))
    for link_type, places in interfaces:
        content += block(1, pack(f"{order}H2xIHHB3x4x", link_type, 0, 9, 1, places))
    for n, (interface, frame) in enumerate(frames):
        ticks = (100 * EPOCH_S + n) * 10 ** interfaces[interface][1] // 100
        content += block(
            6, pack(f"{order}5I", interface, *divmod(ticks, 2**32), len(frame), len(frame)) + frame
        )
    return content


SENT = [ipv4(28), ipv6(1280), ipv4(1500)]
EXPECTED = [(0, 28), (10_000, 1280), (20_000, 1500)]
LINKS = {
    "Ethernet": (ETHERNET, ethernet),
    "two VLAN tags": (ETHERNET, lambda ip: ethernet(ip, bytes.fromhex("88a80001 81000002"))),
    "PPPoE": (ETHERNET, lambda ip: bytes(12) + b"\x88\x64" + bytes(8) + ip),
    "raw IP": (RAW_IP, lambda ip: ip),
    "loopback": (0, lambda ip: b"\2\0\0\0" + ip),
    "Linux cooked": (113, lambda ip: bytes(14) + ethertype(ip) + ip),
    "Linux cooked 2": (276, lambda ip: ethertype(ip) + bytes(18) + ip),
    "802.11 without QoS": (105, lambda ip: b"\x08\x01" + bytes(22) + msdu(ip)),
    "radiotap": (RADIOTAP, lambda ip: radiotap(wifi(msdu(ip)))),
    "padded radiotap": (RADIOTAP, lambda ip: radiotap(wifi(msdu(ip), more=bytes(2)), 0x30)),
    "four addresses, HT control": (RADIOTAP, lambda ip: radiotap(wifi(msdu(ip), flags=0x83, more=bytes(10)))),
}


@pytest.mark.parametrize("snap", [65535, 110])
@pytest.mark.parametrize(("link_type", "wrap"), LINKS.values(), ids=LINKS)
def test_the_ip_length_is_found_behind_any_link_header(packets, file, link_type, wrap, snap):
    assert packets(file(pcap(link_type, map(wrap, SENT), snap=snap), ".pcap")) == EXPECTED


@pytest.mark.parametrize("order", "<>")
def test_every_form_of_file(packets, file, order):
    assert packets(file(pcap(RAW_IP, SENT, order, 10**9), ".PCAP")) == EXPECTED
    frames = [(0, ethernet(SENT[0])), (1, SENT[1]), (0, ethernet(SENT[2]))]
    content = pcapng([(ETHERNET, 6), (RAW_IP, 9)], frames, order)
    assert packets(file(content, ".pcapng")) == packets(file(gzip.compress(content), ".pcap.gz")) == EXPECTED


def test_the_address_takes_each_direction_on_one_clock(packets, file):
    frames = [ARP, *map(ethernet, [ipv4(200), ipv4(1400, B, A), ipv4(90, B, "192.0.2.11")])]
    path = file(pcap(ETHERNET, frames), ".pcap")
    with pytest.warns(UserWarning, match="without an IP packet left out: 1"):
        assert packets(path, address=A) == [(0, 200)]
    assert packets(path, downlink=True, address=A) == [(10_000, 1400)]
    with pytest.raises(dcfsim.InputError, match=f"both directions.*address.*{A}"):
        packets(path)


def test_monitor_mode_counts_each_packet_once(packets, file):
    subframes = b"".join(
        pack("!12xH", 8 + size) + msdu(ipv4(size)) + bytes(pad) for size, pad in ((101, 1), (102, 0))
    )
    frames = [
        radiotap(wifi(msdu(ipv4(200)), 1)),
        radiotap(b"\xd4" + bytes(13)),  # an ACK
        radiotap(wifi(msdu(ipv4(200)), 1, flags=0x09)),  # its retry
        radiotap(wifi(msdu(ipv4(999)), 2), flags=0x50),  # a bad checksum
        radiotap(wifi(msdu(ipv4(300)), 2, flags=0x09)),  # so this retry is the first to count
        radiotap(wifi(msdu(ipv4(400)), 2, flags=0x09, qos=5)),  # another TID has its own numbers
        radiotap(wifi(b"", control=0xC8)),  # QoS Null
        radiotap(wifi(msdu(ipv4(500)), control=0x80)),  # a beacon
        radiotap(wifi(bytes(80), 3, flags=0x41)),  # a neighbour's, encrypted
        radiotap(wifi(subframes, 4, qos=0x80)),
    ]
    found = packets(file(pcap(RADIOTAP, frames), ".pcap"))
    assert found == [(0, 200), (40_000, 300), (50_000, 400), (90_000, 101), (90_000, 102)]


def test_offloaded_segments_are_cut_even_without_a_length(packets, file):
    path = file(pcap(ETHERNET, [ethernet(ipv4(4000, stated=0))], snap=96), ".pcap")
    assert packets(path) == [(0, 1500), (0, 1500), (0, 1000)]


def test_a_capture_that_was_stopped_keeps_its_whole_frames(packets, file):
    with pytest.warns(UserWarning, match="middle of a frame"):
        assert packets(file(pcap(RAW_IP, SENT)[:-5], ".pcap")) == EXPECTED[:2]


@pytest.mark.parametrize(
    ("content", "keys", "cause"),
    [
        (pcap(RADIOTAP, [radiotap(wifi(bytes(80), flags=0x41))]), {}, "encrypted.*ip.len"),
        (pcap(ETHERNET, [ethernet(ipv4(200))], snap=20), {}, "longer snap length"),
        (pcap(ETHERNET, [ARP]), {}, "no IP packet"),
        (pcap(189, [bytes(60)]), {}, "link type 189"),
        (b"time,size\n0,100\n", {}, "neither a pcap nor a pcapng"),
        (pcap(RAW_IP, SENT), {"time_ms": 1}, "no columns for time_ms"),
    ],
    ids=["encrypted", "snap", "ARP", "USB", "text", "key"],
)
def test_a_capture_that_cannot_be_played_is_refused_by_its_cause(packets, file, content, keys, cause):
    with pytest.raises(dcfsim.InputError, match=cause):
        packets(file(content, ".pcap"), **keys)


@settings(max_examples=150, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(place=st.integers(0, 250), byte=st.integers(0, 255))
def test_a_damaged_capture_is_played_or_refused(packets, file, place, byte):
    content = bytearray(pcapng([(RADIOTAP, 6)], [(0, radiotap(wifi(msdu(ipv4(28)))))] * 2))
    content[place] = byte
    try:
        assert all(size > 0 for _, size in packets(file(bytes(content), ".pcapng")))
    except dcfsim.InputError as error:
        assert "the trace" in str(error)
