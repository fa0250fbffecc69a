from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dcfsim
from dcfsim.world.world import World

CHURN = {"counts": [5, 15, 30, 50], "probability": 0.1, "hold_steps": 21}


def topologies(steps, *groups, seed=1, **tables):
    world = World(dcfsim.load({"stations": list(groups), **tables}), seed)
    return [world.advance() for _ in range(steps)]


def counts(steps, *groups, **tables):
    return [int(topology.present.sum()) for topology in topologies(steps, *groups, **tables)]


def paths(steps, count, **tables):
    """Step by station, as complex numbers."""
    return np.array(
        [topology.position_m @ [1, 1j] for topology in topologies(steps, {"count": count}, **tables)]
    )


def on_a_line(*distances_m, **group):
    return {"positions_m": [[distance_m, 0] for distance_m in distances_m], **group}


def test_a_still_topology_is_one_object_with_each_groups_rate():
    first, second = topologies(2, {"count": 2}, {"rate_mbps": 6})
    assert first is second
    assert first.group.tolist() == [0, 0, 1]
    assert first.rate_mbps.tolist() == [54, 54, 6] and first.active.all()
    assert np.isnan(first.position_m).all() and np.isnan(first.rx_power_dbm).all()


def test_a_schedule_takes_effect_at_its_step_and_the_last_to_come_are_the_first_to_leave():
    schedule = [{"at_s": 0, "count": 1}, {"at_s": 0.1, "count": 3}, {"at_s": 0.3, "count": 2}]
    present = [topology.present.tolist() for topology in topologies(5, {"count": 1}, {"schedule": schedule})]
    assert present == [[1, 1, 0, 0], [1, 1, 1, 1], [1, 1, 1, 1], [1, 1, 1, 0], [1, 1, 1, 0]]


def test_churn_holds_its_first_draw_for_exactly_hold_steps():
    churn = {"min_count": 0, "max_count": 5000, "probability": 1, "hold_steps": 3}
    drawn = counts(5, {"churn": churn})
    assert drawn[0] == drawn[1] == drawn[2] != drawn[3] != drawn[4]


def test_churn_redraws_uniformly_at_its_rate():
    drawn = np.array(counts(20_000, {"churn": CHURN}))
    assert np.mean(np.diff(drawn) != 0) == pytest.approx(0.1 * 3 / 4, rel=0.1)
    assert [np.mean(drawn == count) for count in CHURN["counts"]] == pytest.approx([0.25] * 4, abs=0.05)


def test_counts_depend_on_the_seed_and_not_on_movement_or_on_another_group():
    alone = counts(200, {"churn": CHURN})
    assert alone == counts(200, {"churn": CHURN}, area={"radius_m": 9, "movement": "redraw"})
    assert alone != counts(200, {"churn": CHURN}, seed=2)
    assert [2 * count for count in alone] != counts(200, {"churn": CHURN}, {"churn": CHURN})


@pytest.mark.parametrize(("control", "far_mbps"), [("sensitivity", [18, 6]), ("ideal", [36, 24])])
def test_distance_decides_the_rate(control, far_mbps):
    # TMB at 20 dBm. The far two have 17.6 and 12.9 dB; Ideal asks 10.4, 13.5 and 17.9 for 24, 36 and 48 Mb/s.
    (topology,) = topologies(1, on_a_line(1, 10, 20, 24, 25, rate_control=control))
    assert topology.rx_power_dbm == pytest.approx([-34.89, -62.43, -76.33, -81.04, -82.18], abs=0.01)
    np.testing.assert_equal(topology.rate_mbps, [54, 54, *far_mbps, np.nan])
    assert topology.present.all() and topology.active.tolist() == [True] * 4 + [False]


@pytest.mark.parametrize(("by_position", "beyond_mbps"), [(False, np.nan), (True, 24)])
def test_a_fixed_rate_needs_its_sensitivity_only_on_the_textbook_channel(by_position, beyond_mbps):
    radio = {"path_loss": "log-distance", "reference_loss_db": 74, "exponent": 2}
    group = on_a_line(1, 10, 10.1, 900, rate_mbps=24)
    (topology,) = topologies(1, group, radio=radio | {"hidden_by_position": by_position})
    np.testing.assert_equal(topology.rate_mbps, [24, 24, beyond_mbps, beyond_mbps])


