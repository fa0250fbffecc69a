"""A standard with its settings chosen: the timing and rates of one network."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from dcfsim.errors import InputError
from dcfsim.phy.modes import MCS_COUNT, Mode, custom_mode, is_allowed, modes_of
from dcfsim.phy.standards import CUSTOM, STANDARDS, PhyStandard, canonical_standard
from dcfsim.phy.timing import Timing

OVERHEAD_BYTES = 36  # 24 of MAC header, 8 of LLC, 4 of FCS
LLC_BYTES = 8
SUBFRAME_HEADER_BYTES = 14 + LLC_BYTES  # before each packet of an A-MSDU
EXTENSION_NS = 6_000  # at 2.4 GHz, of the idle time after an OFDM frame
ACK_BYTES = 14  # a CTS is as long
RTS_BYTES = 20
SENSE_NS = 4_000

CUSTOM_RATES_MBPS = (0.001, 100_000)
CUSTOM_EIFS_RATE_MBPS = 1.0  # a custom PHY has no lowest rate, so take that of 802.11 itself
GAPS_US = (0.001, 100_000)
RATE_TOLERANCE_MBPS = 0.051  # rate tables print one decimal


@dataclass(frozen=True)
class Phy:
    """Built by `make_phy`, which checks the settings."""

    standard: PhyStandard
    width_mhz: int
    guard_ns: int
    streams: int
    slot_ns: int
    sifs_ns: int
    difs_ns: int
    overhead_bytes: int
    preamble_ns: int | None  # of every frame; None leaves each its own
    control_rate_mbps: float | None  # None lets the data rate decide
    # 802.11n and ax count the extension as part of SIFS, in both bands. Beside them, so do 802.11b and g:
    # their SIFS is that much longer, and their frames that much shorter.
    beside_newer: bool = False

    @property
    def cw_min(self) -> int:
        return self.standard.cw_min

    @property
    def cw_max(self) -> int:
        return self.standard.cw_max

    @property
    def max_payload_bytes(self) -> int:
        return self.standard.max_payload_bytes

    @property
    def occupied_mhz(self) -> int:
        """802.11b's 22 MHz take one channel of 20."""
        return self.width_mhz // 20 * 20

    @cached_property
    def modes(self) -> tuple[Mode, ...]:
        """Slowest first."""
        listed = modes_of(self.standard.name, self.width_mhz, self.guard_ns, self.streams)
        return tuple(map(self._adjusted, listed))

    @cached_property
    def timing(self) -> Timing:
        if self.modes:
            slowest = self.control_mode(self.modes[0].control_rate_mbps)
        else:
            slowest = self.control_mode(self.control_rate_mbps or CUSTOM_EIFS_RATE_MBPS)
        # EIFS allows for an ACK at the lowest mandatory rate, which in 802.11g is 802.11b's 1 Mb/s.
        older = self.standard.eifs_standard
        eifs_ack = modes_of(older)[0] if older else slowest
        return Timing(
            slot_ns=self.slot_ns,
            sifs_ns=self.sifs_ns,
            difs_ns=self.difs_ns,
            eifs_ns=self.sifs_ns + eifs_ack.airtime_ns(ACK_BYTES) + self.difs_ns,
            timeout_ns=self.sifs_ns + self.slot_ns + slowest.preamble_ns,
            sense_ns=SENSE_NS,
            preamble_ns=slowest.preamble_ns,
        )

    def mode(self, rate_mbps: float | None = None, mcs: int | None = None) -> Mode:
        """The mode with this rate or this MCS; with neither, the fastest."""
        if mcs is not None:
            return self._mode_by_mcs(mcs, rate_mbps)
        if self.standard.name == CUSTOM:
            if rate_mbps is None:
                raise InputError("rate_mbps is needed, because the custom standard has no rates of its own.")
            return self._adjusted(custom_mode(_within("rate_mbps", rate_mbps, *CUSTOM_RATES_MBPS)))
        if rate_mbps is None:
            return self.modes[-1]
        return _mode_by_rate("rate_mbps", rate_mbps, self.modes, self)

    def like(self, mode: Mode) -> Mode:
        """That mode at this PHY's width: with its MCS, or the next lower one if that is forbidden here."""
        if mode.mcs is None:
            return mode
        return [own for own in self.modes if own.mcs is not None and own.mcs <= mode.mcs][-1]

    def __str__(self) -> str:
        if self.standard.max_streams == 1:
            return self.standard.name
        streams = "1 stream" if self.streams == 1 else f"{self.streams} streams"
        return f"{self.standard.name} at {self.width_mhz} MHz with {streams}"

    def _adjusted(self, mode: Mode) -> Mode:
        if self.beside_newer:
            mode = replace(mode, extension_ns=mode.extension_ns - EXTENSION_NS)
        return mode if self.preamble_ns is None else replace(mode, preamble_ns=self.preamble_ns)

    def control_mode(self, rate_mbps: float) -> Mode:
        """The mode of RTS, CTS, ACK and BlockAck frames at this rate."""
        if self.standard.name == CUSTOM:
            return self._adjusted(custom_mode(rate_mbps))
        modes = modes_of(self.standard.control_standard)
        return self._adjusted(_mode_by_rate("control_rate_mbps", rate_mbps, modes, self.standard.name))

    def _mode_by_mcs(self, mcs: int, rate_mbps: float | None) -> Mode:
        name = self.standard.name
        if name not in MCS_COUNT:
            raise InputError(f"mcs does not apply to {name}: give rate_mbps instead.")
        if mcs not in range(MCS_COUNT[name]):
            raise InputError(
                f"mcs = {mcs!r} is not in {name}. Allowed: 0 to {MCS_COUNT[name] - 1}. "
                "The MCS counts per stream, and streams sets how many there are."
            )
        mode = next((mode for mode in self.modes if mode.mcs == mcs), None)
        if mode is None:
            raise InputError(f"mcs = {mcs} is forbidden in {self}. Nearest valid: {self._neighbours(mcs)}.")
        if rate_mbps is not None and not abs(rate_mbps - mode.rate_mbps) <= RATE_TOLERANCE_MBPS:
            raise InputError(
                f"rate_mbps = {rate_mbps:g} contradicts mcs = {mcs}, which is {mode.rate_mbps:g} Mb/s "
                f"in {self}. Give only one of them."
            )
        return mode

    def _neighbours(self, mcs: int) -> str:
        """The valid settings one notch away from a forbidden one."""
        name, width_mhz, streams = self.standard.name, self.width_mhz, self.streams
        nearby = [f"mcs = {mode.mcs}" for mode in self.modes if mode.mcs in (mcs - 1, mcs + 1)]
        nearby += [
            f"width_mhz = {other}"
            for other in (width_mhz // 2, width_mhz * 2)
            if other in self.standard.widths_mhz and is_allowed(name, mcs, other, streams)
        ]
        nearby += [
            f"streams = {other}"
            for other in (streams - 1, streams + 1)
            if 1 <= other <= self.standard.max_streams and is_allowed(name, mcs, width_mhz, other)
        ]
        return ", or ".join(nearby)


@lru_cache(maxsize=256)
def make_phy(
    standard: str = "802.11a",
    *,
    width_mhz: int | None = None,
    guard_ns: int | None = None,
    streams: int | None = None,
    slot_us: float | None = None,
    sifs_us: float | None = None,
    difs_us: float | None = None,
    preamble_us: float | None = None,
    overhead_bytes: int | None = None,
    control_rate_mbps: float | None = None,
    beside_newer: bool = False,
) -> Phy:
    """Whatever is left out takes the standard's value. DIFS follows a changed slot or SIFS."""
    preset = STANDARDS[canonical_standard(standard)]
    slot_ns = preset.slot_ns if slot_us is None else _gap_ns("slot_us", slot_us)
    sifs_ns = preset.sifs_ns + EXTENSION_NS if beside_newer else preset.sifs_ns
    if sifs_us is not None:
        sifs_ns = _gap_ns("sifs_us", sifs_us)
    if overhead_bytes is None:
        overhead_bytes = OVERHEAD_BYTES
    phy = Phy(
        standard=preset,
        width_mhz=_one_of("width_mhz", width_mhz, preset.widths_mhz, preset),
        guard_ns=_one_of("guard_ns", guard_ns, preset.guards_ns, preset),
        streams=_one_of("streams", streams, range(1, preset.max_streams + 1), preset),
        slot_ns=slot_ns,
        sifs_ns=sifs_ns,
        difs_ns=sifs_ns + 2 * slot_ns if difs_us is None else _gap_ns("difs_us", difs_us),
        overhead_bytes=int(_within("overhead_bytes", overhead_bytes, 0, 1000)),
        preamble_ns=None if preamble_us is None else _gap_ns("preamble_us", preamble_us),
        control_rate_mbps=control_rate_mbps,
        beside_newer=beside_newer,
    )
    if control_rate_mbps is not None:
        phy.control_mode(_within("control_rate_mbps", control_rate_mbps, *CUSTOM_RATES_MBPS))
    _check_timing(phy.timing)
    return phy


def _check_timing(timing: Timing) -> None:
    sense_us = timing.sense_ns / 1000
    if timing.slot_ns <= timing.sense_ns:
        raise InputError(f"slot_us must exceed the {sense_us:g} µs that it takes to sense a frame.")
    if timing.preamble_ns < timing.sense_ns:
        raise InputError(f"preamble_us must be at least the {sense_us:g} µs that it takes to sense a frame.")
    # No frame is shorter than a preamble, so this also ends a timeout before the next busy period does.
    pifs_ns = timing.sifs_ns + timing.slot_ns
    if timing.difs_ns < pifs_ns:
        raise InputError(
            f"difs_us must be at least sifs_us + slot_us = {pifs_ns / 1000:g}, "
            "so that a response is sensed before anybody else may send."
        )


def _mode_by_rate(key: str, rate_mbps: float, modes: Sequence[Mode], owner: object) -> Mode:
    for mode in modes:
        if abs(mode.rate_mbps - rate_mbps) <= RATE_TOLERANCE_MBPS:
            return mode
    rates_mbps = [mode.rate_mbps for mode in modes]
    nearest = sorted(rates_mbps, key=lambda rate: abs(rate - rate_mbps))[:2]
    raise InputError(
        f"{key} = {rate_mbps:g} is not in {owner}. "
        f"Nearest: {_listed(sorted(nearest))}. Allowed: {_listed(rates_mbps)}."
    )


def _one_of(key: str, given: int | None, allowed: Sequence[int], standard: PhyStandard) -> int:
    if given is None:
        return allowed[0]
    if given not in allowed:
        raise InputError(f"{key} = {given!r} is not in {standard.name}. Allowed: {_listed(sorted(allowed))}.")
    return int(given)


def _within(key: str, given: float, least: float, most: float) -> float:
    if not least <= given <= most:
        raise InputError(f"{key} = {given:g} is out of range. Allowed: {least:g} to {most:g}.")
    return float(given)


def _gap_ns(key: str, given_us: float) -> int:
    return round(1000 * _within(key, given_us, *GAPS_US))


def _listed(numbers: Iterable[float]) -> str:
    return ", ".join(f"{round(number, 1):g}" for number in numbers)
