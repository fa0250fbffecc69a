"""The time from one success of a flow to its next: backoffs, failures, and the access point's other flows."""

from typing import NamedTuple

import numpy as np

from dcfsim.analytic.arrays import ROUNDING, ratio, total
from dcfsim.analytic.bss import BssTable
from dcfsim.analytic.queueing.bulk import Cycle
from dcfsim.analytic.queueing.expiry import Expiring, Expiry, expiring
from dcfsim.analytic.queueing.mg1 import demand_per_ns
from dcfsim.analytic.saturation.ampdu import FrameSizes
from dcfsim.analytic.saturation.slots import Slot
from dcfsim.core import Floats

MOST_FAILING = 1 - 1e-7  # any nearer to 1, rounding keeps a collapsed network from settling
LONGEST_BURST_NS, LONGEST_TURN_NS = 1e12, 1e15  # stand for ones that never end


class SeenSlot(NamedTuple):
    """One slot as a sender sees it, without its own attempts. By class and network."""

    idle_ns: Floats
    busy: Floats  # the probability that others take it
    busy_ns: Floats  # the time that they do, on average over all slots
    square: Floats  # the second moment of that
    spare: Floats  # the share of time that is not taken by packets which a delay would pile up
    piled_ns: Floats  # of those that one of its own exchanges does, beyond the average
    collision_ns: Floats  # the length of a collision that it takes part in
    backlogged: Floats  # [class, rival]: the share of `square` from rivals while they have a packet
    winner_ns: Floats  # how much more than the average the last sender takes of a first backoff
    counting: Floats  # the share of slots in which it has a packet itself


class BatchService(NamedTuple):
    """By class and network. Counts are per success of a DATA frame."""

    cycle: Cycle
    arrivals_per_ns: Floats  # of the packets that the retry limit will spare
    attempts: Floats
    at_once: Floats  # the share of those that no slot precedes,
    requests: Floats  # and that are BlockAckReqs
    answers: Floats  # the success itself, and the BlockAckReqs that are answered before it
    expiring: Expiring
    gap_ns: Floats  # from any moment until expired packets go: at its next attempt if saturated, else at once
    dropped: Floats
    slots: Floats
    spared_slots: Floats  # of those, if the queue has run empty
    spared_ns: Floats
    backlogged_ns: Floats  # a whole cycle, if it has not
    variation: Floats  # the squared coefficient of variation of that
    access_ns: Floats  # and the access delay then
    empty_ns: Floats  # the time for which a queue that a batch has cleared keeps no other flow waiting


class _Backoff(NamedTuple):
    """The attempts up to one that is answered, by class and network."""

    # By the number of failures, the last entry being for a whole lap of the stages or more:
    chance: Floats
    retry_ns: Floats  # from the first attempt to the one that succeeds
    retry_variance: Floats
    delivers: Floats  # the probability that this one is DATA
    first_slots: Floats  # before the first attempt
    first_ns: Floats
    first_variance: Floats
    attempts: Floats
    at_once: Floats
    data_attempts: Floats
    gap_ns: Floats
    slots: Floats
    drop: Floats  # the share of packets that meet the retry limit
    delivered_ns: Floats  # the mean of `retry_ns` over the others


