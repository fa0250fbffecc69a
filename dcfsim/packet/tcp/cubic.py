"""CUBIC's congestion window (RFC 9438), in segments."""

FIRST_WINDOW = 10
LEAST_WINDOW = 2  # after a loss
BETA = 0.7  # what a loss leaves of the window
C = 0.4  # in segments per s³
RENO_GROWTH = 0.53  # segments per round trip, which with BETA is as fair as Reno's 1 with a half


class Cubic:
    __slots__ = ("_epoch_s", "_k_s", "_last_max", "_most", "_reno_window", "_threshold", "window")

    def __init__(self, threshold: float, most: float) -> None:
        """Slow start ends at `threshold`, and the window never exceeds `most`."""
        self.window: float = min(FIRST_WINDOW, most)
        self._threshold, self._most = min(threshold, most), most
        self._last_max = 0.0  # the window at the last loss
        self._epoch_s: float | None = None  # when it began to grow again,
        self._k_s = 0.0  # and how long it takes from there to `_last_max`
        self._reno_window = 0.0

    def reduce(self) -> None:
        self._last_max, self._epoch_s = self.window, None
        self.window = self._threshold = min(max(BETA * self.window, LEAST_WINDOW), self._most)

    def restart(self) -> None:
        """After a timeout."""
        self.window = 1

    def grow(self, acknowledged: int, now_s: float, is_recovering: bool) -> None:
        window = self.window
        if window < self._threshold:
            self.window = min(window + acknowledged, self._threshold)
            return
        if is_recovering:
            return
        if self._epoch_s is None:
            self._epoch_s, self._reno_window = now_s, window
            self._last_max = max(self._last_max, window)
            self._k_s = ((self._last_max - window) / C) ** (1 / 3)
        self._reno_window += RENO_GROWTH * acknowledged / window
        target = max(self._reno_window, self._last_max + C * (now_s - self._epoch_s - self._k_s) ** 3)
        if target > window:  # as in ns-3, one ACK adds at most one segment
            growth = min(acknowledged * (target - window) / window, acknowledged / 2, 1)
            self.window = min(window + growth, self._most)
