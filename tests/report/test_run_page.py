import re

import numpy as np
import pandas as pd
import pytest

import dcfsim
from dcfsim.report.summary import summary_table, verdict, who_table
from dcfsim_agents import Agent

EXPLORER = "epsilon-greedy:epsilon=1"
CONSTANT = {"traffic": "constant", "load_mbps": 1.2}
NEAR = {"name": "near", "positions_m": [[3, 0]], "downlink_mbps": 1.2, **CONSTANT}
FAR = {"name": "far", "positions_m": [[500, 0], [0, 500]], **CONSTANT}


def run(scenario, agent=None, /, **overrides):
    return dcfsim.run(dcfsim.load(scenario, {"duration_s": 0.2, **overrides}), agent)


def blocks(result):
    return {block.title: block for block in result.page().blocks}


def test_rates_and_expired_packets_are_told_only_where_there_are_any():
    def told(result):
        page = result.page()
        tables = {block.title: block for block in page.blocks}
        return (
            "Rate (Mb/s)" in [axes.get_ylabel() for axes in result.plot().axes],
            "mean_rate_mbps" in tables["Stations"].frame,
            "mean rate" in who_table(result.groups),
            "Expired packets" in list(summary_table(result.summary)["measure"]),
        )

    assert told(run("dynamic-wifi")) == (False, False, False, False)
    assert told(run("rate-anomaly")) == (False, False, True, False)
    dashing = {"stations.velocity_m_s": [190, 0], "mac.rate_control": "ideal", "mac.lifetime_ms": 5}
    assert told(run("rate-control", **dashing)) == (True, True, False, True)


def test_airtime_is_shown_where_rates_differ():
    assert "airtime_share" in blocks(run("rate-anomaly"))["Stations"].frame
    assert "airtime_share" not in blocks(run("dynamic-wifi"))["Stations"].frame


def test_the_band_is_explained_where_there_is_one():
    assert "exponential backoff" in run({}).page().charts[0].note
    assert not run({"mac": {"cw": 63}}).page().charts[0].note


def test_the_legend_stands_at_the_panel_that_it_explains():
    fig = run("uplink-downlink").plot()
    labels = [text.get_text() for text in fig.axes[2].get_legend().texts]
    assert labels == ["throughput", "uplink", "downlink"] and not fig.legends


def test_long_station_tables_and_the_scenario_fold_away():
    few, many = (blocks(run({"stations": [{"count": count}]})) for count in (2, 20))
    assert (few["Stations"].folded, many["Stations"].folded, few["scenario.toml"].folded) == (
        False,
        True,
        True,
    )
    assert "Stations" not in blocks(run({"stations": [{"count": 0}]}))


def test_the_page_leads_with_who_is_not_satisfied():
    result = run({"stations": [NEAR, FAR]})
    groups, flows = result.page().blocks[:2]
    assert (groups.title, groups.marked, flows.marked) == ("Groups", [False, True], [False, False, True])
    assert flows.frame[["flow", "not satisfied", "offered", "lost"]].values.tolist() == [
        ["near, uplink", "0", "1.20", "0.0%"],
        ["near, downlink", "0", "1.20", "0.0%"],
        ["far, uplink", "2", "2.40", "100.0%"],
    ]
    assert "Not satisfied: far, uplink (2 of 2 stations, 0% of the load served). The worst" in result.answer
    assert verdict(result.flows[:2], result.stations).startswith("Every station is satisfied. The worst")
    assert run({"stations": [{"count": 1}]}).answer.endswith("of attempts failed.")
    lines = list(summary_table(result.summary)["measure"])
    assert lines.index("Fairness of load served") + 1 == lines.index("Jain fairness")


def test_a_mean_over_seeds_shows_its_interval():
    summary = {"throughput_mbps": 20.0, "throughput_mbps_ci95": 0.254, "offered_mbps": np.nan}
    assert summary_table(summary).values.tolist() == [["Throughput", "20.00 ± 0.25 Mb/s"]]
    groups = pd.DataFrame([{"group": "a", "served_share": np.nan, "unsatisfied_stations": 0, **summary}])
    assert who_table(groups).values.tolist() == [["a", "20.00 ± 0.25"]]


def test_an_epsilon_greedy_run_shows_its_q_table_its_explorations_and_its_reward():
    result = run("dynamic-wifi", "epsilon-greedy:epsilon=0.3", step_s=0.01)
    table, accumulated, _ = blocks(result)["What the agent learned"].figure.axes
    steps, agent = result.steps, result.agent
    assert table.images[0].get_array()[:, -1].filled(0).tolist() == agent.q
    exploited, explored = table.lines
    for line, own in (explored, steps[steps["explored"]]), (exploited, steps[~steps["explored"]]):
        assert [agent.windows[int(row)] for row in line.get_ydata()] == own["cw"].tolist() != []
        assert line.get_xdata() == pytest.approx(own["time_s"].to_numpy() + 0.005)
    assert accumulated.lines[0].get_ydata()[-1] == pytest.approx(agent.accumulated_reward)