def service_of(
    bss: BssTable, slot: Slot, medium: SeenSlot, frames: FrameSizes, waiting: Floats, expiry: Expiry
) -> BatchService:
    """`waiting` is the share of time in which a downlink flow has a packet. `frames` are those with DATA."""
    exchanges_ns = frames.success_ns + bss.difs_ns
    exchange_ns, exchange_variance = _moments(frames.share, exchanges_ns, 0)
    backoff = _backoff(bss, slot, medium, frames, exchange_ns, expiry)
    head_ns = exchange_ns + medium.piled_ns + backoff.first_ns
    mean_ns = head_ns + backoff.retry_ns
    variances = exchange_variance + backoff.first_variance + backoff.retry_variance
    chance, answers, gone = backoff.chance, np.ones_like(head_ns), Expiring(*np.zeros((4, *head_ns.shape)))
    if bss.expires.any():
        requested, others = chance * (1 - backoff.delivers), bss.of_contender(waiting) - waiting
        run_ns = backoff.first_ns + bss.request_ns + bss.difs_ns + backoff.retry_ns
        gone = expiring(bss, expiry, frames, chance, run_ns, requested, others)
    if bss.requests.any():
        delivers = backoff.delivers / (1 + gone.requests)
        answers = 1 / total(chance * delivers, 0)
        chance, mean_ns, variances = _until_data(bss, backoff, delivers)
        mean_ns, variances = mean_ns + exchange_ns + medium.piled_ns, variances + exchange_variance
    own_ns, own_variance = _moments(chance, mean_ns, variances)
    access_ns = np.where(bss.requests & (bss.ack_window > 0), own_ns, head_ns + backoff.delivered_ns)
    gap_ns = np.where(bss.loaded, 0, np.minimum(backoff.gap_ns, bss.lifetime_ns / 2))
    if bss.expires.any():  # a packet becomes the head also when the one before it expires
        waits_ns = mean_ns - exchange_ns
        at_head_ns = total(chance * waits_ns * expiry.head_share(waits_ns, gap_ns), 0)
        access_ns *= (exchange_ns + at_head_ns) / own_ns

    rate = demand_per_ns(bss) * (1 - backoff.drop)
    cleared = frames.mean(np.exp(-rate * exchanges_ns) * (1 - frames.resent) ** frames.mpdus)
    no_arrival = cleared * _outlasts_arrivals(bss, slot, medium, backoff, rate)

    # A packet that finds the backoff over draws another if the medium is busy, and waits out the burst.
    slot_ns, first_square = medium.idle_ns + medium.busy_ns, backoff.first_variance + backoff.first_ns**2
    draws = ratio(np.maximum(medium.busy_ns - medium.busy * bss.difs_ns, 0), slot_ns)
    burst_ns = ratio(medium.square, 2 * slot_ns) / medium.spare
    entry_ns = burst_ns + draws * np.maximum(backoff.first_ns + medium.winner_ns, 0)
    if_drawn_ns = backoff.first_ns + ratio(burst_ns, draws).clip(0, LONGEST_BURST_NS)
    entry_square = draws * first_square + 2 * burst_ns * if_drawn_ns

    turns = _Turns(*np.zeros((len(_Turns._fields), *own_ns.shape)))
    if bss.downlink.any():
        turns = _turns(bss, waiting, own_ns, own_variance, rate, no_arrival)
        entry_ns += turns.serving * (backoff.first_ns - entry_ns)
        entry_square += turns.serving * (first_square - entry_square)
    in_turn_ns = np.maximum(turns.residual_ns - turns.skipped_ns, -np.minimum(turns.wait_ns, 1 / rate))
    data_share = backoff.data_attempts / backoff.attempts / (1 + gone.requests)
    return BatchService(
        cycle=Cycle(
            chance=chance,
            mean_ns=mean_ns + turns.wait_ns,
            variance=variances + turns.variance,
            least_ns=frames.success_ns[0],
            head_ns=head_ns,
            no_arrival=no_arrival,
            entry_ns=entry_ns + in_turn_ns,
            entry_variance=np.maximum(entry_square - entry_ns**2, 0),
        ),
        arrivals_per_ns=rate,
        attempts=backoff.attempts * answers,
        at_once=backoff.at_once,
        requests=np.where(bss.requests, 1 - data_share, 0).clip(0),
        answers=answers,
        expiring=gone,
        gap_ns=gap_ns,
        dropped=backoff.drop / (1 - backoff.drop),
        slots=backoff.slots * answers,
        spared_slots=backoff.first_slots * (1 - draws) * (1 - turns.serving),
        spared_ns=backoff.first_ns + medium.piled_ns - entry_ns,
        backlogged_ns=own_ns + turns.wait_ns,
        variation=(own_variance + turns.variance) / (own_ns + turns.wait_ns) ** 2,
        access_ns=access_ns,
        empty_ns=cleared / rate - no_arrival * turns.skipped_ns,
    )


def _until_data(bss: BssTable, backoff: _Backoff, delivers: Floats) -> tuple[Floats, Floats, Floats]:
    """An answered BlockAckReq starts the backoffs over, until DATA succeeds.

    Returns the chance, mean and variance of that time, by the most failures in a row. Those decide its tail.
    """

    def up_to(chance: Floats, mean_ns: Floats) -> Floats:
        square = mean_ns**2 + backoff.first_variance + backoff.retry_variance
        return np.cumsum([chance, chance * mean_ns, chance * square], axis=1)

    waited_ns = backoff.first_ns + backoff.retry_ns
    last = up_to(backoff.chance * delivers, waited_ns)
    again = up_to(backoff.chance * (1 - delivers), waited_ns + bss.request_ns + bss.difs_ns)
    repeats = 1 / np.maximum(1 - again[0], ROUNDING)
    mass = last[0] * repeats
    first = (last[1] + again[1] * mass) * repeats
    second = (last[2] + again[2] * mass + 2 * again[1] * first) * repeats
    chance, first, second = np.diff([mass, first, second], axis=1, prepend=0).clip(0)
    mean_ns = first / np.maximum(chance, ROUNDING)
    return chance, mean_ns, np.maximum(second / np.maximum(chance, ROUNDING) - mean_ns**2, 0)


