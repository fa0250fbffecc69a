"""The tables that place nodes and turn distance into power: [[networks]], [area] and [radio]."""

from math import hypot
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError, ValidatorFunctionWrapHandler, WrapValidator, model_validator

from dcfsim.phy.error_curves import NOISE_FIGURE_DB, ErrorModel
from dcfsim.phy.pathloss import PathLossName
from dcfsim.scenario.fields import (
    Decibels,
    Flag,
    Keyword,
    Length,
    Name,
    ObssPdLevel,
    Place,
    Probability,
    Real,
    Seconds,
    Table,
    Whole,
)
from dcfsim.scenario.limits import MAX_NETWORKS


def _channels(value: Any, check: ValidatorFunctionWrapHandler) -> Any:
    """pydantic would blame each form in turn."""
    try:
        return check(value)
    except ValidationError:
        raise ValueError(
            f"must be a whole number, or a list of them to draw from, not {value!r:.60}"
        ) from None


ChannelList = Annotated[tuple[Whole, ...], Field(min_length=1)]


class Network(Table):
    """One BSS, or `count` of them. The power and the threshold are by default those of [radio]."""

    name: Name | None = None
    count: Annotated[Whole, Field(ge=1, le=MAX_NETWORKS)] | None = None
    position_m: Place | None = None  # of its access point
    placement: Annotated[Literal["per-room", "random", "grid"], Keyword] | None = None
    channel: Annotated[Whole | ChannelList, WrapValidator(_channels)] | None = None
    tx_power_dbm: Decibels | None = None
    station_tx_power_dbm: Decibels | None = None
    carrier_sense_dbm: Decibels | None = None
    width_mhz: Whole | None = None
    bonding: Annotated[Literal["dynamic", "static"], Keyword] = "dynamic"
    obss_pd_dbm: ObssPdLevel | None = None
    agent: str | None = None

    @property
    def channels(self) -> tuple[int, ...]:
        """Those that it may be on, if it names any."""
        return (self.channel,) if isinstance(self.channel, int) else self.channel or ()

    def check_keys(self) -> None:
        self.allow_one_of("position_m", "placement")
        if self.position_m and (self.count or 1) > 1:
            raise ValueError(f"{self.count} networks cannot share position_m: give placement instead")


class Area(Table):
    """A disc or a rectangle with each group's access point at its centre. A building needs neither."""

    radius_m: Length | None = None
    width_m: Length | None = None
    height_m: Length | None = None
    movement: Annotated[Literal["still", "redraw", "waypoint"], Keyword] = "still"
    redraw_probability: Probability | None = None  # per step, for all stations together
    speed_m_s: Annotated[Real, Field(ge=0.001, le=1_000)] | None = None
    pause_s: Seconds | None = None

    @property
    def reach_m(self) -> float:
        """From its centre to its farthest point; 0 if it has no size."""
        return self.radius_m or hypot(self.width_m or 0, self.height_m or 0) / 2

    @model_validator(mode="before")
    @classmethod
    def _movement_defaults(cls, table: object) -> object:
        if not isinstance(table, dict):
            return table
        defaults = {"redraw": {"redraw_probability": 0.1}, "waypoint": {"speed_m_s": 1.0, "pause_s": 0.0}}
        return defaults.get(str(table.get("movement")).strip().lower(), {}) | table

    def check_keys(self) -> None:
        if self.given("radius_m", "width_m", "height_m") not in ([], ["radius_m"], ["width_m", "height_m"]):
            raise ValueError("give radius_m for a disc, or width_m and height_m for a rectangle")
        if self.movement != "redraw":
            self.refuse("redraw_probability", without='movement = "redraw"')
        if self.movement != "waypoint":
            self.refuse("speed_m_s", "pause_s", without='movement = "waypoint"')


class Radio(Table):
    path_loss: Annotated[PathLossName, Keyword] | None = None
    exponent: Annotated[Real, Field(gt=0, le=10)] | None = None
    reference_loss_db: Decibels | None = None  # at 1 m
    shadowing_db: Annotated[Real, Field(ge=0, le=50)] = 0.0  # standard deviation
    tx_power_dbm: Decibels = 20.0
    carrier_sense_dbm: Decibels = -82.0
    hidden_by_position: Flag = True
    error_model: Annotated[ErrorModel, Keyword] = "nist-shifted"
    noise_figure_db: Annotated[Real, Field(ge=0, le=50)] = NOISE_FIGURE_DB
    fading: Annotated[Literal["none", "rayleigh", "nakagami"], Keyword] = "none"
    nakagami_m: Annotated[Real, Field(ge=0.5, le=1_000)] | None = None

    @property
    def fading_shape(self) -> float | None:
        """Of the Gamma distribution of a frame's power. None without fading."""
        return 1.0 if self.fading == "rayleigh" else self.nakagami_m

    def check_keys(self) -> None:
        if self.fading != "nakagami":
            self.refuse("nakagami_m", without='fading = "nakagami"')
        elif self.nakagami_m is None:
            raise ValueError('fading = "nakagami" needs nakagami_m: 1 is Rayleigh fading, and more is milder')
