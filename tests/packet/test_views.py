"""The short cuts, of whole rounds and of undisturbed exchanges, give what single frames give."""

from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings

import dcfsim
from dcfsim.core import Category
from dcfsim.packet import engine, media
from dcfsim.packet.frames import exchanges
from dcfsim.packet.frames.tallies import Airtime
from dcfsim.packet.script import Script
from dcfsim.scenario.schema import Scenario
from literal_rules import thresholds_for_curves
from strategies import scenarios

SENSE_NS = 4_000


def own_draws(scenario):
    """A list for each counter and flow, because the views take from shared streams in different orders."""
    rng, flows = np.random.default_rng(scenario.seed), scenario.flows
    nodes = range(scenario.station_count + 1)
    backoffs = {(node, each): rng.integers(0, 8, 700).tolist() for node in nodes for each in Category}
    rates = flows.spread([kind.frame_error_rate for kind in flows.kinds], float)
    errors = {flow: (rng.random(5000) < rate).tolist() for flow, rate in enumerate(rates) if rate}
    return patch.object(engine, "read_script", return_value=Script(backoffs, {}, errors))


def assert_same_until(until_ns, first, second):
    pd.testing.assert_frame_equal(*(log[log["start_ns"] < until_ns] for log in (first, second)))


def first_stagger_ns(attempts, least_ns):
    """The start of the first collision whose frames start at least this far apart."""
    starts_ns = attempts["start_ns"].to_numpy()
    latest_ns = starts_ns[starts_ns.searchsorted(starts_ns + 2 * SENSE_NS) - 1]
    return starts_ns[latest_ns - starts_ns >= least_ns].min(initial=2**60)


EXPIRING_BETWEEN_TWO_REQUESTS = {
    "seed": 0,
    "duration_s": 0.024,
    "warmup_s": 0,
    "phy": {"standard": "802.11ac"},
    "mac": {"lifetime_ms": 0.7, "block_ack_request": False},
    "stations": [{"count": 3, "payload_bytes": 1}],
}


@settings(max_examples=50)
@example(EXPIRING_BETWEEN_TWO_REQUESTS)
@given(scenarios(still=True, hidden=False))
def test_at_equal_powers_the_attempts_are_the_same(source):
    if source["phy"]["standard"] == "802.11g":  # its EIFS can outlast the next collision
        source["stations"] = [group | {"frame_error_rate": 0} for group in source["stations"]]
    if any(kind.is_tcp or not kind.saturated for kind in dcfsim.load(source).flow_kinds):
        source["mac"]["lifetime_ms"] = 0  # in whole rounds, a queue that expires to empty restarts AIFS
    scenario = dcfsim.load(source)
    with own_draws(scenario):
        by_round = dcfsim.run(scenario, attempts=True).attempts
        with patch.object(Scenario, "uses_sinr", True):
            by_frame = dcfsim.run(scenario, attempts=True).attempts
    # The two cases in which docs/ns3.md says that whole rounds differ from ns-3, and the run's last round.
    refused_ns = by_frame["start_ns"][by_frame["outcome"] == "receiver-nav"]
    until_ns = min(first_stagger_ns(by_frame, SENSE_NS), *refused_ns, 17_000_000)
    assert_same_until(until_ns, by_round, by_frame)


@pytest.mark.parametrize("positions", [False, True])
@pytest.mark.parametrize(
    "changes",
    [{}, {"mac.qos": True}, {"mac.rts": True}, {"stations.0.frame_error_rate": 0.3}],
    ids=["dcf", "edca", "rts", "errors"],
)
def test_every_path_counts_the_access_points_own_idle_slots(positions, changes):
    group = {"count": 2, "rate_mbps": 54, "downlink_mbps": "saturated"}
    if positions:
        group["positions_m"] = [[3, 0], [0, 3]]
    scenario = dcfsim.load({"duration_s": 0.1, "warmup_s": 0, "stations": [group]}, changes)
    with own_draws(scenario):
        with patch.object(media, "has_plain_rounds", return_value=not changes or "mac.qos" in changes):
            by_round = dcfsim.run(scenario).summary
        with patch.object(Scenario, "uses_sinr", True):
            by_frame = dcfsim.run(scenario).summary
    assert by_round["collisions"] > 20
    assert by_round["idle_slots"] == pytest.approx(by_frame["idle_slots"], abs=8)  # the last round's


