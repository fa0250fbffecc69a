"""A trace: the packets of a table or a capture file that one station sends, or receives."""

import multiprocessing
import warnings
from collections.abc import Hashable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dcfsim.core import Ints
from dcfsim.errors import InputError
from dcfsim.scenario.fields import to_ns
from dcfsim.scenario.limits import MAX_TIME_S, MAX_TRACE_BYTES, MAX_TRACE_PACKETS
from dcfsim.scenario.recordings.recording import Recording
from dcfsim.scenario.traffic import SIZE_KEYS, TIME_KEYS, TraceTable

CAPTURE_SUFFIXES = (".pcap", ".pcapng", ".cap")
LARGEST_MSDU_BYTES = 2304
MTU_BYTES = 1500


class Trace(NamedTuple):
    times_ns: Ints  # rising, from the end of the warm-up
    sizes_bytes: Ints
    largest_bytes: int
    mean_mbps: float  # from 0 to its last packet, or over a second if that is longer
    peak_per_s: int  # packets in its busiest second


def read_trace(keys: TraceTable, downlink: bool, duration_s: float) -> Trace:
    path = Path(keys.file).absolute()
    try:
        status = path.stat()
    except (OSError, ValueError):
        raise InputError(f"there is no trace file {keys.file!r:.300}") from None
    try:
        if status.st_size > MAX_TRACE_BYTES:
            raise InputError(f"is larger than the limit of {MAX_TRACE_BYTES:,} bytes")
        version = status.st_size, status.st_mtime_ns  # a file is read once, until it changes
        return _trace(path, version, keys, downlink and keys.address is not None, to_ns(duration_s))
    except InputError as error:
        raise InputError(f"the trace {path} {error}") from None


@lru_cache(maxsize=4)
def _recording(path: Path, version: Hashable, keys: TraceTable) -> Recording:
    # Both readers are slow to load, and most scenarios have no trace.
    if Path(path.name.lower().removesuffix(".gz")).suffix in CAPTURE_SUFFIXES:
        from dcfsim.scenario.recordings.pcap import read_capture

        if given := keys.given(*TIME_KEYS, *SIZE_KEYS):
            raise InputError(f"is a capture file, which has no columns for {given[0]} to name")
        return read_capture(path)
    from dcfsim.scenario.recordings.table import read_rows

    return read_rows(path, keys)


@lru_cache(maxsize=64)
def _trace(path: Path, version: Hashable, keys: TraceTable, received: bool, duration_ns: int) -> Trace:
    recording = _recording(path, version, keys)
    notes = list(recording.notes)
    is_own, is_played = recording.of_station(keys.address, received, notes)

    # Both directions count from one instant, so that an answer still follows its request.
    zero_ns = first_ns = int(recording.times_ns[is_own].min())
    if not recording.is_dated:
        zero_ns = 0 if first_ns < duration_ns else first_ns
        if zero_ns:
            notes.append(f"It begins after the run's end, at {zero_ns / 1e9:g} s, so times count from there.")
    if recording.unit_doubt and recording.times_ns.max() >= duration_ns:
        raise InputError(recording.unit_doubt)
    order = recording.times_ns[is_played].argsort(kind="stable")  # captures are not always in order
    times_ns = recording.times_ns[is_played][order] - zero_ns
    if times_ns[0] >= duration_ns:
        raise InputError(f"has no packet in this direction before {times_ns[0] / 1e9:g} s; raise duration_s")
    if times_ns[-1] > to_ns(MAX_TIME_S):
        raise InputError(f"lasts {times_ns[-1] / 1e9:,.0f} s; the limit is {MAX_TIME_S:,}")
    times_ns, sizes_bytes = _cut(times_ns, recording.sizes_bytes[is_played][order], duration_ns, notes)

    if multiprocessing.parent_process() is None:  # a worker would only repeat them
        for note in notes:
            warnings.warn(f"{path}: {note}", stacklevel=1)
    mean_mbps = 8e-6 * float(sizes_bytes.sum()) / max(int(times_ns[-1]) / 1e9, 1)
    peak_per_s = int(np.bincount(times_ns // 10**9).max())
    return Trace(times_ns, sizes_bytes, int(sizes_bytes.max()), mean_mbps, peak_per_s)


def _cut(times_ns: Ints, sizes_bytes: Ints, duration_ns: int, notes: list[str]) -> tuple[Ints, Ints]:
    """A video frame, or what a network card joined, becomes full packets and a rest, all at one time."""
    is_large = sizes_bytes > LARGEST_MSDU_BYTES
    packets = np.where(is_large, np.ceil(sizes_bytes / MTU_BYTES), 1).astype(np.int64)
    fits = packets.cumsum() <= MAX_TRACE_PACKETS
    if (times_ns[~fits] < duration_ns).any():
        raise InputError(f"makes more packets during the run than the limit of {MAX_TRACE_PACKETS:,}")
    times_ns, sizes_bytes, packets = times_ns[fits], sizes_bytes[fits], packets[fits]
    if is_large.any():
        notes.append(
            f"Sizes above {LARGEST_MSDU_BYTES:,} B cut into packets of {MTU_BYTES:,} B: {is_large.sum():,}."
        )
    cut_bytes = np.full(packets.sum(), MTU_BYTES)
    cut_bytes[packets.cumsum() - 1] = sizes_bytes - (packets - 1) * MTU_BYTES
    return times_ns.repeat(packets), cut_bytes
