import cProfile
import pstats
import re
import tomllib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dcfsim
from dcfsim.scenario.catalogue import built_in
from dcfsim.scenario.messages import dotted_keys
from dcfsim.scenario.overrides import parse_settings
from dcfsim.scenario.saving import to_toml
from dcfsim.scenario.schema import Scenario
from strategies import scenarios

CLEAN = (
    '[phy]\nstandard = "802.11a"\n[mac]\ncw = 63\n[[stations]]\nname = "büro"\ncount = 8\nrate_mbps = 54\n'
)


def load_text(tmp_path, text, encoding="utf-8"):
    (tmp_path / "net.toml").write_bytes(text.encode(encoding))
    return dcfsim.load(tmp_path / "net.toml")


@pytest.mark.parametrize(
    "typed",
    [
        CLEAN.replace("\n", "\r\n"),
        "\ufeff" + CLEAN,
        CLEAN.replace("802.11a", "802.11A"),
        CLEAN.replace("802.11a", "11a"),
        CLEAN.replace("54", "54.0").replace("63", "63.0").replace("= 8", "= 8.0"),
    ],
)
def test_a_file_as_people_type_it_is_the_clean_one(tmp_path, typed):
    assert load_text(tmp_path, typed) == load_text(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("cw =", "cwmin =", "mac.cwmin: unknown key. Did you mean 'cw_min'"),
        ("[mac]", "[mack]", "mack: unknown key. Did you mean 'mac'"),
        ("cw = 63", "duration_s = 3", "mac.duration_s: unknown key here; it belongs at the top"),
        ("cw = 63", "load_mbps = 3", "it belongs under [[stations]]"),
        ("[[stations]]", "[stations]", "write [[stations]]"),
        ("63", '"63"', "mac.cw: must be a number, without quotes"),
        ("63", "true", "mac.cw: must be a number"),
        ("63", "6.5", "mac.cw: must be a whole number"),
        ("63", "40000", "mac.cw: must be less than or equal to 32767"),
        ("cw = 63", "cw_min = 63\ncw_max = 15", "mac.cw_min: 63 must not be above cw_max, 15"),
        ("cw = 63", "cw = 63\ncw_max = 1023", "only one of cw and cw_max"),
        ("cw = 63", 'rts = "no"', "mac.rts: must be true or false"),
        ("cw = 63", 'after_collision = "sifs"', "'ack-timeout', 'difs' or 'eifs'"),
        ("54", "55", "Allowed: 6, 9, 12, 18, 24, 36, 48, 54"),
        ("rate_mbps = 54", "load_mbps = nan", "stations.0.load_mbps: must be a finite number"),
        ("rate_mbps = 54", "load_mbps = inf", "stations.0.load_mbps: must be a finite number"),
        ("rate_mbps = 54", 'load_mbps = "lots"', 'a number of Mb/s, or "saturated"'),
        ("rate_mbps = 54", "payload_bytes = 100000", "payload_bytes must be at most"),
        ("rate_mbps = 54", 'hidden_from = ["buro"]', "Did you mean 'büro'"),
        ("54", "5,4", "(at line 8, column 14): 'rate_mbps = 5,4'"),
        (CLEAN, "", "the file is empty"),
    ],
)
def test_bad_input_names_the_file_the_key_and_what_is_allowed(tmp_path, old, new, cause):
    with pytest.raises(dcfsim.InputError, match=rf"net\.toml: .*{re.escape(cause)}"):
        load_text(tmp_path, CLEAN.replace(old, new))


