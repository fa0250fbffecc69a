"""What the lifetime and BlockAckReq do to whole networks, by default."""

import pytest

import dcfsim

AX = {"duration_s": 2, "phy": {"standard": "ax"}}


def test_a_dead_link_loses_its_packets_and_lets_the_other_be_served():
    near = {"positions_m": [[2, 0]], "load_mbps": 0, "downlink_mbps": 5}
    far = {"positions_m": [[20, 0]], "mcs": 11, "load_mbps": 0, "downlink_mbps": 0.05}
    groups = dcfsim.run(AX | {"access_point": {"scheduler": "oldest-first"}, "stations": [near, far]}).groups
    assert groups["throughput_mbps"][0] > 3.75  # all but the last 500 ms
    assert groups["drop_rate"][1] == 1


def test_no_packet_waits_much_longer_than_its_lifetime():
    summary = dcfsim.run(AX | {"stations": [{"count": 30, "mcs": 5, "load_mbps": 2}]}).summary
    assert summary["lifetime_drops"] > 0
    assert summary["p99_delay_ms"] < 600


def test_a_request_has_acknowledged_what_arrived_although_its_block_ack_was_lost():
    # b's frames leave a's DATA enough, but not its BlockAck. They last 2 ms, and a's A-MPDU 0.1 ms.
    own = {"network": "a", "positions_m": [[12, 0]], "mcs": 3, "payload_bytes": 100}
    other = {"network": "b", "positions_m": [[29.5, 0]], "mcs": 0}
    places = [{"name": "a"}, {"name": "b", "position_m": [31, 0]}]
    source = AX | {"duration_s": 0.008, "warmup_s": 0, "stations": [own, other]}
    source |= {"networks": places, "radio": {"path_loss": "log-distance", "carrier_sense_dbm": -60}}
    result = dcfsim.run(
        source | {"mac": {"block_ack_window": 2}},
        attempts=True,
        script={"backoffs": [[1, 500, 9999], [0, 9999]]},
    )
    attempts = result.attempts.query("station == 0")
    assert attempts[["kind", "outcome"]].to_numpy().tolist() == [
        ["DATA", "interference"],
        ["BlockAckReq", "success"],
    ]
    assert result.stations["delivered_packets"][0] == 2


@pytest.mark.parametrize(("count", "stock_mbps"), [(10, 337), (50, 210)])
def test_the_defaults_give_what_stock_ns3_gives(count, stock_mbps):
    source = {"phy": {"standard": "ax", "width_mhz": 80}, "stations": [{"count": count}]}
    assert dcfsim.run(source).summary["throughput_mbps"] == pytest.approx(stock_mbps, rel=0.03)


def test_under_plain_dcf_ideal_keeps_its_rate_when_a_packet_expires():
    hidden_pair = [{"positions_m": [[-16, 0], [16, 0]], "load_mbps": 15}]

    def rate_mbps(qos):
        source = {"duration_s": 2, "mac": {"lifetime_ms": 20, "qos": qos}, "stations": hidden_pair}
        return dcfsim.run(source).summary["mean_rate_mbps"]

    assert rate_mbps(qos=False) == pytest.approx(52.7, rel=0.02)  # radio_reference.cc's
    assert rate_mbps(qos=True) < 50


def test_queues_whose_packets_expire_together_take_turns_under_oldest_first():
    down = {"count": 3, "mcs": 7, "queue_packets": 64, "load_mbps": 0, "downlink_mbps": "saturated"}
    source = AX | {"mac": {"lifetime_ms": 20}, "access_point": {"scheduler": "oldest-first"}}
    mbps = dcfsim.run(source | {"stations": [down]}).stations["throughput_mbps"]
    assert mbps.tolist() == pytest.approx([40.2, 20.1, 20.1], rel=0.03)  # radio_reference.cc's
