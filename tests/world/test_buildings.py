"""Path loss by hand, where a deployment puts things, and what a building refuses."""

import tomllib
from math import hypot, log10

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dcfsim
from dcfsim.scenario.building import Building
from dcfsim.scenario.saving import to_toml
from dcfsim.world.rooms import walls_between
from dcfsim.world.world import World

FLOOR = {"width_m": 40, "depth_m": 20}
ROOMS = FLOOR | {"rooms": [4, 2]}
AT_1M_DB = 46.7324  # 40.05 + 20·log10(5.18 / 2.4)
FLATS = {
    "duration_s": 0.05,
    "building": ROOMS | {"floors": 2},
    "networks": [{"name": "flat", "count": 6, "placement": "per-room", "channel": [36, 40, 44]}],
    "stations": [{"name": "own", "network": "flat", "count": 2, "load_mbps": 1}],
}
OFFICE = {
    "duration_s": 0.05,
    "building": FLOOR,
    "networks": [
        {"name": name, "position_m": [x_m, 10], "channel": channel}
        for name, x_m, channel in (("west", 7, 36), ("mid", 20, 44), ("east", 33, 52))
    ],
    "stations": [{"name": "clients", "count": 30, "load_mbps": 0.5, "downlink_mbps": 1}],
}


def loss_db(here, there, building=ROOMS, **more):
    tables = {"networks": [{"position_m": here}], "stations": [{"positions_m": [there]}]}
    scenario = dcfsim.deploy({"building": building, **tables, **more})
    return 20 - World(scenario, 1).advance().rx_power_dbm[0]


def places(scenario):
    """Each station's, and its access point's."""
    homes = {network.name: network.position_m for network in scenario.networks}
    return [(place, homes[group.network]) for group in scenario.stations for place in group.positions_m]


def room(place):
    return place[0] // 10, place[1] // 10, place[2] // 3


@pytest.mark.parametrize(
    ("here", "there", "model", "expected_db"),
    [
        ([5, 5], [5.2, 5], "enterprise", 0),
        ([1, 5], [9, 5], "enterprise", 18.062),
        ([1, 5], [9, 5], "residential", 13.979 + 7.144),
        ([5, 5], [25, 5], "enterprise", 20 + 10.536 + 2 * 7),
        ([5, 5], [25, 5], "residential", 13.979 + 21.072 + 2 * 5),
        ([5, 5], [15, 15], "enterprise", 20 + 5.268 + 2 * 7),  # right through the corner of four rooms
        ([5, 5], [5, 5, 4.5], "enterprise", 9.542 + 18.3),
        ([5, 5], [5, 5, 7.5], "residential", 13.979 + 2.771 + 33.524),
        ([8, 5, 1.5], [12, 5, 4.5], "residential", 13.979 + 5 + 18.3),
        ([5, 5, 3 - 1e-3], [5, 5, 1 - 1e-3], "enterprise", 6.021),  # under the ceiling is the same floor
        ([35, 15], [40, 15, 1.5], "enterprise", 13.979),  # the outer wall belongs to the last room
    ],
)
def test_path_loss_by_hand(here, there, model, expected_db):
    found_db = loss_db(here, there, ROOMS | {"floors": 3}, radio={"path_loss": f"tgax-{model}"})
    assert found_db == pytest.approx(AT_1M_DB + expected_db, abs=2e-3)


def test_the_band_and_the_loss_of_a_wall_can_change():
    assert loss_db([5, 5], [15, 5], phy={"standard": "g"}) == pytest.approx(40.05 + 20 + 7)
    assert loss_db([5, 5], [15, 5], ROOMS | {"wall_loss_db": 12}) == pytest.approx(AT_1M_DB + 32, abs=1e-3)


def test_height_counts_outside_a_building_too():
    scenario = {"networks": [{"position_m": [0, 0, 3]}], "stations": [{"positions_m": [[4, 0]]}]}
    topology = World(dcfsim.load(scenario | {"radio": {"path_loss": "log-distance"}}), 1).advance()
    assert topology.rx_power_dbm[0] == pytest.approx(20 - 46.6777 - 30 * log10(5))


@pytest.mark.parametrize(
    ("walls", "here", "there", "count"),
    [
        ([[[10, 0], [10, 12]]], 5 + 5j, 15 + 5j, 1),
        ([[[10, 0], [10, 12]]], 5 + 15j, 15 + 15j, 0),
        ([[[10, 0], [10, 12]]], 10 + 1j, 10 + 19j, 0),  # along it
        ([[[10, 0], [10, 5]], [[10, 5], [10, 12]]], 5 + 5j, 15 + 5j, 1),  # through the joint of two pieces
        ([[[10, 0], [10, 10]], [[0, 10], [10, 10]]], 5 + 5j, 15 + 15j, 1),  # out of a room, by its corner
        ([[[10, 0], [10, 10]], [[0, 10], [10, 10]]], 2 + 13j, 13 + 2j, 2),  # in and out again
    ],
)
def test_listed_walls(walls, here, there, count):
    building = Building(**FLOOR, walls=walls)
    assert walls_between(building, np.array([here, there]), np.array([there, here])).tolist() == [count] * 2


