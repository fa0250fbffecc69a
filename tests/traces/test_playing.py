"""Traces in a run: their packets, each station's phase, and their keys in scenarios and results."""

import shutil
import tomllib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dcfsim
from dcfsim.scenario.playback import playbacks
from dcfsim.scenario.trace import Trace

STATION = "192.0.2.10"
CLEAN = "time_s\tsize_bytes\n0.001\t1500\n0.003\t100\n0.25\t700\n"


def run(tmp_path, text, standard="a", **group):
    (path := tmp_path / "call.tsv").write_text(text)
    group = {key: path if value == "FILE" else value for key, value in (group or {"trace": "FILE"}).items()}
    scenario = {"duration_s": 1, "phy": {"standard": standard}, "stations": [group]}
    return dcfsim.run(scenario, attempts=True)


@pytest.mark.parametrize("keys", [{"trace": "FILE"}, {"load_mbps": 0, "downlink_trace": "FILE"}])
def test_each_packet_has_its_own_time_and_size_until_the_file_ends(tmp_path, keys):
    result = run(tmp_path, CLEAN, **keys)
    # DIFS after each arrival, which counts from the end of the warm-up. DATA takes 248, 44 and 132 µs.
    assert result.attempts["start_ns"].tolist() == [101_034_000, 103_034_000, 350_034_000]
    assert (result.attempts["end_ns"] - result.attempts["start_ns"]).tolist() == [292_000, 88_000, 176_000]
    for column in ("offered_mbps", "throughput_mbps"):
        assert result.steps[column].tolist() == pytest.approx([0.128, 0, 0.056, *[0] * 7])


def test_an_ampdu_carries_packets_of_different_sizes(tmp_path):
    attempts = run(tmp_path, "0 1500\n0 101\n0 700\n", "ax").attempts
    data_ns = dcfsim.airtime_ns("ax", 1544 + 144 + 742)
    assert attempts["packets"].tolist() == [3]
    assert (attempts["end_ns"] - attempts["start_ns"]).tolist() == [data_ns + 16_000 + 32_000]


@pytest.mark.parametrize("standard", ["a", "ax"])
def test_sizes_stay_with_their_packets_through_losses_and_a_full_queue(tmp_path, standard):
    # Each burst of five finds room for its first three, and the retries always suffice.
    bursts = "".join(f"{second / 20} {size}\n" for second in range(20) for size in (1, 20, 300, 1000, 1000))
    summary = run(tmp_path, bursts, standard, trace="FILE", queue_packets=3, frame_error_rate=0.2).summary
    assert summary["offered_mbps"] == pytest.approx(20 * 2321 * 8e-6)
    assert summary["throughput_mbps"] == pytest.approx(20 * 321 * 8e-6)


def test_stations_that_play_one_video_do_not_burst_together(file):
    video = file("".join(f"{frame / 50} 1400\n" * 20 for frame in range(10)))
    group = {"count": 8, "load_mbps": 0, "downlink_trace": video}
    scenario = {"duration_s": 0.24, "phy": {"standard": "ax", "width_mhz": 80}, "stations": [group]}
    results = [dcfsim.run(scenario, seed=seed) for seed in range(5)]
    # A burst takes 0.5 ms. In step, a packet would wait for half of the eight, which is 2 ms.
    assert 0.45 < np.mean([result.summary["mean_delay_ms"] for result in results]) < 0.72
    assert all(result.stations["offered_packets"].tolist() == [200] * 8 for result in results)


@pytest.mark.parametrize("who", ["one group", "two groups", "two files", "two networks", "two directions"])
def test_flows_that_share_a_trace_do_not_collide(saved, file, who):
    path = saved / "steady.csv"
    scenario = {
        "one group": {"stations": [{"trace": path, "count": 2}]},
        "two groups": {"stations": [{"trace": path}] * 2},
        "two files": {"stations": [{"trace": path}, {"trace": file(path.read_text())}]},
        "two directions": {"stations": [{"trace": path, "downlink_trace": path}]},
        "two networks": {
            "networks": [{"name": name} for name in "ab"],
            "stations": [{"network": name, "trace": path} for name in "ab"],
        },
    }[who]
    result = dcfsim.run({"duration_s": 0.5, **scenario})
    assert result.flows["offered_packets"].sum() == 2 * 39
    assert result.summary["collision_probability"] < 0.05


