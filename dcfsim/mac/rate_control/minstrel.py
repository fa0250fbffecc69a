"""Linux's Minstrel: keep each rate's chance of success, retry down a chain of rates, and probe the others."""

from dataclasses import dataclass

import numpy as np

from dcfsim.mac.rate_control.base import Ladder, RateControl

UPDATE_S = 0.1
NEW_WEIGHT = 0.25  # of the latest interval, in a chance
SURE_BELOW, SURE_ABOVE = 0.1, 0.95
REFERENCE_BYTES = 1200  # single frames are ranked by this one's airtime
FIRST_CREDIT, MOST_CREDIT = 0.9, 2.0  # a probe costs 1
CREDIT_PER_FRAME, CREDIT_PER_AMPDU = 1 / 10, 1 / 3
STALE_UPDATES = 20  # a slow rate that has lain unused for so long may lead a chain
SURE_PROBES = 4  # how many chains a sure rate may lead between two updates
LEAST_TRIES = 2
MORE_TRIES_FROM_MBPS = (9, 18)  # from each of these a single frame gets one more


@dataclass(slots=True)
class RateStatistics:
    speed: float  # at a chance of 1; only its ratio to the others' matters
    chance: float = 0.0
    is_sure: bool = False
    sent: int = 0  # MPDUs since the last update
    acknowledged: int = 0
    probes: int = 0
    idle_updates: int = 0

    def update(self) -> None:
        if self.sent:
            share = self.acknowledged / self.sent
            self.chance += NEW_WEIGHT * (share - self.chance) if self.chance else share
        self.idle_updates = 0 if self.sent else self.idle_updates + 1
        self.sent = self.acknowledged = self.probes = 0
        self.is_sure = not SURE_BELOW <= self.chance <= SURE_ABOVE


class Minstrel(RateControl):
    def __init__(self, ladder: Ladder, rng: np.random.Generator) -> None:
        super().__init__(ladder, rng)
        self._rates = [
            RateStatistics(mode.rate_mbps if ladder.aggregates else 1 / mode.airtime_ns(REFERENCE_BYTES))
            for mode in ladder.modes
        ]
        self._best = self._second = self._safe = 0
        self._update_s = UPDATE_S  # when the next is due
        self._time_s = 0.0
        self._credit = FIRST_CREDIT
        self._unprobed: list[int] = []
        self._has_run_out = False
        self._usual_chain = self._chain_of(0, 0, self._tries(0))
        self._start_chain()

    def on_data(self, sent: int, acknowledged: int, time_s: float) -> None:
        statistics = self._rates[self.rate]
        statistics.sent += sent
        statistics.acknowledged += acknowledged
        self._time_s = time_s
        self._step += 1
        self._has_run_out = not acknowledged and self._step == len(self._chain)
        if acknowledged or self._has_run_out:
            self._end_chain()
            return
        if self._step == self._deferred_probe_step:
            self._credit -= 1
        self.rate, self.sends_one_mpdu = self._chain[self._step], False

    def on_drop(self) -> None:
        if self._step:
            self._end_chain()
        self._has_run_out = False

    def gives_up(self, failures: int, retry_limit: int) -> bool:
        """The chain sets the number of DATA frames. The limit holds for other failures, such as an RTS's."""
        return self._has_run_out or failures - self._step >= retry_limit

    def _end_chain(self) -> None:
        earned = CREDIT_PER_AMPDU if self.ladder.aggregates else CREDIT_PER_FRAME
        self._credit = min(self._credit + earned, MOST_CREDIT)
        if self._time_s >= self._update_s:
            self._update_s = self._time_s + UPDATE_S
            self._update()
        self._start_chain()

    def _update(self) -> None:
        for statistics in self._rates:
            statistics.update()
        throughputs = [statistics.chance * statistics.speed for statistics in self._rates]
        self._best = throughputs.index(max(throughputs))
        throughputs[self._best] = 0
        self._second = throughputs.index(max(throughputs))
        chances = [min(statistics.chance, SURE_ABOVE) for statistics in self._rates]
        safest = [rate for rate, chance in enumerate(chances) if 0 < chance == max(chances)]
        self._safe = max(safest, default=0)
        self._usual_chain = self._chain_of(self._best, self._second, self._tries(self._best))

    def _start_chain(self) -> None:
        self._chain, self._step = self._usual_chain, 0
        self._deferred_probe_step, self.sends_one_mpdu = 0, False
        if round(self._credit, 3) >= 1:  # tenths and thirds do not add up exactly
            self._probe()
        self.rate = self._chain[0]

    def _probe(self) -> None:
        if not self._unprobed:
            self._unprobed = self.rng.permutation(len(self._rates)).tolist()
        rate, best = self._unprobed.pop(), self._best
        statistics = self._rates[rate]
        if rate < best and statistics.idle_updates < STALE_UPDATES:  # it is tried only if the best fails
            self._deferred_probe_step = self._tries(best)
            self._chain = self._chain_of(best, rate, self._tries(best))
        elif not statistics.is_sure or statistics.probes < SURE_PROBES:
            statistics.probes += 1
            self._credit -= 1
            self.sends_one_mpdu = self.ladder.aggregates
            self._chain = self._chain_of(rate, best, 1 if self.ladder.aggregates else self._tries(rate))

    def _chain_of(self, first: int, second: int, first_tries: int) -> list[int]:
        """The rate of each attempt."""
        safe = [self._safe] * self._tries(self._safe)
        return [first] * first_tries + [second] * (self._tries(second) + 1) + safe + [0]

    def _tries(self, rate: int) -> int:
        if self.ladder.aggregates or self._rates[rate].is_sure:
            return LEAST_TRIES
        return LEAST_TRIES + len(
            [mbps for mbps in MORE_TRIES_FROM_MBPS if self.ladder.rates_mbps[rate] >= mbps]
        )
