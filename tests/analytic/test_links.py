"""BlockAckReq, the lifetime and Ideal. The expected values come from the packet engine, ns-3 or by hand."""

import pytest

import dcfsim

AX = {"standard": "ax", "width_mhz": 80}


def both(*groups, duration_s=8, **tables):
    scenario = dcfsim.load({"stations": groups, "duration_s": duration_s, "step_s": duration_s, **tables})
    return (dcfsim.run(scenario, engine=engine).summary for engine in ("analytic", "packet"))


@pytest.mark.parametrize(("stations", "ns3_mbps"), [(10, 337), (50, 210)])
def test_saturated_stations_deliver_what_they_do_in_stock_ns3(stations, ns3_mbps):
    assert dcfsim.predict(stations=stations, **AX).throughput_mbps[0] == pytest.approx(ns3_mbps, rel=0.02)


def test_requests_take_attempts_and_carry_no_packets():
    # Without a pause the window is fixed and so is p. Each failure is followed by a request.
    keys = {"stations": 20, "cw": 63, "after_collision": "difs", "lifetime_ms": 0, **AX}
    table = dcfsim.predict(**keys, block_ack_request=[False, True])
    assert table.collision_probability.tolist() == pytest.approx([1 - (63 / 65) ** 19] * 2, abs=0.002)
    assert table.packets_per_frame.tolist() == pytest.approx([42, 42])
    assert table.throughput_mbps[1] < 0.9 * table.throughput_mbps[0]
    assert "lifetime_drops" not in table


def test_packets_that_expire_after_they_were_sent_cost_requests():
    model, packet = both({"count": 30}, phy={"standard": "ax"}, mac={"cw": 127}, duration_s=40)
    assert model["throughput_mbps"] == pytest.approx(packet["throughput_mbps"], rel=0.02)
    assert model["mean_access_delay_ms"] == pytest.approx(packet["mean_access_delay_ms"], rel=0.2)
    assert model["attempts"] == pytest.approx(packet["attempts"], rel=0.04)


def test_packets_that_expire_during_a_long_run_of_failed_requests_cost_no_further_request():
    # A request is answered after seconds, and the next DATA follows within a millisecond of that.
    table = dcfsim.predict(stations=50, standard="ax", cw=15, lifetime_ms=[0, 500])
    assert table.throughput_mbps[1] == pytest.approx(table.throughput_mbps[0], rel=0.01)


def test_an_overloaded_link_keeps_only_what_came_within_the_lifetime():
    row = dcfsim.predict(
        stations=1, standard="ax", load_mbps=240, queue_packets=10_000, lifetime_ms=100
    ).iloc[0]
    assert row.lifetime_drops == pytest.approx((240 - row.capacity_mbps) * 1e6 / 12_000, rel=0.005)
    assert row.drop_rate == pytest.approx(1 - row.capacity_mbps / 240, rel=0.005)
    assert 100 < row.mean_delay_ms < 104  # the lifetime and an exchange, less a little


@pytest.mark.parametrize(
    "groups",
    [
        [{"count": 15}, {"count": 5, "load_mbps": 0.5}],
        [{"count": 8, "load_mbps": 4, "downlink_mbps": 16}],
    ],
)
def test_loaded_flows_expire_as_in_the_packet_engine(groups):
    model, packet = both(*groups, phy={"standard": "ax"}, duration_s=12)
    assert model["throughput_mbps"] == pytest.approx(packet["throughput_mbps"], rel=0.05)
    assert model["mean_delay_ms"] == pytest.approx(packet["mean_delay_ms"], rel=0.25)
    if all("load_mbps" in group for group in groups):
        assert model["lifetime_drops"] == pytest.approx(packet["lifetime_drops"], rel=0.4)


