"""Bonding and spatial reuse: ns-3's timelines, and cases worked by hand."""

import json
from itertools import pairwise
from pathlib import Path

import pytest

import dcfsim

TIMELINES = sorted((Path(__file__).parent / "timelines/spectrum").glob("*.json"))
CASES = json.loads((Path(__file__).parents[2] / "benchmarks/ns3/spectrum_cases.json").read_text())
DOWN = {"load_mbps": 0, "downlink_mbps": "saturated"}
LONG = 30_000  # a counter that does not run out during a test


def row(networks, spacing_m, standard="ax", group=None, **tables):
    """Networks in a line, each with a station 1 m away. At d metres there are −26.7 − 30·log10(d) dBm."""
    return {
        "duration_s": 0.1,
        "warmup_s": 0,
        "phy": {"standard": standard},
        "radio": {"path_loss": "log-distance"},
        "networks": [
            {"name": f"n{n}", "position_m": [n * spacing_m, 0]} | keys for n, keys in enumerate(networks)
        ],
        "stations": [
            DOWN | {"network": f"n{n}", "positions_m": [[n * spacing_m, 1]]} | (group or {})
            for n in range(len(networks))
        ],
    } | tables


@pytest.mark.parametrize("path", TIMELINES, ids=lambda path: path.stem)
def test_timelines_replay_to_the_nanosecond_with_their_widths_and_powers(path):
    timeline = json.loads(path.read_text())
    attempts = dcfsim.run(timeline["scenario"], attempts=True, script=timeline["script"]).attempts
    ours = attempts[attempts["start_ns"] < timeline["until_ns"]][
        ["start_ns", "sender", "width_mhz", "tx_power_dbm"]
    ]
    assert sorted(ours.to_numpy().tolist()) == timeline["starts"]


@pytest.mark.parametrize(
    "name", ["b-hidden-secondary", "b-wide-unheard-on-primary", "e-raised-secondary-threshold"]
)
def test_long_runs_against_ns3(name):
    (case,) = (case for case in CASES if case["name"] == name)
    mbps = dcfsim.run(case["scenario"] | {"duration_s": 1}).networks["throughput_mbps"]
    assert mbps.tolist() == pytest.approx(
        case["ns3"]["network_mbps"], abs=0.06 * case["ns3"]["throughput_mbps"]
    )


@pytest.mark.parametrize(
    ("standard", "width_mhz", "channels"), [("n", 40, (36, 40)), ("n", 40, (1, 5)), ("ac", 80, (36, 40))]
)
@pytest.mark.parametrize(("spacing_m", "is_busy"), [(30, True), (50, False)])
def test_a_secondary_is_busy_from_a_frame_of_minus_72_dbm(standard, width_mhz, channels, spacing_m, is_busy):
    # The neighbour arrives with −71 or −77.7 dBm, and sends from 43 µs on.
    source = row(
        [{"channel": channels[0], "width_mhz": width_mhz}, {"channel": channels[1]}], spacing_m, standard
    )
    source["radio"]["reference_loss_db"] = 46.6777
    attempts = dcfsim.run(source, attempts=True, script={"backoffs": [[], [], [3, LONG], [0, LONG]]}).attempts
    assert attempts["width_mhz"].tolist() == [20, 20 if is_busy else width_mhz]


def test_a_narrower_attempt_keeps_its_mcs_and_is_logged_at_its_own_rate():
    source = row([{"channel": 36, "width_mhz": 80}, {"channel": 44}], 10, group={"mcs": 7})
    result = dcfsim.run(source, attempts=True)
    own = result.attempts.query("station == 0 and kind == 'DATA'")
    assert {round(rate_mbps) for rate_mbps in own["rate_mbps"]} <= {172, 360}
    assert 40 in own["width_mhz"].tolist()
    assert result.networks.loc[0, "mean_rate_mbps"] == pytest.approx(own["rate_mbps"].mean())
    assert result.networks.loc[0, "mean_width_mhz"] == pytest.approx(own["width_mhz"].mean())


