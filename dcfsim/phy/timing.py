"""The gaps between frames, and how frames and gaps add up to an exchange."""

from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

# An int for the packet engine, an array of them for the model: the arithmetic here serves both.
Ns: TypeAlias = Any


class Exchange(NamedTuple):
    """The airtime of each frame that delivers one packet. Without RTS/CTS the last two are 0."""

    data_ns: Ns
    ack_ns: Ns
    rts_ns: Ns
    cts_ns: Ns


@dataclass(frozen=True)
class Timing:
    slot_ns: int
    sifs_ns: int
    difs_ns: int
    eifs_ns: int
    timeout_ns: int  # from a frame's end until its sender gives up on the response
    sense_ns: int  # from a frame's start until the others notice it
    preamble_ns: int  # of a control response

    def first_frame_ns(self, exchange: Exchange) -> Ns:
        """The frame that can collide: the RTS, or without one the DATA."""
        return exchange.rts_ns + (exchange.rts_ns == 0) * exchange.data_ns

    def data_end_ns(self, exchange: Exchange) -> Ns:
        handshake_ns = exchange.rts_ns + self.sifs_ns + exchange.cts_ns + self.sifs_ns
        return (exchange.rts_ns > 0) * handshake_ns + exchange.data_ns

    def success_ns(self, exchange: Exchange) -> Ns:
        """From the first frame's start to the ACK's end, so without DIFS."""
        return self.data_end_ns(exchange) + self.sifs_ns + exchange.ack_ns
