"""Counting down when each node has its own idea of an idle medium (rule 6).

Nodes whose slots begin at the same time form a cohort, and count together until they find the medium busy.
"""

from collections.abc import Callable

from dcfsim.core import Category, Ints
from dcfsim.mac.access import Access
from dcfsim.mac.exchange import NEVER_NS
from dcfsim.packet.frames.agenda import PHASES, SENDING, Agenda, Steps
from dcfsim.packet.frames.counters import FEW_NODES, Counters, FewCounters
from dcfsim.packet.frames.masks import Sums, first_bits, nodes_of


class Cohort:
    __slots__ = ("is_planned", "nodes")

    def __init__(self, nodes: int) -> None:
        self.nodes = nodes
        self.is_planned = False  # a process waits for its counters to expire


class Countdown:
    """The backoff counters of one access category.

    Args:
        access: The category's settings.
        agenda: Of the medium.
        expire: Is called with the category, the nodes that are to send, and the time.
        access_points: For how many of the first nodes the idle slots are to be counted.
        nodes: How many there are.
    """

    def __init__(
        self,
        access: Access,
        agenda: Agenda,
        expire: Callable[[Category, int, int], None],
        access_points: int,
        nodes: int,
    ) -> None:
        self.backlogged = 0  # the nodes that have a packet
        self._counters = Counters() if nodes > FEW_NODES else FewCounters()
        self._contenders = 0  # the nodes that have a counter
        self._observers = first_bits(access_points)
        self._idle_slots = Sums(access_points)
        self._cohorts: dict[int, Cohort] = {}  # by the time at which their slots begin
        self.category, self._agenda, self._expire = access.category, agenda, expire
        self._aifs_ns, self._slot_ns, self._qos = access.aifs_ns, access.timing.slot_ns, access.qos
        self._phase = SENDING + Category.VOICE - access.category

    def freeze(self, nodes: int, now_ns: int) -> None:
        """These nodes find the medium busy. Under EDCA the slot in which they do counts too."""
        for begin_ns, cohort in self._cohorts.copy().items():
            if stopping := cohort.nodes & nodes:
                cohort.nodes -= stopping
                if not cohort.nodes:
                    del self._cohorts[begin_ns]
                if now_ns >= begin_ns:
                    slots = (now_ns - begin_ns) // self._slot_ns
                    if counting := stopping & self._contenders:
                        self._counters.count_down(counting, slots + 1 if self._qos else slots)
                    if slots and (observers := stopping & self._observers):
                        self._idle_slots.add(observers, slots)

    def resume(self, nodes: int, free_ns: int) -> None:
        """These nodes find the medium idle from `free_ns` on, which is now or later."""
        if nodes := nodes & (self._contenders | self._observers):
            begin_ns = free_ns + self._aifs_ns
            cohort = self._cohorts.get(begin_ns)
            if cohort is None:
                cohort = self._cohorts[begin_ns] = Cohort(nodes)
            else:
                cohort.nodes |= nodes
            if nodes & self.backlogged and not cohort.is_planned:
                self._agenda.start(self._wait(cohort, begin_ns))

    def set(self, bit: int, counter: int, has_packet: bool) -> None:
        """Give a node a counter. Until `resume` or `move`, it counts from where it did."""
        self._counters.set(bit, counter)
        self._contenders |= bit
        self.backlogged = self.backlogged | bit if has_packet else self.backlogged & ~bit

    def state(self, bit: int) -> tuple[int, int]:
        """The node's counter, and when its slots begin; NEVER_NS while that is not known."""
        return self._counters.least(bit)[0], self._begin_ns(bit)

    def starts_by(self, nodes: int, time_ns: int) -> bool:
        """Whether any of these nodes will have started by then, if nothing stops it."""
        if nodes := nodes & self.backlogged:
            for begin_ns, cohort in self._cohorts.items():
                counting = cohort.nodes & nodes
                if counting and begin_ns + self._counters.least(counting)[0] * self._slot_ns <= time_ns:
                    return True
        return False

    def is_due(self, bit: int, now_ns: int) -> bool:
        counter, begin_ns = self.state(bit)
        return bool(bit & self.backlogged) and begin_ns + counter * self._slot_ns <= now_ns

    def remove(self, bit: int) -> tuple[int, int]:
        self._contenders &= ~bit
        self.backlogged &= ~bit
        return self.state(bit)

    def move(self, bit: int, begin_ns: int) -> None:
        """Let the slots of a node that finds the medium idle begin at this time, which may be past."""
        if (old_ns := self._begin_ns(bit)) != NEVER_NS:
            self._cohorts[old_ns].nodes -= bit
            if not self._cohorts[old_ns].nodes:
                del self._cohorts[old_ns]
            if bit & self._observers and begin_ns > old_ns:
                self._idle_slots.add(bit, (begin_ns - old_ns) // self._slot_ns)
        # A cohort with that time may be waiting for a higher counter, so a new one takes its place.
        if cohort := self._cohorts.pop(begin_ns, None):
            bit, cohort.nodes = bit | cohort.nodes, 0
        self.resume(bit, begin_ns - self._aifs_ns)

    def idle_slots(self, now_ns: int) -> Ints:
        """By access point, since the start."""
        totals = self._idle_slots.totals()
        for begin_ns, cohort in self._cohorts.items():
            for node in nodes_of(cohort.nodes & self._observers) if begin_ns < now_ns else ():
                totals[node] += (now_ns - begin_ns) // self._slot_ns
        return totals

    def _begin_ns(self, bit: int) -> int:
        for begin_ns, cohort in self._cohorts.items():
            if cohort.nodes & bit:
                return begin_ns
        return NEVER_NS

    def _wait(self, cohort: Cohort, begin_ns: int) -> Steps:
        # Many cohorts are frozen before their slots begin, so the counters are not looked at until then.
        cohort.is_planned, now_ns = True, begin_ns
        yield now_ns * PHASES + self._phase
        while nodes := cohort.nodes & self.backlogged:
            slots, due = self._counters.least(nodes)
            if (start_ns := begin_ns + slots * self._slot_ns) > now_ns:
                now_ns = start_ns
                yield now_ns * PHASES + self._phase
            if due := due & cohort.nodes & self.backlogged:
                self._contenders -= due  # until they draw again
                self._expire(self.category, due, now_ns)
                if not cohort.nodes & self.backlogged:
                    return
                now_ns += self._slot_ns  # by when most of the others have sensed that
                yield now_ns * PHASES + self._phase
