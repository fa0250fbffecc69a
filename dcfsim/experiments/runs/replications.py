"""Independent replications of a run, as one result: means with their intervals."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from dcfsim.actions import RADIO_KEYS
from dcfsim.errors import InputError
from dcfsim.experiments.runs.logs import Logs
from dcfsim.metrics.intervals import ci95
from dcfsim.scenario.expansion import stand_in
from dcfsim.scenario.limits import MAX_STEP_ENTRIES
from dcfsim.scenario.schema import Scenario

MAX_SEEDS = 10_000
MAX_LOG_ROWS = 5_000_000
# Numbers that describe a group or a network. They are given as in the first run.
SETTINGS = (*RADIO_KEYS, "x_m", "y_m", "z_m")


def checked_seeds(scenario: Scenario, seeds: Any) -> int:
    if isinstance(seeds, bool) or not hasattr(seeds, "__index__") or not 1 <= seeds <= MAX_SEEDS:
        raise InputError(f"seeds must be a whole number from 1 to {MAX_SEEDS:,}, not {seeds!r}.")
    if (rows := seeds * max(scenario.step_count, stand_in(scenario).station_count)) > MAX_LOG_ROWS:
        raise InputError(f"seeds: the logs would have {rows:,} rows; the limit is {MAX_LOG_ROWS:,}.")
    if (entries := seeds * scenario.step_count * len(scenario.network_tables)) > MAX_STEP_ENTRIES:
        raise InputError(
            f"seeds: this makes {entries:,} steps times networks; the limit is {MAX_STEP_ENTRIES:,}."
        )
    return int(seeds)


def combine(logs: Sequence[Logs], seeds: Sequence[int]) -> tuple[Logs, pd.DataFrame]:
    """Also returns each run's summary."""
    summaries, *tables = zip(*logs, strict=True)
    joined: list[pd.DataFrame] = [pd.concat(each, keys=seeds, names=["seed", None]) for each in tables]
    steps, stations, *averaged = joined
    steps = steps.rename(columns={"seed": "agent_seed"})
    stacked = [table.reset_index("seed").reset_index(drop=True) for table in (steps, stations)]
    runs = pd.DataFrame(summaries, index=[0] * len(seeds))
    summary = {str(name): float(column[0]) for name, column in _estimates(runs).items()}
    runs.insert(0, "seed", list(seeds))
    means = [_estimates(table.droplevel("seed")) for table in averaged]
    return Logs(summary, *stacked, *means), runs.reset_index(drop=True)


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
