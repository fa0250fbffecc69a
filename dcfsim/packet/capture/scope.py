"""When a network with positions may take the short cut of whole rounds."""

import numpy as np

from dcfsim.core import Topology
from dcfsim.packet.bss import Bss, Run
from dcfsim.packet.frames.air import Powers
from dcfsim.packet.frames.signals import Formats

NEGLIGIBLE_LOSS = 1e-3  # of a frame that nothing overlaps


def has_plain_rounds(run: Run, networks: list[Bss]) -> bool:
    """Whether a round is one DATA frame or one collision, and a response: no NAV can outlast it.

    A script asks for an exact replay, which only the view of single frames promises.
    """
    (bss, *others), (access, *more) = networks, run.clocks.values()
    if run.scenario.radio.fading_shape:
        return False
    has_losses = any(queue.losses for queue in bss.edcafs)
    return not (others or more or access.rts or access.txop_ns or has_losses or any(run.script))


def all_hear_all(run: Run, bss: Bss, powers: Powers, topology: Topology) -> bool:
    """Whether all have one width, and a lone frame is locked on to by all, arrives, and is answered."""
    active = topology.active[bss.stations]
    width_mhz = powers.tuning.widest_mhz
    if (topology.width_mhz[bss.stations[active]] != width_mhz).any():
        return False
    stations, nodes = bss.stations[active], np.append(True, active).nonzero()[0]  # the access point first
    power_mw, limit_mw = (each[nodes][:, nodes] for each in (powers.received_mw, powers.lock_limit_mw))
    if np.count_nonzero(power_mw > limit_mw) > len(nodes):  # nobody locks on to itself
        return False
    np.fill_diagonal(power_mw, np.inf)
    response_mw = (power_mw if bss.access_point.edcafs else power_mw[0]).min()
    links = zip(topology.group[stations].tolist(), topology.rate_mbps[stations].tolist(), strict=True)
    weakest_mw = {link: link_mw for link_mw, link in sorted(zip(-power_mw[0, 1:], links, strict=True))}
    payload_bytes = max((kind.packet_bytes for kind in run.flows.kinds), default=1)
    formats = Formats(run.scenario)
    for link, link_mw in weakest_mw.items():
        kind = run.links[link[0]]
        data, response = kind.framer(link[1], width_mhz).exchange(payload_bytes, 1, False).frames
        # Where a link adapts, the view draws the errors of its DATA.
        judged = [(response, response_mw)] if kind.control else [(response, response_mw), (data, -link_mw)]
        for frame, frame_mw in judged:
            curve = formats.of(frame.mode).body_curve
            if (
                curve.hazard_per_ns(frame_mw / curve.noise_mw) * (frame.end_ns - frame.start_ns)
                > NEGLIGIBLE_LOSS
            ):
                return False
    return True
