"""BlockAckReq and the packet lifetime, worked by hand in µs. 802.11ax: AIFS 43, SIFS 16, timeout 45.

At MCS 7 two MPDUs take 343.2 and one 193.6. A BlockAckReq takes 32, as does a BlockAck; an ACK takes 28.
"""

from unittest.mock import patch

import pytest

import dcfsim
from dcfsim.scenario.schema import Scenario

LONG = 30_000  # a counter that does not run out during a test
QUIET = {"load_mbps": 1e-9}  # only scripted packets come


@pytest.fixture(params=["whole rounds", "single frames"], autouse=True)
def _both_views(request):
    with patch.object(Scenario, "uses_sinr", request.param == "single frames"):
        yield


def play(groups, backoffs, arrivals_us=(), errors=(), standard="ax", **mac):
    source = {"duration_s": 0.01, "warmup_s": 0, "phy": {"standard": standard}, "stations": groups}
    if standard == "ax":
        source["stations"], mac = [{"mcs": 7} | group for group in groups], {"max_ampdu_bytes": 3100} | mac
    script = {
        "backoffs": [[*each, LONG] for each in backoffs],
        "arrivals_ns": [[1000 * time for time in each] for each in arrivals_us],
        "frame_errors": errors,
    }
    return dcfsim.run(source | {"mac": mac}, attempts=True, script=script)


def starts(result):
    return [(round(row.start_ns / 1000, 1), row.kind, row.packets) for row in result.attempts.itertuples()]


def test_an_unanswered_a_mpdu_is_followed_by_a_request_of_its_own():
    result = play([{}], [[0, 1, 0]], errors=[[True, True]])
    request_us = 43 + 343.2 + 45 + 43 + 9
    assert starts(result) == [
        (43, "DATA", 2),
        (request_us, "BlockAckReq", 0),
        (request_us + 80 + 43, "DATA", 2),
    ]
    assert [result.summary[name] for name in ("attempts", "packets_per_frame", "delivered_packets")] == [
        3,
        2,
        2,
    ]


@pytest.mark.parametrize("mac", [{"max_ampdu_bytes": 0}, {"block_ack_request": False}])
def test_a_lone_mpdu_is_simply_sent_again(mac):
    assert [kind for _, kind, _ in starts(play([{}], [[0, 0]], errors=[[True, True]], **mac))] == ["DATA"] * 2


def test_a_failed_rts_owes_nothing():
    result = play([{"count": 2}], [[0, 0], [0]], rts=True)
    assert result.attempts["kind"].tolist() == ["DATA"] * 3


def test_a_request_goes_before_all_data_until_it_has_failed_too_often():
    # The access point serves stations 0 and 1. Station 2 collides with its first three attempts.
    down = {"count": 2, "load_mbps": 0, "downlink_mbps": "saturated"}
    result = play([down, {}], [[], [], [0, 0, 0], [0] * 6], retry_limit=2)
    own = result.attempts.query("direction == 'downlink'")
    request, data = "BlockAckReq", "DATA"
    assert list(zip(own["station"], own["kind"], strict=True)) == [
        *((0, data), (0, request), (0, request)),
        *((1, data), (0, request), (0, data)),
    ]


def test_an_unsent_packet_expires_and_nothing_is_sent():
    result = play([QUIET], [[200]], [[1]], lifetime_ms=1)
    assert starts(result) == []
    assert (result.summary["lifetime_drops"], result.summary["drop_rate"]) == (1, 1)


def test_a_newcomer_takes_the_place_of_an_expired_packet():
    result = play([QUIET | {"queue_packets": 1}], [[200]], [[1, 1500]], lifetime_ms=1)
    assert [result.summary[name] for name in ("lifetime_drops", "queue_drops", "delivered_packets")] == [
        1,
        0,
        1,
    ]


def test_a_sent_packet_that_expires_is_followed_by_a_request_even_if_those_are_off():
    result = play([QUIET], [[0, 100, 0]], [[1]], [[True]], lifetime_ms=1, block_ack_request=False)
    assert [kind for _, kind, _ in starts(result)] == ["DATA", "BlockAckReq"]
    assert result.summary["lifetime_drops"] == 1


def test_a_packet_on_the_air_is_spared():
    result = play([QUIET], [[0]], [[1, 200]], lifetime_ms=0.1)
    assert (result.summary["delivered_packets"], result.summary["lifetime_drops"]) == (1, 0)


def test_packets_that_await_a_request_expire_only_once_it_is_answered():
    result = play([QUIET], [[0, 100, 0, 0]], [[1, 2]], [[True, True]], lifetime_ms=1)
    assert [kind for _, kind, _ in starts(result)] == ["DATA", "BlockAckReq", "BlockAckReq"]
    assert result.summary["lifetime_drops"] == 2


def test_a_saturated_flow_loses_only_what_it_had_sent():
    result = play([{}], [[0, 200]], errors=[[True]], standard="a", lifetime_ms=1)
    assert (result.summary["lifetime_drops"], result.summary["delivered_packets"]) == (1, 1)
    assert result.attempts["attempt"].tolist() == [1, 1]
