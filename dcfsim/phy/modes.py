"""The rates that each standard offers, and how long a frame takes at one of them."""

from dataclasses import dataclass, field
from fractions import Fraction
from functools import cache
from itertools import count
from math import ceil, inf, log2
from typing import Any, NamedTuple

from dcfsim.phy.timing import Ns

SERVICE_BITS = 16
TAIL_BITS = 6  # per encoder
LEGACY_PREAMBLE_NS = 20_000  # L-STF, L-LTF and L-SIG
OFDM_SYMBOL_NS = 4_000

# Mb/s: least receive power in dBm. The standard gives 2 and 11; half the rate needs half the power.
_DSSS_RATES = {1: -83, 2: -80, 5.5: -79, 11: -76}
_DSSS_BASIC_MBPS = (1, 2)
# Mb/s: coded bits per subcarrier, least receive power in dBm.
_OFDM_RATES = {
    6: (1, -82),
    9: (1, -81),
    12: (2, -79),
    18: (2, -77),
    24: (4, -74),
    36: (4, -70),
    48: (6, -66),
    54: (6, -65),
}
_OFDM_BASIC_MBPS = (6, 12, 24)

# By MCS: coded bits per subcarrier, code rate, least receive power in dBm at 20 MHz.
_MCS = (
    (1, Fraction(1, 2), -82),
    (2, Fraction(1, 2), -79),
    (2, Fraction(3, 4), -77),
    (4, Fraction(1, 2), -74),
    (4, Fraction(3, 4), -70),
    (6, Fraction(2, 3), -66),
    (6, Fraction(3, 4), -65),
    (6, Fraction(5, 6), -64),
    (8, Fraction(3, 4), -59),
    (8, Fraction(5, 6), -57),
    (10, Fraction(3, 4), -54),
    (10, Fraction(5, 6), -52),
)
MCS_COUNT = {"802.11n": 8, "802.11ac": 10, "802.11ax": 12}
_HT_SUBCARRIERS = {20: 52, 40: 108, 80: 234, 160: 468}
_HE_SUBCARRIERS = {20: 234, 40: 468, 80: 980, 160: 1960}

# (width in MHz, MCS): the stream counts that 802.11ac rules out, as their bits do not divide evenly.
_VHT_FORBIDDEN = {(20, 9): (1, 2, 4, 5, 7, 8), (80, 6): (3, 7), (80, 9): (6,), (160, 9): (3,)}


class Modulation(NamedTuple):
    """Of an OFDM subcarrier. It decides the error curve."""

    coded_bits: int  # 1 is BPSK, 2 QPSK, 4 16-QAM, and so on
    code_rate: Fraction


@dataclass(frozen=True)
class Mode:
    """One rate, with the format of the frames sent at it."""

    rate_mbps: float
    mcs: int | None  # per stream; None where the standard names rates instead
    min_rx_dbm: float
    control_rate_mbps: float  # of the ACK, RTS and CTS that go with it
    preamble_ns: int
    symbol_ns: int
    bits_per_symbol: Fraction = field(hash=False)  # modes are keys of caches, and a Fraction is slow to hash
    modulation: Modulation | None = field(hash=False)  # None in 802.11b, where the rate tells it
    width_mhz: int = 20
    streams: int = 1
    is_he: bool = False  # 802.11ax's format, which alone shows a network's colour
    added_bits: int = 0
    extension_ns: int = 0
    grid_ns: int = 1  # the data field is rounded up to a multiple of this

    def airtime_ns(self, psdu_bytes: Any) -> Ns:
        """Takes an int or an array of them, and gives the same."""
        bits = 8 * psdu_bytes + self.added_bits
        symbols = _ceil_div(bits * self.bits_per_symbol.denominator, self.bits_per_symbol.numerator)
        data_ns = _ceil_div(symbols * self.symbol_ns, self.grid_ns) * self.grid_ns
        return self.preamble_ns + data_ns + self.extension_ns


@cache
def modes_of(standard: str, width_mhz: int = 20, guard_ns: int = 800, streams: int = 1) -> tuple[Mode, ...]:
    """Slowest first. The custom standard lists none, because it takes any rate."""
    if standard == "802.11b":
        return tuple(map(_dsss_mode, _DSSS_RATES))
    if standard in ("802.11a", "802.11g"):
        return tuple(_ofdm_mode(standard, rate_mbps) for rate_mbps in _OFDM_RATES)
    return tuple(
        _mcs_mode(standard, mcs, width_mhz, guard_ns, streams)
        for mcs in range(MCS_COUNT.get(standard, 0))
        if is_allowed(standard, mcs, width_mhz, streams)
    )


def is_allowed(standard: str, mcs: int, width_mhz: int, streams: int) -> bool:
    return standard != "802.11ac" or streams not in _VHT_FORBIDDEN.get((width_mhz, mcs), ())


