"""Networks in numbers, and their groups, as a table each. Nothing is drawn here: world/deployment.py does."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import chain, cycle

from dcfsim.errors import InputError
from dcfsim.scenario.checks import check_known, check_limit
from dcfsim.scenario.group import Change, Group
from dcfsim.scenario.limits import MAX_NETWORKS, MAX_STATIONS
from dcfsim.scenario.schema import Scenario
from dcfsim.scenario.space import Network


class Expansion:
    """`networks` has a table for each network, and `homes` has by group those that it has stations in."""

    def __init__(self, scenario: Scenario) -> None:
        self._scenario = scenario
        count = sum(table.count or 1 for table in scenario.network_tables)
        check_limit("networks.count", count, MAX_NETWORKS, "networks")
        self.networks: list[Network] = []
        self.copies: list[range] = []  # by table, the numbers of its networks
        self._named: dict[str, range] = {}
        for table in scenario.network_tables:
            first = len(self.networks)
            self.copies.append(range(first, first + (table.count or 1)))
            for number in self.copies[-1]:
                name = table.name or f"network{number + 1}"
                if table.name and table.count:
                    name = f"{table.name}{number - first + 1}"
                self.networks.append(table.model_copy(update={"name": name, "count": None}))
                self._named[name] = range(number, number + 1)
            if table.name:
                self._named[table.name] = self.copies[-1]
        self.homes = [self._homes(number, group) for number, group in enumerate(scenario.stations)]
        parts = "groups, counting each once for every network that it may be in"
        check_limit("stations", sum(map(len, self.homes)), MAX_STATIONS, parts)
        sizes = zip(scenario.stations, self.homes, strict=True)
        stations = sum(group.max_count * (len(homes) if group.network else 1) for group, homes in sizes)
        check_limit("stations.count", stations, MAX_STATIONS, "stations in all")

    def chooses(self, number: int) -> bool:
        """Whether the stations of this group choose among several networks."""
        return self._scenario.stations[number].network is None and len(self.networks) > 1

    def part(self, number: int, group: Group, network: int, stations: Sequence[int]) -> Group:
        """The share of a group in one network. `stations` numbers those within the group that joined it."""
        name = group.name or f"group{number + 1}"
        part = group.model_copy(update={"name": name, "network": self.networks[network].name})
        if not self.chooses(number):
            return part
        schedule = tuple(
            Change(at_s=change.at_s, count=bisect_left(stations, change.count))
            for change in group.schedule or ()
        )
        count = None if schedule else len(stations)
        changes = {"count": count, "schedule": schedule or None, "churn": None, "positions_m": None}
        return part.model_copy(update=changes)

    def plain(self, networks: Sequence[Network], groups: Sequence[Group]) -> Scenario:
        agent = self._scenario.agent
        if agent.networks:
            steered = (number for name in agent.networks for number in self._find("agent.networks", name))
            agent = agent.model_copy(update={"networks": tuple(self.networks[n].name for n in steered)})
        tables = {"networks": tuple(networks), "stations": tuple(groups), "agent": agent}
        return self._scenario.model_copy(update=tables)

    def stand_in(self, every_channel: bool = False) -> Scenario:
        """A plain scenario without places, in which channels and stations are dealt out evenly.

        It is what the checks and the warm-up see, so that neither depends on the seed. The first copies of
        all tables come first, which keeps the numbers by which a refusal names them.
        """
        networks = []
        for numbers in self.copies:
            own = [self.networks[number] for number in numbers]
            channels = own[0].channels or (None,)
            if every_channel:
                names = [f"{own[0].name}/{channel}" for channel in channels[len(own) :]]
                own += [own[0].model_copy(update={"name": name}) for name in names]
            networks.append([n.model_copy(update={"channel": c}) for n, c in zip(own, cycle(channels))])
        groups = [
            [self.part(number, group, home, range(home, group.max_count, len(homes))) for home in homes]
            for number, (group, homes) in enumerate(zip(self._scenario.stations, self.homes, strict=True))
        ]
        return self.plain(
            [*(own[0] for own in networks), *chain.from_iterable(own[1:] for own in networks)],
            [*(own[0] for own in groups), *chain.from_iterable(own[1:] for own in groups)],
        )

    def _homes(self, number: int, group: Group) -> range:
        if group.network is None and (self._scenario.building or len(self.networks) == 1):
            return range(len(self.networks))
        homes = self._find(f"stations.{number}.network", group.network)
        if len(homes) > 1 and group.positions_m:
            raise InputError(
                f"stations.{number}.positions_m: the stations of {len(homes)} networks cannot share places. "
                f"Name one network, such as {group.network}1, or leave out positions_m"
            )
        return homes

    def _find(self, key: str, name: str | None) -> range:
        check_known(key, name, "network", self._named)
        return self._named[str(name)]


def stand_in(scenario: Scenario) -> Scenario:
    """For what is the same in every deployment, such as the number of stations and the networks' names."""
    return Expansion(scenario).stand_in() if scenario.is_drawn else scenario
