"""The model's mean time to a jam beside the packet engine's. It is good to a factor, so predict omits it."""

import dcfsim
from dcfsim.analytic.classes import BssTraffic, FlowClasses
from dcfsim.analytic.equilibrium import equilibria
from dcfsim.core import Tally
from dcfsim.packet.engine import PacketEngine
from dcfsim.world.world import World

RUNS = 40  # which leave 16% of noise
STEP_NS = 50_000_000
# Standard, EDCA, stations, CW, and Mb/s in all.
POINTS = [
    ("a", False, 50, 31, 24),
    ("a", False, 30, 15, 23.5),
    ("b", False, 40, 15, 5),
    ("a", True, 30, 15, 21),
    ("n", True, 50, 31, 28),
    ("ax", True, 20, 7, 28),
]


def simulated_s(scenario, topology, seed):
    """Until most stations have a packet, and three each on average."""
    engine, configs, steps = PacketEngine(scenario, seed), scenario.configs(), 1
    while True:
        queued = engine.step(topology, configs, STEP_NS).flows[Tally.QUEUED]
        if (queued > 0).mean() > 0.8 and queued.mean() > 3:
            return steps * STEP_NS / 1e9
        steps += 1


if __name__ == "__main__":
    for standard, qos, stations, cw, mbps in POINTS:
        group = {"count": stations, "load_mbps": mbps / stations}
        scenario = dcfsim.load(
            {"phy": {"standard": standard}, "mac": {"qos": qos, "cw": cw}, "stations": [group]}
        )
        topology, (config,) = World(scenario, 1).advance(), scenario.configs()
        (state,) = equilibria(
            [(FlowClasses(BssTraffic(scenario), topology, config), config.windows)], "dcfsim"
        )
        model_s = state.lifetime_ns / 1e9
        packet_s = sum(simulated_s(scenario, topology, seed) for seed in range(RUNS)) / RUNS
        print(
            f"      802.11{standard}, {'EDCA' if qos else 'DCF'}, {stations} stations, CW {cw}, {mbps} Mb/s: "
            f"model {model_s:.1f} s, packet engine {packet_s:.1f} s, ratio {model_s / packet_s:.2f}",
            flush=True,
        )