def _backoff(
    bss: BssTable, slot: Slot, medium: SeenSlot, frames: FrameSizes, exchange_ns: Floats, expiry: Expiry
) -> _Backoff:
    # By stage. Under DCF a counter of 0 sends before anybody else can; under EDCA the attempt takes a slot.
    cw, used, at_once = bss.stage_cw, bss.stage_used, np.where(bss.edca, 0, 1 / (bss.stage_cw + 1))
    slots = np.where(bss.edca, cw / 2 + 1, cw / 2) * slot.stretch + slot.pause_slots * (1 - at_once)
    slot_ns, slot_variance = medium.idle_ns + medium.busy_ns, np.maximum(medium.square - medium.busy_ns**2, 0)
    backoff_ns = slots * slot_ns
    collides, lost = frames.mean(slot.collides_by_size[: len(frames.share)]), frames.lost
    is_data = np.ones_like(backoff_ns)
    if bss.requests.any():
        # A request is owed once an A-MPDU has failed, or a packet that was sent has expired.
        garbled, failing = np.where(bss.has_rts, 0, collides), collides + (1 - collides) * lost
        sent = ratio(garbled + (1 - collides) * lost, failing)
        singles = frames.single * ratio(garbled + (1 - collides) * bss.error_rate, failing)
        owes = bss.block_ack_request * np.maximum(sent - singles, 0)
        is_data[1:] = np.where(bss.ack_window, (1 - owes) * np.exp(-sent * expiry.per_ns * backoff_ns[1:]), 1)
        is_data = np.where(used, is_data, 1).cumprod(axis=0)
        collides, lost = is_data * collides + (1 - is_data) * slot.collides_by_size[-1], is_data * lost
        if not bss.positioned.any():  # there nobody waits EIFS after a success, which works the other way
            collides[0] = 1 - (1 - collides[0]) ** _rivals_after_success(bss, slot, medium)
    fails = np.minimum(1 - (1 - collides * (1 - at_once)) * (1 - lost), MOST_FAILING)
    so_far = np.where(used, fails, 1).cumprod(axis=0)
    reached, all_fail = np.where(used, np.concatenate([np.ones_like(so_far[:1]), so_far[:-1]]), 0), so_far[-1]
    tries, ending = total(reached, 0), 1 - all_fail
    # A rival that counts down sends more evenly than one that tosses coins, unless its window often doubles.
    # Over about one backoff the variance of its attempts is that of their gaps, and a sixth.
    gaps = 4 / 3 * total(reached * cw**2, 0) * tries / total(reached * cw, 0) ** 2 - 1
    slot_variance *= 1 - total(medium.backlogged * np.maximum(1 - gaps - 1 / 6, 0))
    variance = cw * (cw + 2) / 12 * (slot.stretch * slot_ns) ** 2 + slots * slot_variance

    share_at_once = total(reached * at_once, 0) / tries
    collided = slot.collides * (1 - share_at_once)
    spoilt = (1 - collided) * total(reached * lost, 0) / tries
    failure_ns = ratio(collided * medium.collision_ns + spoilt * exchange_ns, collided + spoilt)
    steps = np.where(used, [backoff_ns + failure_ns, variance], 0)
    sums = steps.cumsum(axis=1)
    (retry_ns, retry_variance), (lap_ns, lap_variance) = sums - steps[:, :1], sums[:, -1]
    chance = reached * (1 - fails)
    last_ns, last_variance = _moments(chance / ending, retry_ns, retry_variance)
    laps_variance = (lap_ns**2 * all_fail / ending + lap_variance) / ending

    # Under a Block Ack agreement nothing is dropped. Without, EDCA has a stage more than a packet has tries.
    has_limit = bss.ack_window == 0
    in_time = np.where((np.arange(len(cw))[:, None, None] < bss.retry_limit) | ~has_limit, chance, 0)
    drop = np.where(bss.edca, np.where(used, reached, 1).min(axis=0), all_fail)
    laps_ns = np.where(has_limit, 0, lap_ns * all_fail / ending)
    data_laps = 1 / (1 - all_fail * is_data[-1])
    return _Backoff(
        chance=np.concatenate([chance, [all_fail]]),
        retry_ns=np.concatenate([retry_ns, [lap_ns / ending + last_ns]]),
        retry_variance=np.concatenate([retry_variance, [laps_variance + last_variance]]),
        delivers=np.concatenate([is_data, [is_data[-1] * total(chance * is_data, 0) * data_laps]]),
        first_slots=slots[0],
        first_ns=backoff_ns[0],
        first_variance=variance[0],
        attempts=tries / ending,
        at_once=share_at_once,
        data_attempts=total(reached * is_data, 0) * data_laps,
        gap_ns=(1 + gaps) / 2 * total(reached * backoff_ns, 0) / tries,
        slots=total(reached * slots, 0) / ending,
        drop=np.where(has_limit, drop, 0),
        delivered_ns=total(in_time * retry_ns, 0) / total(in_time, 0) + laps_ns,
    )