def near_and_far(seed):
    rng = np.random.default_rng(seed)
    group = {"rate_mbps": 36, "payload_bytes": 300, "queue_packets": 3}
    group |= {"load_mbps": ["saturated", 4][seed % 2], "downlink_mbps": [0, 2][seed // 2 % 2]}
    places_m = rng.uniform(-1, 1, (4, 2)) * rng.choice([2, 5, 12], (4, 1))
    return dcfsim.load(
        {
            "seed": seed,
            "duration_s": 0.02,
            "warmup_s": 0,
            "mac": {"qos": seed % 3 == 0, "retry_limit": int(rng.integers(1, 4))},
            "radio": {"path_loss": "log-distance"},
            "stations": [group | {"positions_m": places_m.tolist()}],
        }
    )


def test_at_different_powers_they_are_the_same_until_frames_start_apart():
    compared = []
    for scenario in map(near_and_far, range(24)):
        with own_draws(scenario), thresholds_for_curves():
            by_frame = dcfsim.run(scenario, attempts=True).attempts
            with patch.object(media, "has_plain_rounds"), patch.object(media, "Frames", None):
                by_round = dcfsim.run(scenario, attempts=True).attempts
        until_ns = min(first_stagger_ns(by_frame, 1), 19_000_000)
        assert_same_until(until_ns, by_round, by_frame)
        compared.append(by_frame[by_frame["start_ns"] < until_ns].assign(seed=scenario.seed))
    rows = pd.concat(compared)
    colliding = rows[rows.duplicated(["seed", "start_ns"], keep=False)]["outcome"].value_counts()
    assert colliding["collision"] > 200
    assert colliding["success"] > 20  # captures


@pytest.mark.parametrize("standard", ["802.11a", "802.11ax"])
def test_with_mixed_rates_they_agree_on_average(standard):
    source = {
        "seed": 1,
        "duration_s": 0.6 if standard == "802.11a" else 1.2,
        "phy": {"standard": standard},
        "mac": {"cw": 15} | ({"max_ampdu_bytes": 6000} if standard == "802.11ax" else {}),
        "stations": [{"positions_m": [[1, 0], [0, 2], [-6, 0], [0, -9], [11, 0], [0, 11]]}],
    }
    with patch.object(media, "Frames", None):
        by_round = dcfsim.run(source)
    with patch.object(media, "has_plain_rounds", return_value=False):
        by_frame = dcfsim.run(source)
    for measure in ("throughput_mbps", "collision_probability", "success_share", "idle_slots"):
        assert by_round.summary[measure] == pytest.approx(by_frame.summary[measure], rel=0.06)


@pytest.mark.parametrize(
    ("changes", "in_rounds"),
    [
        ({}, True),
        (
            {"stations.0.positions_m": [[-40, 0], [40, 0]], "stations.0.rate_mbps": 6},
            False,
        ),  # they cannot hear each other
        ({"stations.0.positions_m": [[1, 0], [45, 0]]}, False),  # 54 Mb/s does not reach that far
        ({"radio.carrier_sense_dbm": -62}, False),
        ({"stations.0.frame_error_rate": 0.1}, False),
        ({"mac.rts": True}, False),
        ({"mac.qos": True, "stations.0.access_category": "voice"}, False),
    ],
)
def test_the_short_cut_is_taken_only_where_it_holds(changes, in_rounds):
    group = {"rate_mbps": 54, "positions_m": [[-10, 0], [10, 0]]}
    source = {"duration_s": 0.005, "warmup_s": 0, "radio": {"path_loss": "log-distance"}, "stations": [group]}
    with patch.object(media, "Frames" if in_rounds else "CaptureRounds", None):
        assert dcfsim.run(dcfsim.load(source, changes)).summary["attempts"]


def assert_forecasts_change_nothing(scenario):
    """Returns how many exchanges were played at once, and how many there were."""
    with patch.object(Scenario, "uses_sinr", True):
        with patch.object(
            Airtime, "add_undisturbed", autospec=True, side_effect=Airtime.add_undisturbed
        ) as spy:
            at_once = dcfsim.run(scenario, attempts=True)
        with patch.object(exchanges, "FEW_NODES", 0):
            by_frame = dcfsim.run(scenario, attempts=True)
    pd.testing.assert_frame_equal(at_once.attempts, by_frame.attempts)
    pd.testing.assert_frame_equal(at_once.steps, by_frame.steps)
    return spy.call_count, len(by_frame.attempts)


@settings(max_examples=40)
@given(scenarios())
def test_undisturbed_exchanges_change_nothing(source):
    assert_forecasts_change_nothing(dcfsim.load(source, {"mac.after_collision": "ack-timeout"}))


@pytest.mark.parametrize("changes", [{}, {"mac.rts": True}, {"mac.qos": True}], ids=["dcf", "rts", "edca"])
def test_they_change_nothing_at_the_edge_of_range(changes):
    """Some stations are hidden from each other, and noise spoils a few frames."""
    far = {"positions_m": [[-24, 0], [24, 0]], "payload_bytes": 1000, "rate_mbps": 36}
    near = {"positions_m": [[3, 0]], "payload_bytes": 200, "rate_mbps": 36}
    source = {"duration_s": 0.4, "warmup_s": 0, "mac": {"cw": 255}, "stations": [far, near]}
    at_once, attempts = assert_forecasts_change_nothing(dcfsim.load(source, changes))
    assert 0.1 * attempts < at_once < 0.9 * attempts
