"""Independent replications of a run, as one result: means with their intervals."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from dcfsim.actions import RADIO_KEYS
from dcfsim.errors import InputError
from dcfsim.experiments.runs.result import Result, log_attrs
from dcfsim.metrics.intervals import ci95
from dcfsim.scenario.expansion import stand_in
from dcfsim.scenario.limits import MAX_STEP_ENTRIES
from dcfsim.scenario.schema import Scenario

MAX_SEEDS = 10_000
MAX_LOG_ROWS = 5_000_000
# Numbers that describe a group or a network. They are given as in the first run.
SETTINGS = (*RADIO_KEYS, "x_m", "y_m", "z_m")


def check_seeds(scenario: Scenario, seeds: Any) -> None:
    if isinstance(seeds, bool) or not hasattr(seeds, "__index__") or not 1 <= seeds <= MAX_SEEDS:
        raise InputError(f"seeds must be a whole number from 1 to {MAX_SEEDS:,}, not {seeds!r}.")
    if (rows := seeds * max(scenario.step_count, stand_in(scenario).station_count)) > MAX_LOG_ROWS:
        raise InputError(f"seeds: the logs would have {rows:,} rows; the limit is {MAX_LOG_ROWS:,}.")
    if (entries := seeds * scenario.step_count * len(scenario.network_tables)) > MAX_STEP_ENTRIES:
        raise InputError(
            f"seeds: this makes {entries:,} steps times networks; the limit is {MAX_STEP_ENTRIES:,}."
        )


def combine(results: Sequence[Result]) -> Result:
    first, seeds = results[0], [result.scenario.seed for result in results]
    runs = pd.DataFrame([result.summary for result in results])
    tables: dict[str, Any] = {"runs": runs.copy()}
    tables["runs"].insert(0, "seed", seeds)
    tables["runs"].attrs = log_attrs("runs", first.scenario)
    for kind in ("steps", "stations", "groups", "flows", "networks"):
        stacked = pd.concat([getattr(result, kind) for result in results], keys=seeds, names=["seed", None])
        if kind in ("steps", "stations"):
            renamed = stacked.rename(columns={"seed": "agent_seed"})
            tables[kind] = renamed.reset_index("seed").reset_index(drop=True)
        else:
            tables[kind] = _estimates(stacked.droplevel("seed"))
        tables[kind].attrs = getattr(first, kind).attrs
    means = _estimates(runs.set_axis([0] * len(runs)))
    summary = {str(name): float(column[0]) for name, column in means.items()}
    return replace(first, summary=summary, **tables)


def _estimates(samples: pd.DataFrame) -> pd.DataFrame:
    """Rows with one index are replications. A measure is averaged over the runs in which it exists."""
    columns: dict[Any, Any] = {}
    for name, column in samples.items():
        # Where stations choose their network, its number of them is a measure like any other.
        is_fixed_count = name == "stations" and not column.groupby(level=0).std().any()
        if column.dtype.kind not in "biuf" or name in SETTINGS or is_fixed_count:
            columns[name] = column.groupby(level=0).first()
            continue
        values = column.astype(float).groupby(level=0)
        columns[name] = values.mean()
        columns[f"{name}_ci95"] = ci95(values.std(), values.count())
    return pd.DataFrame(columns)