@given(st.lists(st.builds(complex, st.integers(0, 39), st.integers(0, 19)), min_size=2, max_size=2))
def test_listed_walls_count_as_those_of_rooms_even_on_a_wall_or_a_corner(ends):
    pieces = [[[x_m, y_m], [x_m, y_m + 10]] for x_m in (10, 20, 30) for y_m in (0, 10)]
    listed = Building(**FLOOR, walls=[*pieces, [[40, 10], [0, 10]]])
    here, there = np.array(ends)[:, None]
    assert walls_between(listed, here, there) == walls_between(Building(**ROOMS), here, there)


@given(st.integers(0, 10**6), st.integers(1, 16))
def test_each_network_has_a_room_of_its_own_with_its_stations_in_it(seed, count):
    scenario = dcfsim.deploy(dcfsim.load(FLATS, {"networks.flat.count": count}), seed)
    assert scenario.network_names == [f"flat{number + 1}" for number in range(count)]
    rooms = {room(network.position_m) for network in scenario.networks}
    assert len(rooms) == count and rooms <= set(np.ndindex(4, 2, 2))
    assert len(places(scenario)) == 2 * count
    assert all(room(place) == room(home) and place[2] in (1.5, 4.5) for place, home in places(scenario))


def test_a_seed_is_a_deployment_and_more_of_anything_leaves_the_rest_alone():
    first, again, other = (dcfsim.deploy(FLATS, seed) for seed in (1, 1, 2))
    assert first == again and not set(places(first)) & set(places(other))
    more = dcfsim.deploy(dcfsim.load(FLATS, {"networks.count": 16, "stations.count": 3}), 1)
    assert more.networks[:6] == first.networks and set(places(first)) < set(places(more))
    assert {network.channel for network in more.networks} == {36, 40, 44}


@pytest.mark.parametrize(
    ("count", "floors", "expected"),
    [
        (1, 1, [(20, 10, 1.5)]),
        (4, 1, [(10, 5, 1.5), (30, 5, 1.5), (10, 15, 1.5), (30, 15, 1.5)]),
        (3, 2, [(10, 10, 1.5), (30, 10, 1.5), (20, 10, 4.5)]),
        (1, 2, [(20, 10, 1.5)]),
    ],
)
def test_a_grid_has_the_centres_of_equal_cells(count, floors, expected):
    scenario = {"building": FLOOR | {"floors": floors}, "networks": [{"count": count, "placement": "grid"}]}
    assert [network.position_m for network in dcfsim.deploy(scenario).networks] == expected


@pytest.mark.parametrize("seed", range(3))
def test_clients_are_inside_and_join_the_nearest_access_point(seed):
    found = places(dcfsim.deploy(OFFICE, seed))
    assert len(found) == 30
    for (x_m, y_m, _), home in found:
        assert 0 <= x_m <= 40 and 0 <= y_m <= 20
        assert home[0] == min((7, 20, 33), key=lambda own_m: abs(own_m - x_m))


def test_the_strongest_is_not_the_nearest_behind_a_wall_or_at_less_power():
    def joined(**changes):
        scenario = dcfsim.load(OFFICE | {"stations": [{"positions_m": [[12, 10]]}]}, changes)
        return dcfsim.run(scenario).stations["network"][0]

    # 5 m against 8 m is 4.1 dB.
    assert joined() == joined(**{"networks.west.tx_power_dbm": 16}) == "west"
    assert joined(**{"building.walls": [[[10, 0], [10, 20]]]}) == "mid"
    assert joined(**{"networks.west.tx_power_dbm": 15.8}) == "mid"