def test_each_group_takes_the_fastest_rate_of_its_own_radio():
    # -62.4 dBm is enough for MCS 7 at 20 MHz (-64), and at 80 MHz for MCS 4 (-70 + 6).
    radios = [{}, {"streams": 1}, {"width_mhz": 20}, {"standard": "n", "width_mhz": 20}, {"standard": "a"}]
    phy = {"standard": "ax", "width_mhz": 80, "streams": 2}
    (topology,) = topologies(1, *(on_a_line(10, **radio) for radio in radios), phy=phy, format=2)
    assert topology.rate_mbps == pytest.approx([432.4, 216.2, 172.1, 130, 54], abs=0.06)


def test_rates_follow_the_power_and_the_threshold_of_their_own_network():
    networks = [{"name": "a"}, {"name": "b", "position_m": [100, 0], "tx_power_dbm": 15}]
    groups = [on_a_line(10, 20, network="a"), on_a_line(110, network="b")]
    scenario = dcfsim.load({"networks": networks, "stations": groups, "mac": {"rate_control": "sensitivity"}})
    world, (a, b) = World(scenario, 1), scenario.configs()
    first = world.advance()
    assert first.rate_mbps.tolist() == [54, 18, 36]  # -62.4, -76.3 and -67.4 dBm
    assert world.retune((a._replace(channel=40), b)) is first
    quiet = world.retune((a._replace(tx_power_dbm=10), b))
    np.testing.assert_equal(quiet.rate_mbps, [24, np.nan, 36])
    assert world.advance() is quiet and quiet.gains is first.gains
    deaf = world.retune((a._replace(carrier_sense_dbm=-72), b))
    assert deaf.active.tolist() == [True, False, True]


@pytest.mark.parametrize(
    ("tables", "rx_power_dbm"),
    [
        ({"phy": {"standard": "g"}}, -55.79),
        ({"phy": {"standard": "ax"}, "networks": [{"channel": 6}]}, -55.79),
        ({"phy": {"standard": "ax"}}, -62.43),
        ({"phy": {"standard": "g"}, "format": 1}, -62.43),
        ({"phy": {"standard": "b"}, "radio": {"path_loss": "log-distance"}}, 20 - 40.05 - 30),
    ],
)
def test_path_loss_follows_the_band(tables, rx_power_dbm):
    assert topologies(1, on_a_line(10), **tables)[0].rx_power_dbm == pytest.approx([rx_power_dbm], abs=0.01)


def test_the_area_lies_around_each_groups_access_point():
    networks = [{"name": "a", "position_m": [-40, 7]}, {"name": "b", "position_m": [100, 0]}]
    area = {"radius_m": 5, "movement": "waypoint"}
    groups = {"network": "a", "count": 3}, on_a_line(1, network="b"), {"network": "b", "count": 2}
    path = np.array(
        [each.position_m @ [1, 1j] for each in topologies(9, *groups, networks=networks, area=area)]
    )
    assert (path[:, 3] == 1).all()
    assert np.delete(path, 3, axis=1) == pytest.approx(
        paths(9, 5, area=area) + np.repeat([-40 + 7j, 100], [3, 2])
    )


def test_a_custom_phy_is_never_out_of_range():
    (topology,) = topologies(1, on_a_line(1000, rate_mbps=3), phy={"standard": "custom"})
    assert topology.active.all()


def test_placement_is_uniform():
    (disc,) = paths(1, 4000, area={"radius_m": 10})
    assert np.quantile(abs(disc), [0.25, 1]) == pytest.approx([5, 10], rel=0.03)
    assert abs(disc.mean()) < 0.2
    (rectangle,) = paths(1, 4000, area={"width_m": 20, "height_m": 4})
    assert np.quantile(rectangle.real, [0, 0.25, 1]) == pytest.approx([-10, -5, 10], rel=0.07)
    assert np.quantile(rectangle.imag, [0, 0.25, 1]) == pytest.approx([-2, -1, 2], rel=0.07)


