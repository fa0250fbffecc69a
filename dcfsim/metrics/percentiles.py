"""Delay percentiles, and keeping the delays for them in bounded memory."""

from collections.abc import Sequence

import numpy as np

from dcfsim.core import NO_DELAYS, Delays, Floats, Ints

PERCENTILES = ("p50_delay_ms", "p95_delay_ms", "p99_delay_ms", "p95_access_delay_ms")
_KEPT_BITS = 9  # rounds by at most 0.2%
# A sort key is a row's number above a delay in ns, so one sort orders both. The longest run fits.
_DELAY_BITS = 47
_DELAY_MASK = 2**_DELAY_BITS - 1


def delay_percentiles(delays: Delays | None, rows: Ints, count: int) -> dict[str, Floats]:
    """For each of `count` rows. `rows` gives each flow's row, or -1 to leave it out."""
    flow, access_ns, queueing_ns, packets = delays or NO_DELAYS
    row = rows[flow]
    total = _percentiles_ms(np.where(queueing_ns < 0, -1, row), access_ns + queueing_ns, packets, count)
    _, p95_access, _ = _percentiles_ms(row, access_ns, packets, count)
    return dict(zip(PERCENTILES, (*total, p95_access), strict=True))


def compact(delays: Delays) -> Delays:
    """Rounds the delays and merges those that are alike, so that a flow's take bounded room.

    Each flow keeps its spread of access delays and of total delays, but not which went with which:
    the two are sorted apart, and paired again by rank.
    """
    flow, access_ns, queueing_ns, packets = delays
    has_queue = np.bincount(flow, queueing_ns >= 0) > 0
    access, access_ranks = _distinct(flow, _rounded(access_ns), packets)
    total, ranks = access, access_ranks
    if has_queue.any():
        total, total_ranks = _distinct(flow, _rounded(access_ns + queueing_ns.clip(0)), packets)
        ranks = np.union1d(access_ranks, total_ranks)
        access, total = access[access_ranks.searchsorted(ranks)], total[total_ranks.searchsorted(ranks)]
    flow = access >> _DELAY_BITS
    queueing_ns = np.where(has_queue[flow], total - access, -1)
    return Delays(flow, access & _DELAY_MASK, queueing_ns, np.diff(ranks, prepend=0))


def _percentiles_ms(
    row: Ints, values_ns: Ints, packets: Ints | None, count: int, percents: Sequence[int] = (50, 95, 99)
) -> Floats:
    """By percent and row. A percentile is always one of the delays, never a blend of two."""
    result = np.full((len(percents), count), np.nan)
    if not (kept := row >= 0).all():
        row, values_ns, packets = row[kept], values_ns[kept], None if packets is None else packets[kept]
    if len(row):
        keys, ranks = _sorted(row, values_ns, packets)
        sizes = np.bincount(row, packets, count).astype(np.int64)
        wanted = sizes.cumsum() - sizes + (sizes - 1) * np.array(percents)[:, None] // 100
        result[:, sizes > 0] = (keys[ranks.searchsorted(wanted[:, sizes > 0], "right")] & _DELAY_MASK) / 1e6
    return result


def _sorted(row: Ints, values_ns: Ints, packets: Ints | None) -> tuple[Ints, Ints]:
    """The sort keys in order, and how many packets there are up to and including each."""
    keys = row << _DELAY_BITS | values_ns
    if packets is None:
        return np.sort(keys), np.arange(1, len(keys) + 1)
    order = keys.argsort()
    return keys[order], packets[order].cumsum()


def _distinct(row: Ints, values_ns: Ints, packets: Ints | None) -> tuple[Ints, Ints]:
    keys, ranks = _sorted(row, values_ns, packets)
    last = np.append(keys[1:] != keys[:-1], True)
    return keys[last], ranks[last]


def _rounded(values_ns: Ints) -> Ints:
    fractions, exponents = np.frexp(values_ns)
    return np.asarray(np.ldexp(np.rint(fractions * 2**_KEPT_BITS), exponents - _KEPT_BITS), np.int64)
