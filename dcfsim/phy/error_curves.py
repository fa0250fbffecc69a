"""What a receiver can notice, and the chance that a frame survives at a given SINR.

OFDM follows the NIST model (Miller 2003; Pei and Henderson 2010): the modulation's bit error rate in white
noise, put into the union bound of the convolutional code. 802.11b follows the formulas that ns-3 uses for it.
"""

from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from math import erfc, log10, pi, sqrt
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dcfsim.phy.modes import LEGACY_PREAMBLE_NS, Mode, Modulation, modes_of

ErrorModel = Literal["nist", "nist-shifted"]
_Floats = NDArray[np.float64]

# A receiver, as ns-3 has it by default.
THERMAL_MW_PER_MHZ = 1.3803e-23 * 290 * 1e9  # kT
NOISE_FIGURE_DB = 7.0
FLOOR_DBM = -101.0  # a weaker frame is not even interference
LOCK_SINR_DB = 4.0  # what it takes to detect a preamble
ENERGY_DETECT_DBM = -62.0  # this much power makes the medium busy, preamble or not

# The tables' bins are 0.01 dB wide. Outside this span no curve changes enough to matter.
_EDGES_DB = np.arange(-1500, 4501) / 100
_NEGLIGIBLE = 1e-12  # a bit error rate that spoils one frame of 1500 B in 80 million

# By code rate, the weight spectrum of the punctured (133, 171) code: the least distance, then the
# number of wrong bits summed over all paths at each distance from there on.
WEIGHT_SPECTRA = {
    Fraction(1, 2): (
        10,
        (36, 0, 211, 0, 1404, 0, 11633, 0, 77433, 0, 502690, 0, 3322763, 0, 21292910, 0, 134365911),
    ),
    Fraction(2, 3): (6, (3, 70, 285, 1276, 6160, 27128, 117019, 498835, 2103480, 8781268)),
    Fraction(3, 4): (5, (42, 201, 1492, 10469, 62935, 379546, 2252394, 13064540, 75080308, 427474864)),
    Fraction(5, 6): (
        4,
        (92, 528, 8694, 79453, 791795, 7369828, 67809347, 609896348, 5416272113, 47544404956),
    ),
}

# The bound is pessimistic. To lose half of all frames of 1536 B, ns-3's default error model needs this many
# dB less. It has no table for 1024-QAM without LDPC, and there falls back on another bound.
_SHIFTS_DB = {
    Modulation(1, Fraction(1, 2)): 3.1,
    Modulation(1, Fraction(3, 4)): 4.0,
    Modulation(2, Fraction(1, 2)): 3.1,
    Modulation(2, Fraction(3, 4)): 3.5,
    Modulation(4, Fraction(1, 2)): 4.0,
    Modulation(4, Fraction(3, 4)): 4.0,
    Modulation(6, Fraction(2, 3)): 4.5,
    Modulation(6, Fraction(3, 4)): 4.4,
    Modulation(6, Fraction(5, 6)): 4.3,
    Modulation(8, Fraction(3, 4)): 5.0,
    Modulation(8, Fraction(5, 6)): 4.8,
    Modulation(10, Fraction(3, 4)): 2.1,
    Modulation(10, Fraction(5, 6)): 1.5,
}


@dataclass(frozen=True, eq=False)
class ErrorCurve:
    """One mode's curve, as a table. SINR is a ratio here, not in dB.

    From `edges[-1]` up nothing is lost. Below `edges[0]`, as good as everything is.
    """

    noise_mw: float  # over the mode's width
    edges: _Floats
    hazards_per_ns: _Floats  # by bin, so one longer than `edges`; finite

    def hazard_per_ns(self, sinr: _Floats) -> _Floats:
        """At this SINR, t ns of a frame arrive intact with the chance exp(−t · hazard)."""
        return self.hazards_per_ns[self.edges.searchsorted(sinr)]


class Header(NamedTuple):
    """The field that gives a frame's rate and length. Times count from the frame's start."""

    start_ns: int
    end_ns: int
    curve: ErrorCurve


def noise_dbm(width_mhz: int, noise_figure_db: float) -> float:
    return 10 * log10(THERMAL_MW_PER_MHZ * width_mhz) + noise_figure_db


