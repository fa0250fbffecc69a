"""A dataset's stored numbers as a tidy table, and the part that each column plays."""

from collections.abc import Iterator
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from dcfsim.experiments.datasets.checkpoint import Checkpoint
from dcfsim.experiments.datasets.measuring import COLUMNS, GIVEN, OUTCOMES, PLACES, WINDOW
from dcfsim.experiments.datasets.plan import Plan
from dcfsim_trees import derived_inputs, satisfied

FORMAT = 1
FRAME_ROWS = 4096
LABELS = ("row", "network", "replication", "seed")
_COUNTED = ("stations", "cw", "cw_max", "payload_bytes", "width_mhz", "out_of_range")
# Swept keys that an input column repeats, as long as there is one group. A learner needs only one of them.
_REPEATED = {
    *("mac.cw", "mac.cw_min", "mac.cw_max", "phy.width_mhz", "phy.slot_us", "area.radius_m"),
    *("stations.count", "stations.load_mbps", "stations.payload_bytes"),
}


class Columns:
    def __init__(self, plan: Plan, checkpoint: Checkpoint) -> None:
        self._plan, self._checkpoint = plan, checkpoint
        whole, empty, backs_off = np.ones(len(COLUMNS), bool), np.ones(len(COLUMNS), bool), False
        for _, rows in checkpoint.batches(FRAME_ROWS):
            whole &= (np.isfinite(rows) & (rows == rows.round())).all(axis=0)
            empty &= np.isnan(rows).all(axis=0)
            backs_off |= bool((rows[:, COLUMNS.index("cw")] != rows[:, COLUMNS.index("cw_max")]).any())
        # A mean over groups or over time need not be whole, and the model's counts never are.
        counted = _COUNTED + ("retry_drops", "queue_drops") * (plan.engine == "packet")
        self._whole = {name for name in counted if whole[COLUMNS.index(name)]}
        unused = {name for name in PLACES if empty[COLUMNS.index(name)]} | (
            set() if backs_off else {"cw_max"}
        )
        window = [name for name in WINDOW if name not in unused]
        given = [name for name in GIVEN if name not in unused]
        # An agent's window is its own doing.
        results = [*window * plan.has_agent, *(name for name in given if name == "out_of_range")]
        self._inputs = [name for name in (given[0], *window, *given[1:]) if name not in results]
        self._derived = list(derived_inputs(dict.fromkeys(self._inputs, 1.0)))
        self._outcomes = [*OUTCOMES, *results, "satisfied"]

    def attrs(self, failed: list[dict[str, Any]]) -> dict[Any, Any]:
        plan = self._plan
        repeated = {"seed"} | (_REPEATED if len(plan.scenario.stations) <= 1 else {"mac.cw", "phy.width_mhz"})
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
            known: dict[str, Any] = {
                name: column.astype(np.int64) if name in self._whole else column
                for name, column in zip(COLUMNS, values.T, strict=True)
            }
            known |= derived_inputs({name: known[name] for name in self._inputs})
            known["satisfied"] = satisfied(known["throughput_mbps"], known["offered_mbps"])
            measured = {name: known[name] for name in (*self._inputs, *self._derived, *self._outcomes)}
            yield pd.DataFrame(labels | measured | swept)


def _general(key: str) -> str:
    """stations.0.count as stations.count."""
    parts = key.split(".")
    return f"stations.{parts[-1]}" if parts[0] == "stations" and len(parts) == 3 else key
