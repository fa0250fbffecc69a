"""Random ordinary scenarios, and what the packet engine measures on them."""

import numpy as np

import dcfsim
from dcfsim.core import Tally
from dcfsim.mac.framer import Framer
from dcfsim.packet.engine import PacketEngine
from dcfsim.scenario.fields import to_ns
from dcfsim.world.world import World
from harness import picker

PHYS = {
    "b": {},
    "a": {},
    "g": {},
    "n": {"width_mhz": [20, 40], "streams": [1, 2]},
    "ac": {"width_mhz": [20, 40, 80], "streams": [1, 2]},
    "ax": {"width_mhz": [20, 40, 80], "streams": [1, 2]},
}
MOST_PACKETS = 100_000  # offered in a run, which lasts from 2 to 10 s


def ordinary(number):
    """Up to three groups of any standard, with mixed rates, loads, a downlink, errors and RTS/CTS."""
    rng = np.random.default_rng(number)
    pick = picker(rng)
    standard = pick(*PHYS)
    phy = {"standard": standard} | {key: pick(*values) for key, values in PHYS[standard].items()}
    mac = pick({}, {}, {"cw": pick(7, 15, 31, 63, 127, 255, 511, 1023)}) | {"rts": rng.random() < 0.15}
    bare = dcfsim.load({"phy": phy, "stations": [{}]})
    counts = rng.integers(1, pick(4, 11, 21), pick(1, 2, 2, 3)).tolist()
    airtime = rng.uniform(0.05, 1.1) * rng.dirichlet(np.full(len(counts), 2))  # were there no contention
    has_downlink, groups = rng.random() < 0.4, []
    for count, share in zip(counts, airtime, strict=True):
        rate_mbps, payload_bytes = (
            pick(*bare.phy.link.modes).rate_mbps,
            pick(200, 500, 1000, 1500, 1500, 1500),
        )
        exchange = Framer(bare, bare.stations[0], rate_mbps).exchange(payload_bytes, 64, False)
        mbps = share / count * 8e3 * payload_bytes * exchange.packets / (exchange.success_ns + 100_000)
        down = pick(0, 0.3, 0.7, 1) * has_downlink
        groups.append(
            {
                "count": count,
                "rate_mbps": rate_mbps,
                "payload_bytes": payload_bytes,
                "frame_error_rate": pick(0.02, 0.1, 0.2) if rng.random() < 0.15 else 0,
                "load_mbps": "saturated" if rng.random() < 0.15 else float(mbps * (1 - down)),
                "downlink_mbps": "saturated" if down and rng.random() < 0.15 else float(mbps * down),
            }
        )
    tables = {"phy": phy, "mac": mac, "stations": groups, "seed": number}
    packets_per_s = dcfsim.load(tables).peak_packets_per_s
    return dcfsim.load(tables | {"duration_s": round(np.clip(MOST_PACKETS / (packets_per_s + 1), 2, 10))})


def simulate(scenario, seed=None):
    engine = PacketEngine(scenario, scenario.seed if seed is None else seed)
    step = World(scenario, scenario.seed).advance(), scenario.configs()
    engine.step(*step, to_ns(scenario.warmup_s))
    return engine.step(*step, to_ns(scenario.duration_s))


def throughput_and_delay(scenario, measurement):
    """In Mb/s and ms."""
    flows = measurement.flows
    queued = flows[:, ~scenario.flows.saturated].sum(axis=1)
    delay_ns = queued[Tally.ACCESS_NS] + queued[Tally.QUEUEING_NS]
    delay_ms = delay_ns / queued[Tally.DELIVERED] / 1e6 if queued[Tally.DELIVERED] else np.nan
    return flows[Tally.DELIVERED_BITS].sum() * 1e3 / measurement.duration_ns, delay_ms
