"""The packets in a table: their times, sizes and addresses."""

from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd

from dcfsim.core import Bools, Floats, Ints
from dcfsim.errors import InputError
from dcfsim.scenario.limits import MAX_TIME_S, MAX_TRACE_PACKETS
from dcfsim.scenario.recordings.columns import TraceColumn, choose, columns_of, with_stems
from dcfsim.scenario.recordings.recording import Recording
from dcfsim.scenario.traffic import SIZE_KEYS, TIME_KEYS, TraceTable
from dcfsim.tables import open_table

# The names that need no key, the best first: Wireshark's, tshark's, and what people type.
KNOWN_TIMES = ("frame_time_relative", "frame_time_epoch", "seconds")  # beyond doubt in seconds
TIMES = ("time", *KNOWN_TIMES, "frame_time", "ws_col_time", "ws_col_cls_time", "timestamp", "t")
IP_LENGTHS = ("ip_len", "ipv6_plen")
FRAME_LENGTHS = ("length", "frame_len")
SIZES = (*IP_LENGTHS, *FRAME_LENGTHS, "size", "bytes", "payload", "len")
SOURCES = ("ip_src", "ipv6_src", "source", "ws_col_source", "ws_col_def_src", "src", "src_ip")
DESTINATIONS = ("ip_dst", "ipv6_dst", "destination", "ws_col_destination", "ws_col_def_dst", "dst", "dst_ip")

IPV6_HEADER_BYTES = 40
MOST_OUT_OF_ORDER = 1 / 3  # of the rows; a capture has only a few
LATEST_DATE_S = 1e10  # the year 2286
LONGEST_NS = 1e18  # far past any limit, and still an integer of 64 bits
LARGEST_SIZE = 1e10  # more than any trace may hold
SAMPLE_ROWS = 1000
DAY_S = 86_400
_UNIT_ADVICE = "Name the column with time_s for seconds or time_ms for milliseconds, or head it time_us"
_TIME_OF_DAY = r"(0 days )?\d\d?:\d\d:\d\d(\.\d+)?"
_IP_ADDRESS = r"\d+(\.\d+){3}|[0-9a-f:]*::[0-9a-f:]*|([0-9a-f]+:){7}[0-9a-f]+"


def read_rows(path: Path, keys: TraceTable) -> Recording:
    try:
        table = open_table(path, by_place=True)
    except InputError as error:
        if isinstance(error.__cause__, UnicodeError):  # the reader's advice is an option of the tree commands
            raise InputError("is not UTF-8 text; save it as UTF-8") from None
        raise InputError(f"cannot be read: {error.__cause__}") from None
    columns = columns_of(table)
    time, size = choose(columns, keys, TIME_KEYS, TIMES, 0), choose(columns, keys, SIZE_KEYS, SIZES, 1)
    if time.place == size.place:
        raise InputError(f"would have {time.name} as both the time and the size; name the column of each")
    if not (is_used := (time.values.notna() | size.values.notna()).to_numpy()).all():
        table = table.filter(is_used)
        time, size, *columns = (replace(column, table=table) for column in (time, size, *columns))
    if not 0 < is_used.sum() <= MAX_TRACE_PACKETS:
        raise InputError(f"has {is_used.sum():,} packets; it needs from 1 to {MAX_TRACE_PACKETS:,}")

    notes = list(table.notes)
    times_ns, is_dated = (_after_gaps(time), False) if time.key == "gap_s" else _times(time)
    sizes_bytes = _ip_lengths(columns, size, notes) if size.stem in IP_LENGTHS else _sizes(columns, size)
    is_packet = sizes_bytes > 0
    ends = _ends(columns)
    times = np.rint(times_ns[is_packet].clip(max=LONGEST_NS)).astype(np.int64)
    ends = ends and list(compress(ends, is_packet))
    return Recording(times, sizes_bytes[is_packet], ends, notes, is_dated, _unit_doubt(time, size))