@lru_cache(maxsize=256)
def error_curve(mode: Mode, model: ErrorModel, noise_figure_db: float = NOISE_FIGURE_DB) -> ErrorCurve:
    """For the body of a frame in this mode, which begins `mode.preamble_ns` after its start."""
    centres_db = np.append(_EDGES_DB - 0.005, _EDGES_DB[-1] + 0.005)
    errors = bit_error_rate(mode, centres_db, model)
    first, last = max(np.count_nonzero(errors == 1) - 1, 0), np.count_nonzero(errors > _NEGLIGIBLE)
    # As in ns-3, several streams fare like one of them.
    bits_per_ns = mode.rate_mbps / mode.streams / 1000
    hazards = -bits_per_ns * np.log1p(-np.minimum(errors[first:last], 1 - _NEGLIGIBLE))
    edges = 10 ** (_EDGES_DB[first:last] / 10)
    return ErrorCurve(10 ** (noise_dbm(mode.width_mhz, noise_figure_db) / 10), edges, np.append(hazards, 0.0))


@lru_cache(maxsize=256)
def header(mode: Mode, model: ErrorModel, noise_figure_db: float = NOISE_FIGURE_DB) -> Header:
    """OFDM's is the last fifth of the legacy preamble, at 6 Mb/s; 802.11b's the last quarter, at 1 Mb/s."""
    if mode.modulation is None:
        end_ns = mode.preamble_ns
        return Header(end_ns * 3 // 4, end_ns, error_curve(modes_of("802.11b")[0], model, noise_figure_db))
    end_ns = min(mode.preamble_ns, LEGACY_PREAMBLE_NS)
    return Header(end_ns * 4 // 5, end_ns, error_curve(modes_of("802.11a")[0], model, noise_figure_db))


def bit_error_rate(mode: Mode, sinr_db: _Floats, model: ErrorModel) -> _Floats:
    """After decoding. The two models are the same in 802.11b, as they are in ns-3."""
    if mode.modulation is None:
        return _dsss_error_rate(mode.rate_mbps, 10 ** (sinr_db / 10))
    shift_db = _SHIFTS_DB[mode.modulation] if model == "nist-shifted" else 0.0
    return _ofdm_error_rate(mode.modulation, 10 ** ((sinr_db + shift_db) / 10))


def _ofdm_error_rate(modulation: Modulation, sinr: _Floats) -> _Floats:
    coded_bits, code_rate = modulation
    if coded_bits == 1:
        uncoded = _erfc(np.sqrt(sinr)) / 2
    else:  # square QAM with Gray coding, of which QPSK is the smallest
        points = 2**coded_bits
        uncoded = 2 * (1 - 1 / sqrt(points)) / coded_bits * _erfc(np.sqrt(1.5 * sinr / (points - 1)))
    bhattacharyya = np.sqrt(4 * uncoded * (1 - uncoded))
    least_distance, weights = WEIGHT_SPECTRA[code_rate]
    bound = bhattacharyya**least_distance * np.polyval(weights[::-1], bhattacharyya)
    errors: _Floats = np.minimum(bound / (2 * code_rate.numerator), 1.0)
    return errors


def _dsss_error_rate(rate_mbps: float, sinr: _Floats) -> _Floats:
    energy = sinr * 22 / rate_mbps  # Eb/N0: spreading over 22 MHz gains this much
    if rate_mbps == 1:  # DBPSK
        return np.exp(-energy) / 2
    if rate_mbps == 2:  # DQPSK, by Ferrari and Corazza's approximation (2004)
        scale = (sqrt(2) + 1) / np.sqrt(8 * pi * sqrt(2) * energy)
        errors: _Floats = np.minimum(scale * np.exp((sqrt(2) - 2) * energy), 0.5)
        return errors
    return _cck_error_rate(energy)


def _cck_error_rate(energy: _Floats) -> _Floats:
    # CCK sends each 4 bits as one of 16 biorthogonal signals (Pursley and Royster 2009). It is mistaken if
    # its own correlator's output is negative, or smaller in size than that of any of the 7 others.
    mean = np.sqrt(4 * energy)
    output, step = np.linspace(0, 16, 321, retstep=True)
    beaten = 1 - (1 - _erfc(output / sqrt(2))) ** 7
    density = np.exp(-((output - mean[:, None]) ** 2) / 2) / sqrt(2 * pi)
    mistaken = _erfc(mean / sqrt(2)) / 2 + np.trapezoid(beaten * density, dx=float(step))
    errors: _Floats = -np.expm1(np.log1p(-mistaken) / 4)
    return errors


def _erfc(values: _Floats) -> _Floats:
    # Importing SciPy's would take longer than most runs.
    return np.array([erfc(value) for value in values.tolist()])
