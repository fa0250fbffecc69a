"""What reaches a set of nodes that hear the same things: overlap, locking on, EIFS and the NAV."""

from dcfsim.packet.clock import Clock
from dcfsim.packet.station import Station
from dcfsim.phy.timing import Timing


class Frame:
    """The frame of an attempt that is on the air, or was last. Each station reuses its own."""

    __slots__ = (
        "end_ns",
        "lost",
        "nav_ns",
        "receiver",
        "reset_ns",
        "same_slot",
        "sender",
        "source",
        "start_ns",
        "target",
    )
    sender: Station
    receiver: Station
    source: "Listener"  # the sender's
    target: "Listener"  # the receiver's

    def __init__(self) -> None:
        self.start_ns = self.end_ns = 0
        self.nav_ns = 0  # the end of the exchange, as the frame announces it
        self.reset_ns = 0  # an RTS: when its NAV lapses if nothing follows
        self.lost = False  # at its target
        self.same_slot = False  # the attempt began together with one that its sender can hear

    def follow(self, listener_of: list["Listener"]) -> None:
        """The listeners were replaced while it was on the air."""
        if self.end_ns:
            self.source, self.target = listener_of[self.sender.index], listener_of[self.receiver.index]


class Listener:
    """Takes each frame to be intact until another overlaps it, so a frame's end needs no event."""

    # Without slots, the copies that regrouping makes would be slow to read.
    __slots__ = (
        "_eifs_end_ns",
        "_eifs_ns",
        "_intact",
        "_intact_end_ns",
        "_intact_start_ns",
        "_locked_ns",
        "_nav_locked_ns",
        "_nav_unlocked_ns",
        "_preamble_ns",
        "_rts_nav_ns",
        "_rts_reset_ns",
        "_sense_ns",
        "audience",
        "clock",
        "heard_ns",
        "members",
        "nav_frame",
        "nav_ns",
        "number",
    )

    def __init__(self, clock: Clock[Station], timing: Timing, members: list[Station]) -> None:
        self.clock = clock
        self.number = 0
        self.audience: list[Listener] = []  # who hears its members; itself too
        self.members = members
        self.heard_ns = 0  # the end of everything heard so far
        self._sense_ns = timing.sense_ns
        self._preamble_ns = timing.preamble_ns
        self._eifs_ns = timing.eifs_ns
        self._eifs_end_ns = 0  # after a frame that it locked on to and lost, until the next intact one
        self._locked_ns = 0  # the end of the last frame that it locked on to, or sent
        self._intact: Frame | None = None
        self._intact_start_ns = self._intact_end_ns = 0
        self.nav_ns = 0
        self.nav_frame: Frame | None = None  # a NAV does not bind the sender of the attempt that set it
        self._nav_unlocked_ns = self._nav_locked_ns = 0  # what the NAV is if the intact frame is spoilt
        self._rts_reset_ns = self._rts_nav_ns = 0

    def hear(self, frame: Frame) -> None:
        start_ns, end_ns = frame.start_ns, frame.end_ns
        if self.heard_ns <= start_ns or self._survives_overlap(start_ns):
            self._intact = frame
            self._intact_start_ns = start_ns
            self._intact_end_ns = self._locked_ns = end_ns
            self._eifs_end_ns = 0
            self._nav_unlocked_ns = self.nav_ns
            if self._rts_reset_ns:
                self._confirm_rts(start_ns)
            self._nav_locked_ns = self.nav_ns
            # The NAV binds every member but the sender. The receiver, about to respond, counts too.
            if frame.nav_ns > end_ns and len(self.members) > (self is frame.source):
                nav_ns = frame.nav_ns
                if frame.reset_ns:  # an RTS binds only that long, until it is confirmed
                    self._rts_reset_ns, self._rts_nav_ns = frame.reset_ns, nav_ns
                    nav_ns = min(nav_ns, frame.reset_ns)
                if nav_ns >= self.nav_ns:
                    self.nav_ns, self.nav_frame = nav_ns, frame
        elif self is frame.target:
            frame.lost = True
        elif self is frame.source and end_ns > self._locked_ns:
            self._locked_ns = end_ns
        if end_ns > self.heard_ns:
            self.heard_ns = end_ns
        clock = self.clock
        clock.idle_ns = idle_ns = self.nav_ns if self.nav_ns > self.heard_ns else self.heard_ns
        begin_ns = idle_ns + clock.difs_ns
        clock.begin_ns = begin_ns if begin_ns > self._eifs_end_ns else self._eifs_end_ns

    def _survives_overlap(self, start_ns: int) -> bool:
        """The overlap rule: a frame that begins during another spoils it, and is lost itself.

        It survives only an earlier frame that was never locked on to and ends before this one is sensed.
        """
        if self._intact and self._intact_end_ns > start_ns:
            if self._intact.target is self:
                self._intact.lost = True
            if self._intact.reset_ns:
                self._rts_reset_ns = 0
            locked = start_ns > self._intact_start_ns + self._sense_ns
            if not locked and self._intact.source is not self:
                self._locked_ns = 0
            elif locked and (self._intact.source is not self or len(self.members) > 1):
                self._eifs_end_ns = self._intact_end_ns + self._eifs_ns
            self.nav_ns = self._nav_locked_ns if locked else self._nav_unlocked_ns
            self._intact = None
        return self.heard_ns <= start_ns + self._sense_ns and self._locked_ns <= start_ns

    def _confirm_rts(self, start_ns: int) -> None:
        """An RTS's NAV lapses unless the preamble of a frame is received in time."""
        if start_ns + self._preamble_ns <= self._rts_reset_ns:
            self.nav_ns = max(self.nav_ns, self._rts_nav_ns)
        else:
            self._rts_reset_ns = 0
