"""A dataset's stored numbers as a tidy table, and the part that each column plays."""

from collections.abc import Iterator
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from dcfsim.experiments.datasets.checkpoint import Checkpoint
from dcfsim.experiments.datasets.features import WINDOW
from dcfsim.experiments.datasets.plan import Plan
from dcfsim_trees import derived_inputs

FORMAT = 1
FRAME_ROWS = 4096
LABELS = ("row", "network", "replication", "seed")
_COUNTED = ("networks", "stations", "cw", "cw_max", "payload_bytes", "width_mhz", "out_of_range")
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
        for _, rows in checkpoint.batches(FRAME_ROWS):
            whole &= (np.isfinite(rows) & (rows == rows.round())).all(axis=0)
            empty &= np.isnan(rows).all(axis=0)
            backs_off |= bool((rows[:, names.index("cw")] < rows[:, names.index("cw_max")]).any())
        # A mean over groups or over time need not be whole, and the model's counts never are.
        counted = _COUNTED + _DROPS if plan.engine == "packet" else _COUNTED
        self._types: dict[str, type] = {}
        for name, is_whole in zip(names, whole, strict=False):
            if (measure := name.partition("[")[0]).endswith("satisfied"):
                self._types[name] = bool if is_whole else float
            else:
                self._types[name] = np.int64 if is_whole and measure in counted else float
        first, *features = (
            name for name in plan.features if name != "area_m2" or not empty[names.index(name)]
        )
        window = () if empty[names.index("cw")] else WINDOW[: 1 + backs_off]  # groups may differ in theirs
        # An agent's window is its own doing.
        results = [*window * plan.has_agent, *(name for name in features if name == "out_of_range")]
        self._inputs = [name for name in (first, *window, *features) if name not in results]
        # The derived inputs' arithmetic is that of one network on its own channel.
        self._derived = (
            [] if "networks" in features else list(derived_inputs(dict.fromkeys(self._inputs, 1.0)))
        )
        self._outcomes = [*plan.outcomes, *results]

    def attrs(self, failed: list[dict[str, Any]]) -> dict[Any, Any]:
        plan = self._plan
        repeated = {"seed"} | (_REPEATED if len(plan.scenario.stations) <= 1 else {"mac.cw", "phy.width_mhz"})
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
            "groups": "network",
            **plan.about(),
            "version": version("dcfsim"),
            "failed": failed,
        }
        return {"dcfsim": about}

    def frames(self) -> Iterator[pd.DataFrame]:
        sweep = self._plan.sweep
        for numbers, values in self._checkpoint.batches(FRAME_ROWS):
            rows = list(sweep.rows(numbers))
            labels = dict(zip(LABELS, np.array([row[: len(LABELS)] for row in rows]).T, strict=True))
            swept = {axis.key: axis.column([row.values[axis.key] for row in rows]) for axis in sweep.axes}
            *columns, simulated = values.T
            labels["engine"] = np.where(simulated, "packet", self._plan.engine)
            known: dict[str, Any] = {
                name: column.astype(kind)
                for (name, kind), column in zip(self._types.items(), columns, strict=True)
            }
            known |= derived_inputs({name: known[name] for name in self._inputs})
            measured = {name: known[name] for name in (*self._inputs, *self._derived, *self._outcomes)}
            yield pd.DataFrame(labels | measured | swept)


def _general(key: str) -> str:
    """stations.0.count as stations.count."""
    parts = key.split(".")
    return f"stations.{parts[-1]}" if parts[0] == "stations" and len(parts) == 3 else key
