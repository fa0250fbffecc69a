"""One bulk connection: its sender, and its receiver.

Packets arrive in order, and one segment is as good as another. So each transmission gets the next number, and
there are no retransmissions and no SACK lists.
"""

from dcfsim.core import Tally
from dcfsim.mac.packet_queue import ACK, COPY, SEGMENT, Packet, PacketQueue
from dcfsim.mac.recorder import Recorder
from dcfsim.packet.tcp.arrivals import TcpArrivals, Timer
from dcfsim.packet.tcp.cubic import Cubic
from dcfsim.scenario.flows import Flow

ACK_DELAY_NS = 40_000_000  # after a lone segment
LEAST_TIMEOUT_NS = 200_000_000  # above the smoothed round trip
LONGEST_TIMEOUT_NS = 120_000_000_000
RTT_WEIGHT = 1 / 8  # of the latest round trip
BUSY_MPDUS = 3  # what so long a frame makes its addressee send at once finds the medium still busy


class Connection:
    """The server answers at once, and its packets take the wire's whole round trip. No end can tell."""

    def __init__(
        self, kind: Flow, data: PacketQueue, acks: PacketQueue, arrivals: TcpArrivals, recorder: Recorder
    ) -> None:
        self._kind, self._data, self._acks, self._arrivals = kind, data, acks, arrivals
        self._sums = recorder.sums
        self._rtt_cell, self._samples_cell, self._timeouts_cell = (
            recorder.cell(tally, data.flow) for tally in (Tally.RTT_NS, Tally.RTT_SAMPLES, Tally.TCP_TIMEOUTS)
        )
        self._wire_ns = round(1e6 * kind.rtt_ms)
        self._data_wire_ns, self._ack_wire_ns = (self._wire_ns, 0) if kind.downlink else (0, self._wire_ns)
        self._segment_bytes, self._ack_bytes = kind.packet_bytes, kind.header_bytes
        self._retransmission, self._delayed_ack = (
            Timer(arrivals, self._time_out),
            Timer(arrivals, self._ack_late),
        )
        data.listeners.append(self._receive_segments)
        acks.listeners.append(self._receive_acks)

    def open(self, now_ns: int) -> None:
        kind = self._kind
        # The sender's, in segments:
        self._cubic = Cubic(self._data.capacity, max(kind.tcp_buffer_bytes / kind.payload_bytes, 1))
        self._sent = self._acknowledged = 0  # the highest numbers
        self._written_off = 0  # at the last timeout
        self._recovery = 0  # a loss up to this number has been paid for
        self._owes_copies = False
        self._smoothed_ns: float = self._wire_ns
        self._timeout_ns = self._wire_ns + LEAST_TIMEOUT_NS
        # The receiver's:
        self._received = self._missing = 0  # the highest numbers
        self._echo_ns = 0  # when the highest received was sent
        self._owes_ack = False
        self._send(now_ns)

    def close(self) -> None:
        self._retransmission.stop()
        self._delayed_ack.stop()

    def _send(self, now_ns: int) -> None:
        self._retransmission.set(now_ns + self._timeout_ns)
        self._arrivals.send(self._data, self._new_segments(now_ns), now_ns + self._data_wire_ns, False)

    def _new_segments(self, now_ns: int) -> list[Packet]:
        """As many as the window has room for."""
        settled = self._acknowledged if self._acknowledged > self._written_off else self._written_off
        last, segments = settled + int(self._cubic.window), []
        while self._sent < last:
            self._sent += 1
            segments.append((SEGMENT, self._segment_bytes, now_ns, self._sent, 0))
        return segments

    def _receive_segments(self, packets: list[Packet], now_ns: int, mpdus: int) -> None:
        acks: list[Packet] = []
        has_lone = False
        for kind, _, sent_ns, number, _ in packets:
            if kind == SEGMENT:
                if number > self._received + 1:
                    self._missing = number - 1
                self._received, self._echo_ns = number, sent_ns
            elif kind != COPY:
                continue
            if self._owes_ack:
                acks.append((ACK, self._ack_bytes, self._echo_ns, self._received, self._missing))
            has_lone = self._owes_ack = not self._owes_ack
        if has_lone:
            self._delayed_ack.set(now_ns + ACK_DELAY_NS)
        if acks:
            is_busy = mpdus >= BUSY_MPDUS and not self._ack_wire_ns
            self._arrivals.send(self._acks, acks, now_ns + self._ack_wire_ns, is_busy)

    def _ack_late(self, now_ns: int) -> None:
        if self._owes_ack:
            self._owes_ack = False
            ack = ACK, self._ack_bytes, self._echo_ns, self._received, self._missing
            self._arrivals.send(self._acks, [ack], now_ns + self._ack_wire_ns, False)

    def _receive_acks(self, packets: list[Packet], now_ns: int, mpdus: int) -> None:
        cubic, samples, round_trips_ns = self._cubic, 0, 0
        segments: list[Packet] = []
        for kind, _, echo_ns, highest, missing in packets:
            if kind != ACK or highest <= self._acknowledged:
                continue
            samples, round_trips_ns = samples + 1, round_trips_ns + now_ns - echo_ns
            self._smoothed_ns += RTT_WEIGHT * (now_ns - echo_ns - self._smoothed_ns)
            if self._owes_copies:
                self._owes_copies = False
                segments += [(COPY, self._segment_bytes, now_ns, 0, 0)] * (self._written_off - highest)
            if missing > self._recovery:
                cubic.reduce()
                self._recovery = self._sent
            else:
                cubic.grow(highest - self._acknowledged, now_ns / 1e9, highest <= self._recovery)
            self._acknowledged = highest
            segments += self._new_segments(now_ns)
        if samples:
            self._sums[self._samples_cell] += samples
            self._sums[self._rtt_cell] += round_trips_ns
            self._timeout_ns = int(self._smoothed_ns) + LEAST_TIMEOUT_NS
            self._retransmission.set(now_ns + self._timeout_ns)
        if segments:
            is_busy = mpdus >= BUSY_MPDUS and not self._data_wire_ns
            self._arrivals.send(self._data, segments, now_ns + self._data_wire_ns, is_busy)

    def _time_out(self, now_ns: int) -> None:
        self._sums[self._timeouts_cell] += 1
        if self._written_off <= self._acknowledged:
            self._cubic.reduce()
        self._cubic.restart()
        self._written_off = self._recovery = self._sent
        self._owes_copies = True
        self._timeout_ns = min(2 * self._timeout_ns, LONGEST_TIMEOUT_NS)
        self._send(now_ns)
