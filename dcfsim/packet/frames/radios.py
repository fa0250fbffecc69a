"""What each node's radio is doing: sending, locked on to a frame (rule 2), or sensing power (rule 5)."""

from math import log10

from dcfsim.packet.frames.air import Air, Powers
from dcfsim.packet.frames.deferrals import BUSY, EIFS, Deferrals
from dcfsim.packet.frames.masks import nodes_of
from dcfsim.packet.frames.reception import Reception
from dcfsim.packet.frames.signals import Signal
from dcfsim.packet.frames.spectrum import Spectrum
from dcfsim.phy.timing import Timing


class Radios:
    """All the radios of one medium.

    A measurement makes a node busy until the frames that it covered have faded. Nearly every new
    frame makes it measure again, so it is enough to test `cca_busy` against all frames whenever one
    ends. Only a node that sends can miss a frame for good, and gets a deferral instead.
    """

    def __init__(self, reception: Reception, timing: Timing, is_wide: bool) -> None:
        """`is_wide` says whether any frame may ever be wider than 20 MHz."""
        self.reception = reception
        self.deferrals = Deferrals()
        self._eifs_ns = timing.eifs_ns - timing.difs_ns  # AIFS follows it
        self._sense_ns = timing.sense_ns
        self._sifs_ns = timing.sifs_ns
        self._absent = 0  # these lock on to nothing
        self.spectrum = Spectrum(reception.powers, timing) if reception.powers.tuning.is_mixed else None
        self.is_wide = is_wide
        self.sending = 0
        self._emitting = 0
        self.locked = 0
        self.cca_busy = 0  # the last measurement still says busy
        self.on_air: list[Signal] = []  # in order of start
        self.latest: dict[int, Signal] = {}  # by sender
        self._undetected: list[Signal] = []

    def retune(self, powers: Powers) -> None:
        self.reception.retune(powers)
        if self.spectrum:
            self.spectrum.retune(powers)

    def set_present(self, nodes: int) -> None:
        self.present, self._absent = nodes, ~nodes

    def busy(self) -> int:
        return self.sending | self.locked | self.cca_busy

    def start(self, frame: Signal) -> None:
        now_ns, bit = frame.start_ns, 1 << frame.sender
        if self.reception.powers.fades:
            self.reception.powers.fade(frame.emitter)
        if self.spectrum:
            self.spectrum.start(frame)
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
                    other.measured &= ~self.reception.powers.stronger(frame.emitter, other.emitter)
        if self.deferrals.provisional_ns > now_ns:
            self.deferrals.cancel(EIFS, bit)
        self.sending |= bit
        self._emitting |= 1 << frame.emitter
        frame.missed = self.sending | self.locked
        self.on_air.append(frame)
        self.latest[frame.sender] = frame
        self._undetected.append(frame)
        self.reception.change(self._emitting, now_ns)

    def detect(self, frame: Signal, now_ns: int) -> None:
        """The frame is old enough to be noticed: nodes lock on to it, or measure."""
        reception = self.reception
        self._undetected.remove(frame)
        taken = frame.missed | self.sending | self.locked | self._absent
        frame.locked = locked = (
            reception.powers.lockers(frame.emitter, reception.just_before(now_ns)) & ~taken
        )
        self.locked |= locked
        frame.measured = measured = frame.measured & reception.powers.reached[frame.emitter] & ~locked
        if measured:
            air = self._noticed(now_ns) if self._undetected else reception.air
            self.cca_busy |= measured & air.sensed_by

    def read_header(self, frame: Signal, now_ns: int) -> int:
        """Returns the nodes that have lost it, and with it their lock."""
        form, reception = frame.format, self.reception
        span = frame.locked, frame.emitter, form.header_curve, frame.start_ns + form.header_start_ns, now_ns
        if self.on_air[-1].start_ns < frame.start_ns + self._sense_ns:  # no SINR has fallen since the lock
            good = reception.survivors_within(form.locked_hazard_per_ns, *span)
        else:
            good = reception.survivors(*span)
        if self.deferrals.provisional_ns > now_ns and not form.second_header_end_ns:
            self.deferrals.note_header(good, now_ns)
        if lost := frame.locked - good:
            frame.locked = good
            self.locked -= lost
            self.cca_busy |= lost & self._noticed(now_ns).sensed_by
            for other in self._undetected:
                if other.start_ns == now_ns:
                    other.missed &= ~lost
        return lost

    def read_second_header(self, frame: Signal, now_ns: int) -> int:
        """Who loses it, or is too narrow, stays locked in vain. Returns the nodes that ignore the frame."""
        form, reception, spectrum = frame.format, self.reception, self.spectrum
        assert spectrum
        span = frame.locked, frame.emitter, form.header_curve, frame.start_ns + form.header_end_ns, now_ns
        if self.on_air[-1].start_ns < frame.start_ns + self._sense_ns:
            readers = reception.survivors_within(form.locked_hazard_per_ns, *span)
        else:
            readers = reception.survivors(*span)
        ignorers = spectrum.ignorers(frame, readers) if form.mode.is_he else 0
        frame.locked -= ignorers
        frame.undecodable = frame.locked & (~readers | reception.powers.tuning.too_narrow[frame.width_mhz])
        if self.deferrals.provisional_ns > now_ns:
            self.deferrals.note_header(frame.locked - frame.undecodable, now_ns)
        if ignorers:
            self._unlock(ignorers, now_ns)
        return ignorers

    def decode(self, frame: Signal) -> int:
        """The nodes that have received its body. Call it as the frame ends."""
        from_ns, curve = frame.start_ns + frame.format.body_start_ns, frame.format.body_curve
        reception = self._for_body(frame) if self.is_wide else self.reception
        listeners = frame.locked & ~frame.undecodable
        return reception.survivors(listeners, frame.emitter, curve, from_ns, frame.end_ns)

    def last_sinr_db(self, frame: Signal, node: int) -> float:
        """In the frame's last nanosecond. Call it as the frame ends."""
        reception = self._for_body(frame) if self.is_wide else self.reception
        signal_mw = reception.powers.received_mw.item(frame.emitter, node)
        others_mw = reception.just_before(frame.end_ns).at_mw[node] - signal_mw
        return 10 * log10(signal_mw / (others_mw + frame.format.body_curve.noise_mw))

    def decode_ampdu(self, frame: Signal, mpdus: int, addressee: int) -> tuple[int, int]:
        """The nodes that have received any MPDU, and the set of MPDUs that the addressee has."""
        reception = self._for_body(frame) if self.is_wide else self.reception
        sender, curve, to_ns = frame.emitter, frame.format.body_curve, frame.end_ns
        from_ns, listeners = frame.start_ns + frame.format.body_start_ns, frame.locked & ~frame.undecodable
        bit, arrived = 1 << addressee, 0
        if listeners & bit:
            arrived = reception.mpdus(addressee, sender, curve, from_ns, to_ns, mpdus)
        # Bystanders need only one, and most of those that can have one have the last.
        last_ns = to_ns - ((to_ns - from_ns) // mpdus or 1)
        bystanders = listeners & ~bit & reception.powers.in_range(sender, curve)
        decoded = reception.survivors(bystanders, sender, curve, last_ns, to_ns)
        if decoded != bystanders and last_ns > from_ns:
            for node in nodes_of(bystanders - decoded):
                if reception.mpdus(node, sender, curve, from_ns, last_ns, mpdus - 1):
                    decoded |= 1 << node
        if arrived:
            decoded |= bit
        return decoded, arrived

    def end(self, frame: Signal, decoded: int) -> None:
        now_ns, sender, reception = frame.end_ns, frame.sender, self.reception
        if lost := frame.locked & ~(decoded | frame.undecodable):
            self.deferrals.add(EIFS, lost, now_ns + self._eifs_ns)
        reception.forget(self.on_air[0].start_ns)
        self.on_air.remove(frame)
        self.sending -= 1 << sender
        self._emitting -= 1 << frame.emitter
        if self.spectrum:
            self.spectrum.end(frame)
        self.locked -= frame.locked
        reception.change(self._emitting, now_ns)
        if not self.sending:
            self.cca_busy = 0
            return
        air = self._noticed(now_ns) if self._undetected else reception.air
        self.cca_busy = (self.cca_busy | frame.locked) & air.sensed_by
        if air.sensed_by & ~self.cca_busy & (1 << sender):
            noticed = [other for other in self.on_air if air.senders & (1 << other.emitter)]
            self._hold(sender, noticed, reception.powers.energy_mw)

    def _for_body(self, frame: Signal) -> Reception:
        """Wide DATA is judged over its whole band, and all else in each listener's primary channel."""
        if frame.format.mode.width_mhz < 40:
            return self.reception
        return self.reception.in_band(self.reception.powers.bands[frame.emitter], frame.start_ns)

    def _unlock(self, nodes: int, now_ns: int) -> None:
        """They ignore a frame: all their measurements are void, and only energy keeps them busy."""
        self.locked -= nodes
        self.cca_busy &= ~nodes
        self.deferrals.cancel(BUSY, nodes)
        air, energy_mw = self._noticed(now_ns), self.reception.powers.energy_mw
        for node in nodes_of(nodes & air.sensed_by):
            if air.at_mw[node] >= energy_mw:
                self._hold(
                    node, [each for each in self.on_air if air.senders & (1 << each.emitter)], energy_mw
                )

    def _noticed(self, now_ns: int) -> Air:
        """The air without the frames that are too young to be measured."""
        air = self.reception.air
        senders = air.senders
        for frame in self._undetected:
            if frame.start_ns + self._sense_ns > now_ns:
                senders -= 1 << frame.emitter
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
        for end_ns, sender in sorted([(frame.end_ns, frame.emitter) for frame in frames], reverse=True):
            total_mw += received_mw[sender]
            if total_mw >= threshold_mw:
                self.deferrals.add(BUSY, 1 << node, end_ns)
                return
