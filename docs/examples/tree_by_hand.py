"""Four rows whose entropies can be checked on paper: y is f1, and f2 tells nothing."""

from pathlib import Path

import dcfsim

result = dcfsim.train_tree(Path(__file__).with_suffix(".csv"), "y", max_splits=1, test_share=0)
root = result.explain()
print(root.headline())
for row in root.candidates.itertuples():
    print(f"Given {row.feature} the entropy is {row.weighted_entropy:g}, and the gain {row.gain:g}.")
