"""The access point: one contender that serves its flows in turn, a packet each."""

from math import inf

import numpy as np

from dcfsim.analytic.crowd import TINY, Kind, ratio
from dcfsim.scenario.engine import Floats, Window


class Downlink:
    def __init__(self, flows: list[Kind]) -> None:
        self._flows = Kind(*np.array(flows, float).T)

    def served(self, packets_per_ns: float) -> Floats:
        """By kind of flow, out of so many in all: what it is offered, or else an equal share."""
        flows = self._flows
        light = np.zeros(len(flows.count), bool)
        while not light.all():
            taken = flows.count[light] @ flows.arrivals_per_ns[light]
            turn = (packets_per_ns - taken) / flows.count[~light].sum()
            if ((flows.arrivals_per_ns <= turn) <= light).all():
                return np.array(np.where(light, flows.arrivals_per_ns, turn))
            light |= flows.arrivals_per_ns <= turn
        return flows.arrivals_per_ns  # type: ignore[no-any-return]

    def first_mix(self) -> Floats:
        """Each flow's share of the packets, if there is time for all or none has any."""
        arrivals = self._flows.arrivals_per_ns
        return self.mix(np.isinf(arrivals) * 1.0 if inf in arrivals else arrivals)

    def mix(self, served: Floats) -> Floats:
        return served / max(float(self._flows.count @ served), TINY)

    def contender(self, mix: Floats, window: Window, retry_limit: int) -> Kind:
        """Its frames are the mean over its attempts, in which a lossy flow counts for more."""
        flows = self._flows
        weights = flows.count * mix * self._tries(0, retry_limit)
        means = np.average(flows[:4], axis=1, weights=weights).tolist()
        offer = flows.count @ flows.arrivals_per_ns, flows.count @ flows.queue_packets
        return Kind._make([*means, *offer, 1, *window])

    def split(self, whole: Floats, retry_limit: int) -> Floats:
        """The access point's `Rates`, in their order, shared out by kind of flow."""
        delivered, failed, drops, access_ns, delay_ns, _, overloaded, variation = whole
        flows, served = self._flows, self.served(delivered + drops)
        errors = np.average(flows.error_rate, weights=flows.count * served * self._tries(0, retry_limit))
        collides = max(1 - ratio(delivered, (delivered + failed) * (1 - errors)), 0)
        tries = served * self._tries(collides, retry_limit)
        through = tries * (1 - collides) * (1 - flows.error_rate)

        # Behind an overloaded flow a light one is served once a cycle, as an M/D/1 queue with vacations.
        full = (served < flows.arrivals_per_ns) & (overloaded > 0)
        cycle_ns = 1 / served.max()
        light_ns = access_ns + ratio(cycle_ns / 2, 1 - served * cycle_ns)
        longest_ns = flows.queue_packets / served
        delays_ns = np.where(full, longest_ns, np.minimum(light_ns if overloaded else delay_ns, longest_ns))
        rows = through, tries - through, served - through, access_ns, delays_ns, served * delays_ns, full
        return np.array(np.broadcast_arrays(*rows, variation / flows.count.sum())).clip(0)

    def _tries(self, collides: float, retry_limit: int) -> Floats:
        fails = 1 - (1 - collides) * (1 - self._flows.error_rate)
        return (fails[:, None] ** np.arange(retry_limit)).sum(axis=1)  # type: ignore[no-any-return]
