"""What follows from the received powers alone, for each set of emitters that send at once.

An *emitter* is a node that sends at one width, at full or at limited power. With N nodes, the first N
emitters are the nodes themselves, at the widest width and full power. Each further kind takes N more numbers.
All powers are those in the listener's primary 20 MHz channel.

Small sets come up again and again, so what has been worked out for one is kept, within a bound.
"""

from bisect import bisect
from collections.abc import Iterator
from math import log
from operator import neg
from typing import NamedTuple

import numpy as np

from dcfsim.core import Bools, Floats
from dcfsim.packet.frames.masks import mask_of, masks_of, nodes_of
from dcfsim.packet.frames.tuning import Tuning
from dcfsim.phy.channels import band_of
from dcfsim.phy.error_curves import ENERGY_DETECT_DBM, FLOOR_DBM, LOCK_SINR_DB, ErrorCurve

MOST_CACHED_SENDERS = 4  # larger sets hardly ever come again
CACHE_BYTES_PER_NODE = 400_000
MAX_CACHE_BYTES = 32_000_000
ENTRY_BYTES = 900  # the objects around one array
FLOOR_MW = 10 ** (FLOOR_DBM / 10)
FULL_SIZE_BITS = 12_288
FATAL_PER_NS = 0.1  # a hazard that nothing survives

# Its power in its own channels and in the primaries, its lock limit, and who is reached, locks and senses.
FadedFrame = tuple[Floats, Floats, Floats, int, int, int]


def _on_grid(power_mw: Floats) -> Floats:
    """Multiples of 2^-50 mW add and subtract without rounding, so a sum does not depend on its history."""
    return np.rint(power_mw * 2.0**50) / 2.0**50


class Hazards(NamedTuple):
    """How fast each node loses one sender's frame, while the SINR stays as it is."""

    spared: int  # the other nodes lose it at once
    total_per_ns: float  # of the spared ones
    cumulative_per_ns: memoryview  # by node


class Air:
    """The medium while a given set of emitters sends."""

    __slots__ = (
        "at_mw",
        "count",
        "decoders",
        "hazards",
        "in_band",
        "lockers",
        "senders",
        "sensed_by",
        "total_mw",
    )

    def __init__(self, senders: int, total_mw: Floats, sensed_by: int) -> None:
        self.senders = senders
        self.count = senders.bit_count()
        self.total_mw = total_mw  # at each node, without noise
        self.at_mw = total_mw.data  # the same, quicker to index
        self.sensed_by = sensed_by  # the nodes at which it reaches the carrier-sense threshold
        # The answers of `Powers`, by sender:
        self.lockers: dict[int, int] = {}
        self.hazards: dict[tuple[int, ErrorCurve], Hazards] = {}
        self.decoders: dict[tuple[int, ErrorCurve], int] = {}
        self.in_band: dict[int, Air] = {}  # by band


