"""Traces in tables, as people have them."""

import pandas as pd
import pytest

import dcfsim
from dcfsim.scenario import trace

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

THREE = [(0, 1500), (2000, 100), (250_000, 700)]
STEADY = [(13_000 * n, (60, 1500, 1200)[n % 3]) for n in range(40)]
STATION = "192.0.2.10"


def timed(*times, header="Time;Length"):
    return "\n".join([header, *(f"{time};{size}" for time, (_, size) in zip(times, THREE, strict=True))])


@pytest.mark.parametrize(
    "text",
    [
        "0 1500\n0.002 100\n0.25 700\n",
        "Time (s);Size (bytes)\r\n0,002;100\r\n0;1500\r\n0,25;700\r\n",
        '"No.","Time","Length","Info"\n"1","0.0","1500",","\n"2","0.002","100",""\n"3","0.25","700",""\n',
        "frame.time_relative,frame.len\n0,1500\n0.002,100\n0.25,700\n",
        "frame.time_epoch,frame.len,ip.len\n1700000000.1,1514,1500\n1700000000.102,114,100\n1700000000.35,714,700",
        "time_s,size_bits\n0,12000\n0.002,800\n0.25,5600\n",
        "No.\tTime[ms]\tLength [byte]\n1\t0\t1500\n2\t2\t100\n3\t250\t700\n",
        timed(0, 2000, 250_000, header="time [µs];size"),
        timed(1700000000000000000, 1700000000002000000, 1700000000250000000, header="time_ns;size"),
        timed("23:59:59.9", "23:59:59.902", "00:00:00.15"),
        timed("9:00:00,000", "9:00:00,002", "9:00:00,250"),
        timed("2024-02-29 23:59:59.900", "2024-02-29 23:59:59.902", "2024-03-01 00:00:00.150"),
        timed("2024-03-01T10:00:00Z", "2024-03-01T10:00:00.002Z", "2024-03-01T11:00:00.25+01:00"),
        timed(
            *(f"Mar  1, 2024 10:00:00.{ms:03}000000 CET" for ms in (0, 2, 250)), header="frame.time;ip.len"
        ),
        # An ARP frame, an ICMP error with its inner header, and IPv6.
        "frame.time_relative\tip.len\tipv6.plen\n0\t1500\t\n0.001\t\t\n0.002\t100,72\t\n0.25\t\t660\n",
    ],
)
def test_a_trace_as_people_save_it_is_the_clean_one(packets, file, text):
    assert packets(file(text)) == THREE


@pytest.mark.parametrize("start", [0.0, pd.Timedelta(0), pd.Timestamp("2024-03-01")])
def test_parquet_has_times_of_any_type(packets, tmp_path, start):
    times = [0, 0.002, 0.25] if start == 0.0 else start + pd.to_timedelta([0, 2, 250], "ms")
    pd.DataFrame({"time": times, "size": [1500, 100, 700]}).to_parquet(tmp_path / "a.parquet")
    assert packets(tmp_path / "a.parquet") == THREE


@pytest.mark.parametrize(
    ("name", "keys", "expected"),
    [
        ("late.csv", {}, STEADY),
        ("epoch-ms.csv", {"time_ms": "timestamp"}, STEADY),
        ("units.csv", {}, STEADY),
        ("gaps.txt", {"gap_s": 1}, [(20_000 * n, (200, 1514)[n % 2]) for n in range(40)]),
        ("two-ways.csv", {"address": STATION}, [(100_000, 200), (300_000, 200)]),
        ("two-ways.csv", {"address": STATION, "downlink": True}, [(200_000, 1400), (400_000, 1400)]),
        ("bits.csv", {"time_s": 1, "size_bits": 2}, [(0, 1000), (4000, 1500), (10_000, 500)]),
        ("bits.csv", {"gap_s": 3, "size_bits": 2}, [(0, 1000), (4000, 1500), (10_000, 500)]),
        ("worked-on.csv", {}, [(100_000, 100), (200_000, 300), (500_000, 600)]),
        ("time-of-day.csv", {}, [(20_000 * n, 214) for n in range(10)]),
    ],
)
def test_a_saved_trace_is_played_whole(packets, saved, name, keys, expected):
    assert packets(saved / name, **keys) == expected


