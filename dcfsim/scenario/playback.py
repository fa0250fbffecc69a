"""When each station plays a trace's packets.

Stations that all began at a trace's first packet would send every burst together. So the part of the trace
that the run has time for is taken as a loop, and each station goes round it once, from a random point.
"""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from dcfsim.core import Ints
from dcfsim.scenario.trace import Trace


class Stretch(NamedTuple):
    """Consecutive packets of a trace, which are played `shift_ns` after their own times."""

    times_ns: Ints
    sizes_bytes: Ints
    shift_ns: int


class Playback(NamedTuple):
    """One station's way through a trace."""

    stretches: tuple[Stretch, ...]  # in the order in which they are played

    def sizes_bytes(self) -> Iterator[int]:
        return map(int, chain.from_iterable(stretch.sizes_bytes for stretch in self.stretches))


def playbacks(
    trace: Trace, stations: int, first_keeps_times: bool, duration_ns: int, rng: np.random.Generator
) -> list[Playback]:
    """Every station is offered the same packets within `duration_ns`, each with a phase of its own."""
    times_ns, sizes_bytes = trace.times_ns, trace.sizes_bytes
    in_run = int(times_ns.searchsorted(duration_ns))
    loop_ns = _loop_ns(times_ns, duration_ns)
    lags_ns = rng.integers(0, loop_ns, stations)
    if first_keeps_times:
        lags_ns[:1] = 0

    def playback(lag_ns: int) -> Playback:
        # What the lag would push past the loop's end comes first.
        cut = min(int(times_ns.searchsorted(times_ns[0] + loop_ns - lag_ns)), in_run)
        parts = ((slice(cut, in_run), lag_ns - loop_ns), (slice(cut), lag_ns), (slice(in_run, None), 0))
        return Playback(tuple(Stretch(times_ns[part], sizes_bytes[part], by_ns) for part, by_ns in parts))

    return [playback(lag_ns) for lag_ns in lags_ns.tolist()]


def _loop_ns(times_ns: Ints, duration_ns: int) -> int:
    """From the first packet until a pause after the last, or until the run ends."""
    rest_of_run_ns = max(duration_ns - int(times_ns[0]), 1)
    span_ns = int(times_ns[-1] - times_ns[0])
    if span_ns == 0:
        return rest_of_run_ns
    # Weighted by its length, the mean gap is the one between bursts, however many packets a burst has.
    gaps_ns = np.diff(times_ns)
    pause_ns = round(np.average(gaps_ns, weights=gaps_ns.astype(float)))
    return min(span_ns + pause_ns, rest_of_run_ns)
