"""Decision trees on DataFrames."""

from dcfsim_trees.derived import derived_inputs
from dcfsim_trees.errors import TreeError
from dcfsim_trees.satisfaction import satisfied

__all__ = ["TreeError", "derived_inputs", "satisfied"]