def test_redraw_moves_everybody_at_its_rate():
    path = paths(3000, 3, area={"radius_m": 10, "movement": "redraw", "redraw_probability": 0.2})
    moved = np.diff(path, axis=0) != 0
    assert (moved.all(axis=1) == moved.any(axis=1)).all()
    assert moved.mean() == pytest.approx(0.2, rel=0.1)


def test_waypoint_walks_at_its_speed_and_pauses_for_its_share_of_the_time():
    area = {"radius_m": 10, "movement": "waypoint", "speed_m_s": 2, "pause_s": 3}
    path = paths(4000, 20, area=area)
    speed_m_s = abs(np.diff(path, axis=0)) / 0.1
    walk_s = 128 / (45 * np.pi) * 10 / 2  # the mean distance between two points of a disc
    assert abs(path).max() <= 10
    assert speed_m_s.max() == pytest.approx(2)
    assert speed_m_s.mean() == pytest.approx(2 * walk_s / (walk_s + 3), rel=0.03)


def test_a_step_of_a_billion_legs_returns():
    path = paths(3, 5, step_s=1000, area={"radius_m": 0.001, "movement": "waypoint", "speed_m_s": 1000})
    assert abs(path).max() <= 0.001 and np.diff(path, axis=0).all()


def test_shadowing_has_its_deviation_and_follows_only_those_who_move():
    tables = {"area": {"radius_m": 500, "movement": "waypoint", "speed_m_s": 50}}
    groups = on_a_line(7), {"count": 3999}
    plain, shadowed = (topologies(2, *groups, **tables, radio={"shadowing_db": db}) for db in (0, 6))
    before, after = (a.rx_power_dbm - b.rx_power_dbm for a, b in zip(plain, shadowed, strict=True))
    assert [before.std(), after.std()] == pytest.approx([6, 6], rel=0.04)
    assert np.corrcoef(before, after)[0, 1] == pytest.approx(np.exp(-1), abs=0.04)  # after 5 m
    assert before[0] == after[0] != 0


@settings(max_examples=60)
@given(
    groups=st.lists(
        st.sampled_from(
            [
                {"count": 0},
                {"count": 3},
                {"count": 2, "mcs": 3},
                {"churn": {"counts": [0, 1, 4], "probability": 0.3}},
                on_a_line(0, 15, 40),
            ]
        ),
        max_size=3,
    ),
    movement=st.sampled_from(
        [{}, {"movement": "redraw"}, {"movement": "waypoint", "speed_m_s": 30, "pause_s": 1}]
    ),
    radio=st.fixed_dictionaries(
        {"hidden_by_position": st.booleans(), "shadowing_db": st.sampled_from([0, 4])}
    ),
)
def test_what_is_unchanged_is_the_same_object(groups, movement, radio):
    steps = topologies(30, *groups, phy={"standard": "ax"}, area={"radius_m": 30, **movement}, radio=radio)
    for old, new in pairwise(steps):
        assert (new.active == new.present & (new.rate_mbps > 0)).all()
        for field in ("present", "active", "rate_mbps"):
            a, b = getattr(old, field), getattr(new, field)
            assert (a is b) == np.array_equal(a, b, equal_nan=True)
        assert (old.gains is new.gains) == np.array_equal(old.position_m, new.position_m)
        assert (old is new) == (old.present is new.present and old.gains is new.gains)


def test_a_group_walks_at_its_velocity_while_the_others_stay():
    groups = [{"positions_m": [[1, 2], [3, 0]], "velocity_m_s": [2, -1]}, {"positions_m": [[5, 5]]}, {}]
    scenario = dcfsim.load({"step_s": 0.5, "area": {"radius_m": 5}, "stations": groups})
    world = World(scenario, 1)
    first, *_, later = (world.advance() for _ in range(5))
    assert first.position_m[:3].tolist() == [[1, 2], [3, 0], [5, 5]]
    assert (later.position_m - first.position_m).tolist() == [[4, -2], [4, -2], [0, 0], [0, 0]]
    assert scenario.moves
    with pytest.raises(dcfsim.InputError, match=r"velocity_m_s.*positions_m"):
        dcfsim.load({"area": {"radius_m": 5}, "stations": [{"velocity_m_s": [1, 0]}]})
