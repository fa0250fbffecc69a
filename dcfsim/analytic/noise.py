"""The sampling noise of one step, around the model's means."""

from dataclasses import replace

import numpy as np

from dcfsim.analytic.crowd import ratio
from dcfsim.analytic.fluid import Flows
from dcfsim.scenario.engine import Floats, Measurement, Tally

UNIFORM_VARIATION = 1 / 3  # the squared coefficient of variation of one backoff


def with_noise(
    mean: Measurement, flows: Flows, exchange_ns: Floats, slot_ns: int, rng: np.random.Generator
) -> Measurement:
    """Arrivals are Poisson, and a flow that keeps up delivers what arrives. The others share the rest of
    the step with collisions and idle slots, in proportions that are drawn and then fitted to its length.
    """
    tallies = mean.flows
    delivered, failed = tallies[Tally.DELIVERED], tallies[Tally.FAILED]
    pushed = (flows.overloaded > 0) & (delivered > 0)
    successes, rounds = delivered.sum(), delivered.sum() + mean.collisions + mean.frame_errors
    if not rounds:
        return mean

    def factors(counts: Floats) -> Floats:
        """Of mean 1, and as variable as Poisson counts of these means are."""
        counts = np.maximum(counts, 1e-6)
        return rng.standard_gamma(counts) / counts

    arrived = factors(tallies[Tally.OFFERED])
    won, collided, lost, idle = factors(
        np.array([successes, mean.collisions, mean.frame_errors, rounds / UNIFORM_VARIATION])
    )
    luck = factors(ratio(delivered, flows.variation)) * pushed
    luck *= won * ratio(delivered @ pushed, delivered @ luck)

    # Rounds take their DIFS with them; what is left of the step after all that is idle slots.
    flow_ns = delivered * exchange_ns
    idle_ns = mean.idle_slots * slot_ns
    waste = ratio(mean.duration_ns - idle_ns - flow_ns.sum(), mean.collision_ns + mean.error_ns)
    waste_ns = max(waste, 1) * (collided * mean.collision_ns + lost * mean.error_ns)
    carried_ns = (flow_ns * ~pushed) @ arrived
    if pushed.any():
        fit = max(mean.duration_ns - carried_ns, 0) / (flow_ns @ luck + waste_ns + idle * idle_ns)
        luck, collided, lost, idle = luck * fit, collided * fit, lost * fit, idle * fit
        carried = min(ratio(mean.duration_ns, carried_ns), 1)
    else:
        idle = ratio(max(mean.duration_ns - carried_ns - waste_ns, 0), idle_ns)
        carried = min(ratio(mean.duration_ns, carried_ns + waste_ns), 1)
        collided, lost = collided * carried, lost * carried
    served = np.where(pushed, luck, arrived * carried)

    noisy = tallies * served
    failures = failed.sum()
    noisy[Tally.FAILED] = failed * ratio(
        collided * (failures - mean.frame_errors) + lost * mean.frame_errors, failures
    )
    noisy[Tally.QUEUED], noisy[Tally.DEPARTURE_DROPS] = tallies[Tally.QUEUED], tallies[Tally.DEPARTURE_DROPS]
    # The queues keep their mean level, so a flow is offered what it sends or drops on top of that.
    gone = noisy[Tally.DELIVERED] + noisy[Tally.RETRY_DROPS] - delivered - tallies[Tally.RETRY_DROPS]
    noisy[Tally.QUEUE_DROPS] = np.maximum(
        tallies[Tally.QUEUE_DROPS] + tallies[Tally.OFFERED] * (arrived - 1) - gone, 0
    )
    extra = gone + noisy[Tally.QUEUE_DROPS] - tallies[Tally.QUEUE_DROPS]
    noisy[Tally.OFFERED] = np.maximum(tallies[Tally.OFFERED] + extra, 0) * (tallies[Tally.OFFERED] > 0)
    return replace(
        mean,
        flows=noisy,
        collisions=mean.collisions * collided,
        frame_errors=mean.frame_errors * lost,
        idle_slots=mean.idle_slots * idle,
        success_ns=mean.success_ns * ratio(flow_ns @ served, flow_ns.sum()),
        collision_ns=mean.collision_ns * collided,
        error_ns=mean.error_ns * lost,
    )