@pytest.mark.parametrize(
    ("group", "tables"),
    [
        # Frames that fail at the lifetime bring request after request, just when the queue is longest.
        ({"count": 30, "load_mbps": 2}, {"phy": {"standard": "ax"}, "mac": {"cw": 63}}),
        # Each failure passes the turn on, so the time between a downlink flow's successes varies widely.
        ({"count": 8, "load_mbps": 3.5, "downlink_mbps": 2.5}, {"phy": {"standard": "n"}}),
        # Lost MPDUs expire while the other flows have their turns.
        (
            {"count": 10, "load_mbps": 0, "downlink_mbps": "saturated", "frame_error_rate": 0.1},
            {"phy": {"standard": "n"}, "mac": {"cw": 255}},
        ),
    ],
)
def test_what_requests_for_expired_packets_cost(group, tables):
    model, packet = both(group, **tables, duration_s=20)
    assert model["throughput_mbps"] == pytest.approx(packet["throughput_mbps"], rel=0.025)


def test_ideal_slows_down_after_a_captured_request():
    near, far = ({"positions_m": [[x, y / 10] for y in range(8)]} for x in (2, -8))
    model, packet = both(near, far, phy=AX, mac={"cw": 31})
    fixed, _ = both(near | {"mcs": 11}, far, phy=AX, mac={"cw": 31}, duration_s=0.1)
    assert model["throughput_mbps"] == pytest.approx(packet["throughput_mbps"], rel=0.05)
    assert model["mean_rate_mbps"] == pytest.approx(packet["mean_rate_mbps"], rel=0.03)
    assert model["throughput_mbps"] < 0.9 * fixed["throughput_mbps"]


def test_without_an_agreement_ideal_starts_over_after_a_drop():
    model, packet = both({"count": 50}, mac={"rate_control": "ideal"}, duration_s=4)
    assert model["throughput_mbps"] == pytest.approx(packet["throughput_mbps"], rel=0.05)
    assert model["mean_rate_mbps"] == pytest.approx(packet["mean_rate_mbps"], abs=0.7)
    assert packet["mean_rate_mbps"] < 53


def test_noise_takes_some_frames_at_the_edge_of_ideals_rate():
    # 54 Mb/s needs 23.30 dB for a bit error rate of one in a million, and a packet has 12,000 bits.
    link = {"stations": [{"positions_m": [[1, 0]]}], "radio": {"error_model": "nist"}}
    power_dbm = dcfsim.run(link | {"duration_s": 0.1}).stations["rx_power_dbm"].iloc[0]

    def at(snr_db):
        return dcfsim.predict(dcfsim.load(link, {"radio.noise_figure_db": power_dbm + 100.97 - snr_db})).iloc[
            0
        ]

    assert (at(23.2).mean_rate_mbps, at(23.33).mean_rate_mbps) == pytest.approx((48, 54))
    assert at(23.33).collision_probability == pytest.approx(0.011, abs=0.002) and not at(23.33).rough
    assert at(30).collision_probability == pytest.approx(0, abs=1e-6)


def test_every_way_into_the_model_gives_the_same_counts():
    tables = {"stations": [{"count": 20}], "phy": {"standard": "ax"}, "area": {"radius_m": 9}, "step_s": 1}
    scenario = dcfsim.load(tables | {"duration_s": 100})
    means, noisy = (dcfsim.run(scenario, engine=name).summary for name in ("analytic", "analytic-noise"))
    predicted = dcfsim.predict(scenario).iloc[0]
    for name in ("mean_rate_mbps", "packets_per_frame"):
        assert means[name] == pytest.approx(predicted[name], rel=1e-3)
    for name in ("mean_rate_mbps", "packets_per_frame"):
        assert noisy[name] == pytest.approx(means[name], rel=0.03)


def test_udp_headers_take_airtime_and_are_no_throughput():
    udp = {"stations": [{"transport": "udp", "payload_bytes": 1472}]}
    plain_mbps = dcfsim.predict(stations=1, payload_bytes=1500).throughput_mbps[0]
    assert dcfsim.predict(udp).throughput_mbps[0] == pytest.approx(plain_mbps * 1472 / 1500)