def _rivals_after_success(bss: BssTable, slot: Slot, medium: SeenSlot) -> Floats:
    """Relative to those of any attempt. It matters once DATA is sent only then, and requests after failures.

    No rival sent in the slot of that success. One that had would send `again` so often in the next window.
    """
    cw, window = bss.stage_cw, bss.cw_min + 1
    reached = np.where(bss.stage_used, slot.collides.clip(ROUNDING), 0).cumprod(axis=0)  # in proportion
    again = ((1 + total(reached / (cw + 1), 0) / total(reached, 0)) ** window - 1) / window
    usually = total(reached, 0) / total(reached * (cw / 2 + 1), 0)
    return 1 + medium.counting * total(medium.backlogged * (usually - again))


def _outlasts_arrivals(
    bss: BssTable, slot: Slot, medium: SeenSlot, backoff: _Backoff, rate: Floats
) -> Floats:
    """The probability that no packet arrives during a first backoff."""
    in_busy = np.expm1(-rate * ratio(medium.busy_ns, medium.busy)) * np.minimum(medium.busy, MOST_FAILING)
    per_slot = np.maximum((rate * medium.idle_ns - np.log1p(in_busy)) * slot.stretch, ROUNDING)
    values, sure_slots = bss.stage_cw[0] + 1, backoff.first_slots / slot.stretch - bss.stage_cw[0] / 2
    drawn = np.expm1(-per_slot * values) / (values * np.expm1(-per_slot))
    return np.asarray(drawn * np.exp(-per_slot * sure_slots))


def _moments(chance: Floats, mean: Floats, variance: Floats | float) -> tuple[Floats, Floats]:
    """The mean and the variance of a mixture."""
    whole = total(chance * mean, 0)
    return whole, total(chance * (variance + (mean - whole) ** 2), 0)


class _Turns(NamedTuple):
    """What a downlink flow waits for the access point's other flows."""

    wait_ns: Floats  # a whole service of each that has a packet
    variance: Floats
    # For a packet that finds its flow empty:
    serving: Floats  # the probability that there is any
    residual_ns: Floats  # the first of them is part of the way through
    skipped_ns: Floats  # and the turn may be part of the way round


def _turns(
    bss: BssTable, waiting: Floats, service_ns: Floats, variance: Floats, rate: Floats, no_arrival: Floats
) -> _Turns:
    def of_others(values: Floats) -> Floats:
        return np.maximum(bss.of_contender(values) - values, 0)

    wait_ns = of_others(waiting * service_ns)
    one_ns = ratio(wait_ns, of_others(waiting))
    serving = -np.expm1(-of_others(-np.log1p(-np.minimum(waiting, MOST_FAILING))))
    residual_ns = serving * (ratio(of_others(waiting * (variance + service_ns**2)), 2 * wait_ns) - one_ns)
    # A turn that came sooner than this would have the access point send more than it can.
    residual_ns = np.maximum(residual_ns, -ratio((1 - waiting) * one_ns, no_arrival))

    # The turn goes round as often as the busiest flow is served, and takes each that has a packet by then.
    rounds_ns = np.where(bss.downlink_flows, ratio(service_ns + wait_ns, waiting), np.inf)
    round_ns = np.minimum(rounds_ns.min(axis=0), LONGEST_TURN_NS)
    sooner_ns = service_ns + wait_ns + no_arrival / rate + round_ns / np.expm1(-rate * round_ns)
    skipped_ns = ratio(sooner_ns.clip(0, wait_ns / 2), no_arrival).clip(0, wait_ns)
    turn_variance = of_others(waiting * (variance + (1 - waiting) * service_ns**2))
    return _Turns(wait_ns, turn_variance, serving, residual_ns, np.where(bss.oldest_first, 0, skipped_ns))
