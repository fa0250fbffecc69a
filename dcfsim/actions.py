"""What agents may choose, and their actions as the settings that an engine takes."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from math import nan
from numbers import Integral, Real
from typing import Any, NamedTuple

from dcfsim.core import NO_REUSE_DBM, BssConfig, Configs, Ints, Window
from dcfsim.errors import InputError, suggest
from dcfsim.refusals import as_input_error
from dcfsim.scenario.effects import AgentReach
from dcfsim.scenario.limits import MAX_CW
from dcfsim.scenario.schema import ACCESS_POINT, Scenario
from dcfsim_agents import WINDOWS, Config, as_config, combinations
from dcfsim_agents.checks import check_windows

# The settings besides the window, and their lists in [agent].
RADIO_KEYS = {
    "channel": "channels",
    "tx_power_dbm": "tx_powers_dbm",
    "carrier_sense_dbm": "carrier_senses_dbm",
    "width_mhz": "widths_mhz",
    "obss_pd_dbm": "obss_pds_dbm",
}
PLAIN = {"width_mhz": 20, "obss_pd_dbm": NO_REUSE_DBM}  # neither bonding nor reuse


@as_input_error()
def allowed_windows(scenario: Scenario) -> tuple[int, ...]:
    return check_windows(scenario.agent.windows or WINDOWS)


def radio_lists(scenario: Scenario) -> dict[str, tuple[float, ...]]:
    """The lists that are given, by setting."""
    return {name: values for name, key in RADIO_KEYS.items() if (values := getattr(scenario.agent, key))}


@as_input_error()
def allowed_configs(scenario: Scenario) -> tuple[Config, ...]:
    """Every combination of the lists that are given; none if there are only windows to choose from."""
    if not (lists := radio_lists(scenario)):
        return ()
    windows = {"cw": allowed_windows(scenario)} if scenario.agent.windows else {}
    return combinations(**windows, **lists)


def chooses_plan(scenario: Scenario) -> bool:
    """Whether there is more to choose than one network's window."""
    return len(scenario.network_tables) > 1 or bool(radio_lists(scenario))


def steered(scenario: Scenario, needed: bool = False) -> list[int]:
    """The networks of the run's agent: those in `agent.networks`, or else all that name no agent."""
    listed, numbers = scenario.agent.networks, []
    for number, (name, table) in enumerate(zip(scenario.network_names, scenario.network_tables, strict=True)):
        if listed and name in listed and table.agent is not None:
            raise InputError(f"agent.networks: {name} has an agent of its own. Leave out one of the two.")
        if table.agent is None and (not listed or name in listed):
            numbers.append(number)
    if needed and not numbers:
        raise InputError(
            "networks.agent: every network has an agent of its own, so another has none to steer."
        )
    return numbers


def logged_settings(scenario: Scenario) -> list[str]:
    """Those that can be chosen, and with several networks those that say how they share the band."""
    if len(configs := scenario.configs()) == 1:
        return list(radio_lists(scenario))
    in_use = [key for key, plain in PLAIN.items() if any(getattr(each, key) != plain for each in configs)]
    return list(dict.fromkeys(["channel", *radio_lists(scenario), *in_use]))


def choice_columns(scenario: Scenario) -> list[str]:
    """The step log's columns of what each network chose; those of windows only where they differ."""
    if len(scenario.network_tables) == 1:
        return list(radio_lists(scenario))
    settings = [*logged_settings(scenario), "cw"]
    return [f"{setting}[{name}]" for setting in settings for name in scenario.network_names]


class Settings(NamedTuple):
    """An action of each network, settled."""

    configs: Configs
    columns: dict[str, float]  # of the step log
    own_columns: list[dict[str, float]]  # by network, like the next
    observed: list[Config]


