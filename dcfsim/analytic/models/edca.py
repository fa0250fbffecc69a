"""EDCA's best effort, with aggregation: Bianchi's slots, the colliders' pause, and a bulk queue per flow.

Plain DCF comes here too where powers differ, as only this model knows capture.
"""

from typing import NamedTuple

import numpy as np

from dcfsim.analytic.arrays import EPSILON, NEAR_ZERO, ratio, total
from dcfsim.analytic.bss import BssTable
from dcfsim.analytic.fixed_point import LOG_SCALE, Problem, fixed_point
from dcfsim.analytic.queueing.cycle import BatchService, SeenSlot
from dcfsim.analytic.queueing.expiry import Expiry
from dcfsim.analytic.queueing.mg1 import demand_per_ns
from dcfsim.analytic.rates import Rates
from dcfsim.analytic.saturation.ampdu import FrameSizes
from dcfsim.analytic.saturation.slots import slot
from dcfsim.core import Floats

LEAST_SENDS, MOST_SENDS = 1e-14, 1 - NEAR_ZERO
MOST_GAIN = 10
LONGEST_LEAP = 0.7  # in the logarithm of the time per slot
STEPS = 60
HIGHEST = np.array([4, 1, 4, 1, 1, 1, MOST_SENDS, 1, 4, 1])  # of the variables that stand for `_Unknowns`


class _Unknowns(NamedTuple):
    """By class and network, for one flow."""

    sends: Floats  # the probability of an attempt after a slot
    mpdus: Floats  # the mean size of its frames
    variance: Floats  # of that
    at_once: Floats  # the share of its attempts that follow the last with no slot between; none under EDCA
    counting: Floats  # the share of slots in which its sender has a packet
    waiting: Floats  # the share of time in which it has one itself, if it is a downlink
    requests: Floats  # the share of its attempts that are BlockAckReqs,
    slow: Floats  # and of the others that are slow frames
    more_requests: Floats  # log(1 + those that expiry adds to a downlink flow's cycle) / LOG_SCALE
    unstalled: Floats  # the share of lost MPDUs that expire, and so do not stall the Block Ack window

    def variables(self, bss: BssTable) -> Floats:
        logarithms = -np.log(self.sends.clip(LEAST_SENDS, 1)), np.log(self.mpdus.clip(1, bss.mpdus))
        scaled = np.divide([*logarithms, self.variance / self.mpdus**2], LOG_SCALE)
        return np.array([*scaled, *self[3:]])

    @classmethod
    def of(cls, bss: BssTable, variables: Floats) -> "_Unknowns":
        sends, mpdus = np.exp(-LOG_SCALE * variables[0]), np.exp(LOG_SCALE * variables[1]).clip(1, bss.mpdus)
        # Nobody sends more often than its first window allows. Else sending in every slot is a solution.
        sends = sends / np.maximum(bss.of_contender(sends) / np.minimum(2 / (bss.cw_min + 1), MOST_SENDS), 1)
        return cls(sends, mpdus, variables[2] * LOG_SCALE * mpdus**2, *variables[3:])


def rates(bss: BssTable, jammed: bool) -> Rates:
    """Where there are two solutions: that reached from empty queues, or from full ones if `jammed`."""
    problem = Problem(_update, HIGHEST[:, None, None], steps=STEPS)
    zeros, busy = np.zeros_like(bss.count), ~bss.loaded | jammed
    backlogged = _first_sends(bss) / bss.of_contender(zeros + 1).clip(1)
    sends = np.where(busy, backlogged, demand_per_ns(bss) * bss.slot_ns)
    mpdus, waiting = np.where(busy, bss.backlog_mpdus, 1), np.where(busy, bss.downlink, 0)
    counting = np.where(busy, 1.0, 0)
    variables = _Unknowns(sends, mpdus, zeros, zeros, counting, waiting, *[zeros] * 4).variables(bss)
    if jammed and bss.loaded.any():
        variables = fixed_point(problem, bss.saturated(), variables).state
    variables, settled = fixed_point(problem, bss, variables)
    return _Iteration(bss, _Unknowns.of(bss, variables)).rates(settled.astype(float))