@pytest.mark.parametrize(
    ("name", "keys", "cause"),
    [
        ("epoch-ms.csv", {}, "time_ms for milliseconds"),
        ("epoch-ms.csv", {"time_s": 1}, "too large for their unit"),
        ("units.csv", {"time_s": "time"}, "says that time is in ms"),
        ("gaps.txt", {}, "do not rise.*gap_s"),
        ("gaps.txt", {"gap_s": 2}, "both the time and the size"),
        ("two-ways.csv", {}, r"address.*192\.0\.2\.10, 198\.51\.100\.7"),
        ("two-ways.csv", {"address": "192.0.2.1"}, r"no packet from the address.*192\.0\.2\.10"),
        ("two-ways.csv", {"address": STATION, "downlink": True, "duration_s": 0.15}, "raise duration_s"),
        ("steady.csv", {"address": STATION}, "no columns Source and Destination"),
        ("monitor.csv", {}, "capture file itself.*ip.len"),
        ("monitor.csv", {"address": "10.0.0.1"}, "monitor mode"),
        ("frames.csv", {}, "time_s or time_ms or gap_s.*frameBytes, secondsToNextFrame"),
        ("bits.csv", {}, "name its column with time_s"),
        ("bits.csv", {"time_s": 4}, "no column 4 for time_s"),
        ("bits.csv", {"time_s": 0}, "time_s: must be a column's name, or its number from 1"),
        ("bits.csv", {"time_s": 1, "gap_s": 3}, "only one of time_s and gap_s"),
        ("worked-on.csv", {"gap_s": "gap"}, "2 columns named 'gap'"),
        ("semicolons.csv", {}, "'1,000' as Time.*decimal mark"),
    ],
)
def test_a_doubtful_trace_is_refused_with_what_settles_it(packets, saved, name, keys, cause):
    with pytest.raises(dcfsim.InputError, match=cause):
        packets(saved / name, **keys)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("time_s,size_bytes\n1,100\n-2,100\n", "'-2' as time_s of packet 2"),
        ("time_s,size_bytes\n0,100\n*REF*,100\n", r"'\*REF\*' as time_s of packet 2"),
        ("time_s,size_bytes\n0,100\n0.1,\n", "nothing as size_bytes of packet 2"),
        ("time_s,size_bytes\n1,100.5\n", "must be a whole number of bytes"),
        ("time_s,size_bytes\n0,100\n200000,100\n", "the limit is 100,000"),
        ("time_s,size_bytes\n", "has 0 packets"),
        ("time_s,time_ms,size\n0,0,100\n", "both time_s and time_ms"),
        ("time,size\nmin,bytes\n0,100\n0.1,100\n", "unknown unit"),
        ("time,size\n0,100\n13,100\n26,100\n", "time_ms for milliseconds"),
        ("0.0 9000\n33.3 800\n66.7 900\n", "time_ms for milliseconds"),
        (timed(0, 0.03, 0.01) + "\n0.02;100", "do not rise"),
        (timed("10:00:00", "10:00:01", "late"), "'late' as Time of packet 3"),
        ("time,a,b,size\n0,10.0.0.1,10.0.0.2,90\n0.1,10.0.0.2,10.0.0.1,90\n", "Head these Source and Dest"),
        ("time,size\n0,100\n".encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_a_bad_trace_is_refused_by_its_cause(packets, file, text, cause):
    with pytest.raises(dcfsim.InputError, match=cause):
        packets(file(text))


def test_times_that_fit_the_run_are_its_own(packets, saved, file):
    assert packets(saved / "late.csv", duration_s=60)[0] == (42e6, 60)
    assert packets(file("time,size\n1,100\n3,200\n"), duration_s=4) == [(1e6, 100), (3e6, 200)]


def test_a_large_row_is_cut_into_packets_with_a_note(packets, saved, file):
    with pytest.warns(UserWarning, match="cut into packets of 1,500 B: 1"):
        found = packets(file((saved / "offload.csv").read_text()))
    assert [size for _, size in found] == [1514, 1500, 1500, 1434, 66]


def test_video_frames_are_bursts(packets, saved):
    found = packets(saved / "frames.csv", size_bytes="frameBytes", gap_s="secondsToNextFrame")
    bursts = pd.DataFrame(found).groupby(0)[1].sum().to_dict()
    assert bursts == {0: 50_000, 20_000: 42_000, 40_000: 46_000, 60_000: 62_000}


@pytest.mark.parametrize(("name", "times_us"), [("toNext", [0, 1e5, 3e5]), ("delta", [0, 2e5, 6e5])])
def test_a_gap_comes_before_its_packet_unless_its_name_says_next(packets, file, name, times_us):
    found = packets(file(f"size,{name}\n1,0.1\n2,0.2\n3,0.4\n"), gap_s=2)
    assert found == list(zip(times_us, (1, 2, 3), strict=True))


def test_a_video_trace_may_have_any_suffix_and_reordered_frames(packets, file):
    path = file("0 I 0 900\n3 P 120 500\n1 B 40 100\n2 B 80 200\n", ".trace")
    assert packets(path, time_ms=3, size_bytes=4) == [(0, 900), (40e3, 100), (80e3, 200), (120e3, 500)]


def test_an_address_has_any_spelling_and_others_are_left_out(packets, file):
    rows = [
        "0,,,2001:db8::1,2001:db8::2,100",
        "0.1,10.0.0.1,10.0.0.2,,,200",
        "0.2,,,2001:db8::2,2001:db8::1,300",
    ]
    path = file("\n".join(["time,ip.src,ip.dst,ipv6.src,ipv6.dst,size", *rows]))
    with pytest.warns(UserWarning, match="neither from nor to .* left out: 1"):
        assert packets(path, address="2001:0DB8:0::2") == [(200_000, 300)]


def test_the_limit_counts_the_packets_of_the_run(packets, file, monkeypatch):
    monkeypatch.setattr(trace, "MAX_TRACE_PACKETS", 5)
    path = file("time_s,size\n0,6000\n2,6000\n")
    assert packets(path) == [(0, 1500)] * 4
    with pytest.raises(dcfsim.InputError, match="limit of 5"):
        packets(path, duration_s=3)
