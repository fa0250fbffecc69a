"""What each network did with the channel: its airtime by outcome, why its frames were lost, and the time
that others took.
"""

from math import inf

from dcfsim.core import ChannelTally, Ints
from dcfsim.mac.attempts import SUCCESS, Outcome
from dcfsim.packet.frames.masks import Sums, first_bits, nodes_of
from dcfsim.packet.frames.radios import Radios
from dcfsim.packet.frames.signals import Signal

NEGLIGIBLE = 0.1  # of the noise: a frame that is weaker takes less than 0.5 dB, and is not blamed
# Looking a member up in its enum is slow.
_COLLISION, _HIDDEN, _INTERFERENCE = Outcome.COLLISION, Outcome.HIDDEN, Outcome.INTERFERENCE
_WEAK_SIGNAL = Outcome.WEAK_SIGNAL
_ERRORS = Outcome.FRAME_ERROR, Outcome.WEAK_SIGNAL


def cause_of_loss(frame: Signal, addressee: int, radios: Radios, network: list[int], slot_ns: int) -> Outcome:
    """The frame is on the air, or has just ended. `network` is by node."""
    reception, curve, sender = radios.reception, frame.format.body_curve, frame.sender
    powers = reception.powers
    if not powers.in_range(frame.emitter, curve) & (1 << addressee):
        return _WEAK_SIGNAL
    least_mw = strongest_mw = NEGLIGIBLE * curve.noise_mw
    outcome, band, is_wide = _WEAK_SIGNAL, powers.bands[frame.emitter], frame.format.mode.width_mhz >= 40
    for emitter in nodes_of(reception.senders_during(frame.start_ns, frame.end_ns) & ~(1 << frame.emitter)):
        other = emitter % powers.node_count
        if other == addressee:
            power_mw = inf
        elif is_wide and powers.bands[emitter] & band:
            power_mw = powers.per_channel_mw[emitter].item(addressee)
        else:
            power_mw = powers.received_mw.item(emitter, addressee)
        if power_mw > least_mw and other != sender:
            rival = radios.latest[other]
            in_same_slot = abs(rival.attempt_ns - frame.attempt_ns) < slot_ns
            if in_same_slot and powers.audiences[emitter - other + rival.holder] & (1 << frame.holder):
                return _COLLISION
            if power_mw > strongest_mw:
                strongest_mw = power_mw
                outcome = _HIDDEN if network[other] == network[sender] else _INTERFERENCE
    return outcome


class NeighbourTime:
    """For how long each access point has sensed frames while its own network had no exchange under way."""

    def __init__(self, access_points: int) -> None:
        self._quiet = first_bits(access_points)  # the access points whose network has none
        self._sensing = 0
        self._sums_ns = Sums(access_points)

    def open(self, network: int) -> None:
        self._quiet -= 1 << network

    def close(self, network: int) -> None:
        self._quiet |= 1 << network

    def update(self, busy: int, now_ns: int) -> None:
        sensing = busy & self._quiet
        if sensing != self._sensing:
            if ending := self._sensing & ~sensing:
                self._sums_ns.add(ending, now_ns)
            if starting := sensing & ~self._sensing:
                self._sums_ns.add(starting, -now_ns)
            self._sensing = sensing

    def totals_ns(self, now_ns: int) -> Ints:
        totals_ns = self._sums_ns.totals()
        for access_point in nodes_of(self._sensing):
            totals_ns[access_point] += now_ns
        return totals_ns


class Airtime:
    """One network's, since its medium was made.

    A busy period lasts while any of its exchanges is under way, from its first frame to the end of its last.
    Where they overlap, successes count first, then errors, and the rest is collision.
    """

    def __init__(self, neighbours: NeighbourTime, network: int) -> None:
        self._neighbours, self._network = neighbours, network
        self._under_way = 0
        self._collisions = self._frame_errors = self._hidden_losses = 0
        self._busy_ns = self._success_ns = self._error_ns = 0
        # Of the busy period:
        self._since_ns = self._latest_ns = 0  # when it began, and its latest exchange
        self._successes_ns = self._errors_ns = 0
        self._collided = False

    def open(self, now_ns: int) -> None:
        if not self._under_way:
            self._since_ns, self._collided = now_ns, False
            self._neighbours.open(self._network)
        self._under_way += 1
        self._latest_ns = now_ns

    def close(self, outcome: Outcome, start_ns: int, now_ns: int) -> None:
        if outcome is SUCCESS:
            self._successes_ns += now_ns - start_ns
        elif outcome in _ERRORS:
            self._errors_ns += now_ns - start_ns
        elif not self._collided:
            self._collisions += 1
            self._collided = True
        self._under_way -= 1
        if not self._under_way:
            self._neighbours.close(self._network)
            busy_ns = now_ns - self._since_ns
            self._busy_ns += busy_ns
            self._success_ns += self._successes_ns
            if self._errors_ns:
                self._error_ns += min(self._errors_ns, busy_ns - self._successes_ns)
            self._successes_ns = self._errors_ns = 0

    def add_undisturbed(self, success_ns: int) -> None:
        """A whole exchange, in place of `open` and `close`."""
        self._busy_ns += success_ns
        self._success_ns += success_ns

    def count_failure(self, outcome: Outcome) -> None:
        """When the sender gives up, so in the same step as the flow's tallies and the log."""
        if outcome in _ERRORS:
            self._frame_errors += 1
        elif outcome is _HIDDEN:
            self._hidden_losses += 1

    def totals(self, now_ns: int) -> dict[ChannelTally, int]:
        """An exchange under way counts as a success for now, if it has been alone."""
        busy_ns = now_ns - self._since_ns if self._under_way else 0
        alone = self._under_way == 1 and self._latest_ns == self._since_ns and not self._collided
        success_ns = busy_ns if alone else self._successes_ns
        error_ns = self._error_ns + min(self._errors_ns, busy_ns - success_ns)
        success_ns += self._success_ns
        return {
            ChannelTally.COLLISIONS: self._collisions,
            ChannelTally.FRAME_ERRORS: self._frame_errors,
            ChannelTally.SUCCESS_NS: success_ns,
            ChannelTally.COLLISION_NS: self._busy_ns + busy_ns - success_ns - error_ns,
            ChannelTally.ERROR_NS: error_ns,
            ChannelTally.HIDDEN_LOSSES: self._hidden_losses,
        }