def custom_mode(rate_mbps: float) -> Mode:
    """Bits over rate, to the nanosecond.

    It has no sensitivity, and the modulation of the nearest 802.11a rate that is not faster.
    """
    like = _ofdm_mode("802.11a", max((rate for rate in _OFDM_RATES if rate <= rate_mbps), default=6))
    bits_per_ns = Fraction(rate_mbps).limit_denominator(10**6) / 1000
    return Mode(rate_mbps, None, -inf, rate_mbps, LEGACY_PREAMBLE_NS, 1, bits_per_ns, like.modulation)


def _dsss_mode(rate_mbps: float) -> Mode:
    return Mode(
        rate_mbps=float(rate_mbps),
        mcs=None,
        min_rx_dbm=_DSSS_RATES[rate_mbps],
        control_rate_mbps=_basic_rate_mbps(_DSSS_BASIC_MBPS, rate_mbps),
        preamble_ns=192_000,  # the long one
        symbol_ns=1_000,  # the header gives the length in whole microseconds
        bits_per_symbol=Fraction(rate_mbps),
        modulation=None,
        width_mhz=22,
    )


def _ofdm_mode(standard: str, rate_mbps: int) -> Mode:
    bits_per_subcarrier, min_rx_dbm = _OFDM_RATES[rate_mbps]
    return Mode(
        rate_mbps=float(rate_mbps),
        mcs=None,
        min_rx_dbm=min_rx_dbm,
        control_rate_mbps=_basic_rate_mbps(_OFDM_BASIC_MBPS, rate_mbps),
        preamble_ns=LEGACY_PREAMBLE_NS,
        symbol_ns=OFDM_SYMBOL_NS,
        bits_per_symbol=Fraction(4 * rate_mbps),
        modulation=Modulation(bits_per_subcarrier, Fraction(rate_mbps, 12 * bits_per_subcarrier)),
        added_bits=SERVICE_BITS + TAIL_BITS,
        # 802.11g's signal extension gives the decoder the 16 µs that it has in 802.11a.
        extension_ns=6_000 if standard == "802.11g" else 0,
    )


def _mcs_mode(standard: str, mcs: int, width_mhz: int, guard_ns: int, streams: int) -> Mode:
    bits_per_subcarrier, code_rate, min_rx_dbm = _MCS[mcs]
    is_he = standard == "802.11ax"
    subcarriers = (_HE_SUBCARRIERS if is_he else _HT_SUBCARRIERS)[width_mhz]
    coded_bits = subcarriers * bits_per_subcarrier * streams
    data_bits = int(coded_bits * code_rate)
    symbol_ns = (12_800 if is_he else 3_200) + guard_ns
    # Control frames go by 802.11a's rate for the same modulation: 48 subcarriers every 4 µs.
    reference_mbps = float(12 * bits_per_subcarrier * code_rate)
    return Mode(
        rate_mbps=1000 * data_bits / symbol_ns,
        mcs=mcs,
        min_rx_dbm=min_rx_dbm + 3 * log2(width_mhz / 20),
        control_rate_mbps=_basic_rate_mbps(_OFDM_BASIC_MBPS, reference_mbps),
        preamble_ns=_mcs_preamble_ns(standard, streams),
        symbol_ns=symbol_ns,
        bits_per_symbol=Fraction(data_bits),
        modulation=Modulation(bits_per_subcarrier, code_rate),
        width_mhz=width_mhz,
        streams=streams,
        is_he=is_he,
        added_bits=SERVICE_BITS + TAIL_BITS * _encoders(standard, data_bits, coded_bits),
        # With the short guard a frame still ends on the 4 µs grid that L-SIG can announce.
        grid_ns=1 if is_he else OFDM_SYMBOL_NS,
    )


def _mcs_preamble_ns(standard: str, streams: int) -> int:
    training_fields = 1 if streams == 1 else streams + streams % 2
    fields_us = {
        "802.11n": (8, 4, 4 * training_fields),  # HT-SIG, HT-STF, HT-LTFs
        "802.11ac": (8, 4, 4 * training_fields, 4),  # VHT-SIG-A, VHT-STF, VHT-LTFs, VHT-SIG-B
        "802.11ax": (4, 8, 4, 8 * training_fields),  # RL-SIG, HE-SIG-A, HE-STF, HE-LTFs
    }[standard]
    return LEGACY_PREAMBLE_NS + 1000 * sum(fields_us)


def _encoders(standard: str, data_bits: int, coded_bits: int) -> int:
    """One encoder carries 300 Mb/s in 802.11n and 600 in 802.11ac, and all take equal shares."""
    if standard == "802.11ax":
        return 1
    fewest = ceil(data_bits / (1080 if standard == "802.11n" else 2160))
    return next(n for n in count(fewest) if data_bits % n == 0 and coded_bits % n == 0)


def _basic_rate_mbps(basic_mbps: tuple[int, ...], data_mbps: float) -> float:
    return max(rate_mbps for rate_mbps in basic_mbps if rate_mbps <= data_mbps)


def _ceil_div(numerator: Any, denominator: int) -> Any:
    return -(-numerator // denominator)
