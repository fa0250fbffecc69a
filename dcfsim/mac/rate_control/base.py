"""What every rate control is given, and is told."""

from typing import NamedTuple

import numpy as np

from dcfsim.phy.modes import Mode


class Ladder(NamedTuple):
    """The rates of one link, slowest first."""

    modes: tuple[Mode, ...]
    rates_mbps: tuple[float, ...]
    thresholds_db: tuple[float, ...]  # the SINR at which one bit in a million is wrong
    has_block_ack: bool
    aggregates: bool


class RateControl:
    """Picks the rate of one link, in one direction. Extend it, and pass the class to `run`.

    Each attempt goes at `self.rate`, an index into `self.ladder.rates_mbps`, which begins with the slowest.
    Change it in any of the `on_` methods. A station that joins, or comes back in range, gets a new object.

    Args:
        ladder: The link's `rates_mbps`, and the SINR that each needs, `thresholds_db`.
        rng: For random choices, so that a seed repeats them.
    """

    rate = 0
    sends_one_mpdu = False  # in the next attempt, as a probe does

    def __init__(self, ladder: Ladder, rng: np.random.Generator) -> None:
        self.ladder, self.rng = ladder, rng

    def on_data(self, sent: int, acknowledged: int, time_s: float) -> None:
        """A DATA frame at `self.rate` held `sent` MPDUs. Without a response, `acknowledged` is 0.

        `time_s` counts from the link's start.
        """

    def on_response(self, sinr_db: float) -> None:
        """A CTS, ACK or BlockAck has told the SINR of the frame that it answers. Comes before `on_data`."""

    def on_drop(self) -> None:
        """A sent packet is given up, or with QoS expires. Never called under a Block Ack agreement."""

    def on_link(self, snr_db: float) -> None:
        """The link is new, or a place or a power has changed. `snr_db` is without fading."""

    def gives_up(self, failures: int, retry_limit: int) -> bool:
        """Whether to drop a packet that has just failed. Never asked under a Block Ack agreement."""
        return failures >= retry_limit
