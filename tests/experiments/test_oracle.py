import numpy as np
import pytest

import dcfsim
from dcfsim.experiments.oracle import rehearsal, trials

STANDARD = (15, 1023)


def play(stations, engine="packet", agent="oracle", settings=None, **keys):
    scenario = {"duration_s": 0.3, "stations": stations, "agent": settings or {}, **keys}
    return dcfsim.run(scenario, agent, engine).steps


def actions(*arguments, **keys):
    steps = play(*arguments, **keys)
    return [cw if cw == most else (cw, most) for cw, most in zip(steps["cw"], steps["cw_max"], strict=True)]


@pytest.mark.parametrize("engine", ["packet", "analytic"])
def test_it_plays_the_best_window_in_the_very_step_of_a_change(engine):
    # Alone, any backoff is waste. For 5 and 50 stations these are ns-3's best.
    schedule = [{"at_s": 0, "count": 1}, {"at_s": 0.1, "count": 5}, {"at_s": 0.2, "count": 50}]
    assert actions([{"schedule": schedule}], engine) == [3, 31, 511]


def test_it_keeps_to_the_allowed_windows_and_standard_backoff():
    # In ns-3, 50 stations get 17 Mb/s at 63, 25 at 127 and 22 with standard backoff.
    assert actions([{"count": 50}], settings={"windows": [15, 127, 63]}) == [127] * 3
    assert actions([{"count": 50}], settings={"windows": [15, 63]}) == [STANDARD] * 3


@pytest.mark.parametrize("count", [0, 20])
def test_where_all_do_equally_well_it_leaves_standard_backoff(count):
    assert actions([{"count": count, "load_mbps": 0.1}], duration_s=2) == [STANDARD] * 20


@pytest.mark.parametrize("engine", ["packet", "analytic"])
@pytest.mark.parametrize("reward", ["delay", "proportional-fairness"])
def test_it_does_not_jam(engine, reward):
    # Narrow windows carry this load for a moment and then collapse; 31 carries it with about 1 ms of delay.
    steps = play([{"count": 20, "load_mbps": 1.2}], engine, settings={"reward": reward}, duration_s=5)
    assert steps["throughput_mbps"].mean() == pytest.approx(24, rel=0.03)
    assert steps["queued_packets"].mean() < 4  # by Little's law, 2 ms


def test_it_clears_a_backlog_before_it_goes_back_to_a_narrow_window():
    # 63 is the quicker at 24 Mb/s, but saturated it gives 40 stations only 20, and would never catch up.
    schedule = [{"at_s": 0, "count": 80}, {"at_s": 0.4, "count": 40}]
    settings = {"reward": "delay", "windows": [63, 511]}
    # The warm-up is overloaded too, and a long one would leave more than 3 s can clear.
    steps = play([{"schedule": schedule, "load_mbps": 0.56}], settings=settings, duration_s=3, warmup_s=0.1)
    assert steps["queued_packets"][3] > 300
    assert steps["queued_packets"][20:].max() < 20
    assert steps["cw"].iloc[-1] < 511


def test_it_follows_a_load_schedule():
    schedule = [{"at_s": 0, "load_mbps": 0.1}, {"at_s": 1, "load_mbps": 2}]
    played = actions(
        [{"count": 50, "load_schedule": schedule}], duration_s=2, settings={"windows": [63, 511]}
    )
    assert played == [STANDARD] * 10 + [511] * 10


def test_a_verdict_does_not_depend_on_the_runs_before():
    stations = [{"churn": {"counts": [4, 12], "probability": 0.3}, "load_mbps": 1.5}]
    keys = {"settings": {"reward": "delay", "windows": [7, 15, 31]}, "duration_s": 1.6}
    actions(stations, seed=1, **keys)
    after = actions(stations, seed=2, **keys)
    trials._results.cache_clear()
    assert actions(stations, seed=2, **keys) == after


def test_between_hidden_groups_with_rts_standard_backoff_beats_every_window():
    # One side holds the channel for long stretches, which a fixed window never lets it do.
    pair = [{"name": "east", "count": 2}, {"count": 2, "hidden_from": ["east"]}]
    assert actions(pair, mac={"rts": True}, settings={"windows": [63, 127]}) == [STANDARD] * 3


