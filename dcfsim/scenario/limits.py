"""Sizes past which a scenario is refused at once. All lie well above real use."""

MAX_FILE_BYTES = 4_000_000
MAX_STATIONS = 10_000
MAX_HIDDEN_STATIONS = 1_000  # who hears whom is a full matrix
MAX_STEPS = 1_000_000
MAX_TIME_S = 100_000
MAX_CW = 32_767  # the largest that the standard's four-bit exponent can express
MAX_RETRY_LIMIT = 255
MAX_QUEUE_PACKETS = 1_000_000
MAX_PACKETS_PER_S = 10_000_000  # offered by all stations together
MAX_DISTANCE_M = 100_000
