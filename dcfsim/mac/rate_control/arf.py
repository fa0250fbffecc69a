"""Auto Rate Fallback (Kamerman and Monteban 1997): up after successes, and down after failures."""

from dcfsim.mac.rate_control.base import RateControl

SUCCESSES_TO_STEP_UP = 10
ATTEMPTS_TO_STEP_UP = 15


class Arf(RateControl):
    """An A-MPDU counts as one frame, which succeeds if half of it is acknowledged."""

    _successes = _failures = 0  # in a row
    _timer = 0  # in attempts
    _has_just_stepped_up = False  # and has had no success since

    def on_data(self, sent: int, acknowledged: int, time_s: float) -> None:
        self._timer += 1
        if acknowledged >= sent / 2:
            self._succeed()
        else:
            self._fail()

    def _succeed(self) -> None:
        self._successes, self._failures = self._successes + 1, 0
        is_due = self._successes == SUCCESSES_TO_STEP_UP or self._timer == ATTEMPTS_TO_STEP_UP
        self._has_just_stepped_up = is_due and self.rate < len(self.ladder.rates_mbps) - 1
        if self._has_just_stepped_up:
            self.rate += 1
            self._successes = self._timer = 0

    def _fail(self) -> None:
        self._successes, self._failures = 0, self._failures + 1
        steps_down = self._failures == 1 if self._has_just_stepped_up else self._failures % 2 == 0
        if steps_down and self.rate > 0:
            self.rate -= 1
        if self._has_just_stepped_up or self._failures > 1:
            self._timer = 0