def test_it_follows_a_trace(tmp_path):
    # A lone station gets 35 Mb/s at CW 3 and 30.5 with standard backoff. From 2 s on, 40 are offered.
    times_s = [0.5, *(2 + packet * 0.0003 for packet in range(2000))]
    (trace := tmp_path / "burst.csv").write_text("time,size\n" + "".join(f"{at},1500\n" for at in times_s))
    assert actions([{"trace": str(trace)}], duration_s=2.6) == [STANDARD] * 20 + [3] * 6


def test_it_waits_for_queues_to_settle():
    # Just above standard backoff's capacity, nobody is satisfied at first under any action.
    stations = [{"count": 31, "rate_mbps": 6, "payload_bytes": 500, "load_mbps": 0.127}]
    keys = {"settings": {"reward": "satisfied"}, "mac": {"rts": True, "cw": 1023}, "duration_s": 2}
    earned = [
        play(stations, "analytic", agent, **keys)["reward"].sum() for agent in ("oracle", "fixed:cw=127")
    ]
    assert earned[0] >= earned[1] > 0


def test_its_trials_fill_their_queues_for_as_long_as_the_runs_warm_up_does():
    # The load is above capacity, so the queues take nearly all of the default warm-up to fill.
    stations = [{"count": 7, "rate_mbps": 11, "load_mbps": 1.2155}]
    keys = {"settings": {"reward": "satisfied"}, "phy": {"standard": "b"}, "duration_s": 2, "seed": 1}
    oracle, standard = (
        play(stations, "analytic-noise", agent, **keys)["reward"].sum() for agent in ("oracle", "standard")
    )
    assert oracle >= standard > 0


def test_under_tcp_it_climbs_to_the_narrow_window_that_suits_one_sender(monkeypatch):
    # Saturated, 20 stations need 127 or more. A download's only rival is one station with an ACK.
    monkeypatch.setattr(rehearsal, "MOST_REPEATS", 1)
    downloads = {"count": 20, "transport": "tcp", "load_mbps": 0, "downlink_mbps": "saturated"}
    assert set(actions([downloads], warmup_s=0.5)) <= {3, 7}


def test_it_judges_walking_stations_at_the_rates_that_ideal_has_found():
    # A station that jumped from place to place would begin each step at a wrong rate, and need quick retries.
    area = {"radius_m": 20, "movement": "waypoint", "speed_m_s": 3}
    keys = {"settings": {"windows": [1023]}, "phy": {"standard": "ax"}, "area": area, "duration_s": 5}
    oracle, wide, standard = (
        play([{"count": 30}], agent=agent, seed=2, **keys)["reward"].mean()
        for agent in ("oracle", "fixed:cw=1023", "standard")
    )
    assert oracle > (wide + standard) / 2 > 1.02 * standard


class Aging:
    """Stands in for a run in which 15 earns most at first, and 127 after 8 s, but only if it was held."""

    carries_over = False

    def __init__(self, *_):
        self.played = []

    def play(self, action):
        time_s, self.played = len(self.played) / 10, [*self.played, action]
        peak = 15 if time_s < 8 else 127
        reward = 0 if action == STANDARD else 20 - abs(np.log2((action + 1) / (peak + 1)))
        if self.carries_over and action == 127 and 15 in self.played:
            reward = 1
        return {"reward": reward, "attempts": 1000, "stations": 5, "time_s": time_s}


@pytest.mark.parametrize(("carries_over", "plan"), [(False, [15] * 80 + [127] * 40), (True, [15] * 120)])
def test_a_rehearsed_plan_follows_the_peak_unless_that_is_worse_than_staying(monkeypatch, carries_over, plan):
    monkeypatch.setattr(rehearsal, "Episode", Aging)
    monkeypatch.setattr(Aging, "carries_over", carries_over)
    scenario = dcfsim.load({"duration_s": 12, "stations": [{}]})
    assert list(rehearsal.rehearse(scenario, "packet", 1, (3, 7, 15, 31, 63, 127, 255), 1000)) == plan


def test_a_rehearsal_repeats_only_the_actions_that_may_still_win(monkeypatch):
    begun = []

    class Tied(Aging):
        def play(self, action):
            if not self.played:
                begun.append(action)
            return super().play(action) | {"reward": 20 if action in (31, 63) else 10}

    monkeypatch.setattr(rehearsal, "Episode", Tied)
    scenario = dcfsim.load({"duration_s": 1, "stations": [{}]})
    rehearsal.rehearse(scenario, "packet", 1, (15, 31, 63, 127), 40_000)  # four runs of 10,000 attempts
    assert [begun.count(action) for action in (STANDARD, 15, 31, 63, 127)] == [1, 1, 4, 4, 1]
