"""The packet engine against the 65 cases with positions or hidden groups, measured with ns-3 3.44.

Each is run with three seeds, for as long as ns-3's was. An argument picks the cases whose name has it.
"""

import json
import sys

import numpy as np
import pandas as pd

import dcfsim
from engine_accuracy import worst
from harness import ROOT, finish, verdict

CASES = {case["name"]: case for case in json.loads((ROOT / "benchmarks/ns3/radio_cases.json").read_text())}
NOISIEST = "disc-20sta-65m-exp-rts"


def network_mbps(case, error_model, seeds):
    overrides = {"radio.error_model": error_model, "step_s": case["scenario"]["duration_s"]}
    scenario = dcfsim.load(case["scenario"], overrides)
    return np.mean([dcfsim.run(scenario, seed=seed).networks["throughput_mbps"] for seed in seeds], axis=0)


def compare(case):
    theirs, ours = case["ns3"], network_mbps(case, "nist", (1, 2, 3))
    by_default = network_mbps(case, "nist-shifted", (1, 2))
    return {
        "total": ours.sum() / theirs["throughput_mbps"] - 1,
        "network": max((ours - theirs["network_mbps"]) / np.mean(theirs["network_mbps"]), key=abs),
        "default": by_default.sum() / theirs["with_table_errors"]["throughput_mbps"] - 1,
    }


def rms(what, errors, bound):
    figure = np.sqrt((errors**2).mean())
    verdict(f"{what}, RMS over {len(errors)} cases", f"{figure:.2%}", f"under {bound:.1%}", figure < bound)


if __name__ == "__main__":
    part = sys.argv[1] if len(sys.argv) > 1 else ""
    errors = pd.DataFrame({name: compare(case) for name, case in CASES.items() if part in name}).T
    print((100 * errors).round(1).to_string())
    rms("throughput", errors["total"], 0.01)
    worst("throughput", errors["total"].drop(NOISIEST, errors="ignore"), 0.03, ".2%")
    if NOISIEST in errors.index:
        worst("throughput of the noisiest", errors["total"][[NOISIEST]], 0.04, ".2%")
    worst("a network's throughput, as a share of the mean network's", errors["network"], 0.08, ".2%")
    # The single links lie on the cliff of the NIST curve, where a tenth of a decibel decides.
    by_default = errors["default"][~errors.index.str.startswith("link-")]
    rms("the default error model against ns-3's tables", by_default, 0.03)
    worst("the default error model against ns-3's tables", by_default, 0.08, ".2%")
    finish()
