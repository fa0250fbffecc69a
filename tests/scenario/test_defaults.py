"""Defaults that follow the scenario, settings without effect, and what becomes of both in a saved file."""

import tomllib

import pytest
import tomli_w

import dcfsim
from dcfsim.experiments.sweeps.sweep import Sweep
from dcfsim.scenario.migration import with_defaults
from dcfsim.scenario.saving import to_toml

AX = {"duration_s": 0.01, "phy": {"standard": "802.11ax"}, "stations": [{"count": 50}]}
VOICE = AX | {"stations": [{"count": 2, "access_category": "voice"}]}
OWN_WINDOW = AX | {"stations": [{"cw": 31}]}


def saved(source):
    return tomllib.loads(to_toml(dcfsim.load(source)))


@pytest.mark.parametrize(
    ("changes", "warmup_s"),
    [
        ({}, 1.1),  # 6 doublings, of 50 frames of 3.7 ms
        ({"stations.count": 200}, 3.8),  # 8 + 16 + ... + 512 slots, each with such a frame
        ({"mac.cw": 255, "mac.lifetime_ms": 0}, 0.2),
        ({"mac.cw": 255}, 0.6),  # the first packets expire after 0.5 s
        ({"phy.standard": "a"}, 0.1),
        ({"stations.load_mbps": 1}, 0.1),
        ({"stations.schedule": [{"at_s": 0, "count": 2}, {"at_s": 1, "count": 200}]}, 0.1),
        # Each is offered 167 packets a second and served 0.8 / (20 × 326 µs) = 123: 100 / 44 + 100 / 123.
        ({"phy.standard": "a", "stations.count": 20, "stations.load_mbps": 2}, 3.1),
        ({"warmup_s": 0}, 0),
        ({"format": 2}, 0.1),
    ],
)
def test_the_warm_up_suits_the_scenario(changes, warmup_s):
    assert dcfsim.load(AX, changes).warmup_s == warmup_s
    assert dcfsim.load(dcfsim.load(AX), changes).warmup_s == warmup_s


def test_only_those_who_share_the_air_and_want_more_of_it_lengthen_the_warm_up():
    groups = [{"count": 50, "network": name} for name in ("network1", "network2")]
    apart, together = ({"networks": [{}, {"channel": channel}], "stations": groups} for channel in (40, 36))
    assert (dcfsim.load(AX | apart).warmup_s, dcfsim.load(AX | together).warmup_s) == (1.1, 3.8)
    assert dcfsim.load(AX | {"stations": [{}, {"count": 50, "load_mbps": 0.1}]}).warmup_s == 0.1
    assert dcfsim.load("dynamic-wifi").warmup_s == 0.1


@pytest.mark.parametrize(
    ("first_m", "second_m", "changes", "warmup_s"),
    [
        (-20, 20, {}, 1.1),  # 20 dBm less 118 dB
        (20, 30, {}, 3.8),
        (0, 40, {"radio.path_loss": "log-distance"}, 3.8),  # 20 dBm less 95 dB
        (0, 400, {"radio.hidden_by_position": False}, 3.8),
    ],
)
def test_networks_share_the_air_if_they_sense_each_other(first_m, second_m, changes, warmup_s):
    networks = [{"position_m": [x_m, 0]} for x_m in (first_m, second_m)]
    groups = [{"count": 50, "mcs": 11, "network": name} for name in ("network1", "network2")]
    placed = {"area": {"radius_m": 2}, "networks": networks, "stations": groups}
    assert dcfsim.load(AX | placed, changes).warmup_s == warmup_s


def test_a_load_that_fits_at_the_rate_of_the_areas_edge_fills_no_queue():
    # 7 m away 54 Mb/s get through, of which about 29 are payload. At 20 m not even 24 Mb/s do.
    loaded = {"stations": [{"count": 4, "load_mbps": 5}]}
    near, far = (dcfsim.load(loaded, {"area.radius_m": radius_m}).warmup_s for radius_m in (7, 20))
    assert near == 0.1 and far > 1


