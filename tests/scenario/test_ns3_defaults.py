"""`defaults = "ns-3"`. The expected values are the defaults of ns-3 3.44's attributes and helpers."""

import tomllib

import pytest

import dcfsim
from dcfsim.core import Category
from dcfsim.experiments.sweeps.sweep import Sweep
from dcfsim.scenario.saving import to_toml

NS3 = {"defaults": "ns-3", "duration_s": 0.02}
PLACED = NS3 | {
    "phy": {"standard": "ax"},
    "mac": {"rts": False},
    "radio": {"shadowing_db": 0},
    "edca": {"video": {"aifsn": 2}},
    "networks": [{"name": "home"}],
    "stations": [{"positions_m": [[5, 0]], "downlink_mbps": 1}],
}
TCP = NS3 | {"phy": {"standard": "n"}, "stations": [{"transport": "tcp"}, {"load_mbps": 1}]}


def saved(source):
    return tomllib.loads(to_toml(dcfsim.load(source)))


def test_every_default_is_that_of_ns3_and_is_saved():
    file = saved(PLACED)
    radio = {"path_loss": "log-distance", "exponent": 3, "reference_loss_db": 46.6777, "fading": "none"}
    radio |= {"tx_power_dbm": 16.0206, "noise_figure_db": 7, "carrier_sense_dbm": -82}
    mac = {"rate_control": "ideal", "block_ack_request": True, "lifetime_ms": 500, "retry_limit": 7}
    mac |= {"nav": "txop", "protection": True, "max_amsdu_bytes": 0, "block_ack_window": 256, "qos": True}
    assert file["radio"].items() >= radio.items() and file["mac"].items() >= mac.items()
    assert file["phy"] == {"standard": "802.11ax", "width_mhz": 80, "guard_ns": 3200, "streams": 1}
    assert file["access_point"] == {"scheduler": "oldest-first", "edca": "stations"}
    assert (file["warmup_s"], file["stations"][0]["queue_packets"]) == (0.1, 500)
    scenario = dcfsim.load(PLACED)
    limits = [scenario.aggregation_of(scenario.stations[0], each).max_ampdu_bytes for each in Category]
    assert limits == [0, 65_535, 65_535, 0]
    assert [group.get("tcp_buffer_bytes") for group in saved(TCP)["stations"]] == [131_072, None]
    assert dcfsim.load(NS3, {"phy.standard": "ax", "stations.count": 50}).warmup_s == 0.1


@pytest.mark.parametrize(
    ("changes", "wanted"),
    [
        ({}, (36, 80, 3200, 256)),
        ({"phy.standard": "a"}, (36, 20, None, None)),
        ({"phy.standard": "g"}, (1, 20, None, None)),
        ({"phy.standard": "n"}, (1, 20, None, None)),
        ({"phy.standard": "ac"}, (36, 80, None, None)),
        ({"networks.channel": 6}, (6, 20, 3200, 256)),
        ({"mac.qos": False}, (36, 80, 3200, None)),
        ({"phy.standard": "n", "stations.standard": "a"}, (36, 20, None, None)),
        ({"phy.standard": "n", "agent.channels": [36, 40]}, (36, 20, None, None)),
        ({"phy.width_mhz": 40, "phy.guard_ns": 800, "mac.block_ack_window": 64}, (36, 40, 800, 64)),
        ({"defaults": "dcfsim"}, (36, 20, None, None)),
    ],
)
def test_they_follow_overrides_and_sweeps(changes, wanted):
    scenario = dcfsim.load(PLACED, changes)
    network = scenario.network_tables[0]
    channel = scenario.channel_of(network), scenario.width_of(network)
    assert (*channel, scenario.phy.guard_ns, scenario.mac.block_ack_window) == wanted
    sweep = {"sweep": {key: [value] for key, value in changes.items()}}
    for start in (PLACED, PLACED | {"phy": {"standard": "n"}}, PLACED | {"defaults": "dcfsim"}):
        back = {"defaults": "ns-3", "phy.standard": "ax"} | changes
        assert dcfsim.load(dcfsim.load(start), back) == scenario
        assert dcfsim.load(saved(start), back) == scenario
    assert Sweep(dcfsim.load(PLACED | sweep)).at(changes) == scenario
    assert Sweep(dcfsim.load(saved(PLACED | sweep))).at(changes) == scenario


@pytest.mark.parametrize("standard", ["b", "a", "g", "n", "ac", "ax"])
@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"mac.qos": False},
        {"mac.max_ampdu_bytes": 0},
        {"stations.transport": "tcp"},
        {"area.radius_m": 5, "radio.hidden_by_position": False},
        {"area.radius_m": 5, "radio.exponent": 2},
        {"building": {"width_m": 9, "depth_m": 9, "walls": [[[4, 0], [4, 9]]]}, "networks.count": 2},
    ],
)
def test_one_that_cannot_apply_is_skipped_and_the_saved_file_repeats_the_run(standard, changes):
    scenario = dcfsim.load(NS3, {"phy.standard": standard, "stations.count": 2} | changes)
    steps, file = dcfsim.run(scenario).steps, saved(scenario)
    assert steps["attempts"].sum() > 0
    assert dcfsim.load(file) == scenario
    del file["saved"], file["defaults"]  # its keys alone must do
    assert dcfsim.run(file).steps.equals(steps)


def test_a_key_in_the_file_wins():
    changes = {"radio.path_loss": "tmb", "mac.max_ampdu_bytes": 8000, "mac.nav": "exchange", "warmup_s": 0}
    scenario = dcfsim.load(PLACED, changes | {"stations.queue_packets": 9})
    assert (scenario.radio.reference_loss_db, scenario.mac.nav, scenario.warmup_s) == (None, "exchange", 0)
    assert scenario.aggregation_of(scenario.stations[0], Category.VOICE).max_ampdu_bytes == 8000
    assert {kind.queue_packets for kind in scenario.flow_kinds} == {9}
    with pytest.raises(dcfsim.InputError, match="radio: exponent has no effect"):
        dcfsim.load(PLACED, changes | {"radio.exponent": 2})


def test_a_channel_can_be_set_where_no_network_is_listed():
    for source in (TCP, dcfsim.load(TCP), saved(TCP)):
        assert dcfsim.load(source, {"networks.channel": 40}).networks[0].channel == 40
        assert dcfsim.load(source, {"phy.standard": "ac"}).networks is None
