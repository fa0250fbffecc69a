"""The bit planes and the draws, against plain arithmetic."""

from itertools import combinations, islice
from math import exp
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dcfsim.packet.frames.air import Powers
from dcfsim.packet.frames.counters import Counters, FewCounters
from dcfsim.packet.frames.masks import mask_of
from dcfsim.packet.frames.reception import Reception
from dcfsim.phy.error_curves import ErrorCurve

DRAWS = 4_000
# Per µs: everything is lost below an SINR of 2, 0.02 up to 10, 0.004 up to 100, and then nothing.
CURVE = ErrorCurve(1e-9, np.array([2.0, 10, 100]), np.array([1, 2e-5, 4e-6, 0]))


@pytest.mark.parametrize("kind", [Counters, FewCounters])
@given(
    st.lists(st.integers(0, 1100), min_size=6, max_size=6),
    st.lists(st.tuples(st.integers(1, 63), st.integers(0, 3000))),
)
def test_counters_count_down_as_plain_numbers_do(kind, values, steps):
    counters = kind()
    for node, value in enumerate(values):
        counters.set(1 << node, 1100)
        counters.set(1 << node, value)
    for nodes, slots in steps:
        members = [node for node in range(6) if nodes >> node & 1]
        least = min(values[node] for node in members)
        assert counters.least(nodes) == (least, sum(1 << node for node in members if values[node] == least))
        counters.count_down(nodes, slots)
        values = [max(value - slots * (node in members), 0) for node, value in enumerate(values)]
    assert [counters.least(1 << node)[0] for node in range(6)] == values


@pytest.mark.parametrize("count", [2, 9, 300, 301])
def test_a_mask_has_a_bit_for_each_chosen_node(count):
    chosen = np.arange(count) % 3 == 0
    assert mask_of(chosen) == sum(2**node for node in range(0, count, 3))


def test_the_cache_of_airs_stays_within_its_bound():
    """There are 102,090 sets of one to four among 40 nodes, and 16 MB hold 13,114 of them."""
    tuning = SimpleNamespace(
        carrier_sense_dbm=np.full(40, -82.0), widest_mhz=20, primaries=[36] * 40, is_mixed=False
    )
    powers = Powers(np.full((40, 40), 1e-6), tuning, 1e-9)
    for nodes in islice(combinations(range(40), 4), 14_000):
        air = powers.air(sum(1 << node for node in nodes))
    assert len(powers.airs) <= 13_115
    assert air.total_mw == pytest.approx(4e-6)


def overlapped(interferers):
    """Node 0 sends for 100 µs, and the others for the last 25. That takes the SINR of the first four
    listeners from 500, 50, 50 and 5 to 250, 25, 5 and 0.5."""
    power_mw = np.zeros((8, 8))
    power_mw[0, 4:] = 1e-9 * np.array([500, 50, 50, 5])
    power_mw[1 : 1 + interferers, 4:] = 1e-9 * np.array([1, 1, 9, 9]) / interferers
    draws = iter(np.random.default_rng(1).standard_exponential(30 * DRAWS).tolist())
    tuning = SimpleNamespace(
        carrier_sense_dbm=np.full(8, -82.0), widest_mhz=20, primaries=[36] * 8, is_mixed=False
    )
    reception = Reception(Powers(power_mw, tuning, 1e-9), draws)
    reception.change(1, 0)
    reception.change((2 << interferers) - 1, 75_000)
    return reception


@pytest.mark.parametrize(
    ("interferers", "few_nodes"), [(1, 9), (3, 9), (3, 0)], ids=["cached", "one by one", "sorted out"]
)
def test_each_node_survives_each_chunk_by_its_own_draw(interferers, few_nodes, monkeypatch):
    monkeypatch.setattr("dcfsim.packet.frames.reception.FEW_NODES", few_nodes)
    reception = overlapped(interferers)
    survivors = np.array([reception.survivors(0b11110000, 0, CURVE, 0, 100_000) for _ in range(DRAWS)])
    shares = [np.mean(survivors >> node & 1) for node in range(4, 8)]
    assert shares == pytest.approx([1, exp(-0.4), exp(-0.3 - 0.5), 0], abs=0.025)
    assert np.mean(survivors >> 5 & survivors >> 6 & 1) == pytest.approx(exp(-1.2), abs=0.025)


def test_each_mpdu_has_its_own_draw():
    reception = overlapped(1)
    for node, expected in (
        (6, [exp(-0.08)] * 3 + [exp(-0.06 - 0.1), exp(-0.4)]),
        (7, [exp(-0.4)] * 3 + [0, 0]),
    ):
        arrived = np.array([reception.mpdus(node, 0, CURVE, 0, 100_000, 5) for _ in range(DRAWS)])
        assert [np.mean(arrived >> place & 1) for place in range(5)] == pytest.approx(expected, abs=0.025)


def test_thinning_from_a_bound_gives_the_same_chances():
    reception = overlapped(1)
    survivors = np.array(
        [reception.survivors_within(2e-5, 0b1110000, 0, CURVE, 0, 100_000) for _ in range(DRAWS)]
    )
    shares = [np.mean(survivors >> node & 1) for node in range(4, 7)]
    assert shares == pytest.approx([1, exp(-0.4), exp(-0.3 - 0.5)], abs=0.025)
