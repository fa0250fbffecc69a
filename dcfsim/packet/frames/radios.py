"""What each node's radio is doing: sending, locked on to a frame (rule 2), or sensing power (rule 5)."""

from math import log10
from typing import NamedTuple

import numpy as np

from dcfsim.packet.frames.air import Air
from dcfsim.packet.frames.deferrals import BUSY, EIFS, Deferrals
from dcfsim.packet.frames.masks import EVERYBODY, nodes_of
from dcfsim.packet.frames.reception import Reception
from dcfsim.phy.error_curves import LOCK_SINR_DB, ErrorCurve, error_curve, header
from dcfsim.phy.modes import Mode
from dcfsim.phy.timing import Timing
from dcfsim.scenario.schema import Scenario


class Format(NamedTuple):
    """Where a frame's header and body lie, from its start, and how robust each is."""

    header_start_ns: int
    header_end_ns: int
    header_curve: ErrorCurve
    locked_hazard_per_ns: float  # the header's, at the least SINR that allows a lock
    body_start_ns: int
    body_curve: ErrorCurve
    mode: Mode  # kept alive, so that its identity stays its own

    def sinr_db(self, signal_mw: float, total_mw: float, width_mhz: int) -> float:
        """As a response tells it to a link of this width, whose DATA has more noise than a request."""
        sinr = signal_mw / (total_mw - signal_mw + self.body_curve.noise_mw)
        return 10 * log10(sinr * min(self.mode.width_mhz / width_mhz, 1))


class Formats:
    """By the identity of a mode, since hashing one is slow."""

    def __init__(self, scenario: Scenario) -> None:
        self._receiver = scenario.radio.error_model, scenario.radio.noise_figure_db
        self._sense_ns = scenario.phy.link.timing.sense_ns
        self._known: dict[int, Format] = {}

    def of(self, mode: Mode) -> Format:
        known = self._known.get(id(mode))
        if known is None:
            start_ns, end_ns, curve = header(mode, *self._receiver)
            hazard = float(curve.hazard_per_ns(np.array(10 ** (LOCK_SINR_DB / 10))))
            body = mode.preamble_ns, error_curve(mode, *self._receiver)
            known = Format(start_ns, max(end_ns, self._sense_ns), curve, hazard, *body, mode)
            self._known[id(mode)] = known
        return known


class Signal:
    """A frame on the air."""

    __slots__ = (
        "attempt_ns",
        "end_ns",
        "format",
        "holder",
        "locked",
        "measured",
        "missed",
        "sender",
        "start_ns",
    )

    def __init__(
        self, sender: int, start_ns: int, end_ns: int, format: Format, holder: int, attempt_ns: int
    ) -> None:
        self.sender = sender
        self.start_ns = start_ns
        self.end_ns = end_ns
        self.format = format
        self.holder, self.attempt_ns = (
            holder,
            attempt_ns,
        )  # who began the attempt that it belongs to, and when
        self.locked = 0  # the nodes that are locked on to it
        self.missed = 0  # the nodes that were sending or locked as it started
        self.measured = EVERYBODY  # the nodes that measure the power when it is detected


