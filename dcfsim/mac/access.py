"""The settings by which one access category contends."""

from typing import NamedTuple

from dcfsim.core import Category, Window
from dcfsim.mac.exchange import NEVER_NS
from dcfsim.phy.timing import Timing
from dcfsim.scenario.schema import Scenario


class Access(NamedTuple):
    """They are the same at every station, and at every access point."""

    clock: int  # those with one number count the same slots
    category: Category
    qos: bool
    aifs_ns: int
    txop_ns: int
    announces_txop: bool  # and not only each exchange
    retry_limit: int
    rts: bool
    block_ack_request: bool
    lifetime_ns: int  # NEVER_NS for none
    timing: Timing

    @classmethod
    def of(cls, scenario: Scenario, category: Category, downlink: bool = False) -> "Access":
        timing, mac, (_, aifsn, txop_us) = (
            scenario.phy.link.timing,
            scenario.mac,
            scenario.edca_of(category, downlink),
        )
        is_like_stations = (aifsn, txop_us) == scenario.edca_of(category)[1:]
        return cls(
            category + (0 if is_like_stations else len(Category)),
            category,
            scenario.qos,
            timing.difs_ns + (aifsn - 2) * timing.slot_ns,
            1000 * txop_us,
            txop_us > 0 and mac.nav == "txop",
            mac.retry_limit,
            mac.rts,
            mac.block_ack_request,
            round(1e6 * scenario.lifetime_ms) or NEVER_NS,
            timing,
        )

    def windows(self, window: Window) -> list[int]:
        """CW after 0, 1, 2, ... failures; then it starts over. Under plain DCF a drop makes it, sooner."""
        return [
            min((window.cw_min + 1) * 2**stage - 1, window.cw_max) for stage in range(self.retry_limit + 1)
        ]
