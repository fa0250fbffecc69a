"""Deployments in datasets, comparisons and environments; deadlines; and the search for a capacity."""

import json
from math import log10

import gymnasium
import numpy as np
import pytest

import dcfsim
from dcfsim.report import map as report_map

FLATS = {
    "duration_s": 0.02,
    "warmup_s": 0,
    "step_s": 0.01,
    "building": {"width_m": 40, "depth_m": 20, "rooms": [4, 2]},
    "agent": {"channels": [36, 40]},
    "networks": [{"name": "flat", "count": 3, "placement": "per-room", "channel": [36, 40]}],
    "stations": [{"name": "own", "network": "flat", "count": 2, "load_mbps": 0, "downlink_mbps": 8}],
}
# At 54 Mb/s, a 1500 B packet takes 34 + 67.5 + 292 µs with its backoff and ACK: 30.5 Mb/s in all.
DOWNLINK = {"duration_s": 0.3, "stations": [{"load_mbps": 0, "downlink_mbps": 4, "traffic": "constant"}]}


def row_of(changes=None):
    """Four networks in a row, 10 m to a room. Each sends 2 Mb/s to a station 2 m to its right."""
    places_m = {"a": 5, "b": 15, "c": 45, "d": 7}
    scenario = {
        "duration_s": 0.01,
        "phy": {"standard": "ax"},
        "building": {"width_m": 50, "depth_m": 10, "rooms": [5, 1]},
        "networks": [{"name": name, "position_m": [x_m, 5]} for name, x_m in places_m.items()],
        "stations": [
            {"network": name, "positions_m": [[x_m + 2, 5]], "load_mbps": 0, "downlink_mbps": 2}
            for name, x_m in places_m.items()
        ],
    }
    loaded = dcfsim.load(
        scenario, {"networks.d.channel": 40, "radio.carrier_sense_dbm": -75, **(changes or {})}
    )
    return dcfsim.dataset(loaded, 1, per="network").set_index("network").loc["a"]


def test_a_networks_inputs_by_hand():
    row, at_10m_dbm = row_of(), 20 - 46.7324 - 20
    assert (row["sensed_neighbours"], row["hidden_neighbours"], row["sensed_load_mbps"]) == (1, 1, 2)
    assert row["rx_power_dbm"] == pytest.approx(20 - 46.7324 - 6.0206, abs=1e-3)
    assert row["strongest_sensed_dbm"] == pytest.approx(at_10m_dbm + 1.938 - 7, abs=1e-3)  # b, 8 m away
    hidden_dbm = at_10m_dbm - 35 * log10(3.8) - 4 * 7  # c, 38 m from the station
    assert row["strongest_hidden_dbm"] == pytest.approx(hidden_dbm, abs=1e-3)
    assert row["signal_to_hidden_db"] == pytest.approx(row["rx_power_dbm"] - hidden_dbm, abs=1e-3)
    # 143.4 Mb/s carries about 130.
    assert row["airtime_demand"] == pytest.approx(2 / 130, rel=0.03)
    assert row["shared_airtime_demand"] == pytest.approx(2 * row["airtime_demand"])
    assert row["walls"] == 0 and row_of({"stations.0.positions_m": [[25, 5]]})["walls"] == 2


def test_the_end_of_a_chain_has_the_advantage_and_its_middle_has_not():
    assert row_of()["rival_advantage"] == 0
    # At −60 dBm, a network senses the next room, 10 m away, but not the one after.
    chain = {"radio.carrier_sense_dbm": -60, "networks.c.position_m": [25, 5]}
    assert row_of(chain)["rival_advantage"] == 1
    assert (
        row_of(chain | {"networks.a.position_m": [15, 5], "networks.b.position_m": [5, 5]})["rival_advantage"]
        == -1
    )


def test_a_neighbour_is_sensed_by_its_power_in_the_primary_channel():
    """b reaches a's access point at −53.7 dBm, and d at −32.8."""
    assert row_of({"networks.a.width_mhz": 40})[["sensed_neighbours", "width_mhz"]].tolist() == [1, 40]
    assert row_of({"networks.d.width_mhz": 40})["sensed_neighbours"] == 2
    deaf = {"networks.a.carrier_sense_dbm": -55}
    assert [row_of(deaf | {"networks.b.width_mhz": mhz})["sensed_neighbours"] for mhz in (20, 40)] == [1, 0]
    weak = {"networks.b.tx_power_dbm": 5}
    assert [row_of(weak | {"networks.a.obss_pd_dbm": dbm})["sensed_neighbours"] for dbm in (-70, -65)] == [
        1,
        0,
    ]


