import pytest

import dcfsim


def windows(stations, engine="packet", **tables):
    steps = dcfsim.run({"duration_s": 0.3, "stations": stations, **tables}, "oracle", engine).steps
    return steps["cw"].tolist()


@pytest.mark.parametrize("engine", ["packet", "analytic"])
def test_it_plays_the_best_window_in_the_very_step_of_a_change(engine):
    # Alone, any backoff is waste. For 5 and 50 stations these are ns-3's best.
    schedule = [{"at_s": 0, "count": 1}, {"at_s": 0.1, "count": 5}, {"at_s": 0.2, "count": 50}]
    assert windows([{"schedule": schedule}], engine) == [3, 31, 511]


def test_it_keeps_to_the_allowed_windows():
    assert windows([{"count": 50}], agent={"windows": [15, 127, 63]}) == [127] * 3


def test_under_a_light_load_it_avoids_the_windows_that_can_jam():
    assert windows([{"count": 50, "load_mbps": 0.4}]) == [511] * 3


def test_for_delay_it_takes_a_narrow_window_but_none_that_jams():
    scenario = {
        "duration_s": 10,
        "stations": [{"count": 50, "load_mbps": 0.45}],
        "agent": {"reward": "delay"},
    }
    steps = dcfsim.run(scenario, "oracle").steps
    assert steps["cw"].max() < 255
    assert steps["throughput_mbps"].mean() == pytest.approx(22.5, rel=0.03)


def test_with_hidden_stations_it_simulates():
    # Two stations that hear each other are best at 15. Hidden, they need gaps many frames long.
    pair = [{"name": "a"}, {"name": "b", "hidden_from": ["a"]}]
    assert min(windows(pair, agent={"windows": [15, 127]})) == 127


def test_with_nobody_there_it_takes_the_middle_window():
    assert windows([{"count": 0}]) == [63] * 3