class Radios:
    """All the radios of one medium.

    A measurement makes a node busy until the frames that it covered have faded. Nearly every new
    frame makes it measure again, so it is enough to test `cca_busy` against all frames whenever one
    ends. Only a node that sends can miss a frame for good, and gets a deferral instead.
    """

    def __init__(self, reception: Reception, timing: Timing) -> None:
        self.reception = reception
        self.deferrals = Deferrals()
        self._eifs_ns = timing.eifs_ns - timing.difs_ns  # AIFS follows it
        self._sense_ns = timing.sense_ns
        self._sifs_ns = timing.sifs_ns
        self._absent = 0  # these lock on to nothing
        self.sending = 0
        self.locked = 0
        self.cca_busy = 0  # the last measurement still says busy
        self.on_air: list[Signal] = []  # in order of start
        self.latest: dict[int, Signal] = {}  # by sender
        self._undetected: list[Signal] = []

    def set_present(self, nodes: int) -> None:
        self._absent = ~nodes

    def busy(self) -> int:
        return self.sending | self.locked | self.cca_busy

    def start(self, frame: Signal) -> None:
        now_ns, bit = frame.start_ns, 1 << frame.sender
        if self.reception.powers.fades:
            self.reception.powers.fade(frame.sender)
        if bit & self.cca_busy:
            self._keep_measurement(frame.sender, now_ns)
        if bit & self.locked:
            self.locked -= bit
            for other in self.on_air:
                other.locked &= ~bit
        for other in self._undetected:
            if other.start_ns < now_ns:
                other.measured &= ~bit
                if now_ns < other.start_ns + self._sense_ns:
                    other.measured &= ~self.reception.powers.stronger(frame.sender, other.sender)
        if self.deferrals.provisional_ns > now_ns:
            self.deferrals.cancel(EIFS, bit)
        self.sending |= bit
        frame.missed = self.sending | self.locked
        self.on_air.append(frame)
        self.latest[frame.sender] = frame
        self._undetected.append(frame)
        self.reception.change(self.sending, now_ns)

    def detect(self, frame: Signal, now_ns: int) -> None:
        """The frame is old enough to be noticed: nodes lock on to it, or measure."""
        reception = self.reception
        self._undetected.remove(frame)
        taken = frame.missed | self.sending | self.locked | self._absent
        frame.locked = locked = reception.powers.lockers(frame.sender, reception.just_before(now_ns)) & ~taken
        self.locked |= locked
        frame.measured = measured = frame.measured & reception.powers.reached[frame.sender] & ~locked
        if measured:
            air = self._noticed(now_ns) if self._undetected else reception.air
            self.cca_busy |= measured & air.sensed_by

    def read_header(self, frame: Signal, now_ns: int) -> int:
        """Returns the nodes that have lost it, and with it their lock."""
        form, reception = frame.format, self.reception
        span = frame.locked, frame.sender, form.header_curve, frame.start_ns + form.header_start_ns, now_ns
        if self.on_air[-1].start_ns < frame.start_ns + self._sense_ns:  # no SINR has fallen since the lock
            good = reception.survivors_within(form.locked_hazard_per_ns, *span)
        else:
            good = reception.survivors(*span)
        if self.deferrals.provisional_ns > now_ns:
            self.deferrals.note_header(good, now_ns)
        if lost := frame.locked - good:
            frame.locked = good
            self.locked -= lost
            self.cca_busy |= lost & self._noticed(now_ns).sensed_by
            for other in self._undetected:
                if other.start_ns == now_ns:
                    other.missed &= ~lost
        return lost

    def decode(self, frame: Signal) -> int:
        """The nodes that have received its body. Call it as the frame ends."""
        from_ns, curve = frame.start_ns + frame.format.body_start_ns, frame.format.body_curve
        return self.reception.survivors(frame.locked, frame.sender, curve, from_ns, frame.end_ns)

    def decode_ampdu(self, frame: Signal, packets: int, addressee: int) -> tuple[int, int]:
        """The nodes that have received any MPDU, and the set of MPDUs that the addressee has."""
        reception, sender, curve, to_ns = self.reception, frame.sender, frame.format.body_curve, frame.end_ns
        from_ns = frame.start_ns + frame.format.body_start_ns
        bit, arrived = 1 << addressee, 0
        if frame.locked & bit:
            arrived = reception.mpdus(addressee, sender, curve, from_ns, to_ns, packets)
        # Bystanders need only one, and most of those that can have one have the last.
        last_ns = to_ns - max((to_ns - from_ns) // packets, 1)
        bystanders = frame.locked & ~bit & reception.powers.in_range(sender, curve)
        decoded = reception.survivors(bystanders, sender, curve, last_ns, to_ns)
        if last_ns > from_ns:
            for node in nodes_of(bystanders - decoded):
                if reception.mpdus(node, sender, curve, from_ns, last_ns, packets - 1):
                    decoded |= 1 << node
        if arrived:
            decoded |= bit
        return decoded, arrived

    def end(self, frame: Signal, decoded: int) -> None:
        now_ns, sender, reception = frame.end_ns, frame.sender, self.reception
        if lost := frame.locked - decoded:
            self.deferrals.add(EIFS, lost, now_ns + self._eifs_ns)
        reception.forget(self.on_air[0].start_ns)
        self.on_air.remove(frame)
        self.sending -= 1 << sender
        self.locked -= frame.locked
        reception.change(self.sending, now_ns)
        if not self.sending:
            self.cca_busy = 0
            return
        air = self._noticed(now_ns) if self._undetected else reception.air
        self.cca_busy = (self.cca_busy | frame.locked) & air.sensed_by
        if air.sensed_by & ~self.cca_busy & (1 << sender):
            noticed = [other for other in self.on_air if air.senders & (1 << other.sender)]
            self._hold(sender, noticed, reception.powers.energy_mw)

    def _noticed(self, now_ns: int) -> Air:
        """The air without the frames that are too young to be measured."""
        air = self.reception.air
        senders = air.senders
        for frame in self._undetected:
            if frame.start_ns + self._sense_ns > now_ns:
                senders -= 1 << frame.sender
        return self.reception.powers.air(senders, air)

    def _keep_measurement(self, node: int, now_ns: int) -> None:
        """A node responds. Frames that it has not measured since the request ended will go unnoticed."""
        covered_ns = now_ns - self._sifs_ns - self._sense_ns  # the latest start that it has measured
        for frame in self.on_air:
            if covered_ns < frame.start_ns < now_ns - self._sense_ns and frame.measured & (1 << node):
                covered_ns = frame.start_ns
        covered = [frame for frame in self.on_air if frame.start_ns <= covered_ns]
        if len(covered) < len(self.on_air):
            self.cca_busy -= 1 << node
            self._hold(node, covered, self.reception.powers.sense_mw[node])

    def _hold(self, node: int, frames: list[Signal], threshold_mw: float) -> None:
        """The node's medium is busy until the power of these frames falls below the threshold."""
        received_mw, total_mw = self.reception.powers.received_mw[:, node].data, 0.0
        for end_ns, sender in sorted([(frame.end_ns, frame.sender) for frame in frames], reverse=True):
            total_mw += received_mw[sender]
            if total_mw >= threshold_mw:
                self.deferrals.add(BUSY, 1 << node, end_ns)
                return
