"""The frames of one attempt."""

from collections.abc import Sequence
from typing import NamedTuple

from dcfsim.phy.modes import Mode

NEVER_NS = 2**59
RESPONSES = ("CTS", "ACK", "BlockAck")


class Frame(NamedTuple):
    """One PPDU. Times count from the start of its exchange."""

    kind: str  # RTS, CTS, DATA, ACK, BlockAckReq, BlockAck or CF-End
    start_ns: int
    end_ns: int
    mode: Mode
    is_response: bool


class Exchange:
    """The frames of one attempt, SIFS apart, if all goes well. It never changes, so flows share it."""

    def __init__(
        self, frames: Sequence[Frame], amsdus: Sequence[int], psdu_bytes: int, timeout_ns: int
    ) -> None:
        self.frames = tuple(frames)
        self.requests = self.frames[::2]  # each is followed by its response
        self.has_rts = frames[0].kind == "RTS"
        self.amsdus = amsdus  # how many packets each MPDU holds
        self.mpdus, self.packets = len(amsdus), sum(amsdus)
        self.psdu_bytes = psdu_bytes
        self.timeout_ns = timeout_ns  # from the end of a frame until its sender gives up on the response
        self.first_ns = frames[0].end_ns  # the frame that can collide
        self.data_end_ns = self.requests[-1].end_ns
        self.data_mode = self.requests[-1].mode
        self.success_ns = frames[-1].end_ns
