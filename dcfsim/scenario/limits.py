"""Sizes past which a scenario is refused at once. All lie well above real use."""

MAX_FILE_BYTES = 4_000_000
MAX_STATIONS = 10_000
MAX_RADIO_STATIONS = 4_000  # under the SINR rules, where every pair of nodes has a gain
MAX_NETWORKS = 500
MAX_FLOORS = 200
MAX_ROOMS_IN_A_ROW = 1_000
MAX_WALLS = 1_000  # that are listed
MAX_WALL_CROSSINGS = 200_000_000  # listed walls times pairs of nodes; each takes about 50 ns to test
MAX_FLOWS = 40_000
MAX_STEPS = 1_000_000
MAX_STEP_ENTRIES = 20_000_000  # steps times networks; each takes about 100 B of memory
MAX_TIME_S = 100_000
MAX_CW = 32_767  # the largest that the standard's four-bit exponent can express
MAX_RETRY_LIMIT = 255
MAX_QUEUE_PACKETS = 1_000_000
MAX_QUEUED_PACKETS = 20_000_000  # in all queues together; each takes about 40 B of memory
MAX_TCP_BUFFER_BYTES = 2**30  # the largest window that TCP can announce
MAX_PACKETS_PER_S = 10_000_000  # offered by all stations together
MAX_TRACE_PACKETS = 2_000_000
MAX_TRACE_BYTES = 400_000_000
MAX_DISTANCE_M = 100_000
