"""The time from one success of a flow to its next: backoffs, failures, and the access point's other flows."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from dcfsim.analytic.arrays import ROUNDING, ratio, running, total
from dcfsim.analytic.bss import BssTable
from dcfsim.analytic.queueing.bulk import Batches, Cycle, batches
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


class Rests(NamedTuple):
    """What a queue's empty spells do to its mean cycle. By class and network."""

    chance: Floats  # of one
    spared_slots: Floats  # of the first backoff
    spared_ns: Floats
    empty_ns: Floats  # for which it keeps no other flow waiting


class Runs:
    """The attempts up to one that is answered, by class and network.

    `chance`, `delivers` and the `retry_` moments are by the number of failures, the last entry being for a
    whole lap of the stages or more.
    """

    def __init__(
        self, bss: BssTable, slot: Slot, medium: SeenSlot, frames: FrameSizes, exchange_ns: Floats
    ) -> None:
        # By stage. Under DCF a counter of 0 sends before anybody else can; under EDCA it takes a slot.
        cw, used, at_once = bss.stage_cw, bss.stage_used, bss.stage_at_once
        slots = (cw / 2 + bss.edca) * slot.stretch + slot.pause_slots * (1 - at_once)
        slot_ns = medium.idle_ns + medium.busy_ns
        backoff_ns = slots * slot_ns
        collides, lost = frames.mean(slot.collides_by_size[: len(frames.share)]), frames.lost
        data_share = np.ones_like(backoff_ns)  # of a stage's attempts; the others are requests
        self.resends = np.zeros_like(lost)  # the chance that a failure which owes no request had sent packets
        if bss.requests.any():
            # A request is owed once an A-MPDU has failed.
            garbled, failing = np.where(bss.has_rts, 0, collides), collides + (1 - collides) * lost
            sent = ratio(garbled + (1 - collides) * lost, failing)
            singles = frames.single * ratio(garbled + (1 - collides) * bss.error_rate, failing)
            owes = np.where(bss.ack_window, bss.block_ack_request * np.maximum(sent - singles, 0), 0)
            self.resends = ratio(sent - owes, 1 - owes).clip(0, 1)
            data_share[1:] = np.where(used[1:], 1 - owes, 1)
            data_share = running(np.multiply, data_share)
            collides = data_share * collides + (1 - data_share) * slot.collides_by_size[-1]
            lost = data_share * lost
            if not bss.positioned.any():  # there nobody waits EIFS after a success, which works the other way
                collides[0] = 1 - (1 - collides[0]) ** _rivals_after_success(bss, slot, medium)
        fails = np.minimum(1 - (1 - collides * (1 - at_once)) * (1 - lost), MOST_FAILING)
        so_far = running(np.multiply, np.where(used, fails, 1))
        reached = np.where(used, np.concatenate([np.ones_like(so_far[:1]), so_far[:-1]]), 0)
        tries, all_fail, ending = total(reached, 0), so_far[-1], 1 - so_far[-1]
        # A rival that counts down sends more evenly than one that tosses coins, unless its window often
        # doubles. Over about one backoff the variance of its attempts is that of their gaps, and a sixth.
        gaps = 4 / 3 * total(reached * cw**2, 0) * tries / total(reached * cw, 0) ** 2 - 1
        slot_variance = np.maximum(medium.square - medium.busy_ns**2, 0)
        slot_variance *= 1 - total(medium.backlogged * np.maximum(1 - gaps - 1 / 6, 0))
        variance = cw * (cw + 2) / 12 * (slot.stretch * slot_ns) ** 2 + slots * slot_variance
        self.first_slots, self.first_ns, self.first_variance = slots[0], backoff_ns[0], variance[0]
        self.attempts, self.slots = tries / ending, total(reached * slots, 0) / ending
        self.at_once = total(reached * at_once, 0) / tries  # the share of attempts that no slot precedes
        self.gap_ns = (1 + gaps) / 2 * self.slots * slot_ns / self.attempts  # from any moment to an attempt

        # From the first attempt to the one that is answered.
        collided = slot.collides * (1 - self.at_once)
        spoilt = (1 - collided) * total(reached * lost, 0) / tries
        failure_ns = ratio(collided * medium.collision_ns + spoilt * exchange_ns, collided + spoilt)
        steps = backoff_ns + failure_ns, variance
        sums_ns, variances = (running(np.add, np.where(used, each, 0)) for each in steps)
        retry_ns, retry_variance, lap_ns = sums_ns - sums_ns[0], variances - variances[0], sums_ns[-1]
        chance = reached * (1 - fails)
        last_ns, last_variance = _moments(chance / ending, retry_ns, retry_variance)
        laps_variance = (lap_ns**2 * all_fail / ending + variances[-1]) / ending
        self.chance = np.concatenate([chance, [all_fail]])
        self.retry_ns = np.concatenate([retry_ns, [lap_ns / ending + last_ns]])
        after_laps_ns = self.retry_ns[-1] - total(chance / ending * steps[0], 0)
        self.failed_ns = np.concatenate([retry_ns[:1], retry_ns[:-1], [after_laps_ns]])  # to the last failure
        self.retry_variance = np.concatenate([retry_variance, [laps_variance + last_variance]])
        data_laps = 1 / (1 - all_fail * data_share[-1])
        # The probability that the one which is answered is DATA.
        after_laps = data_share[-1] * total(chance * data_share, 0) * data_laps
        self.delivers = np.concatenate([data_share, [after_laps]])
        self.data_attempts = total(reached * data_share, 0) * data_laps
        # Under a Block Ack agreement nothing is dropped. Without, EDCA has a stage more than tries.
        drop = np.where(bss.edca, np.where(used, reached, 1).min(axis=0), all_fail)
        self.drop = np.where(bss.ack_window, 0, drop)


