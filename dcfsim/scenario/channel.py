"""The tables that describe the channel and access to it: [phy], [mac], [edca] and [access_point]."""

from typing import Annotated, Literal, NamedTuple

from pydantic import AfterValidator, Field

from dcfsim.core import Category, Window
from dcfsim.phy.link import Phy, make_phy
from dcfsim.phy.standards import canonical_standard
from dcfsim.scenario.fields import Cw, Flag, Keyword, Positive, Real, Table, Whole
from dcfsim.scenario.limits import MAX_RETRY_LIMIT, MAX_TIME_S

Bytes = Annotated[Whole, Field(ge=0)]
Microseconds = Annotated[Real, Field(gt=0, le=100_000)]
# "own" stands for the class that `run` is given.
RateControlName = Annotated[Literal["ideal", "minstrel", "thompson", "arf", "sensitivity", "own"], Keyword]
StandardName = Annotated[str, AfterValidator(canonical_standard)]


class PhyTable(Table):
    standard: StandardName = "802.11a"
    width_mhz: Whole | None = None
    guard_ns: Whole | None = None
    streams: Whole | None = None
    slot_us: Microseconds | None = None
    sifs_us: Microseconds | None = None
    difs_us: Microseconds | None = None
    preamble_us: Microseconds | None = None
    overhead_bytes: Annotated[Whole, Field(ge=0, le=1_000)] | None = None
    control_rate_mbps: Positive | None = None

    @property
    def link(self) -> Phy:
        return make_phy(**vars(self))

    def check_keys(self) -> None:
        make_phy(**vars(self))  # refuses what the standard lacks


class WindowTable(Table):
    cw: Cw | None = None
    cw_min: Cw | None = None
    cw_max: Cw | None = None

    def window(self, default: Window) -> Window:
        if self.cw is not None:
            return Window(self.cw, self.cw)
        cw_min = default.cw_min if self.cw_min is None else self.cw_min
        return Window(cw_min, default.cw_max if self.cw_max is None else self.cw_max)

    @property
    def has_window(self) -> bool:
        return self.cw is not None or self.cw_min is not None or self.cw_max is not None

    @property
    def window_key(self) -> str:
        """The first that is given, for a message to name."""
        return self.given("cw", "cw_min", "cw_max")[0]

    def check_keys(self) -> None:
        self.allow_one_of("cw", "cw_min")
        self.allow_one_of("cw", "cw_max")


class Mac(WindowTable):
    retry_limit: Annotated[Whole, Field(ge=1, le=MAX_RETRY_LIMIT)] = 7
    rts: Flag = False
    after_collision: Annotated[Literal["ack-timeout", "difs", "eifs"], Keyword] = "ack-timeout"
    on_window_change: Annotated[Literal["redraw", "keep"], Keyword] = "redraw"
    block_ack_request: Flag = True
    nav: Annotated[Literal["exchange", "txop"], Keyword] = "exchange"
    protection: Flag = True
    max_amsdu_bytes: Bytes = 0
    # Left out, these follow the standard or the radio, also when an override or a sweep changes that.
    rate_control: RateControlName | None = None
    lifetime_ms: Annotated[Real, Field(ge=0, le=1e3 * MAX_TIME_S)] | None = None
    qos: Flag | None = None
    max_ampdu_bytes: Bytes | None = None
    block_ack_window: Annotated[Whole, Field(ge=1)] | None = None


class EdcaParameters(NamedTuple):
    """How one access category contends. Plain DCF has AIFSN 2, which is DIFS, and no TXOP limit."""

    window: Window
    aifsn: int
    txop_us: int


# The standard's default EDCA parameter set for OFDM stations. Best effort's window is [mac]'s.
EDCA_DEFAULTS = {
    Category.BACKGROUND: EdcaParameters(Window(15, 1023), 7, 0),
    Category.BEST_EFFORT: EdcaParameters(Window(15, 1023), 3, 0),
    Category.VIDEO: EdcaParameters(Window(7, 15), 2, 4096),
    Category.VOICE: EdcaParameters(Window(3, 7), 2, 2080),
}


class AccessTable(WindowTable):
    aifsn: Annotated[Whole, Field(ge=1, le=15)] | None = None
    txop_us: Annotated[Whole, Field(ge=0, le=32_767)] | None = None  # the longest that a frame can announce

    def parameters(self, default: EdcaParameters) -> EdcaParameters:
        txop_us = default.txop_us if self.txop_us is None else self.txop_us
        return EdcaParameters(self.window(default.window), self.aifsn or default.aifsn, txop_us)


class CategoryTable(AccessTable):
    aifsn: Annotated[Whole, Field(ge=2, le=15)] | None = None  # 1 is for access points alone
    max_ampdu_bytes: Bytes | None = None
    max_amsdu_bytes: Bytes | None = None


class Edca(Table):
    background: CategoryTable | None = None
    best_effort: CategoryTable | None = None
    video: CategoryTable | None = None
    voice: CategoryTable | None = None

    def parameters(self, category: Category) -> EdcaParameters:
        given: CategoryTable | None = getattr(self, category.key)
        return given.parameters(EDCA_DEFAULTS[category]) if given else EDCA_DEFAULTS[category]

    def check_keys(self) -> None:
        if self.best_effort and self.best_effort.has_window:
            raise ValueError("the window of best_effort belongs under [mac]")


class AccessPoint(WindowTable):
    """Its own keys set best effort's window. Whatever it leaves out follows from its stations' settings."""

    scheduler: Annotated[Literal["round-robin", "oldest-first", "airtime"], Keyword] = "round-robin"
    edca: Annotated[Literal["own", "stations"], Keyword] = "own"
    background: AccessTable | None = None
    best_effort: AccessTable | None = None
    video: AccessTable | None = None
    voice: AccessTable | None = None

    def table_of(self, category: Category) -> AccessTable:
        table: AccessTable = getattr(self, category.key) or _NOTHING
        if category is Category.BEST_EFFORT and self.has_window:
            return table.model_copy(update={"cw": self.cw, "cw_min": self.cw_min, "cw_max": self.cw_max})
        return table

    def parameters(self, category: Category, stations: EdcaParameters, qos: bool) -> EdcaParameters:
        """By default an access point takes the head start that hostapd gives it."""
        table, (cw_min, cw_max) = self.table_of(category), stations.window
        if qos and self.edca == "own":
            if category >= Category.VIDEO:
                stations = stations._replace(aifsn=1)
            elif category is Category.BEST_EFFORT and not table.has_window:
                stations = stations._replace(window=Window(cw_min, min(cw_max, 4 * (cw_min + 1) - 1)))
        return table.parameters(stations)

    def check_keys(self) -> None:
        super().check_keys()
        if self.has_window and self.best_effort and self.best_effort.has_window:
            raise ValueError("give the window of best_effort either here or under [access_point.best_effort]")


_NOTHING = AccessTable()
