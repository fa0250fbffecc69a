"""Channel numbers: which exist, in which band, and which 20 MHz channels a wider one bonds."""

from collections.abc import Iterable
from functools import cache
from itertools import combinations

from dcfsim.errors import InputError

WIDTHS_MHZ = (20, 40, 80, 160)
LAST_2_4_GHZ_CHANNEL = 13
BANDS_GHZ = {"802.11b": (2.4,), "802.11g": (2.4,), "802.11a": (5,), "802.11ac": (5,)}  # the others have both
_RUNS_5_GHZ = ((36, 64), (100, 144), (149, 177))  # of adjacent 20 MHz channels
_NUMBERS_APART = 4  # of adjacent 20 MHz channels
_MHZ_PER_NUMBER = 5
_LAST_BONDING_UPWARDS = 7  # at 2.4 GHz


def band_ghz(channel: int) -> float:
    return 2.4 if channel <= LAST_2_4_GHZ_CHANNEL else 5


def default_channel(standard: str) -> int:
    return 36 if 5 in BANDS_GHZ.get(standard, (5,)) else 1


@cache
def bonded(channel: int, width_mhz: int) -> tuple[int, ...]:
    """The 20 MHz channels that a frame of this width fills, lowest first, if `channel` is its primary."""
    count = width_mhz // 20
    if band_ghz(channel) == 2.4:
        first = channel if channel <= _LAST_BONDING_UPWARDS or count == 1 else channel - _NUMBERS_APART
    else:
        run_first = max([first for first, _ in _RUNS_5_GHZ if first <= channel], default=channel)
        first = channel - (channel - run_first) % (count * _NUMBERS_APART)
    return tuple(range(first, first + count * _NUMBERS_APART, _NUMBERS_APART))


def primary(channel: int, width_mhz: int) -> int:
    """A wide channel may go by its centre, as 42 does at 80 MHz. Its primary is then the lowest."""
    channels = bonded(channel, width_mhz)
    return channel if channel in channels else channels[0]


@cache
def band_of(channel: int, width_mhz: int) -> int:
    """The channels of `bonded`, as a set in which bit n stands for channel n."""
    return sum(1 << number for number in bonded(channel, width_mhz))


def check_channels(choices: Iterable[tuple[int, int]], standard: str) -> None:
    """Takes pairs of a channel and a width. Refuses what does not exist, two bands, and partial overlap."""
    pairs = sorted(set(choices))
    for channel, width_mhz in pairs:
        if channel not in (allowed := _numbers(standard, width_mhz)):
            listed = ", ".join(map(str, allowed))
            raise InputError(f"channel {channel} is not in {standard} at {width_mhz} MHz. Allowed: {listed}.")
    for (low, low_mhz), (high, high_mhz) in combinations(pairs, 2):
        if band_ghz(low) != band_ghz(high):
            raise InputError(
                f"channel {low} is at 2.4 GHz and channel {high} at 5 GHz, but a scenario has one band. "
                "Bands do not disturb each other, so run one scenario for each."
            )
        least_mhz = 22 if standard == "802.11b" else 20
        gaps = [abs(one - other) for one in bonded(low, low_mhz) for other in bonded(high, high_mhz)]
        if any(0 < gap * _MHZ_PER_NUMBER < least_mhz for gap in gaps):
            apart = "1, 6, 11" if standard == "802.11b" else "1, 5, 9, 13"
            raise InputError(
                f"channels {low} and {high} overlap in part at {max(low_mhz, high_mhz)} MHz. "
                f"Their 20 MHz channels must be equal or apart, as these are: {apart}."
            )


def _numbers(standard: str, width_mhz: int) -> list[int]:
    """All that name a channel of this width: the primaries, and at 5 GHz the centres."""
    bands_ghz, numbers = BANDS_GHZ.get(standard, (2.4, 5)), set()
    if 2.4 in bands_ghz and width_mhz <= 40:
        numbers |= set(range(1, LAST_2_4_GHZ_CHANNEL + 1))
    for first, last in _RUNS_5_GHZ if 5 in bands_ghz else ():
        for channel in range(first, last + 1, _NUMBERS_APART):
            channels = bonded(channel, width_mhz)
            if channels[-1] <= last:
                numbers |= {channel, (channels[0] + channels[-1]) // 2}
    return sorted(numbers)