@pytest.mark.parametrize("movement", [{"movement": "waypoint", "speed_m_s": 30}, {"movement": "redraw"}])
def test_walkers_stay_in_their_room_or_in_the_building(movement):
    groups = [*FLATS["stations"], {"name": "guests", "count": 4}, {"positions_m": [[1, 1]]}]
    scenario = dcfsim.deploy(FLATS | {"area": movement, "stations": groups})
    world = World(scenario, 1)
    paths = np.array([world.advance().position_m for _ in range(300)])
    assert (paths[0] == [place[:2] for place, _ in places(scenario)]).all()
    assert (paths >= 0).all() and (paths <= [40, 20]).all()
    assert (paths[:, :12] // 10 == paths[0, :12] // 10).all()
    spans_m = np.ptp(paths[..., 0], axis=0)
    assert (spans_m[:12] > 5).all() and (spans_m[12:16] > 20).all() and spans_m[16] == 0


def test_an_area_keeps_stations_near_their_access_point_and_inside():
    tables = {"networks": [{"name": "a", "position_m": [1, 1]}], "stations": [{"network": "a", "count": 200}]}
    found = places(dcfsim.deploy({"building": FLOOR, "area": {"radius_m": 5}, **tables}))
    assert 4.5 < max(hypot(x_m - 1, y_m - 1) for (x_m, y_m, _), _ in found) <= 5
    assert min(min(place) for place, _ in found) >= 0


def test_a_group_in_several_networks_follows_one_count():
    def counts(**group):
        scenario = OFFICE | {"duration_s": 0.04, "step_s": 0.001, "stations": [group]}
        return dcfsim.run(scenario | {"warmup_s": 0}).steps["stations"].tolist()

    assert counts(schedule=[{"at_s": 0, "count": 9}, {"at_s": 0.03, "count": 4}]) == [9] * 30 + [4] * 10
    assert set(counts(churn={"counts": [3, 20], "probability": 0.5})) == {3, 20}


def test_results_go_by_the_groups_that_were_written():
    result = dcfsim.run(OFFICE)
    assert result.groups[["group", "network", "stations"]].to_numpy().tolist() == [["clients", "several", 30]]
    assert result.flows[["direction", "stations"]].to_numpy().tolist() == [["uplink", 30], ["downlink", 30]]
    by_direction = [result.summary["uplink_mbps"], result.summary["downlink_mbps"]]
    assert result.flows["throughput_mbps"].tolist() == pytest.approx(by_direction)
    assert result.groups["p95_delay_ms"][0] == result.summary["p95_delay_ms"]
    assert result.networks["stations"].tolist() == [
        (result.stations["network"] == name).sum() for name in ("west", "mid", "east")
    ]


def test_networks_with_different_windows_are_not_logged_as_one():
    steps = dcfsim.run(OFFICE, {"west": "fixed:cw=7", "east": "fixed:cw=63"}).steps
    assert steps["cw"].isna().all() and steps["cw[clients@west]"][0] == 7


def test_a_deployment_is_a_scenario_that_repeats_the_run():
    written = dcfsim.load(FLATS, {"area.movement": "waypoint", "step_s": 0.01})
    expected = dcfsim.run(written, seed=5).stations
    for scenario in (written, dcfsim.deploy(written, 5)):
        assert dcfsim.run(tomllib.loads(to_toml(scenario)), seed=5).stations.equals(expected)
    seeds = dcfsim.run(written, seed=4, seeds=2).stations
    assert seeds.query("seed == 5")["x_m"].tolist() == expected["x_m"].tolist()


def test_networks_come_in_numbers_without_a_building_too():
    tables = {"networks": [{"name": "n", "count": 3}], "stations": [{"network": "n"}, {"network": "n2"}]}
    assert dcfsim.run({"duration_s": 0.01, **tables}).networks["stations"].tolist() == [1, 2, 1]


def test_a_group_that_one_of_its_networks_cannot_serve_is_refused_by_name():
    changes = {"phy.standard": "ax", "phy.width_mhz": 40, "networks.east.width_mhz": 20}
    with pytest.raises(dcfsim.InputError, match=r"stations\.clients: width_mhz = 40"):
        dcfsim.load(OFFICE, changes | {"stations.width_mhz": 40})


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"networks.count": 17}, "networks.0.count: 17 networks need a room each.* make 16"),
        ({"networks.count": 10**9}, "networks.0.count: .*500"),
        ({"networks.position_m": [1, 1]}, "6 networks cannot share position_m"),
        ({"networks.count": 1, "networks.position_m": [41, 1]}, "networks.0.position_m: .* x runs .* 40 m"),
        ({"stations.positions_m": [[1, 1], [1, 1, 6.5]]}, "stations.0.positions_m: .* z runs from 0 to 6"),
        ({"stations.positions_m": [[1, 1], [2, 2]]}, "6 networks cannot share places"),
        ({"building.walls": [[[0, 0], [0, 21]]]}, "walls.0: .* outside the building"),
        ({"building.walls": [[[1, 1], [1, 1]]]}, "walls.0: begins and ends"),
        ({"building.walls": [[[0, 0], [1, 1]]] * 1001}, "walls: there are 1,001; the limit is 1,000"),
        ({"building.walls": [[[0, 0], [1, 1]]] * 1000, "stations.count": 100}, "building.walls: .* limit"),
        ({"building.walls": [[[0, 0], [1, 1]]], "radio.path_loss": "tmb"}, "need wall_loss_db"),
        ({"building.floors": 201}, "building.floors: .*200"),
        ({"building.rooms": [1001, 1]}, "building.rooms.0: .*1000"),
        ({"stations.count": 10_000}, "stations.count: this makes 60,000 stations in all"),
        ({"stations.count": 700}, "stations.count: this makes 4,200 stations"),
        ({"networks.count": 1, "networks.channel": [36, 37]}, "channel 37 is not in"),
        ({"networks.channel": []}, "networks.0.channel: must be a whole number, or a list"),
        ({"stations.network": "flat7"}, "stations.0.network: no network is named 'flat7'"),
        ({"stations.name": "flat2"}, "'flat2' is taken"),
        ({"stations.moves_in": "room"}, "moves_in: has no effect"),
        ({"area.movement": "still"}, "area: has no effect"),
        ({"building": None}, "placement: has no effect without"),
    ],
)
def test_what_cannot_be_is_refused_by_name(changes, message):
    with pytest.raises(dcfsim.InputError, match=message):
        dcfsim.load(FLATS, changes)
