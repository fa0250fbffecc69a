"""Whether TCP was still finding its windows during a run, judged by the run's own step log."""

import numpy as np
import pandas as pd

from dcfsim.core import Floats
from dcfsim.scenario.schema import Scenario

BATCHES = 10  # of steps: their means are nearly independent, which single steps are not
CLEAR_ERRORS = 5  # standard errors that make a trend clear
# By what factor a measure may move in a run that has settled. CUBIC's sawtooth moves the round trip by 1/0.7.
GOODPUT_FACTOR, ROUND_TRIP_FACTOR = 1.04, 1.5


def unsettled(scenario: Scenario, steps: pd.DataFrame) -> str:
    """A sentence for the headline, if there is a trend that nothing but TCP explains. It pools all seeds."""
    changes = (
        scenario.moves or scenario.load_changes_s or scenario.has_trace or steps["stations"].nunique() > 1
    )
    if not scenario.has_tcp or changes or scenario.step_count < BATCHES:
        return ""
    trends = [("mean_rtt_ms", ROUND_TRIP_FACTOR, "round trip", "ms")]
    # An agent that learns makes a trend in the goodput too.
    if (steps.filter(regex=r"^(cw|channel|tx_power_dbm|carrier_sense_dbm)").nunique() <= 1).all():
        trends.insert(0, ("throughput_mbps", GOODPUT_FACTOR, "goodput", "Mb/s"))
    batches = steps.groupby(steps["step"] * BATCHES // scenario.step_count)
    for column, factor, name, unit in trends:
        means = batches[column].mean().to_numpy()
        if _rises(means, factor):
            first, last = (f"{mean:,.{1 if unit == 'Mb/s' else 0}f}" for mean in means[[0, -1]])
            return f"TCP has not settled: its {name} rose from {first} to {last} {unit}. Raise warmup_s."
    return ""


def _rises(means: Floats, factor: float) -> bool:
    """Whether a straight line through them clearly rises, and by more than this factor."""
    if not np.isfinite(means).all():
        return False
    (rise, start), covariance = np.polyfit(np.linspace(0, 1, len(means)), means, 1, cov=True)
    return bool(rise > CLEAR_ERRORS * np.sqrt(covariance[0, 0]) and start + rise > factor * start)
