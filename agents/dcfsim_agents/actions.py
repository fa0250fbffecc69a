"""What an agent can choose for a network."""

from collections.abc import Mapping, Sequence
from itertools import product
from math import prod
from numbers import Real
from typing import Any, NamedTuple

from dcfsim_agents.checks import MAX_CHOICES, AgentError

WINDOWS = (3, 7, 15, 31, 63, 127, 255, 511, 1023)

Setting = int | tuple[int, int]  # CWmin = CWmax, or (cw_min, cw_max)


class Config(NamedTuple):
    """An action that sets more than the window. Whatever is None is as the scenario has it.

    Args:
        cw: A window, a pair (cw_min, cw_max), or a dict from group names to either.
        channel: The number of the primary channel.
        tx_power_dbm: The transmit power of all the network's nodes, but for stations that have their own.
        carrier_sense_dbm: The power from which they sense a frame.
        width_mhz: The widest band that they may bond.
        obss_pd_dbm: The power below which they ignore another network's frame; -82 is no reuse.
    """

    cw: Setting | Mapping[str, Setting] | None = None
    channel: int | None = None
    tx_power_dbm: float | None = None
    carrier_sense_dbm: float | None = None
    width_mhz: int | None = None
    obss_pd_dbm: float | None = None


Action = Setting | Mapping[str, Setting] | Config | None  # for all, by group, more, or the scenario's own


def combinations(**lists: Sequence[Any]) -> tuple[Config, ...]:
    """Every `Config` that takes one value from each of `lists`, as in `combinations(channel=[36, 40])`."""
    if (count := prod(map(len, lists.values()))) > MAX_CHOICES:
        raise AgentError(f"The lists to choose from make {count:,} actions; the limit is {MAX_CHOICES:,}.")
    return tuple(Config(**dict(zip(lists, values, strict=True))) for values in product(*lists.values()))


def lists_of(configs: Sequence[Config]) -> dict[str, list[Any]]:
    """The lists of numbers whose `combinations` these are; none if they are anything else."""
    columns = dict(zip(Config._fields, zip(*configs, strict=True), strict=False))
    lists = {key: sorted(set(own)) for key, own in columns.items() if all(isinstance(x, Real) for x in own)}
    is_whole = len(configs) == prod(map(len, lists.values()))
    return lists if is_whole and all(each in configs for each in combinations(**lists)) else {}


def as_config(action: Action) -> Config:
    """Any `action` as a `Config`."""
    return action if isinstance(action, Config) else Config(action)


def describe(action: Action) -> str:
    """The values that an action sets: "63", or "40, -72"."""
    values = [value for value in as_config(action) if value is not None]
    return ", ".join(f"{value:g}" if isinstance(value, float) else str(value) for value in values)