def test_another_encoding_is_named(tmp_path):
    with pytest.raises(dcfsim.InputError, match="save the file as UTF-8"):
        load_text(tmp_path, CLEAN, "utf-16")


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ({"stations.traffic": "constant"}, "no effect without load_mbps"),
        ({"stations.load_mbps": 1, "stations.on_s": 1}, "no effect without traffic"),
        ({"access_point.cw": 3}, "no effect unless"),
        ({"radio.tx_power_dbm": 3}, "no effect without"),
        ({"area.radius_m": 3, "area.speed_m_s": 1}, "no effect without movement"),
        ({"stations.hidden_from": ["group1"], "mac.after_collision": "eifs"}, "cannot resume together"),
        (
            {"stations.schedule": [{"at_s": 0, "count": 1}, {"at_s": 0.25, "count": 2}]},
            "no multiple of step_s",
        ),
        ({"stations.count": 10_001}, "10000"),
        ({"duration_s": 1e5, "step_s": 1e-6}, "the limit is 1,000,000"),
        ({"stations.load_mbps": 1e9}, "packets a second; the limit"),
        ({"mac.max_ampdu_bytes": 8000}, "mac.max_ampdu_bytes: 802.11a has no aggregation"),
        (
            {"phy.standard": "ac", "mac.block_ack_window": 256},
            "block_ack_window: must be at most 64 in 802.11ac",
        ),
        ({"phy.standard": "n", "mac.max_ampdu_bytes": 70_000}, "at most 65,535 in 802.11n"),
        ({"phy.standard": "ax", "mac.qos": False, "mac.block_ack_window": 8}, "no effect without mac.qos"),
        ({"stations.access_category": "voice"}, 'access_category = "voice" needs mac.qos'),
        ({"edca.voice.aifsn": 3}, "edca.voice: has no effect without mac.qos"),
        ({"phy.standard": "b", "mac.qos": True}, "802.11b has no EDCA"),
        ({"mac.qos": True, "edca.best_effort.cw": 3}, r"belongs under \[mac\]"),
        ({"mac.qos": True, "edca.voice.cw_min": 15}, "edca.voice.cw_min: 15 must not be above cw_max, 7"),
        ({"stations.cw_max": 7}, "stations.0.cw_min: 15 must not be above"),
        ({"mac.edca": "own"}, r"or under \[access_point\]"),
        ({"stations.standard": "n"}, "802.11n cannot join a network of 802.11a"),
        ({"phy.standard": "ax", "stations.standard": "g"}, "802.11g does not exist at 5 GHz"),
        ({"phy.standard": "ax", "stations.streams": 2}, "more than the access point's 1"),
        ({"stations.flows": [{}, {"payload_bytes": 100}]}, "two flows have best_effort uplink traffic"),
        ({"access_point.scheduler": "oldest-first"}, "a scheduler has no effect unless"),
        ({"networks": [{}, {}]}, "stations.0.network: is missing"),
        ({"networks": [{"name": "flat"}], "stations.network": "flot"}, "Did you mean 'flat'"),
        ({"networks": [{"name": "group1"}]}, "'group1' is taken"),
        ({"networks": [{}] * 501, "stations.network": "network1"}, "501 networks; the limit is 500"),
        ({"phy.standard": "g", "agent.channels": [1, 3]}, "channels 1 and 3 overlap"),
        ({"agent.reward": "on-time"}, "needs deadline_ms"),
        ({"stations.load_schedule": [{"at_s": 1, "load_mbps": 1}]}, "must begin with at_s = 0"),
        (
            {"stations": [{"count": 100, "load_mbps": 1199, "queue_packets": 10**6}]},
            "100,000,000 packets that may be queued at once",
        ),
        ({"format": 4}, "reads formats 1 to 3"),
        (
            {"networks": [{}] * 500, "stations.network": "network1", "duration_s": 100_000},
            "500,000,000 entries in the step log",
        ),
        ({"access_point.aifsn": 1}, r"belongs under .*best_effort.*voice\]. Allowed here: cw, "),
        ({"phy.standard": "802.11be"}, r"802.11be is not simulated. Allowed: .*802.11ax"),
        ({"phy.standard": "Wi-Fi 6"}, "is 802.11ax: write that"),
    ],
)
def test_what_cannot_be_honoured_is_refused(overrides, cause):
    with pytest.raises(dcfsim.InputError, match=cause):
        dcfsim.load({"stations": [{}]}, overrides)


def test_a_huge_file_is_refused_unread(tmp_path):
    with pytest.raises(dcfsim.InputError, match="larger than the limit"):
        load_text(tmp_path, "#" * 4_000_001)


def test_overrides_pick_groups_and_replace_rival_keys():
    settings = [
        "stations.phones.count=5",
        "stations.0.rate_mbps=6",
        "stations.queue_packets=9",
        "mac.cw_min=7",
    ]
    scenario = dcfsim.load("office", parse_settings([*settings, "phy.standard=11g"]))
    assert [(g.count, g.rate_mbps, g.queue_packets) for g in scenario.stations] == [
        (8, 6, 9),
        (1, 24, 9),
        (5, 6, 9),
    ]
    assert (scenario.window, scenario.phy.standard) == ((7, 63), "802.11g")
    assert dcfsim.load("dynamic-wifi", {"stations.count": 3}).station_count == 3
    with pytest.raises(dcfsim.InputError, match="Did you mean 'phones'"):
        dcfsim.load("office", {"stations.phone.count": 1})


@pytest.mark.parametrize("name", built_in())
def test_each_built_in_scenario_runs(name):
    assert dcfsim.run(dcfsim.load(name, {"duration_s": 0.3})).summary["throughput_mbps"] > 0


@settings(max_examples=50)
@given(scenarios())
def test_a_resolved_scenario_reads_back_the_same(source):
    scenario = dcfsim.load(source)
    assert dcfsim.load(tomllib.loads(to_toml(scenario))) == scenario