def _update(bss: BssTable, variables: Floats) -> Floats:
    return _Iteration(bss, _Unknowns.of(bss, variables)).next_state().variables(bss)


def _first_sends(bss: BssTable) -> Floats:
    return np.asarray(1 / (bss.cw_min / 2 + 1))


class _Iteration:
    """Once round the circle: from attempts to collisions, to the time between successes, to queues."""

    def __init__(self, bss: BssTable, state: _Unknowns) -> None:
        self._bss, self._state = bss, state
        frames = data = FrameSizes.of(bss, state.mpdus, state.variance, state.slow)
        if bss.requests.any():
            request = np.zeros_like(bss.count), bss.request_first_ns, bss.request_ns, bss.request_capture_db
            frames = data.mixed(state.requests, *request)
        self._exchange_ns = exchange_ns = frames.mean(frames.success_ns) + bss.difs_ns
        square = frames.mean((frames.success_ns + bss.difs_ns) ** 2)
        bunched, spare, piled_ns = self._bursts(square)
        self._slot = met = slot(bss, state.sends, frames, bunched)

        # Per slot: attempts that overlap no other, and those that get through in spite of one.
        self._tries = tries = state.sends / (1 - state.at_once)
        self._lone = tries - state.sends * met.overlaps
        self._captured = state.sends * (met.overlaps - met.collides)
        first_ns = frames.mean(frames.first_ns) + bss.collision_gap_ns
        lone_ns = self._lone * exchange_ns + self._captured * (exchange_ns - first_ns)
        self._idle = np.where(bss.edca, 1 - met.busy, 1)
        self._slot_ns = bss.slot_ns * self._idle + total(bss.count * lone_ns) + met.collision_ns

        collision_ns = np.maximum(ratio(met.collision_ns, met.collisions), first_ns)
        collided = state.sends * met.collides

        def of_others(success: Floats | float, collision: Floats | float, everybody: Floats) -> Floats:
            own = bss.of_contender((tries - collided) * success + collided * collision)
            return np.maximum(everybody - own, 0)

        idle_ns, heard = bss.slot_ns * self._idle, bss.rivals * (state.sends * square)
        all_squares = total(bss.count * self._lone * square) + met.collision_square
        medium = SeenSlot(
            idle_ns=idle_ns,
            busy=of_others(1, 1, total(bss.count * self._lone) + met.collisions),
            busy_ns=of_others(exchange_ns, collision_ns, self._slot_ns - idle_ns),
            square=of_others(square, collision_ns**2, all_squares),
            spare=spare,
            piled_ns=piled_ns,
            collision_ns=collision_ns,
            backlogged=ratio(heard * state.counting, total(heard)[:, None]),
            winner_ns=self._winner_ns(),
            counting=state.counting,
        )
        more_requests = np.expm1(LOG_SCALE * state.more_requests)
        self._service = service = BatchService(bss, met, medium, data, state.waiting, more_requests)
        self._yield = (1 - data.resent) * data.mean(data.mpdus) / state.mpdus  # packets for each of `mpdus`
        self._backlog_mpdus = bss.backlog_mpdus + state.unstalled * (bss.mpdus - bss.backlog_mpdus)
        most = np.maximum(self._backlog_mpdus * self._yield, 1)
        self._queue, self._rests = service.queue(most)
        self._more_requests = self._unstalled = np.zeros_like(most)
        if bss.expires.any():
            self._expiry = Expiry(bss, service, self._queue, most)
            self._more_requests, self._unstalled = self._expiry.requests, self._expiry.unstalled

        # Per success of a DATA frame.
        self._cycle_ns = self._queue.cycle_ns + self._more_requests * service.request_ns
        self._answers = service.answers + self._more_requests
        self._attempts = service.runs.attempts * self._answers
        self._data_attempts = np.minimum(service.runs.data_attempts * service.answers, self._attempts)
        self._requests = np.where(bss.requests, 1 - self._data_attempts / self._attempts, 0)

    def _slow(self) -> Floats:
        """Ideal's rate falls after a request that was captured; without an agreement, after a drop."""
        service, collides = self._service, self._slot.collides_by_size[-1]
        captured = ratio(self._slot.overlaps - collides, 1 - collides)
        dropped = service.dropped / (1 + service.dropped)
        slow = np.where(self._bss.ack_window, captured * (1 - 1 / self._answers), dropped)
        return np.where(self._bss.slow_ns > 0, slow, 0)

    def _bursts(self, square: Floats) -> tuple[Floats, Floats, Floats]:
        """Packets that arrive while the medium is busy contend together, as in one M/G/1 queue.

        Returns the rivals that this adds to an attempt, and `SeenSlot`'s `spare` and `piled_ns`.
        """
        bss, state = self._bss, self._state
        attempts, resting = bss.count * state.sends, 1 - state.counting
        slot_ns = bss.slot_ns + total(attempts * self._exchange_ns)
        others = total(bss.rivals * (state.sends * self._exchange_ns * resting)) / slot_ns
        spare = 1 - others
        demand = demand_per_ns(bss)
        whole = bss.of_contender(demand)
        woken = -np.expm1(-whole * total(attempts * square) / (2 * slot_ns * spare)) * ratio(demand, whole)
        goes_on = np.minimum(bss.of_contender(state.sends * self._exchange_ns) / slot_ns / spare, 1)
        piled_ns = resting * goes_on * self._exchange_ns * others / spare
        return resting * total(bss.rivals * (_first_sends(bss) * resting * woken)), spare, piled_ns

    def _winner_ns(self) -> Floats:
        """Who has just sent starts afresh: at its first stage's pace, less a third of an attempt."""
        bss, state = self._bss, self._state
        slots, whole = (bss.cw_min / 2 + 1)[:, None], bss.of_contender(state.sends)
        fresh = _first_sends(bss) * slots
        more = state.counting * (fresh - np.minimum(fresh / 2, 1 / 3)) - whole * slots
        heard = bss.rivals * (state.sends * self._exchange_ns)
        return np.asarray(ratio(total(heard * np.minimum(more, 1) * self._exchange_ns), total(heard)))

    def next_state(self) -> _Unknowns:
        bss, state, runs, queue, rests = self._bss, self._state, self._service.runs, self._queue, self._rests
        per_slot = self._slot_ns / self._cycle_ns
        sends = per_slot * self._attempts * (1 - runs.at_once)
        mpdus = ratio(queue.packets, self._yield).clip(1, self._backlog_mpdus)
        # A window that stalls makes sizes vary about half as much as they can.
        most = self._backlog_mpdus
        stalls = (most - 1) * (bss.mpdus - most) / 2 * (mpdus / most) ** 2
        variance = np.minimum(queue.variance, (mpdus - 1) * (most - mpdus)) + stalls
        counting = bss.of_contender(per_slot * (runs.slots * self._answers - rests.spared_slots)).clip(0, 1)
        waiting = np.where(bss.downlink, (1 - rests.empty_ns / self._cycle_ns).clip(0, 1), 0)

        # More time per slot brings more packets per slot, and those take time: leap to where that would end.
        keeps_up = queue.utilisation < 1
        growing = np.where(keeps_up, (1 - rests.chance) * (1 - mpdus / most) ** 0.25, 0)
        share = bss.count * state.sends * self._exchange_ns
        share = share * ratio(1 - bss.slot_ns / self._slot_ns, total(share))
        payload = (1 - state.requests) * state.mpdus * bss.mpdu_ns / self._exchange_ns
        more_often = np.where(keeps_up, (1 - growing) * (1 - counting), 0)
        gain = total(share * (more_often + growing * payload)).clip(0, 1 - 1 / MOST_GAIN)
        more_sends = np.log(ratio(sends, state.sends).clip(EPSILON))
        step = total(share * (more_sends + payload * np.log(mpdus / state.mpdus)))
        leap = (step * gain / (1 - gain)).clip(-LONGEST_LEAP, LONGEST_LEAP)
        larger = np.exp(leap * growing)
        sends *= np.exp(leap * more_often)
        shares = runs.at_once, counting, waiting, self._requests, self._slow()
        expiry = bss.downlink * np.log1p(self._more_requests) / LOG_SCALE, self._unstalled
        return _Unknowns(sends, mpdus * larger, variance * larger**2, *shares, *expiry)

    def rates(self, settled: Floats) -> Rates:
        bss, service, queue, met = self._bss, self._service, self._queue, self._slot
        frames, succeeded = service.frames, 1 / self._cycle_ns
        delivered = np.minimum(queue.packets * succeeded, demand_per_ns(bss) * (1 - service.runs.drop))
        success_ns, answered = frames.mean(frames.success_ns), succeeded * (self._answers - 1)
        airtime = succeeded * success_ns + answered * bss.request_ns
        # Most packets are in large frames, and one that an A-MPDU loses waits for the next.
        flight_ns = frames.mean(frames.mpdus * frames.success_ns) / frames.mean(frames.mpdus)
        resent_ns = ratio(frames.resent, 1 - frames.resent) * (1 - self._unstalled) * service.backlogged_ns
        waited_ns, access_ns = ratio(queue.waited_ns, queue.packets), service.access_ns()
        expired = np.zeros_like(delivered)
        if bss.expires.any():
            served, entering, _ = self._expiry.flow(self._cycle_ns)
            waited_ns, expired = self._expiry.waited_ns(waited_ns), entering - served
            access_ns *= self._expiry.head_share(self._cycle_ns, served / entering)
        delay_ns = np.minimum(waited_ns + resent_ns, bss.lifetime_ns) + flight_ns
        delay_ns = np.minimum(delay_ns, ratio(bss.queue_packets, delivered + service.dropped * succeeded))
        rested_ns = np.clip(access_ns - self._rests.spared_ns, frames.success_ns[0], delay_ns)
        access_ns = np.where(bss.loaded, rested_ns, access_ns)

        of_data = self._data_attempts
        sent = ratio(delivered * of_data, 1 - frames.resent)
        expired = np.where(bss.loaded, expired, np.clip(sent - delivered, 0, expired))
        errors = (self._lone + self._captured) * (1 - self._requests) * frames.lost / self._slot_ns
        failures, first_ns = succeeded * (self._attempts - self._answers), frames.mean(frames.first_ns)
        data_end_ns = success_ns - bss.success_ns + bss.data_end_ns
        failed_data_ns = succeeded * (of_data - 1) * first_ns + errors * (data_end_ns - first_ns)
        failed_requests_ns = (failures - succeeded * (of_data - 1)) * bss.request_first_ns
        captures = total(bss.count * self._captured)
        spoilt = ratio(np.maximum(met.collisions - captures, 0), met.collisions) / self._slot_ns
        # Frames grow only by the time that they do not fill themselves.
        sending = bss.count * self._tries
        loaded = np.where(bss.loaded, sending * (1 - self._requests), 0)
        payload_ns = total(loaded * self._state.mpdus * bss.mpdu_ns)
        payloads = ratio(payload_ns, total(sending * self._exchange_ns))
        payloads *= 1 - self._idle * bss.slot_ns / self._slot_ns
        return Rates(
            delivered=delivered,
            succeeded=np.minimum(succeeded, delivered) + answered,
            failed=failures,
            sent=sent,
            retry_drops=service.dropped * delivered,
            requests=succeeded * self._attempts * self._requests,
            expired=expired,
            rate_mbps=bss.rate_mbps - self._state.slow * (bss.rate_mbps - bss.slow_rate_mbps),
            width_mhz=bss.width_mhz,
            failure_ns=ratio(failed_data_ns + failed_requests_ns, failures) + bss.timeout_ns,
            airtime=airtime,
            access_ns=access_ns,
            delay_ns=delay_ns,
            held=delivered * (1 + service.dropped) * delay_ns + expired * bss.lifetime_ns,
            utilisation=queue.utilisation,
            variation=service.variation * queue.packets,
            build_up=np.maximum(queue.packets * (1 + service.variation) / 2 * (1 - payloads), 1),
            collisions=met.collisions * spoilt,
            frame_errors=total(bss.count * errors),
            idle_slots=self._idle / self._slot_ns,
            success_share=total(bss.count * airtime),
            collision_share=np.maximum(met.collision_ns - met.collisions * bss.collision_gap_ns, 0) * spoilt,
            error_share=total(bss.count * errors * data_end_ns),
            captured=ratio(captures, captures + total(bss.count * self._lone)),
            settled=settled,
        )
