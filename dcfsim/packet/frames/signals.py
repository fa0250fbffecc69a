"""A frame on the air, and where its headers and its body lie."""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from dcfsim.core import Floats
from dcfsim.packet.frames.masks import EVERYBODY
from dcfsim.phy.error_curves import LOCK_SINR_DB, ErrorCurve, error_curve, header
from dcfsim.phy.modes import Mode
from dcfsim.scenario.schema import Scenario

REPEATED_HEADER_NS = 4_000  # 802.11ax sends the first header twice
SECOND_HEADER_NS = 8_000  # of 802.11n, ac and ax: it has the width, and in 802.11ax the colour


class Format(NamedTuple):
    """Where a frame's headers and body lie, from its start, and how robust each is."""

    header_start_ns: int
    header_end_ns: int
    second_header_end_ns: int  # 0 if it is not read by itself
    header_curve: ErrorCurve
    locked_hazard_per_ns: float  # the header's, at the least SINR that allows a lock
    body_start_ns: int
    body_curve: ErrorCurve  # with the noise of one 20 MHz channel
    mode: Mode  # kept alive, so that its identity stays its own


class Formats:
    """By the identity of a mode, since hashing one is slow."""

    def __init__(self, scenario: Scenario, reads_second_header: bool = False) -> None:
        self._receiver = scenario.radio.error_model, scenario.radio.noise_figure_db
        self._sense_ns, self._reads_second_header = scenario.phy.link.timing.sense_ns, reads_second_header
        self._known: dict[int, Format] = {}

    def of(self, mode: Mode) -> Format:
        known = self._known.get(id(mode))
        if known is None:
            start_ns, end_ns, curve = header(mode, *self._receiver)
            end_ns, second_ns = max(end_ns, self._sense_ns), 0
            first_ns = end_ns + REPEATED_HEADER_NS if mode.is_he else end_ns
            if (
                self._reads_second_header
                and mode.mcs is not None
                and first_ns + SECOND_HEADER_NS <= mode.preamble_ns
            ):
                end_ns, second_ns = first_ns, first_ns + SECOND_HEADER_NS
            hazard = float(curve.hazard_per_ns(np.array(10 ** (LOCK_SINR_DB / 10))))
            body = mode.preamble_ns, _per_channel(error_curve(mode, *self._receiver), mode.width_mhz // 20)
            known = self._known[id(mode)] = Format(start_ns, end_ns, second_ns, curve, hazard, *body, mode)
        return known


@lru_cache(maxsize=256)
def _per_channel(curve: ErrorCurve, channels: int) -> ErrorCurve:
    return replace(curve, noise_mw=curve.noise_mw / channels) if channels > 1 else curve


class Signal:
    """A frame on the air."""

    __slots__ = (
        "attempt_ns", "band", "emitter", "end_ns", "format", "holder", "ignored_by", "locked", "measured",
        "missed", "per_channel_mw", "sender", "start_ns", "undecodable", "width_mhz",
    )  # fmt: skip
    # Only a medium with a `Spectrum` sets these.
    band: int
    per_channel_mw: Floats
    width_mhz: int
    ignored_by: int

    def __init__(
        self,
        sender: int,
        emitter: int,
        start_ns: int,
        end_ns: int,
        format: Format,
        holder: int,
        attempt_ns: int,
    ) -> None:
        self.sender, self.emitter = sender, emitter
        self.start_ns = start_ns
        self.end_ns = end_ns
        self.format = format
        self.holder, self.attempt_ns = holder, attempt_ns  # who began its attempt, and when
        self.locked = 0  # the nodes that are locked on to it,
        self.undecodable = 0  # and those among them that have no use for it
        self.missed = 0  # the nodes that were sending or locked as it started
        self.measured = EVERYBODY  # the nodes that measure the power when it is detected