def _times(column: TraceColumn) -> tuple[Floats, bool]:
    """In nanoseconds, and whether they are a clock's."""
    if column.values.dtype.kind not in "iuf" and ":" in column.text.iloc[0]:
        return _clock_times_ns(column), True
    wanted = "a time, from 0 up"
    times, unit_ns = column.numbers(wanted), column.scale or 1e9
    column.require(np.isfinite(times) & (times >= 0), wanted)
    if not column.unit and column.stem not in KNOWN_TIMES and _may_be_gaps(times):
        raise InputError(
            f"has times in {column.name} that do not rise. If each is the time since the previous packet, "
            "name the column with gap_s; if the rows are only out of order, with time_s"
        )
    if times.min() * unit_ns <= MAX_TIME_S * 1e9:
        return times * unit_ns, False
    # No run is that long, so these are dates. As floats they are exact only to the microsecond.
    if times.min() * unit_ns > LATEST_DATE_S * 1e9:
        raise InputError(f"has dates in {column.name} that are too large for their unit. {_UNIT_ADVICE}")
    return ((times - times.min()) * unit_ns).round(-3), True


def _may_be_gaps(times: Floats) -> bool:
    """Uneven gaps are often less than an earlier one. Even gaps reach their highest at once, and stay."""
    out_of_order = np.mean(times < np.maximum.accumulate(times))
    rows_after_highest = len(times) - 1 - times.argmax()
    return bool(out_of_order > MOST_OUT_OF_ORDER or (times.any() and rows_after_highest > len(times) / 2))


def _unit_doubt(time: TraceColumn, size: TraceColumn) -> str | None:
    """Packets that are mostly a second or more apart are more likely timed in a smaller unit."""
    if time.unit or time.stem in KNOWN_TIMES or time.values.dtype.kind not in "iuf":
        return None
    is_wiresharks = size.stem in (*IP_LENGTHS, *FRAME_LENGTHS) and time.values.dtype.kind == "f"
    steps = np.diff(np.unique(time.values))
    if is_wiresharks or not len(steps) or np.median(steps) < 1:
        return None
    return f"does not say in what unit {time.name} is, and in seconds it outlasts the run. {_UNIT_ADVICE}"


def _clock_times_ns(column: TraceColumn) -> Floats:
    """Wireshark's times of day and dates, which have the decimal mark of the user's language."""
    text = column.text.str.replace(r"(:\d\d),", r"\1.", regex=True)
    if text.str.fullmatch(_TIME_OF_DAY).all():
        since_midnight_ns = pd.to_timedelta(text, errors="coerce") / pd.Timedelta(1, "ns")
        times_ns = np.unwrap(since_midnight_ns.to_numpy(float), period=DAY_S * 1e9)
    else:
        if text.iloc[0][0].isalpha():  # tshark's frame.time, which ends with the name of a time zone
            dates = pd.to_datetime(text, format="%b %d, %Y %H:%M:%S.%f", exact=False, errors="coerce")
        else:
            dates = pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce")
        is_time = (dates.notna() | text.str.fullmatch(_TIME_OF_DAY)).to_numpy(bool)
        column.require(is_time, "a time such as 22:13:20.5 or 2024-03-01 22:13:20.5")
        times_ns = ((dates - dates.min()) / pd.Timedelta(1, "ns")).to_numpy(float)
    column.require(np.isfinite(times_ns), "a time of the same form as the others")
    return np.asarray(times_ns - times_ns.min())


def _after_gaps(column: TraceColumn) -> Floats:
    """The first packet is at 0. A gap is the time since the previous row, unless its name says next."""
    wanted = "a gap in seconds, from 0 up"
    gaps_s = column.numbers(wanted).copy()
    is_to_next = "next" in column.stem
    gaps_s[-1 if is_to_next else 0] = 0
    column.require(np.isfinite(gaps_s) & (gaps_s >= 0), wanted)
    return np.cumsum(1e9 * (np.roll(gaps_s, 1) if is_to_next else gaps_s), dtype=np.float64)


