import tomllib
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dcfsim
from dcfsim.errors import InputError
from dcfsim.experiments.sweeps.sweep import Sweep


def sweep_of(text, rows=None, **scenario):
    return Sweep(dcfsim.load({"stations": [{"count": 2}], "sweep": tomllib.loads(text), **scenario}), rows)


def column(sweep, key):
    return [values[key] for values in sweep.grid()]


def test_a_grid_is_every_combination_with_its_replications():
    sweep = sweep_of('replications = 2\nmac.cw = [15, 63]\n"stations.count" = [1, 5, 9]')
    rows = list(sweep.rows(range(sweep.size)))
    expected = [(cw, count, again) for cw in (15, 63) for count in (1, 5, 9) for again in (0, 1)]
    assert [(*row.values.values(), row.replication) for row in rows] == expected
    assert [row.network for row in rows] == [0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5]
    assert len({row.seed for row in rows}) == 12
    last = sweep.at(rows[-1].values, rows[-1].seed)
    assert (last.mac.cw, last.station_count, last.seed, last.sweep) == (63, 9, rows[-1].seed, None)


@pytest.mark.parametrize(
    ("key", "span", "expected"),
    [
        ("stations.count", "{min = 1, max = 4.0}", [1, 2, 3, 4]),
        ("stations.count", "{min = 1, max = 10, step = 4}", [1, 5, 9]),
        ("stations.count", "{min = 1, max = 4, log = true, points = 5}", [1, 2, 3, 4]),
        ("stations.load_mbps", "{min = 0.1, max = 0.3, step = 0.1}", [0.1, 0.2, 0.3]),
        ("stations.load_mbps", "{min = 1, max = 2, points = 3}", [1, 1.5, 2]),
        ("stations.load_mbps", "{min = 0.1, max = 10, log = true, points = 3}", [0.1, 1, 10]),
    ],
)
def test_ranges_on_a_grid(key, span, expected):
    assert column(sweep_of(f"{key} = {span}"), key) == expected


def test_sampled_values_follow_their_ranges():
    sweep = sweep_of(
        "stations.count = {min = 1, max = 4}\nstations.load_mbps = {min = 1, max = 100, log = true}\n"
        "mac.cw = [3, 7]",
        rows=4000,
    )
    counts, loads = column(sweep, "stations.count"), np.array(column(sweep, "stations.load_mbps"))
    assert Counter(counts) == pytest.approx(dict.fromkeys([1, 2, 3, 4], 1000), rel=0.1)
    assert Counter(column(sweep, "mac.cw")) == pytest.approx({3: 2000, 7: 2000}, rel=0.1)
    assert np.quantile(np.log10(loads), [0, 0.25, 0.5, 1]) == pytest.approx([0, 0.5, 1, 2], abs=0.06)
    assert (loads % 1 > 0).mean() > 0.99
    assert abs(np.corrcoef(counts, loads)[0, 1]) < 0.06


SAMPLED = "replications = 3\nstations.load_mbps = {min = 1, max = 2}"
ALL_ROWS = list(sweep_of(SAMPLED, rows=1800).rows(range(1800)))


@given(st.lists(st.integers(0, 1799), max_size=8), st.integers(600, 10**6))
def test_a_row_depends_on_its_number_alone(numbers, networks):
    assert list(sweep_of(SAMPLED, rows=3 * networks).rows(numbers)) == [ALL_ROWS[n] for n in numbers]


def test_another_seed_gives_other_rows_and_another_key_does_not():
    loads = [row.values["stations.load_mbps"] for row in ALL_ROWS[:30:3]]
    assert column(sweep_of(f"mac.cw = [3, 7]\n{SAMPLED}", rows=30), "stations.load_mbps") == loads
    assert not set(column(sweep_of(SAMPLED, rows=30, seed=2), "stations.load_mbps")) & set(loads)


def test_swept_seeds_are_the_seeds_of_the_rows():
    assert [row.seed for row in sweep_of("seed = [7, 9]").rows(range(2))] == [7, 9]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("mac.cw = 15", "give a list"),
        ('"mac.cw" = 15', "give a list"),
        ("replication = 3", "rows and replications"),
        ("mac.cw = []", "from 1 to"),
        ("mac.cw = {min = 9, max = 1}", "must not be above"),
        ("mac.cw = {min = 1, max = 9, stpe = 2}", "Did you mean 'step'"),
        ("mac.cw = {min = 1.5, max = 9}", "whole numbers"),
        ("mac.cw = {min = 0, max = 9, log = true}", "above 0"),
        ("stations.load_mbps = {min = 1, max = 9}", "give points"),
        ("stations.load_mbps = {min = 1, max = 9, step = 1e-9}", "limit"),
        ("mac.cw = {min = 1, max = 9000}\nstations.count = {min = 1, max = 9000}", "81,000,000 rows"),
        ('mac.cw = [1]\n"mac.cw" = [2]', "twice"),
        ("rows = 0", "whole number from 1"),
        ("rows = 1e12", "whole number from 1"),
        ("rows = 10\nreplications = 3", "multiple"),
        ("seed = [1]\nreplications = 3", "not both"),
    ],
)
def test_a_bad_sweep_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        sweep_of(text)


def test_a_bad_combination_is_named():
    with pytest.raises(InputError, match=r"with mac\.retry_limt = 3: .*Did you mean 'retry_limit'"):
        sweep_of("mac.retry_limt = [3]").at({"mac.retry_limt": 3})


def test_an_override_holds_a_swept_key_and_another_can_add_one():
    held = dcfsim.dataset(dcfsim.load("wifi-dataset", {"mac.cw": 31}), rows=20, engine="analytic")
    assert (set(held["cw"]), held["stations"].nunique() > 1) == ({31}, True)
    added = dcfsim.load({"duration_s": 0.01}, {"sweep.stations.count": [2, 8]})
    assert dcfsim.dataset(added)["stations"].tolist() == [2, 8]