class Settler:
    """Checks the actions of one scenario, and turns them into `Settings`."""

    def __init__(self, scenario: Scenario, station_network: Ints) -> None:
        self._scenario, self._own = scenario, scenario.configs()
        self._homes: dict[Any, int] = dict(enumerate(station_network.tolist()))  # each station's network
        self._lists, self._names = radio_lists(scenario), scenario.network_names
        self._logged = logged_settings(scenario)
        self._observed = [key for key in RADIO_KEYS if key not in PLAIN or key in self._logged]
        self._groups, self._group_names = scenario.network_groups, scenario.group_names
        self._in_parts = {name for name, parts in Counter(self._group_names).items() if parts > 1}
        self._has_downlink = scenario.has_downlink
        self._shared: dict[Window, Configs] = {}

    def __call__(self, *actions: Any) -> Settings:
        """Takes an action for each network."""
        chosen = [as_config(action) for action in actions]
        configs = tuple(self._config(network, config) for network, config in enumerate(chosen))
        self._check_effect({n: config.cw for n, config in enumerate(chosen) if config.cw is not None})
        observed = [
            Config(own.cw, **{setting: getattr(config, setting) for setting in self._observed})
            for own, config in zip(chosen, configs, strict=True)
        ]
        own_columns = [
            self._window_columns([(ACCESS_POINT, network)], configs, self._has_downlink)
            | {setting: getattr(config, setting) for setting in self._lists}
            for network, config in enumerate(configs)
        ]
        if len(configs) == 1:
            return Settings(configs, own_columns[0], own_columns, observed)
        named = [(name, number) for number, name in enumerate(self._names)]
        columns = self._window_columns(named, configs, access_points=True)
        for setting in self._logged:
            for name, config in zip(self._names, configs, strict=True):
                columns[f"{setting}[{name}]"] = getattr(config, setting)
        return Settings(configs, columns, own_columns, observed)

    def _check_effect(self, windows: dict[int, Any]) -> None:
        """A network's own agent must have an effect there, and the run's in one of its networks."""
        for network in list(windows):
            if self._scenario.network_tables[network].agent is not None:
                self._reach.check({network: windows.pop(network)})
        if windows:
            self._reach.check(windows)

    @cached_property
    def _reach(self) -> AgentReach:
        return AgentReach(self._scenario)

    def _config(self, network: int, chosen: Config) -> BssConfig:
        config = self._own[network]
        if isinstance(chosen.cw, Mapping):
            config = self._by_group(network, chosen.cw)
        elif chosen.cw is not None:
            if (window := _window(chosen.cw)) not in self._shared:
                self._shared[window] = self._scenario.configs(window)
            config = self._shared[window][network]
        for setting, key in RADIO_KEYS.items():
            if (value := getattr(chosen, setting)) is None:
                continue
            allowed = (*self._lists.get(setting, ()), getattr(config, setting))
            if not isinstance(value, Real) or value not in allowed:
                listed = ", ".join(f"{each:g}" for each in allowed[:-1]) or "nothing"
                raise InputError(f"The agent chose {setting} {value!r}, but agent.{key} lists {listed}.")
            config = config._replace(**{setting: allowed[allowed.index(value)]})  # type: ignore[arg-type]
        return config

    def _by_group(self, network: int, settings: Mapping[Any, Any]) -> BssConfig:
        """A group that is not named follows the scenario. A number stands for one station."""
        groups, config = self._groups[network], self._own[network]
        names = [self._group_names[group] for group in groups]
        if self._has_downlink:
            names.append(ACCESS_POINT)
        windows, by_station = list(config.windows), {}
        for name, setting in settings.items():
            if name in names:
                windows[names.index(name)] = _window(setting)
            elif isinstance(name, Integral) and self._homes.get(name) == network:
                by_station[int(name)] = _window(setting)
            else:
                hint = "Return a Config to set that." if name in Config._fields else suggest(str(name), names)
                raise InputError(f"The agent set a window for the unknown group {name!r}. {hint}")
        return config._replace(windows=tuple(windows), station_windows=tuple(sorted(by_station.items())))

    def _window_columns(
        self, networks: Sequence[tuple[str, int]], configs: Configs, access_points: bool
    ) -> dict[str, float]:
        """`cw` and `cw_max` if all stations have the same window, and a pair for each that has another.

        `networks` has the name of each one's access point, and its number.
        """
        windows: dict[str, Window] = {}
        own = {}
        for name, network in networks:
            *by_group, own[name] = configs[network].windows
            for group, each in zip(self._groups[network], by_group, strict=True):
                part = self._group_names[group]
                windows[f"{part}@{name}" if part in self._in_parts and len(networks) > 1 else part] = each
            windows |= {f"station{station}": each for station, each in configs[network].station_windows}
        distinct = set((windows or own).values())
        cw, cw_max = distinct.pop() if len(distinct) == 1 else (nan, nan)
        columns: dict[str, float] = {"cw": cw, "cw_max": cw_max}
        for name, window in (windows | own if access_points else windows).items():
            if window != (cw, cw_max):
                columns[f"cw[{name}]"], columns[f"cw_max[{name}]"] = window
        return columns


def _window(setting: Any) -> Window:
    setting = setting.tolist() if hasattr(setting, "tolist") else setting
    pair = tuple(setting) if isinstance(setting, tuple | list) else (setting, setting)
    whole = all(isinstance(cw, Integral) and not isinstance(cw, bool) for cw in pair)
    if not (whole and len(pair) == 2 and 0 <= pair[0] <= pair[1] <= MAX_CW):
        raise InputError(
            f"The agent chose {setting!r}. Allowed: a whole number from 0 to {MAX_CW:,}, "
            "a rising pair (cw_min, cw_max) of them, a dict from group names to either, or a Config."
        )
    return Window(int(pair[0]), int(pair[1]))
