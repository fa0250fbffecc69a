"""The cases of interfaces.py. No other benchmark uses their scenarios, and none was tuned on."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import dpkt
import numpy as np
import pandas as pd
import tomli_w

import dcfsim


class Case(NamedTuple):
    name: str  # and after a colon, what n counts
    n: int
    command: str | None
    call: str
    prepare: Callable[[int], object] | None = None  # writes the input of size n


AX = {"standard": "802.11ax", "width_mhz": 40}
BURSTS = {"traffic": "on-off", "on_s": 0.05, "off_s": 0.1}


def moving(n):
    crowd = {"churn": {"min_count": 3, "max_count": 25}, "load_mbps": 0.2, "downlink_mbps": 0.1, **BURSTS}
    area = {"width_m": 30, "height_m": 12, "movement": "waypoint", "speed_m_s": 2}
    return {"duration_s": n, "phy": AX, "area": area, "radio": {"shadowing_db": 3}, "stations": [crowd]}


def categories(n):
    call = {"access_category": "voice", "load_mbps": 0.08, "downlink_mbps": 0.08, "payload_bytes": 200}
    film = {"access_category": "video", "load_mbps": 0, "downlink_mbps": 3}
    groups = [{"count": 6, "flows": [call, film]}, {"count": 3, "mcs": 4, "frame_error_rate": 0.1}]
    return {"duration_s": n, "phy": AX, "stations": groups}


def aggregating(n):
    return {
        "duration_s": 10,
        "phy": AX,
        "mac": {"cw": 1023},
        "stations": [{"count": n, "payload_bytes": 900}],
    }


def scattered(n):
    group = {"count": n, "rate_mbps": 24, "load_mbps": 8 / n, "payload_bytes": 1100}
    return {"duration_s": 2, "area": {"radius_m": 22}, "stations": [group]}


def flats(n, duration_s=0.5):
    """At the same density, whatever their number."""
    rng, columns = np.random.default_rng(n), int(np.ceil(n**0.5))
    places = 40 * np.transpose(np.divmod(np.arange(n), columns)) + rng.uniform(-9, 9, (n, 2))
    return {
        "duration_s": duration_s,
        "step_s": 0.05,
        "area": {"radius_m": 7},
        "agent": {"channels": [36, 44, 52]},
        "networks": [{"name": f"n{i}", "position_m": place} for i, place in enumerate(places.tolist())],
        "stations": [{"network": f"n{i}", "count": 2, "load_mbps": 1, "downlink_mbps": 4} for i in range(n)],
    }


def block(n, duration_s=0.3, **more):
    """A corridor of rooms that grows with the networks, so that their density stays."""
    return {
        "duration_s": duration_s,
        "step_s": 0.05,
        "building": {"width_m": 12 * n, "depth_m": 9, "rooms": [n, 1], "floors": 2},
        "agent": {"channels": [36, 44]},
        "networks": [{"name": "n", "count": n, "placement": "per-room", "channel": [36, 44]}],
        "stations": [
            {"network": "n", "count": 2, "load_mbps": 0.3, "downlink_mbps": 1, "deadline_ms": 20},
            {"count": n, "load_mbps": 0.2},
        ],
        **more,
    }


def walled(n):
    ends = np.random.default_rng(1).random((n, 2, 2)) * (48, 9)
    scenario = block(4, 1, area={"movement": "waypoint"})
    scenario["building"] |= {"walls": ends.tolist(), "wall_loss_db": 20 / n}
    return scenario


def traced(n):
    rng = np.random.default_rng(1)
    trace = pd.DataFrame({"Time": rng.exponential(0.002, n).cumsum(), "Length": rng.integers(60, 1500, n)})
    trace.to_csv(f"trace-{n}.csv", index=False)
    group = {"count": 2, "trace": f"trace-{n}.csv", "downlink_trace": f"trace-{n}.csv"}
    return {"duration_s": n / 500, "phy": AX, "stations": [group]}


def captured(n):
    rng = np.random.default_rng(1)
    with Path(f"{n}.pcap").open("wb") as file:
        writer = dpkt.pcap.Writer(file)
        for time_s in rng.exponential(0.002, n).cumsum():
            packet = dpkt.ip.IP(src=b"\n\0\0\1", dst=b"\n\0\0\2", data=bytes(rng.integers(40, 1400)))
            writer.writepkt(dpkt.ethernet.Ethernet(data=packet), time_s)
    return {"duration_s": n / 500, "phy": AX, "stations": [{"count": 3, "trace": f"{n}.pcap"}]}


def fading(n, duration_s=0.5):
    radio = {"fading": "nakagami", "nakagami_m": 2}
    group = {"count": n, "load_mbps": 20 / n, "downlink_mbps": 10 / n}
    common = {"duration_s": duration_s, "warmup_s": 0.5, "phy": AX, "area": {"radius_m": 11}}
    return common | {"radio": radio, "stations": [group]}


def on_tcp(n, duration_s=2):
    up = {"count": 2, "transport": "tcp", "rtt_ms": 25}
    down = {"count": n, "transport": "tcp", "load_mbps": 0, "downlink_mbps": "saturated"}
    return {"duration_s": duration_s, "warmup_s": 1, "phy": {"standard": "802.11n"}, "stations": [up, down]}


def bonded(n, duration_s=0.3):
    scenario = flats(n, duration_s) | {"phy": {"standard": "802.11ax", "width_mhz": 80}}
    for number, network in enumerate(scenario["networks"]):
        network |= {
            "channel": 36 + 4 * (number % 7),
            "width_mhz": (20, 40, 80)[number % 3],
            "obss_pd_dbm": -74,
        }
    return scenario | {"agent": {"widths_mhz": [20, 40, 80], "obss_pds_dbm": [-82, -70]}}


def mixed(n):
    down = {"count": 4, "load_mbps": 0.5, "downlink_mbps": "saturated", "payload_bytes": 700}
    common = {"defaults": "ns-3", "duration_s": n, "phy": AX, "mac": {"max_amsdu_bytes": 3839}}
    groups = [down, down | {"standard": "802.11a"}]
    return common | {"access_point": {"scheduler": "airtime"}, "stations": groups}


def scheduled(n):
    schedule = [{"at_s": change / 10, "load_mbps": 0.2 + change % 7 / 4} for change in range(n)]
    return {"duration_s": n / 10, "stations": [{"count": 12, "load_schedule": schedule}]}


def swept(_):
    sweep = {"stations.count": {"min": 1, "max": 30}, "stations.load_mbps": {"min": 0.1, "max": 6}}
    return {"duration_s": 1, "phy": AX, "stations": [{"mcs": 7, "load_mbps": 1}], "sweep": sweep}


def loaded(n):
    group = {"churn": {"counts": [4, 11, 26]}, "rate_mbps": 36, "load_mbps": 0.5, "payload_bytes": 1200}
    return {"duration_s": n, "agent": {"reward": "on-time", "deadline_ms": 8}, "stations": [group]}


def scenario(make):
    return lambda n: Path(f"{n}.toml").write_text(tomli_w.dumps(make(n)))


def course_table(n):
    """Sixteen numbers to a row, spaces between them and no header, as MATLAB saves them."""
    inputs = np.random.default_rng(1).random((n, 15))
    np.savetxt(f"{n}.txt", np.column_stack([inputs, inputs[:, 0] * inputs[:, 1] + inputs[:, 2]]), "%15.7e")
    frame = pd.DataFrame(np.loadtxt(f"{n}.txt"), columns=list("abcdefghijklmnoy"))
    frame.to_csv(f"{n}.csv.gz", index=False, compression={"method": "gzip", "compresslevel": 1})
    dcfsim.train_tree(frame.head(2000), "y", max_splits=100).save("tree", force=True)
    return frame


def spreadsheet(n):
    course_table(n).to_excel(f"{n}.xlsx", index=False)


def step_log(n):
    short = dcfsim.load("dynamic-wifi", {"duration_s": n / 10})
    dcfsim.run(short, "random", "analytic-noise").steps.to_parquet(f"{n}.parquet")


def run(name, n, make, agent=None, engine="packet"):
    options = f"--engine {engine}" + f" --agent {agent}" * bool(agent)
    call = f"dcfsim.run(f'{{n}}.toml', {agent!r}, {engine!r})"
    return Case(f"run, {name}", n, f"run {{n}}.toml {options}", call, scenario(make))


def compare(name, n, make, agents):
    call = f"dcfsim.compare(f'{{n}}.toml', {agents!r}, seeds=2)"
    return Case(
        f"compare, {name}", n, f"compare {{n}}.toml --agents {agents} --seeds 2", call, scenario(make)
    )


def dataset(name, n, make, engine="packet"):
    command, call = (
        f"dataset {{n}}.toml --rows {{n}} --engine {engine}",
        f"dcfsim.dataset(f'{{n}}.toml', n, {engine!r})",
    )
    return Case(f"dataset, {name}", n, command, call, scenario(make))


COLUMNS = ",".join("abcdefghijklmnoy")
CASES = [
    Case(
        "run, the lecture's ε-greedy: seconds",
        20,
        "run dynamic-wifi --agent epsilon-greedy --set duration_s={n}",
        "dcfsim.run(dcfsim.load('dynamic-wifi', {'duration_s': n}), 'epsilon-greedy')",
    ),
    run("four flows a station: seconds", 3, categories),
    run("A-MPDU: stations", 100, aggregating),
    run("SINR: stations", 20, scattered),
    run("SINR, moving: seconds", 2, moving),
    run("channel-bandit: networks", 6, flats, "channel-bandit"),
    run("building: networks", 6, block),
    run("building, walking: walls", 20, walled),
    run("trace: packets", 2000, traced),
    run("capture: packets", 2000, captured),
    run("Minstrel under fading: stations", 5, fading),
    run("Minstrel under fading: seconds", 1, lambda n: fading(5, n)),
    run("TCP: stations", 4, on_tcp),
    run("TCP, gp: seconds", 3, lambda n: on_tcp(4, n), "gp"),
    run("bonding and reuse: networks", 6, bonded),
    run("bonding, channel-bandit: seconds", 1, lambda n: bonded(4, n), "channel-bandit"),
    run("A-MSDU, airtime scheduler, ns-3's defaults: seconds", 3, mixed),
    run("load schedule: changes", 50, scheduled),
    run("gp, on-time: seconds", 5, loaded, "gp"),
    run("analytic, A-MPDU: stations", 20, aggregating, engine="analytic"),
    Case(
        "run, attempt log: seconds",
        3,
        "run {n}.toml --attempts",
        "dcfsim.run(f'{n}.toml', attempts=True)",
        scenario(categories),
    ),
    Case(
        "run, intervals: seeds",
        4,
        "run {n}.toml --seeds {n}",
        "dcfsim.run(f'{n}.toml', seeds=n)",
        scenario(lambda _: categories(0.5)),
    ),
    Case(
        "timeline, several networks: ms",
        5,
        "timeline {n}.toml --to-ms {n}",
        "dcfsim.timeline(f'{n}.toml', 0, n).plot()",
        scenario(lambda _: flats(4)),
    ),
    Case(
        "predict, small windows: station counts",
        100,
        "predict --stations 1..{n} --cw 1..10",
        "dcfsim.predict(stations=np.arange(1, n + 1)[:, None], cw=np.arange(1, 11))",
    ),
    Case(
        "predict, 802.11ax with a load: station counts",
        50,
        "predict --standard ax --stations 1..{n} --load-mbps 0.05,0.2,1",
        "dcfsim.predict(standard='ax', stations=np.arange(1, n + 1)[:, None], load_mbps=[0.05, 0.2, 1])",
    ),
    compare("gp, on-time: seconds", 1, loaded, "gp"),
    compare("coordinator: steps", 4, lambda n: flats(4, n / 20), "coordinator,least-busy"),
    compare("trace: packets", 200, traced, "epsilon-greedy"),
    compare("TCP: steps", 2, lambda n: on_tcp(2, n / 10), "gp"),
    Case(
        "compare, building, no oracle: seeds",
        2,
        "compare {n}.toml --agents least-busy,channel-bandit --seeds {n} --no-oracle",
        "dcfsim.compare(f'{n}.toml', 'least-busy,channel-bandit', n, oracle=False)",
        scenario(lambda _: block(3, 0.2)),
    ),
    Case(
        "capacity, building: seeds",
        1,
        "capacity {n}.toml --vary stations.0.downlink_mbps --seeds {n}",
        "dcfsim.capacity(f'{n}.toml', 'stations.0.downlink_mbps', n)",
        scenario(lambda _: block(1, 0.2)),
    ),
    Case(
        "dataset, building, by station: networks",
        6,
        "dataset {n}.toml --rows 2 --per station",
        "dcfsim.dataset(f'{n}.toml', 2, per='station')",
        scenario(lambda n: block(n, 0.1)),
    ),
    Case(
        "validate, A-MPDU: replications",
        4,
        "validate {n}.toml --replications {n} --tolerance 0.1",
        "dcfsim.validate(f'{n}.toml', replications=n)",
        scenario(lambda _: aggregating(12)),
    ),
    dataset("A-MPDU: rows", 10, swept),
    dataset("analytic: rows", 200, swept, "analytic"),
    dataset("several networks: rows", 3, lambda _: flats(4)),
    dataset("TCP: rows", 2, lambda _: on_tcp(3, 0.5)),
    Case(
        "tree, MATLAB's text: rows",
        5000,
        f"tree {{n}}.txt --columns {COLUMNS} --target y --max-splits 10",
        f"dcfsim.train_tree(f'{{n}}.txt', 'y', max_splits=10, columns={COLUMNS.split(',')})",
        course_table,
    ),
    Case(
        "tree, xlsx, cross-validated: rows",
        1000,
        "tree {n}.xlsx --target y",
        "dcfsim.train_tree(f'{n}.xlsx', 'y')",
        spreadsheet,
    ),
    Case(
        "apply, csv.gz: rows",
        5000,
        "apply tree/tree.json {n}.csv.gz",
        "dcfsim.apply_tree('tree/tree.json', f'{n}.csv.gz')",
        course_table,
    ),
    Case(
        "policy, checked: steps",
        1000,
        "policy {n}.parquet",
        "dcfsim.train_policy(f'{n}.parquet').exports",
        step_log,
    ),
    Case("Gymnasium: steps", 500, None, "gym(n)"),
    Case("Gymnasium, analytic, continuous: steps", 200, None, "gym(n, engine='analytic', continuous=True)"),
    Case("PettingZoo, by network: steps", 20, None, "zoo(n, f'{n}.toml')", scenario(lambda _: flats(6, 1))),
    Case("Gymnasium, TCP: steps", 30, None, "gym(n, scenario=f'{n}.toml')", scenario(lambda _: on_tcp(3, 5))),
    Case("PettingZoo, widths: steps", 20, None, "zoo(n, f'{n}.toml')", scenario(lambda _: bonded(4, 1))),
    Case("PettingZoo, by station: steps", 50, None, "zoo(n, 'rate-anomaly', per='station')"),
]