def test_short_runs_reach_the_steady_state():
    short = dcfsim.run(AX | {"duration_s": 1}, seeds=10, jobs=1).summary["throughput_mbps"]
    steady = dcfsim.run(AX | {"warmup_s": 10, "duration_s": 30}).summary["throughput_mbps"]
    assert short == pytest.approx(steady, rel=0.04)


def test_an_overloaded_queue_is_full_when_the_measurement_begins():
    loaded = {"duration_s": 1, "stations": [{"count": 10, "load_mbps": 4}]}
    short, steady = (dcfsim.run(loaded | times).summary for times in ({}, {"warmup_s": 8, "duration_s": 4}))
    assert short["mean_delay_ms"] == pytest.approx(steady["mean_delay_ms"], rel=0.1)


WITHOUT_EFFECT = [
    (VOICE, {"mac.cw": 3}, "mac.cw: has no effect, as it is best effort's"),
    (OWN_WINDOW, {"mac.cw_max": 63}, "mac.cw_max: has no effect, as all who would use it"),
    (AX, {"stations.cw_min": 7, "mac.cw_min": 31}, "mac.cw_min: has no effect"),
    (VOICE, {"edca.video.aifsn": 3}, 'edca.video: has no effect, as no flow has access_category = "video"'),
    (VOICE, {"stations.cw": 1, "edca.voice.cw_max": 15}, "edca.voice: its window has no effect"),
    (VOICE, {"stations.downlink_mbps": 1, "access_point.cw": 7}, "access_point.cw: has no effect"),
    (OWN_WINDOW, {"stations.load_mbps": 0, "stations.downlink_mbps": 1}, "stations.0.cw: has no effect"),
    (VOICE, {"agent.name": "epsilon-greedy"}, "agent: the window that it picks has no effect"),
    (OWN_WINDOW, {"agent.name": "fixed"}, "agent: .* have a window of their own"),
    (
        AX | {"stations": [{"network": "network1"}, {"network": "network2", "access_category": "video"}]},
        {"networks": [{}, {"agent": "random"}]},
        "has no effect in network2",
    ),
]


@pytest.mark.parametrize(("source", "changes", "cause"), WITHOUT_EFFECT)
def test_a_setting_without_effect_is_refused_but_not_in_an_older_format(source, changes, cause):
    with pytest.raises(dcfsim.InputError, match=cause):
        dcfsim.run(dcfsim.load(source, changes))
    assert dcfsim.run(saved(dcfsim.load(source | {"format": 2}, changes))).summary["attempts"]


@pytest.mark.parametrize(
    ("source", "changes"),
    [
        (VOICE, {"mac.cw_min": 15, "edca.video.txop_us": 4096, "access_point.cw_max": 1023}),
        (AX, {"phy.standard": "a", "edca.voice.aifsn": 2, "mac.max_ampdu_bytes": 65_535}),
        (AX, {"stations.cw_min": 7, "mac.cw_max": 63}),
        (OWN_WINDOW, {"stations.downlink_mbps": 1, "mac.cw": 7, "agent.name": "fixed"}),
        (VOICE, {"stations.load_mbps": 0, "edca.voice.aifsn": 3}),
        (VOICE, {"agent.name": "least-busy", "agent.channels": [36, 40]}),
    ],
)
def test_a_default_or_a_setting_that_some_flow_feels_is_not(source, changes):
    assert len(dcfsim.run(dcfsim.load(source, changes)).steps) == 1


@pytest.mark.parametrize("old", [1, 2])
def test_an_older_format_keeps_its_defaults_wherever_it_goes(old, tmp_path):
    source = OWN_WINDOW | {"format": old, "mac": {"cw": 3}, "sweep": {"stations.count": [100, 200]}}
    sweep = Sweep(dcfsim.load(source))
    folder = dcfsim.run(source).save(tmp_path)
    for scenario in (
        sweep.at({"stations.count": 200}),
        dcfsim.load(tomllib.loads(sweep.to_toml())),
        dcfsim.load(folder / "scenario.toml", {"stations.count": 200, "mac.cw": 7}),
    ):
        assert (scenario.format, scenario.warmup_s) == (2, 0.1)


