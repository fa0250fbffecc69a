"""What each standard fixes, whatever the rate."""

from dataclasses import dataclass, replace

from dcfsim.errors import InputError, suggest

CUSTOM = "custom"


@dataclass(frozen=True)
class PhyStandard:
    """The defaults are 802.11a's. Of the widths and the guard intervals, the first is the default."""

    name: str
    slot_ns: int = 9_000
    sifs_ns: int = 16_000
    cw_min: int = 15
    cw_max: int = 1023
    widths_mhz: tuple[int, ...] = (20,)
    guards_ns: tuple[int, ...] = (800,)
    max_streams: int = 1
    max_psdu_bytes: int = 4095
    max_payload_bytes: int = 2304
    control_standard: str = "802.11a"  # whose frame format carries ACK, RTS and CTS
    eifs_standard: str | None = None  # whose slowest ACK counts towards EIFS, if not that one's


_A = PhyStandard("802.11a")
_N = replace(
    _A, name="802.11n", widths_mhz=(20, 40), guards_ns=(800, 400), max_streams=4, max_psdu_bytes=65_535
)
_AC = replace(_N, name="802.11ac", widths_mhz=(20, 40, 80, 160), max_streams=8, max_psdu_bytes=4_692_480)

STANDARDS = {
    standard.name: standard
    for standard in (
        PhyStandard(
            "802.11b", slot_ns=20_000, sifs_ns=10_000, cw_min=31, widths_mhz=(22,), control_standard="802.11b"
        ),
        _A,
        PhyStandard("802.11g", sifs_ns=10_000, control_standard="802.11g", eifs_standard="802.11b"),
        _N,
        _AC,
        replace(_AC, name="802.11ax", guards_ns=(800, 1600, 3200), max_psdu_bytes=6_500_631),
        PhyStandard(CUSTOM, max_psdu_bytes=10_000_000, max_payload_bytes=1_000_000, control_standard=CUSTOM),
    )
}
# Real names, which are no slip of the pen for the nearest one that is here.
_NOT_SIMULATED = {
    f"802.11{letters}" for letters in ("ad", "af", "ah", "aj", "ay", "bd", "be", "bn", "e", "p", "s")
}
_GENERATIONS = {
    "wifi4": "802.11n",
    "wifi5": "802.11ac",
    "wifi6": "802.11ax",
    "wifi6e": "802.11ax",
    "wifi7": "802.11be",
}


def canonical_standard(name: str) -> str:
    """The key in STANDARDS for any usual spelling: "802.11A", "IEEE 802.11a", "80211a", "11a" or "a"."""
    letters = str(name).lower().replace(" ", "").replace(".", "")
    letters = letters.removeprefix("ieee").removeprefix("802").removeprefix("11")
    canonical = CUSTOM if letters == CUSTOM else f"802.11{letters}"
    if canonical in _NOT_SIMULATED:
        raise InputError(f"standard {canonical} is not simulated. {suggest('', STANDARDS)}")
    if generation := _GENERATIONS.get(letters.replace("-", "")):
        state = "write that" if generation in STANDARDS else "it is not simulated"
        raise InputError(f"standard {name!r} is {generation}: {state}. {suggest('', STANDARDS)}")
    if canonical not in STANDARDS:
        raise InputError(f"standard {name!r} is unknown. {suggest(str(name), STANDARDS)}")
    return canonical