def holds(whole, part):
    if isinstance(part, dict):
        return all(holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return all(holds(*pair) for pair in zip(whole, part, strict=True))
    return whole == part


def test_a_stored_format_1_scenario_opens_whole():
    path = Path(__file__).with_name("stored") / "format-1.toml"
    stored, resolved = (tomllib.loads(text) for text in (path.read_text(), to_toml(dcfsim.load(path))))

    assert holds(resolved, stored | {"format": 2})


@pytest.mark.parametrize("name", ["format-2.toml", "format-3.toml"])
def test_a_stored_scenario_opens_whole(name):
    path = Path(__file__).with_name("stored") / name
    stored = tomllib.loads(path.read_text())
    stored.pop("saved", None)
    assert holds(tomllib.loads(to_toml(dcfsim.load(path))), stored)


@pytest.mark.parametrize(
    ("name", "links"),
    [
        ("format-1.toml", ("sensitivity", False, 0)),
        ("format-2.toml", ("sensitivity", False, 0)),
        ("format-3.toml", ("minstrel", True, 500)),
    ],
)
def test_a_stored_scenario_keeps_its_rate_control_requests_and_lifetime(name, links):
    stored = dcfsim.load(Path(__file__).with_name("stored") / name)
    for scenario in (stored, dcfsim.load(tomllib.loads(to_toml(stored)))):
        assert (scenario.rate_control, scenario.mac.block_ack_request, scenario.lifetime_ms) == links


def test_format_1_keeps_plain_dcf_and_the_textbook_channel():
    old = {"phy": {"standard": "ax"}, "area": {"radius_m": 9}, "stations": [{}]}
    migrated, today = dcfsim.load(old | {"format": 1}), dcfsim.load(old)
    assert (migrated.qos, migrated.uses_sinr, migrated.flow_kinds[0].queue_packets) == (False, False, 100)
    assert (today.qos, today.uses_sinr, today.flow_kinds[0].queue_packets) == (True, True, 500)
    assert dcfsim.load(old | {"format": 1, "radio": {"hidden_by_position": True}}).uses_sinr


def test_format_1_keeps_the_path_loss_of_5_ghz():
    old = {
        "format": 1,
        "duration_s": 0.01,
        "phy": {"standard": "g"},
        "stations": [{"positions_m": [[10, 0]]}],
    }
    assert dcfsim.run(old).stations["rx_power_dbm"][0] == pytest.approx(20 - 54.12 - 20.6067 - 7.7)


def test_a_flow_takes_from_its_group_what_it_leaves_out():
    flows = [{"access_category": "VO", "payload_bytes": 200}, {"load_mbps": 0, "downlink_mbps": 4}]
    group = {"load_mbps": 1, "traffic": "constant", "queue_packets": 7, "flows": flows}
    up, down = dcfsim.load({"mac": {"qos": True}, "stations": [group]}).flow_kinds
    assert (up.category.key, up.downlink, up.payload_bytes, up.load_mbps) == ("voice", False, 200, 1)
    assert (down.category.key, down.downlink, down.payload_bytes, down.load_mbps) == (
        "best_effort",
        True,
        1500,
        4,
    )
    assert {(flow.arrivals, flow.queue_packets) for flow in (up, down)} == {("constant", 7)}


ODD = [
    0,
    1,
    2,
    -1,
    0.5,
    1e-9,
    1e-320,
    1e300,
    10**30,
    float("nan"),
    True,
    "",
    "x",
    "$\\x$",
    "saturated",
    "custom",
    None,
]
KEYS = [key for key in dotted_keys(Scenario) if key not in ("duration_s", "warmup_s", "step_s")]
anything = st.sampled_from(ODD) | st.lists(st.sampled_from(ODD), max_size=2) | st.just({})


@settings(max_examples=400)
@given(scenarios(), st.dictionaries(st.sampled_from(KEYS), anything, min_size=1, max_size=2))
def test_any_scenario_runs_or_is_refused_clearly(source, overrides):
    try:
        summary = dcfsim.run(dcfsim.load(source | {"duration_s": 0.006}, overrides)).summary
    except dcfsim.InputError as error:
        assert 10 < len(str(error)) < 700
        assert "\n" not in str(error)
    else:
        assert 0 <= summary["collision_probability"] <= 1
        assert 0 <= summary["idle_share"] <= 1


@pytest.mark.parametrize("tables", [{}, {"area": {"radius_m": 9}, "radio": {"hidden_by_position": False}}])
def test_the_work_grows_with_the_groups_and_not_with_their_square(tables):
    def calls(groups):
        with cProfile.Profile() as profile:
            dcfsim.run({"duration_s": 0.001, "warmup_s": 0, "stations": [{}] * groups, **tables})
        return pstats.Stats(profile).total_calls

    calls(1)  # pays for the imports
    few, more, most = map(calls, (100, 200, 300))
    assert most - more < 1.05 * (more - few)
