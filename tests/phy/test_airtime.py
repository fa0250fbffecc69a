import csv
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dcfsim import InputError, airtime_ns

VHT_SIG_B_NS = 4_000


@pytest.mark.parametrize("standard", ["802.11b", "802.11a", "802.11g", "802.11n", "802.11ac", "802.11ax"])
def test_every_frame_lasts_as_long_as_in_ns3_but_for_vht_sig_b(standard):
    with Path(__file__).with_name("ns3_airtime.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["standard"] == standard]
    differences = {
        airtime_ns(
            standard,
            rate_mbps=float(row["rate_mbps"]),
            mcs=int(row["mcs"]) if row["mcs"] else None,
            **{key: int(row[key]) for key in ("psdu_bytes", "width_mhz", "guard_ns", "streams")},
        )
        - int(row["airtime_ns"])
        for row in rows
    }
    assert differences == {VHT_SIG_B_NS if standard == "802.11ac" else 0}


def test_a_short_guard_frame_ends_on_the_4_us_grid():
    # 12,310 bits at 260 a symbol are 48 symbols of 3.6 µs: 172.8, so 176, after 36 of preamble.
    assert airtime_ns("802.11n", 1536, mcs=7, guard_ns=400) == 212_000


def test_each_encoder_adds_a_tail():
    # 3,120 bits a symbol need two encoders. 387 B and one tail would fit a symbol, with two they do not.
    one, two = (airtime_ns("802.11ac", size, mcs=9, width_mhz=160) for size in (386, 387))
    assert (one, two) == (44_000, 48_000)


@given(
    st.sampled_from(["b", "a", "g", "n", "ac", "ax", "custom"]), st.lists(st.integers(1, 4095), min_size=1)
)
def test_an_array_gives_what_its_entries_give_and_longer_is_never_quicker(standard, sizes):
    sizes.sort()
    rate_mbps = 7.3 if standard == "custom" else None
    together = airtime_ns(standard, np.array(sizes, dtype=np.int16), rate_mbps)
    assert together.tolist() == [airtime_ns(standard, size, rate_mbps) for size in sizes]
    assert (np.diff(together) >= 0).all()


@pytest.mark.parametrize("size", [1536, 1536.0, np.int64(1536)])
def test_any_whole_number_gives_a_python_int(size):
    ns = airtime_ns("11A", size, rate_mbps=54.0)
    assert (ns, type(ns)) == (248_000, int)


@pytest.mark.parametrize("size", [0, -1, 1.5, 4096, float("nan"), float("inf"), "1500", None, True, [14, 0]])
def test_impossible_sizes_are_refused(size):
    with pytest.raises(InputError, match="psdu_bytes must be a whole number from 1 to 4095"):
        airtime_ns("802.11a", size, rate_mbps=54)
