"""Exchanges that nobody disturbs. Among few nodes most are such, and they need no event of their own.

A `Forecast` says what frame-by-frame play would do with one, if no draw loses a frame. It is worked out once.
"""

from typing import NamedTuple

from dcfsim.mac.exchange import Exchange
from dcfsim.packet.frames.air import Powers
from dcfsim.packet.frames.signals import Formats
from dcfsim.phy.timing import Timing

MOST_EXPECTED_LOSSES = 0.5  # with more, the draws would spoil the forecast too often for it to pay


class Forecast(NamedTuple):
    """Times count from the start of the exchange."""

    stops: list[tuple[int, int]]  # when which nodes first sense it. Last come those who never do, at its end.
    least_draws: list[float]  # in the order in which reception draws: what each must reach for no loss
    nav: int  # the nodes that set one


def forecast_of(
    exchange: Exchange,
    holder: int,
    receiver: int,
    present: int,
    powers: Powers,
    formats: Formats,
    timing: Timing,
) -> Forecast | None:
    """None if an addressee cannot have its frame, or a node might count between two frames or owe an EIFS."""
    parties = (1 << holder) | (1 << receiver)
    stops, least_draws = [], []
    stopped = nav = firm_nav = eifs = 0
    for frame in exchange.frames:
        sender, addressee = (receiver, holder) if frame.is_response else (holder, receiver)
        air, form = powers.air(1 << sender), formats.of(frame.mode)
        locked, hazards = powers.audiences[sender] & present, powers.hazards(sender, air, form.body_curve)
        decoded, sensed = locked & hazards.spared, (air.sensed_by & present) | parties
        if not decoded & (1 << addressee) or stopped & ~(sensed | firm_nav):
            return None
        if sensed & ~stopped:
            stops.append((frame.start_ns + timing.sense_ns, sensed & ~stopped))
        stopped |= sensed
        header_hazard = form.locked_hazard_per_ns * (form.header_end_ns - form.header_start_ns)
        body_hazard = hazards.total_per_ns * (frame.end_ns - frame.start_ns - form.body_start_ns)
        least_draws += [hazard for hazard in (header_hazard * locked.bit_count(), body_hazard) if hazard]
        nav |= decoded & ~parties
        if frame.kind != "RTS":  # whose NAV may lapse
            firm_nav |= decoded & ~parties
        eifs = (eifs | locked) & ~decoded
    if eifs or sum(least_draws) > MOST_EXPECTED_LOSSES:
        return None
    stops.append((exchange.success_ns, ~stopped))
    return Forecast(stops, least_draws, nav)
