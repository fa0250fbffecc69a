"""An attempt, how it ended, and the attempt log."""

from bisect import bisect_left
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dcfsim.mac.exchange import Exchange
from dcfsim.mac.link import TxVector
from dcfsim.mac.queue import ALL_MPDUS, Queue


class AttemptKind(IntEnum):
    DATA = 0
    BLOCK_ACK_REQ = 1
    CF_END = 2


@dataclass(frozen=True, slots=True)
class Attempt:
    """What a sender puts on the air. It is fixed as it starts, whatever changes while it is under way."""

    kind: AttemptKind
    queue: Queue
    packets: int  # from the head of the queue
    mpdus: int  # fewer than `packets` if those are joined in A-MSDUs
    tx_vector: TxVector
    exchange: Exchange


class Outcome(IntEnum):
    SUCCESS = 0
    COLLISION = 1  # with somebody who can be heard, and started in the same slot
    FRAME_ERROR = 2  # by `frame_error_rate`
    HIDDEN = 3  # overlapped by any other frame of its own network
    INTERFERENCE = 4  # overlapped by any other frame of another network
    WEAK_SIGNAL = 5  # lost to noise, or too weak to lock on to
    RECEIVER_NAV = 6  # the RTS arrived, but the receiver's NAV forbade a CTS


@dataclass(frozen=True, slots=True)
class AttemptResult:
    """What the channel made of an attempt. MPDUs may have arrived although no response did."""

    outcome: Outcome  # SUCCESS if it was answered, and otherwise the cause
    arrived: int  # a set of MPDUs: bit i is the one at place i
    got_cts: bool = False
    # Of the last frame that was answered. None if it had the link's SNR.
    sinr_db: float | None = None


# Looking a member up in its enum is slow, and so is making the usual results afresh.
DATA, BLOCK_ACK_REQ, CF_END = AttemptKind
SUCCESS = Outcome.SUCCESS
ACKNOWLEDGED = AttemptResult(SUCCESS, ALL_MPDUS)
LOST = {cause: AttemptResult(cause, 0) for cause in Outcome}
COLLIDED = LOST[Outcome.COLLISION]

OUTCOMES = tuple(outcome.name.lower().replace("_", "-") for outcome in Outcome)
KINDS = ("DATA", "BlockAckReq")  # a CF-End is not logged
WHOLE_FIELDS = ("start_ns", "sender", "flow", "end_ns", "outcome", "attempt", "packets", "kind", "width_mhz")
FIELDS = (*WHOLE_FIELDS, "rate_mbps", "tx_power_dbm")


class AttemptLog:
    """One row per attempt, handed out in order of start."""

    def __init__(self) -> None:
        self._rows: list[tuple[float, ...]] = []  # of FIELDS

    def add(self, attempt: Attempt, outcome: Outcome, sender: int, start_ns: int, end_ns: int) -> None:
        queue, (mode, width_mhz, tx_power_dbm) = attempt.queue, attempt.tx_vector
        who = start_ns, sender, queue.flow, end_ns, outcome, queue.failures + 1
        self._rows.append((*who, attempt.packets, attempt.kind, width_mhz, mode.rate_mbps, tx_power_dbm))

    def take(self, before_ns: int) -> dict[str, NDArray[Any]]:
        """Remove the rows that start before `before_ns`, and return them by column."""
        self._rows.sort()
        count = bisect_left(self._rows, (before_ns,))
        columns = np.array(self._rows[:count], float).reshape(count, len(FIELDS)).T
        del self._rows[:count]
        named = dict(zip(FIELDS, columns, strict=True))
        return named | {name: named[name].astype(np.int64) for name in WHOLE_FIELDS}
