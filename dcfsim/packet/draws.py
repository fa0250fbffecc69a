"""Backoff counters and frame errors, drawn in blocks because a single NumPy draw is slow."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dcfsim.core import Window
from dcfsim.mac.access import Access
from dcfsim.scenario.streams import Stream, generator

BLOCK = 1024


def endless(block: Callable[[], NDArray[Any]]) -> Iterator[Any]:
    return chain.from_iterable(iter(lambda: block().tolist(), None))


class Draws:
    def __init__(self, seed: int, *branch: int) -> None:
        backoff_rng = generator(seed, Stream.BACKOFF, *branch)
        error_rng = generator(seed, Stream.FRAME_ERRORS, *branch)

        # The caches are bounded because an agent may try every window there is.
        @lru_cache(maxsize=64)
        def uniform(cw: int) -> Iterator[int]:
            return endless(lambda: backoff_rng.integers(0, cw, BLOCK, np.int32, endpoint=True))

        @lru_cache(maxsize=64)
        def counters(access: Access, window: Window) -> list[Iterator[int]]:
            return [uniform(cw) for cw in access.windows(window)]

        @lru_cache(maxsize=64)
        def losses(frame_error_rate: float) -> Iterator[bool]:
            return endless(lambda: error_rng.random(BLOCK) < frame_error_rate)

        self.counters = counters
        self.losses = losses
