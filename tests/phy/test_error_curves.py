from collections import Counter
from fractions import Fraction
from math import exp, log10
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from dcfsim.phy.error_curves import WEIGHT_SPECTRA, error_curve, header
from dcfsim.phy.link import make_phy
from dcfsim.phy.standards import STANDARDS

# From benchmarks/ns3/error_reference.cc.
NS3 = pd.read_csv(Path(__file__).with_name("ns3_error_curves.csv"))


def survival(mode, model, sinr_db, bits):
    return exp(-error_curve(mode, model).hazard_per_ns(10 ** (sinr_db / 10)) * 1000 * bits / mode.rate_mbps)


def noise_dbm(width_mhz):
    return 10 * log10(error_curve(make_phy("ax", width_mhz=width_mhz).mode(), "nist").noise_mw)


def assert_crosses(rows, model, column, within_db):
    assert len(rows)
    for row in rows.itertuples():
        phy = make_phy(row.standard)
        mode = phy.mode(row.rate_mbps) if np.isnan(row.mcs) else phy.mode(mcs=int(row.mcs))
        below, above = (survival(mode, model, getattr(row, column) + db, row.bits) for db in within_db)
        assert below < row.success_probability < above, row


def test_the_nist_curves_are_those_of_ns3():
    assert_crosses(NS3, "nist", "nist_sinr_db", (-0.011, 0.011))


def test_the_shifted_curves_lose_half_of_the_long_frames_where_ns3s_tables_do():
    halves = NS3.query("bits == 12288 and success_probability == 0.5")
    assert_crosses(halves, "nist-shifted", "table_sinr_db", (-0.07, 0.07))


@pytest.mark.parametrize(
    ("code_rate", "kept_a", "kept_b"),
    [("1/2", "1", "1"), ("2/3", "11", "10"), ("3/4", "110", "101"), ("5/6", "11010", "10101")],
)
def test_the_weight_spectra_follow_from_the_trellis(code_rate, kept_a, kept_b):
    least, weights = WEIGHT_SPECTRA[Fraction(code_rate)]
    period, wrong_at = len(kept_a), Counter()
    # Paths that have left the all-zero one, by (place in the puncturing pattern, state, distance).
    paths, wrong, inputs = Counter((phase, 0, 0) for phase in range(period)), Counter(), (1,)
    while paths:
        longer, longer_wrong = Counter(), Counter()
        for (phase, state, distance), number in paths.items():
            for bit in inputs:
                register = bit << 6 | state
                further = distance + sum(
                    (register & taps).bit_count() % 2
                    for taps, kept in ((0o133, kept_a), (0o171, kept_b))
                    if kept[phase] == "1"
                )
                bits = wrong[phase, state, distance] + bit * number
                if register >> 1 == 0:
                    wrong_at[further] += bits
                elif further < least + len(weights):
                    key = (phase + 1) % period, register >> 1, further
                    longer[key] += number
                    longer_wrong[key] += bits
        paths, wrong, inputs = longer, longer_wrong, (0, 1)
    assert [wrong_at[distance] for distance in range(least + len(weights))] == [0] * least + list(weights)


def test_noise_doubles_with_the_width():
    assert [noise_dbm(20), noise_dbm(80)] == pytest.approx([-93.966, -87.945], abs=0.001)


@pytest.mark.parametrize("model", ["nist", "nist-shifted"])
@pytest.mark.parametrize("standard", [name for name in STANDARDS if name != "custom"])
def test_each_rate_gets_through_at_the_least_power_that_selects_it(standard, model):
    for width_mhz in STANDARDS[standard].widths_mhz:
        for mode in make_phy(standard, width_mhz=width_mhz).modes:
            snr_db = mode.min_rx_dbm - 10 * log10(error_curve(mode, model).noise_mw)
            assert survival(mode, model, snr_db, 8 * 4095) > 0.9999


def test_two_streams_fare_like_one_for_the_same_time():
    one, two = (error_curve(make_phy("ax", streams=streams).mode(mcs=7), "nist") for streams in (1, 2))
    assert two.hazard_per_ns(200) == pytest.approx(one.hazard_per_ns(200))
    assert one.hazard_per_ns(200) > 1e-6


@pytest.mark.parametrize(("standard", "span_ns"), [("ax", (16_000, 20_000)), ("b", (144_000, 192_000))])
def test_the_header_goes_at_the_lowest_rate(standard, span_ns):
    slowest = make_phy("b" if standard == "b" else "a").modes[0]
    assert header(make_phy(standard).mode(), "nist", 9) == (*span_ns, error_curve(slowest, "nist", 9))


def test_a_custom_rate_has_the_modulation_of_the_802_11a_rate_below_it():
    for custom_mbps, ofdm_mbps in ((1, 6), (30, 24), (1000, 54)):
        assert make_phy("custom").mode(custom_mbps).modulation == make_phy("a").mode(ofdm_mbps).modulation