def test_static_bonding_redraws_every_category_that_is_due_and_counts_no_failure():
    source = row([{"channel": 36, "width_mhz": 40, "bonding": "static"}, {"channel": 40}], 10)
    source["stations"][0]["flows"] = [{"access_category": "voice"}, {}]
    source["access_point"] = {"edca": "stations"}  # so that both are due at 61 µs
    script = {"backoffs": [[], [], {"voice": [3, LONG], "best_effort": [2, 700, LONG]}, [0, LONG]]}
    attempts = dcfsim.run(source, attempts=True, script=script).attempts.query("station == 0")
    assert attempts[["start_ns", "attempt", "width_mhz"]].to_numpy().tolist() == [
        [(61 + 43 + 700 * 9) * 1000, 1, 40]
    ]


def test_a_wide_frame_is_sensed_by_its_power_in_the_primary():
    # The neighbour has −81 dBm over 80 MHz, which is −87 in the primary.
    alone, both = (
        dcfsim.run(row([{"width_mhz": 80}] * count, 64.5)).summary["throughput_mbps"] for count in (1, 2)
    )
    assert both == pytest.approx(2 * alone, rel=0.05)


@pytest.mark.parametrize("control", ["ideal", "sensitivity"])
@pytest.mark.parametrize("carrier_sense_dbm", [-82, -95])
def test_a_lone_link_never_gets_less_from_a_wider_channel(control, carrier_sense_dbm):
    for distance_m in (20, 40, 48, 60, 68, 100):
        source = row(
            [{}], 0, group={"positions_m": [[distance_m, 0]], "rate_control": control}, duration_s=0.05
        )
        source["radio"]["carrier_sense_dbm"] = carrier_sense_dbm
        mbps = [
            dcfsim.run(dcfsim.load(source, {"networks.0.width_mhz": width_mhz})).summary["throughput_mbps"]
            for width_mhz in (20, 40, 80, 160)
        ]
        assert all(
            wider >= 0.88 * narrower for narrower, wider in pairwise(mbps)
        )  # a frame is 10% of the run


@pytest.mark.parametrize(("name", "mbps", "tolerance"), [("wide-range", 2.5, 0.2), ("wide-sense", 942, 0.02)])
def test_a_wide_link_reaches_far_and_leaves_a_faint_neighbour_alone(name, mbps, tolerance):
    # The first carries its Poisson load. In the second, each sends 42 packets in about 1,070 µs.
    result = dcfsim.run(Path(__file__).parent / f"scenarios/{name}.toml")
    assert result.summary["throughput_mbps"] == pytest.approx(mbps, rel=tolerance)


def test_a_narrower_station_occupies_only_its_own_width():
    source = row([{"channel": 36, "width_mhz": 80}, {"channel": 44}], 10)
    source["stations"][0]["width_mhz"] = 40
    assert dcfsim.run(source).summary["collision_probability"] == 0
    assert dcfsim.run(source).networks["neighbour_share"].tolist() == [0, 0]


def test_stations_may_have_a_power_of_their_own():
    source = row([{"station_tx_power_dbm": 0}], 0, "a", {"load_mbps": "saturated", "positions_m": [[12, 0]]})
    attempts = dcfsim.run(source, attempts=True).attempts.groupby("direction", observed=True).last()
    # The loss is 79 dB, so the SNR is 15 dB up and 35 down.
    assert attempts[["tx_power_dbm", "rate_mbps"]].to_numpy().tolist() == [[0, 36], [20, 54]]


@pytest.mark.parametrize(
    ("networks", "standard", "message"),
    [
        ([{"width_mhz": 80}], "n", r"networks.0.width_mhz.*802.11n"),
        (
            [{"channel": 165, "width_mhz": 160}, {"channel": 132, "width_mhz": 160}],
            "ax",
            "channel 132 is not in",
        ),
        ([{"channel": 1, "width_mhz": 40}, {"channel": 6}], "n", "overlap in part"),
        ([{"obss_pd_dbm": -70}, {}], "ac", "obss_pd_dbm.*802.11ax"),
        ([{"obss_pd_dbm": -50}, {}], "ax", "obss_pd_dbm"),
    ],
)
def test_what_cannot_work_is_refused_by_name(networks, standard, message):
    with pytest.raises(dcfsim.InputError, match=message):
        dcfsim.load(row(networks, 10, standard))


def test_two_wide_channels_of_format_2_at_2_4_ghz_stay_apart():
    source = row([{"channel": 3}, {"channel": 11}], 5, format=2, phy={"standard": "n", "width_mhz": 40})
    assert dcfsim.run(source).networks["neighbour_share"].tolist() == [0, 0]