def test_a_wide_network_with_only_a_narrow_station_is_a_narrow_neighbour():
    narrow = {"networks.d.width_mhz": 40, "stations.3.width_mhz": 20}
    assert row_of(narrow)[["sensed_neighbours", "hidden_neighbours"]].tolist() == [1, 1]
    narrow = {"networks.a.width_mhz": 40, "stations.0.width_mhz": 20}
    assert row_of(narrow)[["width_mhz", "hidden_neighbours"]].tolist() == [40, 1]


@pytest.mark.parametrize(("per", "loads_mbps"), [("station", [2, 2]), ("network", [2])])
def test_who_comes_late_has_the_inputs_of_that_step_and_who_never_comes_has_no_row(per, loads_mbps):
    schedule = [{"at_s": at_s, "count": count} for count, at_s in enumerate([0, 0.1, 0.2])]
    late = {"schedule": schedule, "load_mbps": 2}
    absent = {"churn": {"counts": [0] * 99 + [1], "hold_steps": 9}}
    data = dcfsim.dataset({"duration_s": 0.3, "stations": [late, absent]}, 1, per=per)
    assert data["load_mbps"].tolist() == loads_mbps


@pytest.mark.parametrize(("per", "each"), [("network", 1), ("station", 2)])
def test_a_dataset_has_a_row_for_each_part_of_each_deployment(per, each, tmp_path):
    scenario = FLATS | {"sweep": {"networks.flat.count": [1, 3], "replications": 2}}
    data = dcfsim.dataset(scenario, per=per, out=tmp_path / "parts.csv")
    assert data.groupby("deployment").size().tolist() == [each, each, 3 * each, 3 * each]
    about = data.attrs["dcfsim"]
    assert about["groups"] == "deployment" and data[about["inputs"]].notna().all(axis=None)
    last = data[data["deployment"] == 3]
    table = getattr(dcfsim.run(FLATS, seed=int(last["seed"].iloc[0])), f"{per}s")
    assert last["network"].tolist() == table["network"].tolist()
    assert last["throughput_mbps"].tolist() == pytest.approx(table["throughput_mbps"].tolist())


def test_a_row_for_each_run_has_no_columns_by_numbered_network():
    data = dcfsim.dataset(FLATS | {"sweep": {"networks.count": [2, 3]}})
    assert data["networks"].tolist() == [2, 3] and not [name for name in data if "[" in name]


def test_every_agent_meets_the_deployments_of_the_runs():
    table = dcfsim.compare(FLATS, ["standard", "least-busy"], [3, 4], oracle=False)
    assert set(table.runs["agent"]) == {"standard", "least-busy"} and table["share_of_oracle"].isna().all()
    for agent, seed, p5_mbps in table.runs[["agent", "seed", "p5_station_mbps"]].to_numpy():
        mbps = dcfsim.run(FLATS, agent, seed=seed).stations["throughput_mbps"]
        assert p5_mbps == pytest.approx(np.percentile(mbps, 5))
    rewards = table.runs.groupby("agent")["mean_reward"].mean()
    assert table["gain_over_first"][1] == pytest.approx(rewards["least-busy"] / rewards["standard"] - 1)
    charts = {chart.name: chart.figure for chart in table.page().charts}
    curve = charts["cdf"].axes[0].lines[0]
    assert list(curve.get_xdata()[1:]) == sorted(
        table.stations.query("agent == 'standard'")["throughput_mbps"]
    )
    assert "--no-oracle" in table.about["command"] and "mean reward" in table.answer


def test_windows_are_compared_without_an_oracle_too():
    table = dcfsim.compare({"duration_s": 0.2, "stations": [{"count": 5}]}, None, 2, "analytic", oracle=False)
    assert "oracle" not in set(table.runs["agent"]) and "Cumulative regret" not in table.page().html()


def test_each_reset_is_the_deployment_of_its_seed():
    single, several = gymnasium.make("dcfsim/ContentionWindow-v0", scenario=FLATS), dcfsim.parallel_env(FLATS)
    assert several.possible_agents == ["flat1", "flat2", "flat3"]
    for seed in (3, 4):
        first = dcfsim.run(dcfsim.load(FLATS, {"networks.channel": 36}), seed=seed).steps.iloc[0]
        single.reset(seed=seed)
        assert single.step([0, 0, 0])[-1]["mean_rx_power_dbm"] == first["mean_rx_power_dbm"]
        several.reset(seed=seed)
        infos = several.step(dict.fromkeys(several.agents, 0))[-1]
        assert infos["flat2"]["throughput_mbps"] == first["throughput_mbps[flat2]"]


