"""Measurements added up, over the slices of a long step or over a whole run."""

from dcfsim.core import Delays, Measurement, Tally, join_delays
from dcfsim.metrics.percentiles import compact

EXACT_DELAYS = 50_000


class Totals:
    """The sum of consecutive measurements, in memory that does not grow with their number.

    Delays are kept as they are up to EXACT_DELAYS, and past that rounded by at most 0.2%.
    """

    def __init__(self) -> None:
        self._sum: Measurement | None = None
        self._compacted: list[Delays] = []
        self._recent: list[Delays] = []
        self._room = EXACT_DELAYS

    def add(self, later: Measurement) -> None:
        if (earlier := self._sum) is None:
            self._sum = later._replace(delays=None)
        else:
            flows = earlier.flows + later.flows
            flows[Tally.QUEUED] = later.flows[Tally.QUEUED]  # a level, not a count
            duration_ns, networks = earlier.duration_ns + later.duration_ns, earlier.networks + later.networks
            self._sum = Measurement(
                duration_ns, flows, networks, None, earlier.unreliable or later.unreliable
            )
        if later.delays is not None and (len(later.delays.flow) or not self._recent):
            self._recent.append(later.delays)
            self._room -= len(later.delays.flow)
            if self._room < 0:
                # The recent ones first: without weights, they sort several times as fast.
                whole = compact(join_delays([*self._compacted, compact(join_delays(self._recent))]))
                self._compacted, self._recent, self._room = [whole], [], max(EXACT_DELAYS, len(whole.flow))

    def measurement(self) -> Measurement:
        assert self._sum is not None
        parts = [*self._compacted, *self._recent]
        return self._sum._replace(delays=join_delays(parts) if parts else None)
