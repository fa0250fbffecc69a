"""The [agent] table: who acts, on what, and for which reward."""

from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field

from dcfsim.scenario.fields import Decibels, Flag, Keyword, ObssPdLevel, Positive, Table, Whole

RewardName = Literal["throughput", "proportional-fairness", "delay", "satisfied", "on-time"]
_SOME = Field(min_length=1)


class AgentTable(Table):
    """Any further key is a parameter of the agent, which checks it."""

    model_config = ConfigDict(extra="allow")

    name: str | None = None
    reward: Annotated[RewardName, Keyword] = "throughput"
    deadline_ms: Positive | None = None
    shared_reward: Flag = False
    networks: Annotated[tuple[str, ...], _SOME] | None = None
    windows: Annotated[tuple[Any, ...], _SOME] | None = None
    channels: Annotated[tuple[Whole, ...], _SOME] | None = None
    tx_powers_dbm: Annotated[tuple[Decibels, ...], _SOME] | None = None
    carrier_senses_dbm: Annotated[tuple[Decibels, ...], _SOME] | None = None
    widths_mhz: Annotated[tuple[Whole, ...], _SOME] | None = None
    obss_pds_dbm: Annotated[tuple[ObssPdLevel, ...], _SOME] | None = None

    def check_keys(self) -> None:
        if self.reward != "on-time":
            self.refuse("deadline_ms", without='reward = "on-time"')
        elif self.deadline_ms is None:
            raise ValueError('reward = "on-time" needs deadline_ms')
