"""Acting by a trained tree, or by any other rule from measurements to a window."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from dcfsim_agents.agent import Agent, Observation
from dcfsim_agents.checks import AgentError, check_choice


class Predictor(Protocol):
    @property
    def inputs(self) -> Sequence[str]:
        """Each is `stations`, `step`, or `last_` and a column of the step log."""

    def __call__(self, features: Mapping[str, float], /) -> int: ...


@dataclass(eq=False)
class Tree(Agent):
    """Plays the window that `tree` gives: a `dcfsim_trees.Chooser`, or any other `Predictor`."""

    tree: Predictor

    def start(self) -> None:
        for name in self.tree.inputs:
            if name not in ("stations", "step") and not name.startswith("last_"):
                raise AgentError(
                    f"The tree reads {name!r}, which an agent does not know before a step. "
                    "It knows stations, step, and last_ followed by a column of the step log."
                )

    def act(self, observation: Observation) -> int:
        return self.tree({name: _feature(observation, name) for name in self.tree.inputs})


def _feature(observation: Observation, name: str) -> float:
    if not name.startswith("last_"):
        return float(getattr(observation, name))
    if not observation.last:
        return math.nan
    column = name.removeprefix("last_")
    if column not in observation.last:
        check_choice("step-log column in the tree:", column, observation.last)
    return float(observation.last[column])