def _sizes(columns: list[TraceColumn], column: TraceColumn) -> Ints:
    if column.stem in FRAME_LENGTHS and not column.key and _is_from_monitor_mode(columns):
        raise InputError(
            f"is from a radio in monitor mode: it has ACKs and retries, and {column.name} counts the radio's "
            "headers. Give the capture file itself, or export a column ip.len"
        )
    wanted = f"a whole number of {column.unit or 'bytes'}, from 1 up"
    sizes = column.numbers(wanted)
    column.require(_is_size(sizes), wanted)
    return np.ceil(sizes * (column.scale or 8) / 8).astype(np.int64)


def _is_size(numbers: Floats) -> Bools:
    return np.asarray(numbers == numbers.round().clip(1, LARGEST_SIZE))


def _is_from_monitor_mode(columns: list[TraceColumn]) -> bool:
    protocols = with_stems(columns, ("protocol", "ws_col_protocol", "frame_protocols"))
    return any(column.stem.startswith(("wlan_", "radiotap_")) for column in columns) or any(
        column.text.str.contains(r"802\.11|radiotap|wlan").any() for column in protocols
    )


def _ip_lengths(columns: list[TraceColumn], chosen: TraceColumn, notes: list[str]) -> Ints:
    """From ip.len, or else from ipv6.plen. A frame that has neither gets 0."""
    wanted = "a whole number of bytes, from 1 up"
    sizes_bytes = np.zeros(len(chosen.values), np.int64)
    for column in [chosen, *with_stems(columns, ["ipv6_plen"])]:
        # An ICMP error or a tunnel has a second header, whose length tshark adds after a comma.
        outer = column.text.str.replace(r"^(\d\d+),\d\d[\d,]*$", r"\1", regex=True)
        if outer.equals(column.text):
            lengths = column.numbers(wanted)
        else:
            lengths = pd.to_numeric(outer, errors="coerce").to_numpy(float, na_value=np.nan)
        if column.stem == "ipv6_plen":
            lengths = lengths + IPV6_HEADER_BYTES
        is_given = column.values.notna().to_numpy()
        column.require(~is_given | _is_size(lengths), wanted)
        sizes_bytes = np.where(is_given & (sizes_bytes == 0), lengths, sizes_bytes).astype(np.int64)
    if not sizes_bytes.any():
        raise InputError(f"has no packet with an {chosen.name}")
    if others := int(np.sum(sizes_bytes == 0)):
        notes.append(f"Rows without ip.len or ipv6.plen left out: {others:,}.")
    return sizes_bytes


def _ends(columns: list[TraceColumn]) -> list[tuple[str, str]] | None:
    sources, destinations = with_stems(columns, SOURCES), with_stems(columns, DESTINATIONS)
    if sources and destinations:
        return list(zip(_addresses(sources), _addresses(destinations), strict=True))
    texts = (column for column in columns if column.name in column.table.text_names)
    unnamed = [column for column in texts if column.text.head(SAMPLE_ROWS).str.fullmatch(_IP_ADDRESS).any()]
    if len(unnamed) > 1 and not (set(unnamed[0].text) - {""}).isdisjoint(unnamed[1].text):
        raise InputError(
            f"has both directions, with addresses in {unnamed[0].name} and {unnamed[1].name}. Head these "
            "Source and Destination (tshark does so with -E header=y), and set address to the station's"
        )
    return None


def _addresses(columns: list[TraceColumn]) -> list[str]:
    """Each row's from the first column that has one. A second address in a cell is an inner header's."""
    text = columns[0].text
    for column in columns[1:]:
        text = text.where(text != "", column.text)
    return text.str.replace(",.*", "", regex=True).tolist()
