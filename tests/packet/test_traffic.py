"""Loads that follow a schedule, and waiting times."""

import numpy as np
import pytest

import dcfsim
from dcfsim.core import Tally
from dcfsim.packet.engine import PacketEngine
from dcfsim.world.world import World


@pytest.mark.parametrize(("traffic", "tolerance"), [("constant", 0.002), ("poisson", 0.06)])
def test_a_load_follows_its_schedule(traffic, tolerance):
    changes = [
        {"at_s": 0, "load_mbps": 1.2, "downlink_mbps": 0},
        {"at_s": 2, "load_mbps": 0},
        {"at_s": 4, "load_mbps": 2.4, "downlink_mbps": 1.2},
    ]
    group = {"count": 5, "traffic": traffic, "load_schedule": changes}
    steps = dcfsim.run({"duration_s": 6, "step_s": 2, "stations": [group]}).steps
    assert steps["offered_mbps"].tolist() == pytest.approx([6, 0, 18], rel=tolerance, abs=0.02)
    assert steps["downlink_mbps"].tolist() == pytest.approx([0, 0, 6], rel=tolerance, abs=0.02)


def tallies(agent, steps_us):
    """Two packets come at 100 and 200 µs, and leave at 426 and 770."""
    scenario = dcfsim.load({"warmup_s": 0, "agent": agent, "stations": [{"load_mbps": 1}]})
    script = {"backoffs": [[0, 2]], "arrivals_ns": [{"up": [100_000, 200_000]}]}
    engine, topology = PacketEngine(scenario, 1, script=script), World(scenario, 1).advance()
    return np.hstack([engine.step(topology, scenario.configs(), 1000 * us).flows for us in steps_us])


def test_waiting_time_is_cut_at_the_ends_of_steps():
    waited_ns = tallies({"reward": "delay"}, [120, 320, 560])[Tally.WAITED_NS]
    assert waited_ns.tolist() == [20_000, 306_000 + 240_000, 330_000]


def test_a_packet_is_late_once_and_as_soon_as_its_deadline_has_passed():
    counts = tallies({"reward": "on-time", "deadline_ms": 0.4}, [500, 150, 350])
    assert (counts[Tally.ON_TIME].tolist(), counts[Tally.LATE].tolist()) == ([1, 0, 0], [0, 1, 0])