def test_old_defaults_reach_into_tables():
    defaults = {"mac": {"a": 1, "b": 2}, "radio": {"c": 3}}
    assert with_defaults({"mac": {"b": 0}}, defaults) == {"mac": {"a": 1, "b": 0}, "radio": {"c": 3}}


def test_a_saved_run_holds_every_default(tmp_path):
    folder = dcfsim.run(AX | {"stations": [{"load_mbps": 1}]}).save(tmp_path)
    file = tomllib.loads((folder / "scenario.toml").read_text())
    assert (file["format"], file["warmup_s"], file["phy"]["guard_ns"]) == (3, 0.1, 800)
    assert file["mac"].items() >= {"qos": True, "max_ampdu_bytes": 65_535, "block_ack_window": 64}.items()
    assert file["edca"]["voice"] == {"cw_min": 3, "cw_max": 7, "aifsn": 2, "txop_us": 2080}
    assert file["stations"][0].items() >= {"queue_packets": 500, "traffic": "poisson"}.items()


@pytest.mark.parametrize("source", [AX, AX | {"warmup_s": 1.1, "mac": {"qos": True}}])
@pytest.mark.parametrize("changes", [{}, {"phy.standard": "a"}, {"stations.count": 200}, {"mac.qos": False}])
def test_a_saved_scenario_takes_overrides_and_sweeps_as_the_original_does(source, changes):
    wanted = dcfsim.load(source, changes)
    assert dcfsim.load(saved(source), changes) == wanted
    sweep = {"sweep": {key: [value] for key, value in changes.items()}}
    assert Sweep(dcfsim.load(saved(source | sweep))).at(changes) == wanted


@pytest.mark.parametrize(
    ("old", "new", "wanted"),
    [
        ("warmup_s = 1.1", "warmup_s = 2", (2, True, 500)),
        ("queue_packets = 500", "queue_packets = 50", (1.1, True, 50)),
        ("qos = true", "qos = false", (1.1, False, 500)),
        ('"802.11ax"', '"802.11a"', (1.1, True, 500)),
        ("[mac]", "[mac]\ncw = 63", (1.1, True, 500)),
        ("warmup_s = 1.1", "", (1.1, True, 500)),
    ],
)
def test_an_edited_file_holds_as_written(old, new, wanted):
    scenario = dcfsim.load(tomllib.loads(tomli_w.dumps(saved(AX)).replace(old, new)))
    assert (scenario.warmup_s, scenario.qos, scenario.flow_kinds[0].queue_packets) == wanted


def test_the_long_slot_goes_with_the_802_11b_stations():
    mixed = {"phy": {"standard": "g"}, "stations": [{"standard": "b"}]}
    assert saved(mixed)["phy"]["slot_us"] == 20
    for source in (dcfsim.load(mixed), saved(mixed)):
        assert dcfsim.load(source, {"stations.standard": "g"}).phy.link.slot_ns == 9000


def test_a_saved_scenario_holds_the_head_start_of_its_access_point():
    calls = dcfsim.load(VOICE, {"stations.downlink_mbps": 1})
    file = saved(calls)
    assert file["access_point"] == {"scheduler": "round-robin", "edca": "own", "voice": {"aifsn": 1}}
    assert dcfsim.load(file, {"access_point.edca": "stations"}).access_point.voice is None


def test_a_datasets_features_follow_the_limits_of_a_category():
    video = {"max_ampdu_bytes": 0, "max_amsdu_bytes": 7935}
    group = {"access_category": "video", "mcs": 7}
    source = {"duration_s": 0.01, "phy": {"standard": "n"}, "edca": {"video": video}, "stations": [group]}
    row = dcfsim.dataset(source, rows=1, jobs=1).iloc[0]
    # Five packets make 7648 B, which take 36 + 944 µs. Then come SIFS, the ACK and AIFS.
    assert (row["ampdu_packets"], row["exchange_us"]) == pytest.approx((5, (980 + 16 + 28 + 34) / 5))
