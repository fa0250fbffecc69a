"""A scenario with arrays in place of some values, as one network a row."""

import re
from collections.abc import Callable, Iterator, Mapping
from math import ceil, prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dcfsim.analytic.arrays import distinct
from dcfsim.analytic.bss import BY_CLASS, BssTable
from dcfsim.analytic.classes import BssTraffic, FlowClasses, frame_fields, table_of
from dcfsim.analytic.scope import check_steady
from dcfsim.core import Bools, Floats, Ints
from dcfsim.errors import InputError
from dcfsim.scenario.loading import load
from dcfsim.scenario.schema import Scenario
from dcfsim.scenario.traffic import LOAD_KEYS, SATURATED
from dcfsim.world.deployment import deployed
from dcfsim.world.world import World

MAX_ROWS = 10_000_000  # times groups
BLOCK_ROWS = 50_000  # solved together; more would only take memory
# These go into the model as they are. Each value of any other key needs a scenario of its own.
_PLAIN = re.compile(
    r"mac\.(cw|cw_min|cw_max|retry_limit)"
    r"|stations\.\d+\.(count|payload_bytes|load_mbps|downlink_mbps|queue_packets|frame_error_rate)"
)


class Block(NamedTuple):
    rows: Ints
    bss: BssTable
    group: Floats  # by class and row
    doubtful: Bools  # by row: its positions are beyond the model


