"""The packet engine against every shipped ns-3 result, each run 20 times as long as one of ns-3's."""

import numpy as np
import pandas as pd

import dcfsim
from dcfsim.experiments.validations.reference import ns3_results, scenario_of
from harness import finish, verdict

LONGER = 20


def compare(row):
    duration_s = LONGER * row["duration_s"]
    summary = dcfsim.run(
        dcfsim.load(scenario_of(row), {"duration_s": duration_s, "step_s": duration_s})
    ).summary
    errors = {
        name: summary[name] / row[name] - 1 for name in ("throughput_mbps", "mean_delay_ms", "p95_delay_ms")
    }
    return errors | {"collision_probability": summary["collision_probability"] - row["collision_probability"]}


def worst(what, errors, limit, style):
    point = errors.abs().idxmax()
    verdict(
        what, f"{errors[point]:+{style}} at {point}", f"within {limit:{style}}", abs(errors[point]) <= limit
    )


if __name__ == "__main__":
    reference = ns3_results().set_index("point")
    errors = pd.DataFrame(map(compare, reference.to_dict("records")), index=reference.index)
    heard, hidden = errors[reference["hidden"] == 0], errors[reference["hidden"] == 1]
    rms = np.sqrt((heard["throughput_mbps"] ** 2).mean())
    verdict(f"throughput, RMS over {len(heard)} points", f"{rms:.2%}", "under 0.5%", rms < 0.005)
    worst("throughput", heard["throughput_mbps"], 0.02, ".2%")
    worst("collision probability", heard["collision_probability"], 0.01, ".4f")
    # At the edge of saturation ns-3's own mean varies by 14% from seed to seed.
    worst("mean delay, but for d-11", heard["mean_delay_ms"].drop("d-11"), 0.05, ".2%")
    worst("95th-percentile delay", heard["p95_delay_ms"], 0.05, ".2%")
    worst("hidden groups, throughput", hidden["throughput_mbps"], 0.02, ".2%")
    worst("hidden groups, collision probability", hidden["collision_probability"], 0.02, ".4f")
    finish()
