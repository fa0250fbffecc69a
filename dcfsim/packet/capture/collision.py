"""Who receives what when frames collide, by the same powers and error curves as single frames.

The frames are taken to start together, and bystanders get the likelier outcome in place of a draw.
"""

from collections.abc import Iterator
from math import log10

from dcfsim.mac.edcaf import Edcaf
from dcfsim.packet.frames.air import Air, Powers
from dcfsim.packet.frames.reception import intact_mpdus
from dcfsim.packet.frames.signals import Formats
from dcfsim.scenario.schema import Scenario


class Collision:
    """The latest one of a network. Each sender has its `attempt`, and the `end_ns` of its frame."""

    _powers: Powers
    _air: Air

    def __init__(self, scenario: Scenario, node_of: dict[int, int], draws: Iterator[float]) -> None:
        self._node_of, self._draws = node_of, draws
        self._timing = scenario.phy.link.timing
        self._formats = Formats(scenario)
        self._senders: dict[Edcaf, int] = {}  # with their nodes
        self.winner: Edcaf | None = None
        self.arrived = 0  # the set of the winner's MPDUs that did

    def settle(self, senders: list[Edcaf], powers: Powers) -> Edcaf | None:
        """The sender of which anything arrives. There is at most one, as the access point is party to all."""
        node_of, limit_mw, sending = self._node_of, powers.lock_limit_mw, 0
        self._senders, self.winner, self._powers = {}, None, powers
        for sender in senders:
            self._senders[sender] = node = node_of[sender.node.index]
            sending |= 1 << node
        self._air = air = powers.air(sending)
        for sender, node in self._senders.items():
            receiver = node_of[sender.queue.receiver]
            if air.at_mw[receiver] <= limit_mw.item(node, receiver) and not sending & (1 << receiver):
                if len(senders) > 1:  # otherwise `damages_alone` has drawn
                    self.arrived = self._receive(sender, 0, node, receiver)
                if self.arrived:
                    self.winner = sender
                    break
        return self.winner

    def damages_alone(self, sender: Edcaf, powers: Powers) -> bool:
        """Whether noise takes any MPDU of the sender's frame. If so, `settle` follows."""
        attempt = sender.attempt
        if not attempt.mpdus:
            return False
        data = attempt.exchange.frames[0]
        curve, body_ns = self._formats.of(data.mode).body_curve, data.end_ns - data.mode.preamble_ns
        signal_mw = powers.received_mw.item(
            self._node_of[sender.node.index], self._node_of[attempt.queue.receiver]
        )
        if signal_mw > curve.noise_mw * curve.edges.item(-1):
            return False
        chunks = [(signal_mw / curve.noise_mw, body_ns)]
        self.arrived = intact_mpdus(curve, chunks, attempt.mpdus, body_ns / attempt.mpdus, self._draws)
        return self.arrived.bit_count() < attempt.mpdus

    def last_sinr_db(self, winner: Edcaf) -> float:
        """In the last nanosecond of its frame."""
        receiver, received_mw = self._node_of[winner.queue.receiver], self._powers.received_mw
        signal_mw = received_mw.item(self._senders[winner], receiver)
        lasting = [node for sender, node in self._senders.items() if sender.end_ns >= winner.end_ns]
        total_mw = sum([received_mw.item(node, receiver) for node in lasting])
        noise_mw = self._formats.of(winner.attempt.exchange.frames[0].mode).body_curve.noise_mw
        return 10 * log10(signal_mw / (total_mw - signal_mw + noise_mw))

    def hears_response(self, winner: Edcaf) -> bool:
        """While longer frames are still on the air."""
        node, responder, powers = self._senders[winner], self._node_of[winner.queue.receiver], self._powers
        detected_ns = winner.end_ns + self._timing.sifs_ns + self._timing.sense_ns
        others = [other for sender, other in self._senders.items() if sender.end_ns >= detected_ns]
        total_mw = sum([powers.received_mw.item(other, node) for other in (responder, *others)])
        locks = total_mw <= powers.lock_limit_mw.item(responder, node)
        return locks and bool(self._receive(winner, 1, responder, node))

    def bystanders(self, sender: Edcaf) -> tuple[int, int]:
        """Of the nodes that lock on to the sender's frame: those that set a NAV, and those that lose it."""
        air: Air | None = self._air
        locked = self._powers.lockers(self._senders[sender], self._air) & ~self._air.senders
        if not locked:
            return 0, 0
        if sender.attempt.mpdus > 1:  # one MPDU is enough, and the last may have the air to itself
            alone_ns = sender.end_ns - sender.attempt.exchange.first_ns // sender.attempt.mpdus
            if all(other.end_ns <= alone_ns for other in self._senders if other is not sender):
                air = None
        addressee = 1 << self._node_of[sender.queue.receiver]
        decoded = locked & self.decoders(sender, self._powers, air) & ~addressee
        garbled = locked & ~decoded
        if sender is self.winner:
            garbled &= ~addressee
        return decoded, garbled

    def decoders(self, sender: Edcaf, powers: Powers, air: Air | None = None) -> int:
        """The nodes that are likely to decode the sender's frame in this air, or if it is alone."""
        mode, node = sender.attempt.exchange.frames[0].mode, self._node_of[sender.node.index]
        curve = self._formats.of(mode).body_curve
        return powers.likely_decoders(node, air or powers.air(1 << node), curve, mode.rate_mbps)

    def _receive(self, holder: Edcaf, number: int, sender: int, receiver: int) -> int:
        """The set of MPDUs that arrive, of the frame with this `number` in the holder's exchange."""
        frame, received_mw = holder.attempt.exchange.frames[number], self._powers.received_mw
        curve = self._formats.of(frame.mode).body_curve
        from_ns = holder.start_ns + frame.start_ns + frame.mode.preamble_ns
        body_ns = holder.start_ns + frame.end_ns - from_ns
        signal_mw, disturbance_mw = received_mw.item(sender, receiver), curve.noise_mw
        chunks = [(signal_mw / disturbance_mw, body_ns)]
        ends = [
            (other.end_ns - from_ns, node) for other, node in self._senders.items() if other is not holder
        ]
        for until_ns, node in sorted(ends, reverse=True):
            if until_ns > 0:
                disturbance_mw += received_mw.item(node, receiver)
                chunks.append((signal_mw / disturbance_mw, until_ns))
        count = holder.attempt.mpdus if frame.kind == "DATA" else 1
        return intact_mpdus(curve, reversed(chunks), count, body_ns / count, self._draws)