class KeyGrid:
    """`values` has the arrays by dotted key, flat: with an entry for each row, or with one for all."""

    def __init__(self, base: Mapping[str, Any], given: Mapping[str, Any]) -> None:
        self._base = base
        arrays = {key: _array(key, value) for key, value in given.items()}
        try:
            shape = np.broadcast_shapes(*(array.shape for array in arrays.values()))
        except ValueError:
            shapes = ", ".join(f"{key} {array.shape}" for key, array in arrays.items() if array.size > 1)
            fault = f"these shapes do not broadcast: {shapes}. For a grid, make one a column"
            raise InputError(_short(fault)) from None
        self.size = prod(shape)
        if self.size > (most := MAX_ROWS // max(len(base["stations"]), 1)):
            raise InputError(f"this makes {self.size:,} rows; the limit is {most:,}")
        self.values = {
            key: (a if a.size == 1 else np.broadcast_to(a, shape)).ravel() for key, a in arrays.items()
        }
        self.first = first = self.scenario(0)
        varying = {key: values for key, values in self.values.items() if len(values) > 1}
        own_keys = any(group.has_window or group.flows or group.standard for group in first.stations)
        own_keys |= first.access_point.has_window
        is_plain = not (own_keys or first.has_positions or "mac.rate_control" in given or any(first.adapts))
        # Under EDCA an access point derives its own window from these.
        has_downlink = first.has_downlink or any(key.endswith("downlink_mbps") for key in given)
        derived = ("mac.cw_min", "mac.cw_max") if has_downlink else ()
        self._plain: dict[str, NDArray[Any]] = {}
        marks = []  # rows that are alike in these make one case
        for key, values in varying.items():
            if is_plain and _PLAIN.fullmatch(key) and key not in derived and values.dtype.kind in "iuf":
                self._plain[key] = values
                if key.endswith(LOAD_KEYS):
                    marks.append(values != 0)  # a load of 0 takes a flow away
            else:
                marks.append(values)
        _, self._case = distinct(np.zeros(self.size), *marks)
        order = np.argsort(self._case, kind="stable")
        self._cases = np.split(order, np.flatnonzero(np.diff(self._case[order])) + 1)
        self.scenarios = [self._checked(rows) for rows in self._cases]

    def scenario(self, row: int, **changes: Any) -> Scenario:
        own = {key: values[row % len(values), None].tolist()[0] for key, values in self.values.items()}
        own |= {key: "saturated" for key in own if key.endswith(LOAD_KEYS) and own[key] == SATURATED}
        try:
            check_steady(scenario := deployed(load(self._base, own | changes)))
        except InputError as error:
            raise InputError(_short(str(error))) from None
        return scenario

    def column(self, of: Callable[[Scenario], Any], *keys: str) -> NDArray[Any]:
        """By row, a value as the schema has it. It may differ within a case only as one of `keys` does."""
        by_case = np.array([of(scenario) for scenario in self.scenarios])
        plain = next((self._plain[key] for key in keys if key in self._plain), None)
        return by_case[self._case] if plain is None else plain.astype(by_case.dtype)

    def blocks(self) -> Iterator[Block]:
        """All rows, in any order."""
        parts: list[Block] = []
        waiting = 0
        for rows, scenario in zip(self._cases, self.scenarios, strict=True):
            traffic, (config,) = BssTraffic(scenario), scenario.configs()
            classes = FlowClasses(traffic, World(scenario, scenario.seed).advance(), config)
            table = table_of([classes.network(config.windows)])
            for some in np.array_split(rows, ceil(len(rows) / BLOCK_ROWS)):
                parts.append(self._block(some, traffic, classes, table.take(np.zeros_like(some))))
                if (waiting := waiting + len(some)) >= BLOCK_ROWS / 2:
                    yield _joined(parts)
                    parts, waiting = [], 0
        if parts:
            yield _joined(parts)

    def _checked(self, rows: Ints) -> Scenario:
        """Every rule on a number is a range, or that it is whole: so a few rows stand for all of a case."""
        plain = {key: values[rows] for key, values in self._plain.items()}
        counts = [key for key in plain if key.endswith(".count")]
        bounded = [*plain.values(), *(values != values.round() for values in plain.values())]
        if counts:
            bounded.append(sum(plain[key] for key in counts))
        if "mac.cw_min" in plain and "mac.cw_max" in plain:
            bounded.append(plain["mac.cw_min"] - plain["mac.cw_max"])
        for at in {int(pick(values)) for values in bounded for pick in (np.argmin, np.argmax)}:
            self.scenario(rows[at])
        return self.scenario(rows[0], **dict.fromkeys(counts, 1)) if self.size > 1 else self.first

    def _block(self, rows: Ints, traffic: BssTraffic, classes: FlowClasses, bss: BssTable) -> Block:
        """Writes each row's plain values over those of its case."""

        def value(key: str, otherwise: Any) -> Any:
            return self._plain[key][rows] if key in self._plain else otherwise

        group, rts = np.zeros_like(bss.count), traffic.scenario.mac.rts
        bss.retry_limit[:] = value("mac.retry_limit", bss.retry_limit)
        bss.cw_min[:] = value("mac.cw", value("mac.cw_min", bss.cw_min))
        bss.cw_max[:] = value("mac.cw", value("mac.cw_max", bss.cw_max))
        for at, (number, link) in enumerate(classes.links):
            flow = traffic.flows.kinds[number]
            own = f"stations.{flow.group}."
            group[at] = flow.group
            if own + "payload_bytes" in self._plain:
                sizes, size_of = np.unique(value(own + "payload_bytes", 0).astype(int), return_inverse=True)
                flows = (flow._replace(payload_bytes=size) for size in sizes.tolist())
                frames = [frame_fields(link, each, rts) for each in flows]
                for name, column in zip(BY_CLASS, np.transpose(frames), strict=False):
                    getattr(bss, name)[at] = column[size_of]
            load_mbps = value(own + ("downlink_mbps" if flow.downlink else "load_mbps"), flow.load_mbps)
            bss.arrivals_per_ns[at] = load_mbps / (1e3 * bss.packet_bits[at])
            bss.count[at] = value(own + "count", bss.count[at])
            bss.error_rate[at] = value(own + "frame_error_rate", bss.error_rate[at])
            bss.queue_packets[at] = value(own + "queue_packets", flow.queue_packets)
        return Block(rows, bss, group, np.full(len(rows), classes.doubt is not None))


def _joined(parts: list[Block]) -> Block:
    """Each part ends in an empty class, which is dropped or repeated to give all the same number."""
    classes = np.arange(max(max(len(part.group) for part in parts) - 1, 1))

    def join(*arrays: NDArray[Any]) -> NDArray[Any]:
        alike = [array if array.ndim == 1 else array.take(classes, 0, mode="clip") for array in arrays]
        return np.concatenate(alike, axis=-1)

    rows, tables, *others = zip(*parts, strict=True)
    bss = BssTable(*map(join, *(table.arrays() for table in tables)))
    return Block(join(*rows), bss, *(join(*arrays) for arrays in others))


def _array(key: str, value: Any) -> NDArray[Any]:
    """Of numbers if all values are; else they stay as they were given, for the schema to judge."""
    array = np.asarray(value, object if isinstance(value, list | tuple) else None)
    if not array.size:
        raise InputError(_short(f"{key}: there are no values"))
    if array.dtype.kind in "iufb":
        return array.astype(np.int64) if array.dtype.kind in "iu" else array
    items = array.ravel().tolist()
    others = (item for item in items if type(item) not in (int, float))
    if any(np.ndim(item) or isinstance(item, Mapping | set) or item is None for item in others):
        raise InputError(_short(f"{key}: must be a value or a regular array of values"))
    if key.endswith(LOAD_KEYS):
        items = [SATURATED if str(item).strip().lower() == "saturated" else item for item in items]
    is_numeric = not any(isinstance(item, str | bool | np.bool_) for item in items)
    return np.array(items, None if is_numeric else object).reshape(array.shape)


def _short(message: str) -> str:
    """With the keys as `predict` spells them."""
    message = re.sub(r"stations(\.\d+)?\.count", "stations", message)
    return re.sub(r"^scenario: |\b(mac|phy|stations\.\d+)\.|(?<=stations)\.\d+(?=:)", "", message)
