import pytest

import dcfsim


@pytest.mark.parametrize("name", ["rate-anomaly", "hidden-stations-rts", "uplink-downlink", "office"])
def test_a_timeline_shows_the_attempts_of_the_same_run(name):
    scenario = dcfsim.load(name, {"duration_s": 0.1, "warmup_s": 0.1})
    spans = dcfsim.timeline(scenario, 90, 120)
    attempts = dcfsim.run(scenario, attempts=True).attempts.query("90e6 <= start_ns < 120e6")
    opening = spans[(spans["kind"] == ("RTS" if scenario.mac.rts else "DATA")) & (spans["start_ns"] >= 90e6)]
    senders = attempts["station"].where(attempts["direction"] == "uplink", -1)
    assert sorted(zip(opening["start_ns"], opening["station"], strict=True)) == sorted(
        zip(attempts["start_ns"], senders, strict=True)
    )
    assert {"backoff", "DATA", "ACK", "NAV"} <= set(spans["kind"])
    backoffs = spans[spans["kind"] == "backoff"]
    assert ((backoffs["end_ns"] - backoffs["start_ns"]) <= 9_000 * backoffs["slots"]).all()


@pytest.mark.parametrize(
    ("from_ms", "to_ms"), [(5, 5), (-1, 1), (0, 2_000), (20_000, None), (float("nan"), 1)]
)
def test_a_stretch_that_cannot_be_drawn_is_refused(from_ms, to_ms):
    with pytest.raises(dcfsim.InputError, match="A timeline"):
        dcfsim.timeline("office", from_ms, to_ms)


def test_a_frame_far_slower_than_the_link_allows_is_shown_to_its_end():
    # ARF starts at 6 Mb/s, where 1536 B last 2072 µs. At 54 Mb/s two exchanges are over in 0.8 ms.
    scenario = {"mac": {"cw": 0, "rate_control": "arf"}, "stations": [{"positions_m": [[1, 0]]}]}
    scenario["radio"] = {"fading": "rayleigh"}  # so that a frame is noted only when it ends
    (frame,) = dcfsim.timeline(scenario, 0, 0.1).query("kind == 'DATA'").to_dict("records")
    assert (frame["rate_mbps"], frame["end_ns"] - frame["start_ns"]) == (6, 2_072_000)
