"""The gaps between frames."""

from dataclasses import dataclass
from typing import Any, TypeAlias

# An int for the packet engine, an array of them for the model: the arithmetic here serves both.
Ns: TypeAlias = Any

MAX_PPDU_NS = 5_484_000  # the longest that the legacy preamble can announce


@dataclass(frozen=True)
class Timing:
    """The slot, the interframe spaces and the delays of one network."""

    slot_ns: int
    sifs_ns: int
    difs_ns: int
    eifs_ns: int
    timeout_ns: int  # from a frame's end until its sender gives up on the response
    sense_ns: int  # from a frame's start until the others notice it
    preamble_ns: int  # of a control response
