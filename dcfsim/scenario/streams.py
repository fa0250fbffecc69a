"""Independent random streams, so that changing one part of a run leaves the others' draws alone."""

from enum import IntEnum

import numpy as np


class Stream(IntEnum):
    """The values are part of every stored result: never renumber them."""

    WORLD = 0
    AGENT = 1
    ARRIVALS = 2
    BACKOFF = 3
    FRAME_ERRORS = 4
    MODEL_NOISE = 5
    SWEEP = 6
    ORACLE = 7
    RATE_CONTROL = 8
    FADING = 9
    DEPLOYMENT = 16


def generator(seed: int, stream: Stream, *branch: int) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(stream, *branch)))