def test_sizes_follow_their_packets_round_the_loop(file):
    # Gaps of 10, 20 and 30 ms follow packets of 100, 700 and 1500 B, whose exchanges take 88, 176 and 292 µs.
    path = file("time_s,size\n0,100\n0.01,700\n0.03,1500\n0.06,100\n")
    attempts = dcfsim.run(
        {"duration_s": 1, "stations": [{"trace": path, "count": 6}]}, attempts=True
    ).attempts
    seen = set()
    for _, own in attempts.groupby("station"):
        gaps_ms = (np.diff(own["start_ns"]) / 1e6).round().tolist()
        seen |= set(zip((own["end_ns"] - own["start_ns"]) // 1000, gaps_ms, strict=False))
    assert {(176, 20), (292, 30)} == {pair for pair in seen if pair[0] != 88}


@settings(derandomize=True)
@given(st.lists(st.integers(0, 1000), min_size=1), st.integers(1, 1500))
def test_a_phase_loses_no_packet_and_keeps_them_in_order(times_ns, duration_ns):
    trace = Trace(np.sort(times_ns), np.arange(len(times_ns)), 0, 0, 0)
    for playback in playbacks(trace, 3, False, duration_ns, np.random.default_rng(1)):
        played_ns = np.concatenate([stretch.times_ns + stretch.shift_ns for stretch in playback.stretches])
        in_run = np.array(list(playback.sizes_bytes()))[played_ns < duration_ns]
        assert sorted(in_run) == np.flatnonzero(trace.times_ns < duration_ns).tolist()
        assert np.all(np.diff(played_ns) >= 0) and played_ns[0] >= 0


def test_phases_cover_the_period_of_slow_bursts():
    # A streaming video fetches 100 packets every 4 s.
    times_ns = np.add.outer(np.arange(5) * 4 * 10**9, np.arange(100) * 10**4).ravel()
    played = playbacks(Trace(times_ns, times_ns, 0, 0, 0), 400, False, 30 * 10**9, np.random.default_rng(1))
    seconds = [playback.stretches[1].shift_ns // 10**9 % 4 for playback in played]
    assert np.bincount(seconds) == pytest.approx([100] * 4, abs=30)
    # The loop has a whole period after its last burst, too.
    wrapped, rest, _ = played[0].stretches
    assert (rest.shift_ns - wrapped.shift_ns) / 1e9 == pytest.approx(20, abs=0.01)


def test_a_folder_repeats_alone_with_its_keys(command, saved):
    Path("own").mkdir()
    shutil.copy(saved / "two-ways.csv", "own/call.csv")
    table = f'{{ file = "call.csv", address = "{STATION}" }}'
    Path("own/s.toml").write_text(
        f"duration_s = 1\n[[stations]]\n[[stations.flows]]\ntrace = {table}\ndownlink_trace = {table}"
    )
    assert command("run", "own/s.toml", "--out", "first")[0] == 0
    shutil.rmtree("own")
    (flow,) = tomllib.loads(Path("first/scenario.toml").read_text())["stations"][0]["flows"]
    assert flow["trace"] == {"file": "inputs/call.csv", "address": STATION}
    assert dcfsim.run("first/scenario.toml").flows["throughput_mbps"].tolist() == pytest.approx(
        [400 * 8e-6, 2800 * 8e-6]
    )


def test_a_key_is_set_beside_a_plain_name_and_replaces_its_rival(saved):
    overrides = {"stations.trace.time_ms": 1, "stations.trace.size_bits": 2}
    scenario = dcfsim.load({"stations": [{"trace": saved / "bits.csv"}]}, overrides)
    assert scenario.flow_kinds[0].trace.times_ns.tolist() == [0, 4000, 10_000]
    scenario = dcfsim.load(scenario, {"stations.0.trace.gap_s": 3})
    assert scenario.flow_kinds[0].trace.times_ns.tolist() == [0, 4_000_000, 10_000_000]


def test_a_dataset_knows_its_trace_by_its_contents_and_keys(saved):
    group = {"trace": {"file": saved / "two-ways.csv", "address": STATION}}
    sweep = {"stations.trace.address": [STATION, "198.51.100.7"]}
    frame = dcfsim.dataset({"duration_s": 1, "stations": [group], "sweep": sweep})
    assert frame["offered_mbps"].tolist() == pytest.approx([400 * 8e-6, 2800 * 8e-6])
    about = frame.attrs["dcfsim"]
    assert list(about["files"]) == ["two-ways.csv"]
    assert about["scenario"]["stations"][0]["trace"]["address"] == STATION


def test_a_note_reaches_the_terminal_once_as_a_plain_line(command):
    Path("a.csv").write_text("Survey\ntime_s,size\n0,100\n")
    Path("s.toml").write_text('duration_s = 0.1\n[[stations]]\ntrace = "a.csv"')
    _, _, errors = command("run", "s.toml", "--out", "o")
    assert errors == f"Note: {Path('a.csv').absolute()}: Lines left out above the table: 1, from 'Survey'.\n"
