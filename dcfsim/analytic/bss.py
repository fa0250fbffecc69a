"""What the model is given: many networks side by side, each a few classes of like flows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from dcfsim.analytic.arrays import EPSILON, ByNetwork, total
from dcfsim.core import Bools, Floats, Ints
from dcfsim.mac.exchange import NEVER_NS
from dcfsim.scenario.limits import MAX_CW

# A window of 0 never counts a slot, and the model counts per slot: it takes that window as a limit.
LEAST_CW = 1e-6
LONGEST_RUN = 20  # longer runs, which need a window of 0, change little but make the fixed point stiff
MOST_ROUNDS = 40  # that one MPDU of an A-MPDU is taken to need
FEW_LEFT = 0.05  # senders, at which back-to-back rounds are taken to end
MANY_ROUNDS, MANY_RETRIES = 2, 16  # networks with more are solved apart, as their arrays are larger


@dataclass(frozen=True, eq=False)
class BssTable(ByNetwork):
    """A class is `count` flows that are alike in every other field. Missing classes have a count of 0."""

    # By class and network. Times are those of the largest frame.
    first_ns: Floats  # the frame that can collide
    data_end_ns: Floats
    success_ns: Floats
    mpdus: Floats
    mpdu_ns: Floats  # by which a frame is shorter for each MPDU less
    ack_window: Floats  # 0 without a Block Ack agreement, and so with a retry limit
    packet_bits: Floats
    rate_mbps: Floats
    width_mhz: Floats
    timeout_ns: Floats
    request_first_ns: Floats  # of a BlockAckReq's exchange, as is the next
    request_ns: Floats
    error_rate: Floats
    arrivals_per_ns: Floats  # infinite if saturated
    queue_packets: Floats
    downlink: Floats  # 1 if the access point sends them all, else 0
    count: Floats
    power_db: Floats  # at the access point; of a downlink, above that of some station at the receiver
    spread_db: Floats  # the standard deviation of that
    capture_db: Floats  # the SINR that an attempt needs
    request_capture_db: Floats
    slow_capture_db: Floats  # of a slow frame: one at the rate that Ideal falls to after a collision
    locks_on_two: Floats  # the probability that its sender locks on to one of two others that collide
    locks_on_four: Floats
    slow_rate_mbps: Floats
    slow_mpdus: Floats
    slow_ns: Floats  # how much longer each of them takes; 0 if the rate never falls
    cw_min: Floats
    cw_max: Floats
    # By network.
    slot_ns: Floats
    sense_ns: Floats
    difs_ns: Floats  # or AIFS
    collision_gap_ns: Floats  # from the end of a collision to the bystanders' first slot
    pause_ns: Floats  # how much longer a collider waits, from its own frame's end
    retry_limit: Floats
    lifetime_ns: Floats  # NEVER_NS for none
    edca: Floats  # 1 or 0, as are the next two
    block_ack_request: Floats
    oldest_first: Floats
    eifs_slots: Floats  # how much longer a bystander waits if it has locked on; 0 if all powers are equal

    def saturated(self) -> Self:
        return replace(self, arrivals_per_ns=np.full_like(self.count, np.inf))

    def all_flows(self, holds: Bools) -> Bools:
        """By network: whether it holds for all classes that are there."""
        return (holds | (self.count == 0)).all(axis=0)  # type: ignore[no-any-return]

    def any_flow(self, holds: Bools) -> Bools:
        return ~self.all_flows(~holds)

    def times_ns(self, mpdus: Floats, slower_ns: Floats | float = 0) -> tuple[Floats, Floats]:
        """`first_ns` and `success_ns` with so many MPDUs. An RTS does not depend on them."""
        less_ns = (self.mpdus - mpdus) * self.mpdu_ns - mpdus * slower_ns
        first_ns = np.where(self.has_rts, self.first_ns, self.first_ns - less_ns)
        return first_ns, self.success_ns - less_ns

    def burst(self, cw: Floats) -> Floats:
        """The stations that would send in a slot, were all backlogged at this window."""
        return total(self.stations * 2 / (cw + 1))

    def of_contender(self, values: Floats) -> Floats:
        """From values by flow, the sum over all flows of each flow's sender."""
        if not self.downlink.any():
            return values
        return np.where(self.downlink, total(self.downlink_flows * values), values)

    def of_other_flows(self, values: Floats) -> Floats:
        """The same without the flow's own: 0 but for a downlink."""
        return np.maximum(self.of_contender(values) - values, 0)

    def chunks(self, cells: int = 4096) -> Iterator[tuple[Ints, Self]]:
        """Networks of like shape together: the arrays then fit the cache and hold little padding."""
        classes = np.where(self.count, np.arange(1, len(self.count) + 1)[:, None], 1).max(axis=0, initial=1)
        order = np.lexsort((-classes, self.rounds > MANY_ROUNDS, self.retry_limit > MANY_RETRIES))
        start = 0
        while start < len(order):
            networks = order[start : start + max(1, cells // classes[order[start]])]
            part, used = self.take(networks), classes[networks].max()
            yield networks, replace(part, **{name: getattr(part, name)[:used] for name in BY_CLASS})
            start += len(networks)

    @cached_property
    def classes(self) -> Ints:
        return (self.count > 0).sum(axis=0)  # type: ignore[no-any-return]

    @cached_property
    def loaded(self) -> Bools:
        return np.isfinite(self.arrivals_per_ns) & (self.count > 0)

    @cached_property
    def stations(self) -> Floats:
        return np.where(self.downlink, 0, self.count)

    @cached_property
    def downlink_flows(self) -> Floats:
        return self.count - self.stations

    @cached_property
    def senders(self) -> Floats:
        """By network: the stations that contend, and the access point if it does."""
        return total(self.stations) + np.minimum(total(self.downlink_flows), 1)

    @cached_property
    def has_rts(self) -> Bools:
        return self.first_ns < self.data_end_ns

    @cached_property
    def positioned(self) -> Bools:
        return self.eifs_slots > 0

    @cached_property
    def aggregates(self) -> Bools:
        return self.any_flow(self.mpdus > 1)

    @cached_property
    def fixed_window(self) -> Bools:
        return self.all_flows(self.cw_min == self.cw_max)

    @cached_property
    def least_cw(self) -> Floats:
        return np.asarray(np.where(self.count, self.cw_min, MAX_CW).min(axis=0))

    @cached_property
    def edca_model(self) -> Bools:
        """By network: whether it takes the model of EDCA, the only one with powers, lifetimes and Ideal."""
        return (self.edca > 0) | self.positioned | self.expires | self.slows

    @cached_property
    def expires(self) -> Bools:
        return self.lifetime_ns < NEVER_NS

    @cached_property
    def requests(self) -> Bools:
        return self.any_flow(self.ack_window > 0) & ((self.block_ack_request > 0) | self.expires)

    @cached_property
    def slows(self) -> Bools:
        return self.any_flow(self.slow_ns > 0)

    def variants(self, among: Bools) -> Iterator[Ints]:
        """Networks whose equations have the same terms. A term that one lacks would change its rounding."""
        loaded = self.any_flow(self.loaded)
        has = self.edca_model, self.positioned, self.expires, loaded, self.requests, self.slows
        terms = np.packbits(has, 0)[0]
        return (np.flatnonzero(among & (terms == each)) for each in np.unique(terms[among]))

    @cached_property
    def rivals(self) -> Floats:
        """[i, j]: how many flows of class j have another sender than a flow of class i."""
        others = np.maximum(self.count - np.eye(len(self.count))[..., None], 0)
        return np.where(np.logical_and(self.downlink, self.downlink[:, None]), 0, others)

    @cached_property
    def backlog_mpdus(self) -> Floats:
        """The mean size of a frame from a long queue.

        The Block Ack window does not move past a lost MPDU. So it advances by its length in about as many
        rounds as the unluckiest of one round's new MPDUs needs.
        """
        mpdus, intact = self.mpdus, np.maximum(1 - self.error_rate, EPSILON)
        if ((mpdus > 1) & (self.error_rate > 0)).any():
            through = 1 - self.error_rate ** np.arange(MOST_ROUNDS)[:, None, None]
            for _ in range(3):
                rounds = total(1 - through ** (mpdus * intact), 0)
                mpdus = (self.ack_window / rounds / intact).clip(1, self.mpdus)
        return mpdus

    @cached_property
    def stages(self) -> Floats:
        """The failures after which the window starts over."""
        return np.where(self.edca, self.retry_limit + 1, self.retry_limit)

    @cached_property
    def pause_slots(self) -> Floats:
        """Rounded where the paused stations' slots begin too near the others' to be told apart."""
        slots = self.pause_ns / self.slot_ns
        return np.where(np.abs(slots - slots.round()) * self.slot_ns <= self.sense_ns, slots.round(), slots)

    @cached_property
    def stage_used(self) -> Bools:
        """By attempt of a packet: whether the retry limit allows it."""
        return np.arange(max(self.stages.max(), 2))[:, None, None] < self.stages

    @cached_property
    def stage_cw(self) -> Floats:
        doubling = np.exp2(np.minimum(np.arange(len(self.stage_used))[:, None, None], self.stages - 1))
        return np.asarray(np.minimum((self.cw_min + 1) * doubling - 1, self.cw_max).clip(LEAST_CW))

    @cached_property
    def stage_at_once(self) -> Floats:
        return np.where(self.edca, 0, 1 / (self.stage_cw + 1))

    @cached_property
    def in_lockstep(self) -> Bools:
        """Those that only ever draw 0, if there are several: they never fall out of step."""
        always_zero = self.stage_cw[-1] < 1
        return np.asarray(always_zero & (total(np.where(always_zero, self.count, 0)) > 1))

    @cached_property
    def most_repeats(self) -> Floats:
        """How surely a packet can follow the last at once: a run of them ends when the queue is empty."""
        run = np.minimum(self.queue_packets, LONGEST_RUN)
        return np.where(self.in_lockstep, 0, np.where(self.loaded, 1 - 1 / run, 1))

    @cached_property
    def least_window(self) -> Floats:
        """The number of values that a counter is drawn from, at least 2."""
        return np.maximum(self.least_cw + 1, 2)

    @cached_property
    def rounds(self) -> Floats:
        """Back-to-back rounds until hardly anybody is left, each thinning the last by the window."""
        senders = total(self.count * 2 / np.maximum(self.cw_min + 1, 2))
        return np.asarray(1 + np.ceil(np.log(np.maximum(senders / FEW_LEFT, 1)) / np.log(self.least_window)))

    @cached_property
    def outlasts(self) -> Floats:
        """[i, j]: the share of its pause that class i spends waiting for class j's frame to end anyway."""
        longer_ns = self.first_ns[None] - self.first_ns[:, None]
        return np.clip(longer_ns / np.maximum(self.pause_ns, 1), 0, 1)

    def over_longer(self, values: Floats) -> Floats:
        """For each class, the sum over those with longer frames; equal ones count in one direction."""
        longer = np.zeros_like(values)
        if len(self.count) == 1:
            return longer
        flat, (longest_first, ranks) = (*values.shape[:-2], -1), self._by_length
        in_order = values.reshape(flat).take(longest_first, axis=-1)
        for class_ in range(1, len(self.count)):
            np.add(longer[..., class_ - 1, :], in_order[..., class_ - 1, :], out=longer[..., class_, :])
        return longer.reshape(flat).take(ranks, axis=-1)

    @cached_property
    def _by_length(self) -> tuple[Ints, Ints]:
        """Indices into the flattened (class, network) axes that put the longest first, and that undo it."""
        networks = self.count.shape[1]
        order = np.argsort(-self.first_ns, axis=0, kind="stable") * networks + np.arange(networks)
        return order, np.argsort(order, axis=None).reshape(order.shape)


_FIELDS = tuple(BssTable.__dataclass_fields__)
BY_CLASS = _FIELDS[: _FIELDS.index("slot_ns")]
