"""The rules of docs/radio.md under plain DCF in 802.11a, followed to the letter, node by node.

There are no draws: a span is received if its SINR never falls below its rate's threshold.
"""

from collections import deque
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from heapq import heappop, heappush
from itertools import count
from unittest.mock import patch

import numpy as np

from dcfsim.packet.frames import signals
from dcfsim.phy.error_curves import ErrorCurve, Header

SLOT, SIFS, DIFS, EIFS, TIMEOUT, SENSE, HEADER = (1000 * us for us in (9, 16, 34, 94, 45, 4, 20))
NOISE_MW, ENERGY_MW = 10 ** (-93.966 / 10), 10 ** (-62 / 10)
ENDS, EXPIRIES, ARRIVALS, SENDING, DETECTION = range(5)  # the order within a nanosecond


def threshold(rate_mbps):
    return 10 ** ((1.5 + rate_mbps / 3) / 10)


@dataclass(eq=False)
class Flow:
    receiver: int
    frames: dict  # by kind, in order: airtime and rate
    queued: float  # infinite if saturated


@dataclass(eq=False)
class Frame:
    kind: str
    sender: "Node"
    receiver: "Node"
    flow: Flow
    start: int
    end: int
    deaf: set = field(default_factory=set)  # sending or locked, at any time since its start


class Node:
    def __init__(self, index, backoffs, lock_mw):
        self.index, self.backoffs, self.lock_mw = index, iter(backoffs), lock_mw
        self.counter, self.failures, self.turns = next(self.backoffs), 0, deque()
        self.sending = self.locked = self.awaits = self.decider = None
        self.sent = self.busy = self.nav = self.failed = self.eifs = self.arrived = self.lapse = 0
        self.in_attempt = False

    def begin(self):
        return max(max(self.busy, self.nav, self.failed, self.arrived) + DIFS, self.eifs)

    def is_idle(self):
        return not (self.sending or self.locked or self.in_attempt)