class BatchService:
    """By class and network, for a flow that has a packet. Counts are per success of a DATA frame.

    `frames` are those with DATA. `waiting` is the share of time in which a downlink flow has a packet, and
    `more_requests` are those that the lifetime adds to its cycle, for which the other flows wait too.
    """

    def __init__(
        self,
        bss: BssTable,
        slot: Slot,
        medium: SeenSlot,
        frames: FrameSizes,
        waiting: Floats,
        more_requests: Floats,
    ) -> None:
        self._bss, self._slot, self._medium, self.frames, self._waiting = bss, slot, medium, frames, waiting
        self.exchange_ns, self._exchange_variance = _moments(frames.share, frames.success_ns + bss.difs_ns, 0)
        self.runs = runs = Runs(bss, slot, medium, frames, self.exchange_ns)
        self.dropped = runs.drop / (1 - runs.drop)

        # An answered BlockAckReq starts the backoffs over, until DATA succeeds.
        self.answers = answers = 1 / np.maximum(total(runs.chance * runs.delivers, 0), ROUNDING)
        retry_ns, retry_variance = _moments(runs.chance, runs.retry_ns, runs.retry_variance)
        # A request with its backoffs. Runs that end in one are the longer ones, which adds to the variance.
        self.request_ns = run_ns = runs.first_ns + retry_ns + bss.request_ns + bss.difs_ns
        longer_ns = total(runs.chance * (1 - runs.delivers) * (runs.retry_ns - retry_ns), 0)
        repeats = run_ns * ((answers - 1) * run_ns + 2 * answers * longer_ns)
        self._variance = answers * (runs.first_variance + retry_variance + repeats) + self._exchange_variance
        self._head_ns = self.exchange_ns + medium.piled_ns + runs.first_ns
        self.own_ns = self._head_ns + retry_ns + (answers - 1) * run_ns

        # A downlink flow waits for a whole service of each other flow that has a packet.
        self._service_ns = service_ns = self.own_ns + more_requests * run_ns
        self._wait_ns = wait_ns = bss.of_other_flows(waiting * service_ns)
        turns = runs.data_attempts * answers
        self.turn_ns = wait_ns / turns
        # Under a Block Ack agreement a failure passes the turn on, so the turns are geometric in number.
        self._wait_variance = bss.of_other_flows(waiting * (self._variance + (1 - waiting) * service_ns**2))
        self._wait_variance += np.where(bss.ack_window, 1 - 1 / turns, 0).clip(0) * wait_ns**2
        self.backlogged_ns = self.own_ns + wait_ns
        self.variation = (self._variance + self._wait_variance) / self.backlogged_ns**2  # squared coefficient

    def access_ns(self) -> Floats:
        """Of a packet that is delivered from a long queue."""
        bss, runs = self._bss, self.runs
        in_time = np.where(np.arange(len(runs.chance))[:, None, None] < bss.retry_limit, runs.chance, 0)
        limited_ns = self._head_ns + total(in_time * runs.retry_ns, 0) / total(in_time, 0)
        return np.asarray(np.where(bss.ack_window, self.own_ns, limited_ns))

    @cached_property
    def by_failures(self) -> tuple[Floats, Floats, Floats]:
        """The chance, mean and variance of `own_ns`, by the most failures in a row. Those decide its tail."""
        bss, runs = self._bss, self.runs
        chance, mean_ns = runs.chance, runs.first_ns + runs.retry_ns
        variance = runs.first_variance + runs.retry_variance

        def up_to(chance: Floats, mean_ns: Floats) -> list[Floats]:
            moments = chance, chance * mean_ns, chance * (mean_ns**2 + variance)
            return [running(np.add, each) for each in moments]

        if bss.requests.any():
            last = up_to(chance * runs.delivers, mean_ns)
            again = up_to(chance * (1 - runs.delivers), mean_ns + bss.request_ns + bss.difs_ns)
            repeats = 1 / np.maximum(1 - again[0], ROUNDING)
            mass = last[0] * repeats
            first = (last[1] + again[1] * mass) * repeats
            second = (last[2] + again[2] * mass + 2 * again[1] * first) * repeats
            chance, first, second = np.diff([mass, first, second], axis=1, prepend=0).clip(0)
            mean_ns = first / np.maximum(chance, ROUNDING)
            variance = np.maximum(second / np.maximum(chance, ROUNDING) - mean_ns**2, 0)
        return chance, mean_ns + self.exchange_ns + self._medium.piled_ns, variance + self._exchange_variance

    def queue(self, most: Floats) -> tuple[Batches, Rests]:
        """With frames of up to `most` packets."""
        bss, medium, frames, runs = self._bss, self._medium, self.frames, self.runs
        rate, zeros = demand_per_ns(bss) * (1 - runs.drop), np.zeros_like(most)
        if not bss.loaded.any():
            full = Batches(self.backlogged_ns, most, zeros, zeros, zeros, zeros, rate * self.own_ns)
            return full, Rests(zeros, zeros, zeros, zeros)
        exchanges_ns = frames.success_ns + bss.difs_ns
        cleared = frames.mean(np.exp(-rate * exchanges_ns) * (1 - frames.resent) ** frames.mpdus)
        no_arrival = cleared * _outlasts_arrivals(bss, self._slot, medium, runs, rate)

        # A packet that finds the backoff over draws another if the medium is busy, and waits out the burst.
        slot_ns, first_square = medium.idle_ns + medium.busy_ns, runs.first_variance + runs.first_ns**2
        draws = ratio(np.maximum(medium.busy_ns - medium.busy * bss.difs_ns, 0), slot_ns)
        burst_ns = ratio(medium.square, 2 * slot_ns) / medium.spare
        entry_ns = burst_ns + draws * np.maximum(runs.first_ns + medium.winner_ns, 0)
        if_drawn_ns = runs.first_ns + ratio(burst_ns, draws).clip(0, LONGEST_BURST_NS)
        entry_square = draws * first_square + 2 * burst_ns * if_drawn_ns
        serving = residual_ns = skipped_ns = zeros
        if bss.downlink.any():
            serving, residual_ns, skipped_ns = self._turns(rate, no_arrival)
        entry_ns += serving * (runs.first_ns - entry_ns)
        entry_square += serving * (first_square - entry_square)

        chance, mean_ns, variance = self.by_failures
        cycle = Cycle(
            chance=chance,
            mean_ns=mean_ns + self._wait_ns,
            variance=variance + self._wait_variance,
            least_ns=frames.success_ns[0],
            head_ns=self._head_ns,
            no_arrival=no_arrival,
            entry_ns=entry_ns + np.maximum(residual_ns - skipped_ns, -np.minimum(self._wait_ns, 1 / rate)),
            entry_variance=np.maximum(entry_square - entry_ns**2, 0),
        )
        room = np.where(bss.loaded, bss.queue_packets, 2 * most + 1)
        lifetime_ns = bss.lifetime_ns if bss.expires.any() else None
        queue = batches(cycle, rate, np.minimum(most, room), room, bss.mpdu_ns, lifetime_ns)
        idle = queue.cleared * no_arrival
        return queue, Rests(
            chance=idle,
            spared_slots=idle * runs.first_slots * (1 - draws) * (1 - serving),
            spared_ns=idle * (runs.first_ns + medium.piled_ns - entry_ns),
            empty_ns=queue.cleared * cleared / rate - idle * skipped_ns,
        )

    def _turns(self, rate: Floats, no_arrival: Floats) -> tuple[Floats, Floats, Floats]:
        """For a packet that finds its flow empty: the chance that the access point has any for another, and
        what it gains as the first of those is part of the way through, and the turn part of the way round.
        """
        waiting, service_ns, wait_ns = self._waiting, self._service_ns, self._wait_ns
        bss, of_others = self._bss, self._bss.of_other_flows
        one_ns = ratio(wait_ns, of_others(waiting))
        serving = -np.expm1(-of_others(-np.log1p(-np.minimum(waiting, MOST_FAILING))))
        rest_ns = ratio(of_others(waiting * (self._variance + service_ns**2)), 2 * wait_ns)
        # A turn that came sooner than this would have the access point send more than it can.
        residual_ns = np.maximum(serving * (rest_ns - one_ns), -ratio((1 - waiting) * one_ns, no_arrival))

        # The turn goes round as often as the busiest flow is served, and takes each that has a packet.
        rounds_ns = np.where(bss.downlink_flows, ratio(service_ns + wait_ns, waiting), np.inf)
        round_ns = np.minimum(rounds_ns.min(axis=0), LONGEST_TURN_NS)
        sooner_ns = service_ns + wait_ns + no_arrival / rate + round_ns / np.expm1(-rate * round_ns)
        skipped_ns = ratio(sooner_ns.clip(0, wait_ns / 2), no_arrival).clip(0, wait_ns)
        return serving, residual_ns, np.where(bss.oldest_first, 0, skipped_ns)


