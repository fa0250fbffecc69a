"""The sampling noise of one step, around the model's means."""

import numpy as np

from dcfsim.analytic.arrays import NEAR_ZERO, TINY, ratio
from dcfsim.analytic.queueing.fluid import FlowRates
from dcfsim.core import ChannelTally, Floats, Tally
from dcfsim.phy.timing import Timing

UNIFORM_VARIATION = 1 / 3  # the squared coefficient of variation of one backoff
_BY_ATTEMPT = np.array([Tally.SENT, Tally.REQUESTS, Tally.RATE_MBPS, Tally.WIDTH_MHZ])
_LEVELS = np.array([Tally.QUEUED, Tally.WAITED_NS, Tally.DEPARTURE_DROPS, Tally.NO_LINK_DROPS])


def with_noise(
    means: Floats,
    channel: Floats,
    duration_ns: int,
    flows: FlowRates,
    timing: Timing,
    rng: np.random.Generator,
) -> tuple[Floats, Floats]:
    """The tallies by flow and of the channel.

    A flow that keeps up delivers its Poisson arrivals. The overloaded ones share the rest of the step with
    collisions and idle slots, in proportions that are drawn and then fitted to its length.
    """
    delivered, succeeded, overloaded = means[Tally.DELIVERED], means[Tally.SUCCEEDED], flows.overloaded
    _, frame_errors, idle_slots, _, collision_ns, error_ns = channel.tolist()
    successes, failures = float(succeeded.sum()), float(means[Tally.FAILED].sum())
    if not successes + failures:
        return means, channel
    offered = means[Tally.OFFERED] - means[Tally.NO_LINK_DROPS]
    arrived = _factors(offered, rng) if offered.any() else None
    contended = np.where(overloaded, delivered, 0)
    shares = np.where(overloaded, _factors(ratio(contended, flows.variation), rng), 0)
    of_data = 1 - float(means[Tally.REQUESTS].sum()) / (successes + failures)  # requests take next to no time
    of_data = max(of_data, NEAR_ZERO)
    won, collided, lost, idle = _rounds(of_data * channel, of_data * successes, of_data * failures, rng)
    shares *= won * (succeeded @ np.where(overloaded, 1.0, 0)) / max(succeeded @ shares, TINY)

    airtime_ns = delivered * ratio(flows.airtime, flows.delivered)
    flow_ns, idle_ns = airtime_ns + succeeded * timing.difs_ns, idle_slots * timing.slot_ns
    with_gaps = max((duration_ns - idle_ns - flow_ns.sum()) / max(collision_ns + error_ns, TINY), 1)
    wasted_ns = with_gaps * (collided * collision_ns + lost * error_ns)
    carried = np.zeros_like(shares) if arrived is None else np.where(overloaded, 0, arrived)
    # To fit the step, scale the overloaded flows if there are any, else idle time, and at last all.
    any_overload = contended.any()
    fixed_ns = flow_ns @ carried + (0 if any_overload else wasted_ns)
    elastic_ns = flow_ns @ shares + idle * idle_ns + (wasted_ns if any_overload else 0)
    squeeze = min(duration_ns / max(fixed_ns, TINY), 1)
    fit = max(duration_ns - fixed_ns, 0) / max(elastic_ns, TINY)
    served = shares * fit + carried * squeeze
    collided, lost = (factor * (fit if any_overload else squeeze) for factor in (collided, lost))

    tallies = means * served
    failed = collided * (failures - frame_errors) + lost * frame_errors
    tallies[Tally.FAILED] = means[Tally.FAILED] * (max(failed, 0) / max(failures, TINY))
    per_attempt = ratio(means[_BY_ATTEMPT], succeeded + means[Tally.FAILED])
    tallies[_BY_ATTEMPT] = (tallies[Tally.SUCCEEDED] + tallies[Tally.FAILED]) * per_attempt
    tallies[Tally.AIRTIME_NS] = airtime_ns * served + tallies[Tally.FAILED] * flows.failure_ns
    tallies[_LEVELS] = means[_LEVELS]
    tallies[Tally.OFFERED] = means[Tally.NO_LINK_DROPS]
    if arrived is not None:
        _balance_queues(tallies, means, offered, arrived)
    channel = channel * (collided, lost, idle * fit, 0, collided, lost)
    channel[ChannelTally.SUCCESS_NS] = airtime_ns @ served
    return tallies, channel


def _factors(counts: Floats, rng: np.random.Generator) -> Floats:
    """Of mean 1, and as variable as Poisson counts with these means."""
    counts = np.maximum(counts, NEAR_ZERO)
    return rng.standard_gamma(counts) / counts


def _rounds(channel: Floats, successes: float, failures: float, rng: np.random.Generator) -> list[float]:
    """Factors on the successes, collisions, frame errors and idle slots of a given number of rounds."""
    attempts, (collisions, frame_errors) = successes + failures, channel[:2].tolist()
    # Uniform backoffs space attempts more evenly than coin tosses would, which steadies the collisions.
    steadier = 1 - (1 - UNIFORM_VARIATION) * (failures - frame_errors) / attempts / 2
    counts = np.array([successes, collisions, frame_errors])
    drawn = _factors(np.append(counts / steadier, attempts / UNIFORM_VARIATION), rng)
    drawn[:3] *= counts.sum() / max(counts @ drawn[:3], TINY)
    return drawn.tolist()  # type: ignore[no-any-return]


def _balance_queues(tallies: Floats, means: Floats, offered: Floats, arrived: Floats) -> None:
    """The queues keep their mean level. What arrives beyond that and is not sent is refused, or expires."""
    more, drops = tallies - means, means[Tally.QUEUE_DROPS] + means[Tally.LIFETIME_DROPS]
    more_gone = more[Tally.DELIVERED] + more[Tally.RETRY_DROPS]
    surplus = offered * (arrived - 1) - more_gone + drops
    refused = np.where(drops > 1, np.maximum(surplus, 0), drops * arrived)
    drawn = offered + more_gone + refused - drops
    tallies[Tally.OFFERED] += np.where(offered > 0, np.maximum(drawn, 0), 0)
    lost = np.where(offered > 0, refused - np.minimum(drawn, 0), 0)
    expired = lost * ratio(means[Tally.LIFETIME_DROPS], drops)
    tallies[Tally.QUEUE_DROPS] = lost - expired
    np.copyto(tallies[Tally.LIFETIME_DROPS], expired, where=offered > 0)
