"""Where one network alone has an agent, the headline and the first figure are that network's."""

import pytest

import dcfsim
from dcfsim_agents import Agent, Config

BRIEF = {"duration_s": 0.2}


class Mover(Agent):
    """Stays on channel 36 for two steps."""

    def act(self, observation):
        return Config(channel=36 if observation.step < 2 else 44)


def test_the_learner_leads_a_run():
    result = dcfsim.run(dcfsim.load("pick-a-channel", BRIEF), Mover())
    own_mbps = result.steps["throughput_mbps[home]"]
    assert result.answer.startswith(
        f"The network home delivered {own_mbps.mean():.2f} Mb/s under Mover, "
        "and was on channel 44 in 80% of the steps. 7 stations in 7 networks delivered"
    )
    channel, throughput = (axes.patches[0].get_data().values for axes in result.plot().axes)
    assert channel.tolist() == [36] * 2 + [44] * 8 and throughput.tolist() == own_mbps.tolist()
    # It has one neighbour there. Each sends in 2 slots of 17, and its station is near enough to capture.
    sends, idle = 2 / 17, (15 / 17) ** 2
    assert own_mbps[2:].mean() == pytest.approx(sends * 12_000 / (idle * 9 + (1 - idle) * 326), rel=0.1)


def test_the_learner_leads_over_several_seeds():
    result = dcfsim.run(dcfsim.load("pick-a-channel", {"duration_s": 0.04}), seeds=2, jobs=1)
    assert result.answer.startswith("The network home delivered") and "±" in result.answer.split("Mb/s")[0]
    assert result.plot().axes[0].get_title(loc="left") == "home"


def test_nobody_leads_where_two_learn():
    both = dcfsim.load("pick-a-channel", {"duration_s": 0.04, "networks.west.agent": "ucb"})
    assert dcfsim.run(both).answer.startswith("7 stations in 7 networks")


def test_a_comparison_gives_what_the_learner_got():
    table = dcfsim.compare(dcfsim.load("pick-a-channel", BRIEF), [Mover()], seeds=1, oracle=False, jobs=1)
    own_mbps = table.trace["throughput_mbps[home]"]
    assert "as the agent of home" in table.answer
    assert table.readable()["reward of home (Mb/s)"].tolist() == [f"{own_mbps.mean():.2f}"]
    assert "throughput (Mb/s)" not in table.readable()
    (chart,) = (block for block in table.page().blocks if block.title == "Throughput")
    assert chart.figure.axes[0].lines[0].get_ydata()[:-1].tolist() == own_mbps.tolist()