def _rivals_after_success(bss: BssTable, slot: Slot, medium: SeenSlot) -> Floats:
    """Relative to those of any attempt. It matters once DATA is sent only then, and requests after failures.

    No rival sent in the slot of that success. One that had would send `again` so often in the next window.
    """
    cw, window = bss.stage_cw, bss.cw_min + 1
    reached = running(np.multiply, np.where(bss.stage_used, slot.collides.clip(ROUNDING), 0))  # in proportion
    again = ((1 + total(reached / (cw + 1), 0) / total(reached, 0)) ** window - 1) / window
    usually = total(reached, 0) / total(reached * (cw / 2 + 1), 0)
    return 1 + medium.counting * total(medium.backlogged * (usually - again))


def _outlasts_arrivals(bss: BssTable, slot: Slot, medium: SeenSlot, runs: Runs, rate: Floats) -> Floats:
    """The probability that no packet arrives during a first backoff."""
    in_busy = np.expm1(-rate * ratio(medium.busy_ns, medium.busy)) * np.minimum(medium.busy, MOST_FAILING)
    per_slot = np.maximum((rate * medium.idle_ns - np.log1p(in_busy)) * slot.stretch, ROUNDING)
    values, sure_slots = bss.stage_cw[0] + 1, runs.first_slots / slot.stretch - bss.stage_cw[0] / 2
    drawn = np.expm1(-per_slot * values) / (values * np.expm1(-per_slot))
    return np.asarray(drawn * np.exp(-per_slot * sure_slots))


def _moments(chance: Floats, mean: Floats, variance: Floats | float) -> tuple[Floats, Floats]:
    """The mean and the variance of a mixture."""
    whole = total(chance * mean, 0)
    return whole, total(chance * (variance + (mean - whole) ** 2), 0)