@pytest.mark.parametrize(("deadline_ms", "share"), [(0.325, 0), (0.326, 1)])
def test_a_flow_must_meet_its_deadline(deadline_ms, share):
    """A lone packet waits for DIFS, and is acknowledged after 34 + 292 µs."""
    result = dcfsim.run(dcfsim.load(DOWNLINK, {"stations.deadline_ms": deadline_ms}))
    assert result.summary["served_share"] == 1 and result.summary["on_time_share"] == share
    assert result.stations["satisfied"][0] == result.summary["satisfied"] == bool(share)
    assert ("0% of the packets on time" in result.answer) != bool(share)


def test_each_flow_has_its_own_deadline_and_a_late_one_is_not_hidden_by_a_larger():
    call = {"access_category": "voice", "load_mbps": 0.05, "downlink_mbps": 0, "payload_bytes": 200}
    flows = [call | {"deadline_ms": 0.01}, {"deadline_ms": 50}]
    scenario = dcfsim.load(
        DOWNLINK, {"mac.qos": True, "stations.flows": flows, "stations.positions_m": [[3, 0]]}
    )
    result = dcfsim.run(scenario)
    assert result.flows["on_time_share"].tolist() == [0, 1] and not result.stations["satisfied"][0]
    assert "not satisfied" in [
        line.get_label() for line in report_map.draw(result.stations, result.networks).axes[0].lines
    ]


def test_a_deadline_needs_a_load_and_the_packet_engine():
    with pytest.raises(dcfsim.InputError, match="deadline_ms has no effect without a load"):
        dcfsim.load({"stations": [{"deadline_ms": 5}]})
    with pytest.raises(dcfsim.InputError, match="deadline_ms: the analytical model"):
        dcfsim.run({"stations": [{"deadline_ms": 5, "load_mbps": 1}]}, engine="analytic")


@pytest.mark.parametrize("start", [1, 20])
def test_the_capacity_in_stations(start):
    found = dcfsim.capacity(dcfsim.load(DOWNLINK, {"stations.count": start}), "stations.count", 2, jobs=1)
    assert found.capacity == 7 and found.summary["fails_at"] == 8  # 28 and 32 Mb/s
    assert found.summary["least_satisfied_share"] == pytest.approx(0.05**0.5)


def test_the_capacity_in_load_from_the_command(command, tmp_path):
    settings = ["stations=[{load_mbps=0, downlink_mbps=20, traffic='constant'}]", "duration_s=0.3"]
    (tmp_path / "a.toml").write_text("\n".join(settings))
    code, out, _ = command("capacity", "a.toml", "--vary", "stations.downlink_mbps", "--seeds", 2, "--json")
    # It is satisfied until 97.5% of the load is more than the channel carries.
    assert code == 0 and json.loads(out)["capacity"] == pytest.approx(30.5 / 0.975, rel=0.025)
    assert json.loads(out)["failing_flow"] == "group1"


def test_a_capacity_may_be_nothing_or_all_that_the_building_holds():
    assert (
        dcfsim.capacity(dcfsim.load(DOWNLINK, {"stations.downlink_mbps": 50}), "stations.count").capacity == 0
    )
    light = dcfsim.load(FLATS, {"stations.downlink_mbps": 0.01, "stations.count": 1})
    found = dcfsim.capacity(light, "networks.flat.count", 1)
    assert found.capacity == 8 and "9 is refused: networks.0.count" in found.answer


@pytest.mark.parametrize(
    "hopeless", [{"stations.positions_m": [[3, 0], [400, 0]]}, {"stations.deadline_ms": 0.1}]
)
def test_a_load_too_small_to_offer_a_packet_is_no_capacity(hopeless):
    found = dcfsim.capacity(dcfsim.load(DOWNLINK, hopeless), "stations.downlink_mbps", 2, jobs=1)
    assert found.capacity == 0 and not found.trials["satisfied"].any()


@pytest.mark.parametrize(
    ("scenario", "key", "message"),
    [
        (DOWNLINK, "mac.cw", "vary: give a key that ends in count"),
        (DOWNLINK, "stations.calls.count", "there is no entry 'calls'"),
        ({"stations": [{"flows": [{"load_mbps": 1}]}]}, "stations.load_mbps", "has no effect"),
        ({"stations": [{}]}, "stations.count", "No flow has a load"),
        ({"stations": [{}, {"count": 0, "load_mbps": 1}]}, "stations.0.count", "No flow has a load"),
        (
            {"stations": [{"transport": "tcp"}]},
            "stations.load_mbps",
            "cannot begin at stations.load_mbps = 1",
        ),
    ],
)
def test_a_search_that_makes_no_sense_is_refused(scenario, key, message):
    with pytest.raises(dcfsim.InputError, match=message):
        dcfsim.capacity(scenario, key)
