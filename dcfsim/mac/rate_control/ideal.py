"""ns-3's default: the receiver tells the SINR, and the sender takes the fastest rate that it allows."""

from math import inf

from dcfsim.mac.rate_control.base import RateControl
from dcfsim.phy.thresholds import fastest_rate


class Ideal(RateControl):
    _sinr_db: float | None = None

    def on_response(self, sinr_db: float) -> None:
        if sinr_db != self._sinr_db:
            self._sinr_db = sinr_db
            self.rate = fastest_rate(self.ladder.thresholds_db, sinr_db)

    def on_drop(self) -> None:
        self.on_response(-inf)

    def on_link(self, snr_db: float) -> None:
        if self._sinr_db is not None:
            # Only a response corrects the rate, and after a move none might ever come.
            self.on_response(min(self._sinr_db, snr_db))
        elif self.ladder.has_block_ack:  # the frames that set up the agreement were answered
            self.on_response(snr_db)