def test_no_column_of_an_agents_own_breaks_the_page():
    class Talkative(Agent):
        def act(self, observation):
            return {"a": 7} if observation.step else 31

        def log(self):
            return {"q[7]": 1.0, "explored": "no", "channel": "x", "cw[b]": 5, "seen": [1], 3: None}

    page = run({"stations": [{"name": "a"}, {"name": "c"}]}, Talkative()).page()
    assert [text.get_text() for text in page.figure().axes[1].get_legend().texts] == [
        "CW of all",
        "CW of a",
        "CW of c",
    ]


@pytest.mark.parametrize(
    ("engine", "kind"), [("packet", "at the 95th percentile"), ("analytic", "on average")]
)
def test_a_headline_that_says_all_is_well_gives_the_worst_delay_and_whose_it_is(engine, kind):
    # 1,536 B at 6 Mb/s take 2.07 ms, and with DIFS, SIFS and the ACK 2.17.
    groups = [{"name": "fast", "load_mbps": 0.01}, {"name": "slow", "rate_mbps": 6, "load_mbps": 0.05}]
    answer = dcfsim.run({"duration_s": 5, "stations": groups}, engine=engine).answer
    assert re.search(rf"Every station is satisfied. The worst delay is 2.1\d+ ms {kind}, for slow.$", answer)


def test_one_slow_station_does_not_hide_in_its_group():
    places = [[1, 0]] * 30 + [[24, 0]]
    group = {"positions_m": places, "load_mbps": 0.03, "traffic": "constant"}
    result = run({"mac": {"rate_control": "sensitivity"}, "stations": [group]}, duration_s=2)
    assert result.answer.endswith("for station 30 of group1.")


def test_a_warm_up_that_is_too_short_is_noted():
    crowd = {"phy": {"standard": "ax"}, "stations": [{"count": 50}]}
    assert "needs about 1.1 s to settle" in run(crowd, warmup_s=0.1).notes[0]
    assert not run(crowd).notes


def test_the_neighbours_time_is_not_called_idle():
    # Two saturated networks that hear each other leave little but DIFS and backoff.
    pair = {"networks": [{}, {}], "stations": [{"network": "network1"}, {"network": "network2"}]}
    airtime = dict(summary_table(run(pair).summary).values)["Airtime"]
    shares = {name: float(share) for share, name in re.findall(r"([\d.]+)% ([a-z ]+)", airtime)}
    assert shares["idle"] < 30 < shares["other networks"]
    assert sum(shares.values()) == pytest.approx(100, abs=0.3)


@pytest.mark.parametrize(
    ("agent", "changes", "column"),
    [
        (EXPLORER, {"agent.networks": ["net4"]}, "channel[net4]"),
        (EXPLORER, {"agent.networks": ["net4", "net5"], "agent.shared_reward": True}, "channel[net4]"),
        ({"net4": EXPLORER}, {}, "channel[net4]"),
        (None, {"networks.net4.agent": EXPLORER}, "channel[net4]"),
        ({"net4": EXPLORER}, {"agent": {"tx_powers_dbm": [5, 15]}}, "tx_power_dbm[net4]"),
        (
            {"net4": EXPLORER},
            {"agent": {"windows": [15, 63]}, "access_point.cw": 63, "stations.load_mbps": 1},
            "cw[group5]",
        ),
    ],
)
def test_each_step_is_drawn_on_what_the_learning_network_played(agent, changes, column):
    result = run("apartments", agent, step_s=0.01, **changes)
    chart, learner = blocks(result)["What the agent learned"], result.agent["net4"]
    table, accumulated, _ = chart.figure.axes
    labels = [float(label.get_text()) for label in table.get_yticklabels()]
    drawn = [labels[int(row)] for row in table.lines[1].get_ydata()]
    assert drawn == result.steps[column].tolist() and len(set(drawn)) > 1
    assert accumulated.lines[0].get_ydata()[-1] == pytest.approx(learner.accumulated_reward)
    assert chart.note.endswith("of net4.")


def test_groups_are_left_out_only_where_they_are_the_networks():
    # Both have two groups and two networks, but calls and laptops stand in either.
    office = run("enterprise", **{"stations.calls.count": 4, "warmup_s": 0, "duration_s": 0.05})
    assert {"Networks", "Groups", "Flows"} <= set(blocks(office))
    assert not {"Groups", "Flows", "Who got what, by flow"} & set(blocks(run("bonding")))


def test_a_bonding_page_gives_the_width_that_was_used_and_draws_no_setting_that_stays():
    result = run("bonding")
    page = blocks(result)
    networks = page["Networks"].frame.set_index("network")
    assert networks["MHz"].tolist() == ["80", "20"]
    assert 40 <= int(networks.loc["wide", "mean MHz"]) < 80
    assert "The band" in page and not {"Channels", "Widths"} & set(page)
    assert result.answer.endswith("for group2 in narrow.")


def test_a_tcp_page_draws_the_round_trip_in_place_of_what_never_changes():
    fig = run("downloads", warmup_s=0, **{"stations.count": 2}).plot()
    assert [axes.get_ylabel() for axes in fig.axes] == ["Throughput (Mb/s)", "TCP round trip (ms)"]