class Literal:
    def __init__(self, power_mw, carrier_sense_dbm, backoffs, retry_limit):
        self.power_mw, self.retry_limit = power_mw, retry_limit
        self.nodes = [Node(i, backoffs[i], 10 ** (dbm / 10)) for i, dbm in enumerate(carrier_sense_dbm)]
        self.events, self.order, self.frames, self.starts, self.now = [], count(), [], [], 0

    def at(self, time, phase, action, *arguments):
        heappush(self.events, (time, phase, next(self.order), action, arguments))

    def run(self, until):
        while True:
            ready = [n for n in self.nodes if n.turns and n.is_idle()]
            due = [((n.begin() + n.counter * SLOT, SENDING), n.index) for n in ready]
            (self.now, _), index = min(
                [*due, *((event[:2], -1) for event in self.events[:1]), ((until, -1), -1)]
            )
            if self.now == until:
                return sorted(self.starts)
            if index < 0:
                *_, action, arguments = heappop(self.events)
                action(*arguments)
            else:
                node = self.nodes[index]
                flow, node.in_attempt = node.turns[0], True
                self.starts.append([self.now, index])
                self.send(next(iter(flow.frames)), node, self.nodes[flow.receiver], flow)

    def arrive(self, node, flow):
        flow.queued += 1
        if flow.queued == 1:
            node.turns.append(flow)
            counted = max(self.now - node.begin(), 0) // SLOT if node.is_idle() else 0
            if len(node.turns) == 1 and node.counter <= counted:
                if node.is_idle() and max(node.busy, node.nav) <= self.now:
                    node.counter, node.arrived = 0, self.now
                else:
                    node.counter = next(node.backoffs)

    def freeze(self, node):
        if node.is_idle():
            node.counter = max(node.counter - max(self.now - node.begin(), 0) // SLOT, 0)

    def power(self, frame, node):
        return self.power_mw[frame.sender.index][node.index]

    def sinr(self, frame, node, time):
        others = [f for f in self.frames if f is not frame and f.start <= time < f.end]
        return self.power(frame, node) / (NOISE_MW + sum(self.power(f, node) for f in others))

    def survives(self, frame, node, since, rate_mbps):
        times = [since, *(f.start for f in self.frames if since < f.start < self.now)]
        return all(self.sinr(frame, node, time) >= threshold(rate_mbps) for time in times)

    def measure(self, node, threshold_mw):
        old = [f for f in self.frames if f.start + SENSE <= self.now < f.end]
        for frame in old:
            if sum(self.power(f, node) for f in old if f.end >= frame.end) >= threshold_mw:
                self.freeze(node)
                node.busy = max(node.busy, frame.end)

    def send(self, kind, node, receiver, flow):
        self.freeze(node)
        frame = Frame(kind, node, receiver, flow, self.now, self.now + flow.frames[kind][0])
        node.sending, node.locked, node.eifs, node.sent = frame, None, 0, self.now
        self.frames = [f for f in self.frames if f.end > self.now - 3_000_000] + [frame]
        self.at(self.now, DETECTION + 1, self.reach, frame)
        self.at(self.now + SENSE, DETECTION, self.detect, frame)
        self.at(self.now + HEADER, DETECTION, self.read_header, frame)
        self.at(frame.end, ENDS, self.end, frame)

    def reach(self, frame):
        frame.deaf = {node for node in self.nodes if node.sending or node.locked}

    def detect(self, frame):
        later = [f for f in self.frames if frame.start < f.start < self.now]
        for node in self.nodes:
            power = self.power(frame, node)
            free = not (node in frame.deaf or node.sending or node.locked)
            if free and power >= node.lock_mw and self.sinr(frame, node, self.now - 1) >= 10**0.4:
                self.freeze(node)
                node.locked = frame
            elif power and node.sent <= frame.start and all(self.power(f, node) <= power for f in later):
                self.measure(node, min(node.lock_mw, ENERGY_MW))

    def unlock(self, node):
        node.locked, node.busy = None, max(node.busy, self.now)
        self.measure(node, min(node.lock_mw, ENERGY_MW))

    def read_header(self, frame):
        for node in [node for node in self.nodes if node.locked is frame]:
            if self.survives(frame, node, self.now - SENSE, 6):
                node.eifs = node.lapse = 0
                node.decider = frame if node.awaits else None
            else:
                self.unlock(node)

    def end(self, frame):
        sender, kinds = frame.sender, list(frame.flow.frames)
        sender.sending, sender.busy = None, max(sender.busy, self.now)
        self.measure(sender, ENERGY_MW)
        rest = kinds[kinds.index(frame.kind) + 1 :]
        if frame.kind in ("RTS", "DATA"):
            sender.awaits, sender.decider = frame, None
            self.at(self.now + TIMEOUT, EXPIRIES, self.time_out, sender, frame)
        for node in [node for node in self.nodes if node.locked is frame]:
            self.unlock(node)
            intact = self.survives(frame, node, frame.start + HEADER, frame.flow.frames[frame.kind][1])
            nav = self.now + sum(SIFS + frame.flow.frames[kind][0] for kind in rest)
            if not intact:
                node.eifs = self.now + EIFS
            elif node is not frame.receiver and nav > max(node.nav, self.now):
                node.nav = nav
                if frame.kind == "RTS":
                    node.lapse = self.now + 2 * SIFS + frame.flow.frames["CTS"][0] + HEADER + 2 * SLOT
                    self.at(node.lapse, EXPIRIES, self.lapse, node)
            mine = intact and node is frame.receiver
            if mine and rest and (frame.kind != "RTS" or node.nav <= self.now):
                self.at(self.now + SIFS, SENDING, self.send, rest[0], node, sender, frame.flow)
            if node.decider is frame:
                node.awaits = node.decider = None
                if not (mine and frame.kind == "CTS"):
                    self.finish(node, mine and frame.kind == "ACK")

    def lapse(self, node):
        if node.lapse == self.now:
            node.nav = self.now

    def time_out(self, node, frame):
        if node.awaits is frame and not node.decider:
            node.awaits = None
            self.finish(node, False)

    def finish(self, node, acknowledged):
        node.in_attempt, node.failed, node.counter = False, self.now, next(node.backoffs)
        node.failures += 1
        if acknowledged or node.failures == self.retry_limit:
            node.failures, flow = 0, node.turns.popleft()
            flow.queued -= 1
            if flow.queued:
                node.turns.append(flow)


@contextmanager
def thresholds_for_curves():
    """Gives the engine the same thresholds, so that it draws nothing either."""

    @cache
    def curve(rate_mbps):
        return ErrorCurve(NOISE_MW, np.array([threshold(rate_mbps)]), np.array([1e3, 0]))

    with (
        patch.object(signals, "error_curve", lambda mode, *_: curve(mode.rate_mbps)),
        patch.object(signals, "header", lambda *_: Header(HEADER - SENSE, HEADER, curve(6))),
    ):
        yield
