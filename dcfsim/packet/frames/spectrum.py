"""Bonding and spatial reuse: how wide and how strong a node may send, and which frames it ignores.

These are rules 17, 18 and 21 to 23. Only a medium whose nodes differ in band, or reuse, has a `Spectrum`.
"""

from dcfsim.packet.frames.air import Powers
from dcfsim.packet.frames.masks import mask_of
from dcfsim.packet.frames.signals import Signal
from dcfsim.phy.channels import WIDTHS_MHZ, band_of
from dcfsim.phy.timing import Timing

# By width, in dBm. A secondary channel is busy from so much power in all,
SECONDARY_ENERGY_DBM = {20: -62, 40: -59, 80: -56}
# or from one frame that lies within it and reaches both this and the OBSS-PD level plus the margin.
SECONDARY_FRAME_DBM = {20: -72, 40: -72, 80: -69}
OBSS_PD_MARGIN_DB = {20: 0, 40: 3, 80: 6}


class Spectrum:
    def __init__(self, powers: Powers, timing: Timing) -> None:
        self._sense_ns, self._pifs_ns = timing.sense_ns, timing.sifs_ns + timing.slot_ns
        self._recent: list[Signal] = []  # since the first that had not ended a PIFS ago
        self.limited = 0  # the nodes whose next frame has less power, as they have ignored one
        self._contending = 0  # the nodes that have begun to contend since they last sent
        self.retune(powers)

    def retune(self, powers: Powers) -> None:
        self._powers, self._tuning = powers, powers.tuning
        self._secondaries: dict[int, list[tuple[int, int, float]]] = {}  # by node

    def start(self, signal: Signal) -> None:
        self._recent.append(signal)
        while self._recent[0].end_ns <= signal.start_ns - self._pifs_ns:
            del self._recent[0]
        signal.band = self._powers.bands[signal.emitter]
        signal.per_channel_mw = self._powers.per_channel_mw[signal.emitter]
        signal.width_mhz, signal.ignored_by = 20 * signal.band.bit_count(), 0
        others = ~(1 << signal.sender)
        self.limited &= others
        self._contending &= others

    def note_contending(self, node: int) -> None:
        self._contending |= 1 << node

    def ignorers(self, signal: Signal, readers: int) -> int:
        """Those of the `readers` of its colour that ignore it. They then limit their power."""
        strangers = readers & self._tuning.reusers & ~self._tuning.network_of(signal.sender)
        if not strangers:
            return 0
        signal.ignored_by = nodes = strangers & mask_of(
            self._powers.received_mw[signal.emitter] < self._tuning.obss_pd_mw
        )
        self.limited |= nodes
        return nodes

    def end(self, signal: Signal) -> None:
        """An unused limit lapses with the frame that was ignored, unless the node means to send."""
        self.limited &= ~(signal.ignored_by & ~self._contending)

    def idle_width_mhz(self, node: int, now_ns: int) -> int:
        """The node's widest band whose secondaries have all been idle for PIFS."""
        since_ns, seen_ns = now_ns - self._pifs_ns, now_ns - self._sense_ns
        signals = [each for each in self._recent if each.end_ns > since_ns and each.start_ns < seen_ns]
        if signals:
            for width_mhz, secondary, energy_mw in self._secondaries.get(node) or self._list_secondaries(
                node
            ):
                within = [signal for signal in signals if signal.band & secondary]
                if within and self._is_busy(node, within, secondary, energy_mw):
                    return width_mhz
        return WIDTHS_MHZ[-1]

    def _is_busy(self, node: int, signals: list[Signal], secondary: int, energy_mw: float) -> bool:
        powers_mw = []
        for signal in signals:
            powers_mw.append(signal.per_channel_mw.item(node) * (signal.band & secondary).bit_count())
            if not signal.band & ~secondary and powers_mw[-1] >= self._frame_mw(node, signal.width_mhz):
                return True
        if sum(powers_mw) < energy_mw:
            return False
        # They may not all have been on the air at once. Their sum is highest just as one of them is noticed.
        for signal in signals:
            at_ns = signal.start_ns + self._sense_ns
            together = zip(signals, powers_mw, strict=True)
            if (
                sum([mw for each, mw in together if each.start_ns <= signal.start_ns and at_ns < each.end_ns])
                >= energy_mw
            ):
                return True
        return False

    def _frame_mw(self, node: int, width_mhz: int) -> float:
        level_dbm = self._tuning.obss_pd_dbm[node] + OBSS_PD_MARGIN_DB[width_mhz]
        return float(10 ** (max(SECONDARY_FRAME_DBM[width_mhz], level_dbm) / 10))

    def _list_secondaries(self, node: int) -> list[tuple[int, int, float]]:
        """Each one's width, its channels, and the power from which it is busy."""
        channel, widest_mhz = self._tuning.primaries[node], self._tuning.widths_mhz[node]
        self._secondaries[node] = [
            (width_mhz, band_of(channel, 2 * width_mhz) - band_of(channel, width_mhz), 10 ** (dbm / 10))
            for width_mhz, dbm in SECONDARY_ENERGY_DBM.items()
            if width_mhz < widest_mhz
        ]
        return self._secondaries[node]
