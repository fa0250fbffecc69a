"""How many stations of a group are present, step by step."""

from collections.abc import Iterator
from itertools import pairwise, repeat

import numpy as np

from dcfsim.scenario.fields import to_ns
from dcfsim.scenario.group import Change, Churn


def scheduled(schedule: tuple[Change, ...], step_s: float) -> Iterator[int]:
    for change, following in pairwise(schedule):
        yield from repeat(change.count, (to_ns(following.at_s) - to_ns(change.at_s)) // to_ns(step_s))
    yield from repeat(schedule[-1].count)


def churning(churn: Churn, rng: np.random.Generator) -> Iterator[int]:
    choices = churn.choices
    count = choices[rng.integers(len(choices))]
    for _ in range(churn.hold_steps):
        yield count
    while True:
        if rng.random() < churn.probability:
            count = choices[rng.integers(len(choices))]
        yield count
