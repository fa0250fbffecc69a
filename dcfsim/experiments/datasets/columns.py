"""A dataset's stored numbers as a tidy table, and the part that each column plays."""

from collections.abc import Iterator
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from dcfsim.core import Floats
from dcfsim.errors import InputError
from dcfsim.experiments.datasets import parts
from dcfsim.experiments.datasets.checkpoint import Checkpoint
from dcfsim.experiments.datasets.features import WINDOW
from dcfsim.experiments.datasets.plan import Plan
from dcfsim_trees import derived_inputs
from dcfsim_trees.data.derived import derivable

FORMAT = 1
FRAME_ROWS = 4096
FRAME_RUNS_OF_PARTS = 64
LABELS = ("row", "network", "replication", "seed")
_COUNTED = (
    *("networks", "stations", "cw", "cw_max", "payload_bytes", "width_mhz", "out_of_range"),
    *("network", "station", "group", "walls", "sensed_neighbours", "hidden_neighbours", "rival_advantage"),
)
_DROPS = ("retry_drops", "queue_drops", "lifetime_drops")
# Swept keys that an input column repeats, as long as there is one group. A learner needs only one of them.
_REPEATED = {
    *("mac.cw", "mac.cw_min", "mac.cw_max", "phy.width_mhz", "phy.slot_us", "area.radius_m"),
    *("stations.count", "stations.load_mbps", "stations.payload_bytes"),
}


class DatasetLayout:
    def __init__(self, plan: Plan, checkpoint: Checkpoint) -> None:
        self._plan, self._checkpoint = plan, checkpoint
        names = plan.columns
        whole, empty, backs_off = np.ones(len(names) + 1, bool), np.ones(len(names) + 1, bool), False
        self.row_count = 0
        for _, rows in self._batches():
            self.row_count += len(rows)
            whole &= (np.isfinite(rows) & (rows == rows.round())).all(axis=0)
            empty &= np.isnan(rows).all(axis=0)
            backs_off |= bool((rows[:, names.index("cw")] < rows[:, names.index("cw_max")]).any())
        if not self.row_count:
            raise InputError(f"per: no {plan.per} has any traffic, so there are no rows.")
        # A mean over groups or over time need not be whole, and the model's counts never are.
        counted = _COUNTED + _DROPS if plan.engine == "packet" else _COUNTED
        self._types: dict[str, type] = {}
        for name, is_whole in zip(names, whole, strict=False):
            if (measure := name.partition("[")[0]).endswith("satisfied"):
                self._types[name] = bool if is_whole else float
            else:
                self._types[name] = np.int64 if is_whole and measure in counted else float
        has = dict(zip(names, ~empty, strict=False))
        first, *features = (name for name in plan.features if name != "area_m2" or has[name])
        window: tuple[str, ...] = WINDOW if backs_off else ("cw",)
        if not has["cw"]:  # groups may differ in theirs
            window = ()
        results = list(window) if plan.has_agent else []  # an agent's window is its own doing
        results += [name for name in features if name == "out_of_range"]
        self._inputs = [name for name in (first, *window, *features) if name not in results]
        # The derived inputs' arithmetic is that of one network on its own channel.
        self._derived = [] if "networks" in features else derivable(self._inputs)
        self._outcomes = [*plan.outcomes, *results]

    def attrs(self, failed: list[dict[str, Any]]) -> dict[Any, Any]:
        plan = self._plan
        repeated = {"seed"} | (_REPEATED if len(plan.scenario.stations) <= 1 else {"mac.cw", "phy.width_mhz"})
        if plan.per != "run":
            repeated = {"seed", "mac.cw", "phy.width_mhz"}
        if len(plan.scenario.network_tables) == 1:
            repeated |= {"networks.count", "networks.width_mhz"}
        if "cw" not in self._inputs + self._outcomes:
            repeated -= {"mac.cw"}
        swept = [key for key in plan.sweep.keys if _general(key) not in repeated]
        about = {
            "format": FORMAT,
            "kind": "dataset",
            "inputs": self._inputs + swept,
            "derived": self._derived,
            "outcomes": self._outcomes,
            "swept": plan.sweep.keys,
            "per": plan.per,
            "groups": "network" if plan.per == "run" else "deployment",
            **plan.about(),
            "version": version("dcfsim"),
            "failed": failed,
        }
        return {"dcfsim": about}

    def frames(self) -> Iterator[pd.DataFrame]:
        plan, sweep = self._plan, self._plan.sweep
        for numbers, values in self._batches():
            rows = list(sweep.rows(numbers))
            labels = dict(zip(LABELS, np.array([row[: len(LABELS)] for row in rows]).T, strict=True))
            swept = {axis.key: axis.column([row.values[axis.key] for row in rows]) for axis in sweep.axes}
            *columns, simulated = values.T
            typed = zip(self._types.items(), columns, strict=True)
            known: dict[str, Any] = {name: column.astype(kind) for (name, kind), column in typed}
            if plan.per != "run":
                # Replications are deployments of their own only where the seed draws one.
                point = labels.pop("network")
                labels["deployment"] = labels["row"] if plan.scenario.is_drawn else point
                names = np.array(list(plan.names))
                for label in parts.LABELS[plan.per]:
                    labels[label] = known[label] if label == "station" else names[known[label]]
            labels["engine"] = np.where(simulated, "packet", plan.engine)
            known |= derived_inputs({name: known[name] for name in self._inputs})
            measured = {name: known[name] for name in (*self._inputs, *self._derived, *self._outcomes)}
            yield pd.DataFrame(labels | measured | swept)

    def _batches(self) -> Iterator[tuple[list[int], Floats]]:
        runs = FRAME_ROWS if self._plan.per == "run" else FRAME_RUNS_OF_PARTS
        return self._checkpoint.batches(runs, len(self._plan.columns) + 1)


def _general(key: str) -> str:
    """stations.0.count as stations.count."""
    table, *rest = key.split(".")
    return f"{table}.{rest[-1]}" if table in ("stations", "networks") and len(rest) == 2 else key