class Powers:
    """The power of each emitter at each node. A change of place, power or channel makes a new one.

    Args:
        total_mw: Of whole frames at full power, with a row for each node that sends.
        tuning: Each node's channel and thresholds.
        noise_mw: The noise against which a preamble is detected.
        fades: Blocks of factors, with a row for each frame and a column for each node. None without fading.
    """

    def __init__(
        self, total_mw: Floats, tuning: Tuning, noise_mw: float, fades: Iterator[Floats] | None = None
    ) -> None:
        self.tuning, self.fades, self._total_mw, self._noise_mw = tuning, fades, total_mw, noise_mw
        self.node_count = count = len(total_mw)
        self._lock_mw = _on_grid(10 ** (tuning.carrier_sense_dbm / 10))
        self.energy_mw = float(_on_grid(np.array(10 ** (ENERGY_DETECT_DBM / 10))))
        self.sense_mw = np.minimum(self._lock_mw, self.energy_mw)
        self.kinds: dict[tuple[int, bool], int] = {}  # the first emitter, by width and whether it is limited
        # By emitter:
        self.received_mw = self.lock_limit_mw = np.zeros((0, count))
        self.bands: list[int] = []  # the channels that it fills
        self.per_channel_mw: list[Floats] = []  # its power in each of those, whatever a listener's primary
        self._faded_frames: list[Iterator[FadedFrame]] = []
        self._in_primary: list[Bools] = []  # the listeners whose primary it fills
        self.reached: list[int] = []
        self.audiences: list[int] = []  # the nodes that lock on to it when nobody else sends
        self._in_range: dict[tuple[int, ErrorCurve], int] = {}
        self._partly_within: dict[int, int] = {}  # by band, the emitters that fill only some of it
        self._beyond_primary_mw: dict[tuple[int, int], Floats] = {}  # what such an emitter adds over a band
        self._capacity = min(CACHE_BYTES_PER_NODE * count, MAX_CACHE_BYTES) // (8 * count + ENTRY_BYTES)
        self._arrays = 0  # in the cache
        self.silence = Air(0, np.zeros(count), 0)
        self.airs = {0: self.silence}
        self.first_emitter(tuning.widest_mhz, False)

    def first_emitter(self, width_mhz: int, is_limited: bool) -> int:
        """Add a node's number to it. Only the kinds that occur are worked out."""
        if (first := self.kinds.get((width_mhz, is_limited))) is not None:
            return first
        tuning, first = self.tuning, len(self.bands)
        self.kinds[width_mhz, is_limited] = first
        mean_mw = self._total_mw / (width_mhz // 20)
        if is_limited:
            less_db = np.maximum(np.subtract(tuning.tx_powers_dbm, tuning.limits_dbm), 0)
            mean_mw *= 10 ** (-less_db / 10)[:, None]
        power_mw = _on_grid(np.where(mean_mw < FLOOR_MW, 0, mean_mw))
        self.per_channel_mw += list(power_mw)
        self.bands += [band_of(channel, width_mhz) for channel in tuning.primaries]
        listeners = {
            band: np.array([band & (1 << own) > 0 for own in tuning.primaries])
            for band in set(self.bands[first:])
        }
        self._in_primary += [listeners[band] for band in self.bands[first:]]
        if tuning.is_mixed:
            power_mw = np.where(self._in_primary[first:], power_mw, 0)
        limit_mw = self._lock_limit_mw(power_mw)
        self.received_mw = np.concatenate([self.received_mw, power_mw]) if first else power_mw
        self.lock_limit_mw = np.concatenate([self.lock_limit_mw, limit_mw]) if first else limit_mw
        self.reached += masks_of(power_mw > 0)
        self.audiences += masks_of(power_mw <= limit_mw)
        self._rows_mw = list(self.received_mw)
        self._partly_within.clear()
        for emitter in range(first, len(self.bands)) if self.fades else ():
            self._faded_frames.append(self._draw_frames(emitter, mean_mw[emitter - first]))
            self.fade(emitter)  # a frame of it may be on the air already
        return first

    def fade(self, emitter: int) -> None:
        """Take the powers of the frame that it is about to start."""
        own_mw, power_mw, limit_mw, reached, audience, sensed_by = next(self._faded_frames[emitter])
        self.per_channel_mw[emitter] = own_mw
        self.received_mw[emitter], self.lock_limit_mw[emitter] = power_mw, limit_mw
        self.reached[emitter], self.audiences[emitter] = reached, audience
        alone = self.airs[1 << emitter] = Air(1 << emitter, power_mw, sensed_by)
        alone.lockers[emitter] = audience

    def will_sense(self, emitter: int) -> int:
        """The nodes that are sure to sense its next frame."""
        return 0 if self.fades else self.air(1 << emitter).sensed_by

    def partly_within(self, band: int) -> int:
        """The emitters that fill some of this band's channels, but not all."""
        if band not in self._partly_within:
            self._partly_within[band] = mask_of(np.array([0 < own & band < band for own in self.bands]))
        return self._partly_within[band]

    def in_band(self, air: Air, band: int) -> Air:
        """The air with each node's mean power over the band's channels, for nodes whose primary is one."""
        if not (emitters := air.senders & self.partly_within(band)):
            return air
        if band not in air.in_band:
            total_mw = air.total_mw
            for emitter in nodes_of(emitters):
                if self.fades or (emitter, band) not in self._beyond_primary_mw:
                    share = (self.bands[emitter] & band).bit_count() / band.bit_count()
                    mean_mw = share * self.per_channel_mw[emitter]
                    self._make_room()
                    self._beyond_primary_mw[emitter, band] = mean_mw - self._rows_mw[emitter]
                total_mw = total_mw + self._beyond_primary_mw[emitter, band]
            self._make_room()
            air.in_band[band] = Air(air.senders, total_mw, 0)
        return air.in_band[band]

    def air(self, senders: int, like: Air | None = None) -> Air:
        """While `senders` send. If that is new, it is worked out from the difference to `like`."""
        air = self.airs.get(senders)
        if air is None:
            like = like or self.silence
            total_mw = like.total_mw
            changed = senders ^ like.senders  # those that have started or stopped
            for node in nodes_of(changed):
                row_mw = self._rows_mw[node]
                total_mw = total_mw + row_mw if senders & (1 << node) else total_mw - row_mw
            air = Air(senders, total_mw, mask_of(total_mw >= self.sense_mw))
            if air.count <= MOST_CACHED_SENDERS and not self.fades:
                self._make_room()
                self.airs[senders] = air
        return air

    def lockers(self, sender: int, air: Air) -> int:
        """The nodes at which the sender's preamble is strong and clear enough to lock on to."""
        nodes = air.lockers.get(sender)
        if nodes is None:
            nodes = air.lockers[sender] = mask_of(air.total_mw <= self.lock_limit_mw[sender])
        return nodes

    def hazards(self, sender: int, air: Air, curve: ErrorCurve) -> Hazards:
        hazards = air.hazards.get((sender, curve))
        if hazards is None:
            signal_mw = self._rows_mw[sender]
            per_ns = curve.hazard_per_ns(signal_mw / (air.total_mw - signal_mw + curve.noise_mw))
            spared = per_ns < FATAL_PER_NS
            cumulative = np.where(spared, per_ns, 0).cumsum().data
            self._make_room()
            hazards = air.hazards[sender, curve] = Hazards(mask_of(spared), cumulative[-1], cumulative)
        return hazards

    def in_range(self, sender: int, curve: ErrorCurve) -> int:
        """The nodes that have any chance to decode the sender's frame, if nobody else sends."""
        if self.fades:  # it would not pay to narrow them down for one frame
            return self.audiences[sender]
        nodes = self._in_range.get((sender, curve))
        if nodes is None:
            spared = self.hazards(sender, self.air(1 << sender), curve).spared
            nodes = self._in_range[sender, curve] = spared & self.audiences[sender]
        return nodes

    def likely_decoders(self, sender: int, air: Air, curve: ErrorCurve, rate_mbps: float) -> int:
        """The nodes that would more likely receive a full-sized packet from the sender than lose it."""
        nodes = air.decoders.get((sender, curve))
        if nodes is None:
            edge = bisect(curve.hazards_per_ns.data, -log(2) * rate_mbps / (1000 * FULL_SIZE_BITS), key=neg)
            limit_mw = self._rows_mw[sender] * (1 + 1 / curve.edges.item(max(edge - 1, 0))) - curve.noise_mw
            nodes = air.decoders[sender, curve] = mask_of(air.total_mw <= limit_mw)
        return nodes

    def stronger(self, sender: int, other: int) -> int:
        """The nodes at which `sender` is strictly stronger than `other`."""
        if not self.reached[sender] & self.reached[other]:
            return self.reached[sender]
        return mask_of(self._rows_mw[sender] > self._rows_mw[other])

    def _draw_frames(self, emitter: int, mean_mw: Floats) -> Iterator[FadedFrame]:
        """Many frames at a time, since NumPy takes as long for one."""
        for factors in self.fades or ():
            own_mw = mean_mw * factors
            own_mw = _on_grid(np.where(own_mw < FLOOR_MW, 0, own_mw))
            power_mw = np.where(self._in_primary[emitter], own_mw, 0)
            limit_mw = self._lock_limit_mw(power_mw)
            sets = map(masks_of, (power_mw > 0, power_mw <= limit_mw, power_mw >= self.sense_mw))
            yield from zip(own_mw, power_mw, limit_mw, *sets, strict=True)

    def _lock_limit_mw(self, power_mw: Floats) -> Floats:
        """The most power in all, a frame's own included, at which a node still locks on to it."""
        audible_mw = np.where(power_mw >= self._lock_mw, power_mw, 0)
        limit_mw: Floats = audible_mw * (1 + 10 ** (-LOCK_SINR_DB / 10)) - self._noise_mw
        return limit_mw

    def _make_room(self) -> None:
        """For one more array. A full cache starts afresh."""
        self._arrays += 1
        if self._arrays > self._capacity:
            self._arrays, self.airs, self._beyond_primary_mw = 1, {0: self.silence}, {}
