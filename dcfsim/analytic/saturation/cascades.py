"""Congested stations of any classes, followed from one chance to send to the next.

A collision pauses only those whose frames are about the longest. The others go on at once, and their
round releases the paused, so two groups take turns and thin out side by side. A state is who is about
to send and who is paused. It branches into an idle slot, a lone attempt, or a collision with its longest
frame from one class or another, and branches that look alike are merged again. Counters have no memory.
"""

from typing import NamedTuple

import numpy as np

from dcfsim.analytic.arrays import EPSILON, nonzero, ratio, total
from dcfsim.analytic.bss import BssTable
from dcfsim.analytic.saturation.collisions import ALMOST_ONE, Sending
from dcfsim.core import Floats, Ints

CLASSES_PER_ROUND = 3  # of a group's size, in the factor by which one round thins it
SMALL_GROUP = 0.1  # all below it are in one class
LIKELY_GROUP = 0.5  # paused groups above it are told apart by their main class
NEGLIGIBLE = 1e-4  # a branch's chance; less with more than FEW_CLASSES, among which chances are spread
FEW_CLASSES = 8
MOST_CLASSES = 64  # the work grows with the cube of this
LEAST_STEPS = 6
STEPS_PER_ROUND = 3


class Counts(NamedTuple):
    """Per idle slot, by class and network, of all contenders of the class."""

    attempts: Floats
    lone: Floats
    collisions: Floats  # with their longest frame from this class


class _Classes(NamedTuple):
    """By class, the longest frame first, and by network."""

    contenders: Floats
    sending: Sending
    pause_slots: Floats  # [collider, the class with the longest frame, network]


class _States(NamedTuple):
    """The last axis is the state. A group is the mean number of its members, by class.

    Its steadiness is that mean less the covariance with the group's size: 0 if the members come as
    Poisson events do, and 1 for one sure member. It keeps a lone winner from colliding with itself.
    """

    network: Ints
    chance: Floats
    senders: Floats
    ready: Floats  # paused, with a counter of 0
    pause_slots: Floats  # left to those in `ready`, summed over them
    senders_steadiness: Floats
    ready_steadiness: Floats

    def take(self, at: Ints) -> "_States":
        return _States(self.network[at], *[field.take(at, axis=-1) for field in self[1:]])


class _Branches(NamedTuple):
    """A state's outcomes by class, each times the state's own chance."""

    none_longer: Floats  # nobody with a longer frame sends
    longest: Floats  # the longest frame is of this class
    lone: Floats
    collision: Floats  # with its longest frame from this class
    idle: Floats  # not by class
    sends: Floats  # not an outcome: a class's senders are binomial, with this probability in each trial


def per_idle_slot(bss: BssTable, sending: Sending) -> Counts:
    order = np.argsort(-bss.first_ns, axis=0, kind="stable")
    by_class = np.array([bss.first_ns, bss.count, *sending.arrays()])
    first_ns, count, *chances = np.take_along_axis(by_class, order[None], 1)
    left_ns = bss.pause_ns - (first_ns[None] - first_ns[:, None])
    classes = _Classes(count, Sending(*chances), np.maximum(left_ns / bss.slot_ns, 0).round())
    class_width = np.log(bss.least_window) / CLASSES_PER_ROUND
    steps = LEAST_STEPS + STEPS_PER_ROUND * bss.rounds
    negligible = NEGLIGIBLE * np.minimum(FEW_CLASSES / bss.classes, 1) ** 2

    networks, nobody = len(steps), [np.zeros_like(count)] * len(_States._fields[2:])
    states = _after_idle(classes, _States(np.arange(networks), np.ones(networks), *nobody))
    idle_slots, counts = np.zeros(networks), np.zeros((len(Counts._fields), *count.shape))
    for step in range(int(steps.max())):
        goes_on = (states.chance > negligible[states.network]) & (step < steps[states.network])
        states = states.take(np.flatnonzero(goes_on))
        round_ = _round(states)
        # The first steps are not typical, and all swing with the cascades: so fade in, and out again.
        weight = np.sin(np.pi * np.maximum(4 * (step + 1) / (steps + 1) - 1, 0) / 3) ** 2
        idle_slots += weight * _sums(round_.idle, states.network, networks)
        each = np.array([states.chance * states.senders, round_.lone, round_.collision])
        counts += weight * _sums(each, states.network, networks)
        branches = (
            _after_idle(classes, states._replace(chance=round_.idle)),
            _after_lone(classes, states, round_),
            _after_collision(classes, states, round_, negligible),
        )
        states = _States(*[np.concatenate(fields, axis=-1) for fields in zip(*branches, strict=True)])
        states = _merged(states, class_width[states.network])
    return Counts(*np.take_along_axis(counts / idle_slots, order.argsort(axis=0)[None], 1))


def _round(states: _States) -> _Branches:
    senders = states.senders
    sends = nonzero(ratio(states.senders_steadiness, senders), EPSILON).clip(-1, ALMOST_ONE)
    none_so_far = states.chance * np.exp(np.cumsum(senders / sends * np.log1p(-sends), axis=0))
    none_longer = np.concatenate([states.chance[None], none_so_far[:-1]])
    idle, longest = none_so_far[-1], none_longer - none_so_far
    # With less than one trial a binomial has small negative terms: the others give way to them.
    lone = idle * senders / (1 - sends)
    lone *= np.minimum(ratio(total(longest), total(lone)), 1)
    collision = np.maximum(longest - lone, 0)
    collision *= ratio(np.maximum(total(longest - lone), 0), total(collision))
    return _Branches(none_longer, longest, lone, collision, idle, sends)


def _after_idle(classes: _Classes, states: _States) -> _States:
    """Those who counted the slot may send, and so do the ready ones whose pause ends with it."""
    sending = classes.sending.take(states.network)
    paused = ratio(states.ready, sending.after_failure)
    counted = np.maximum(classes.contenders.take(states.network, 1) - paused, 0) * sending.after_slot
    stay = (ratio(states.pause_slots, states.ready) - 1).clip(0, 1)
    return states._replace(
        senders=counted + states.ready * (1 - stay),
        ready=states.ready * stay,
        pause_slots=np.maximum(states.pause_slots - states.ready, 0),
        senders_steadiness=counted * sending.after_slot + states.ready_steadiness * (1 - stay),
        ready_steadiness=states.ready_steadiness * stay,
    )


def _after_lone(classes: _Classes, states: _States, round_: _Branches) -> _States:
    """The sender may draw 0, and it has released the paused."""
    chance, nobody = total(round_.lone), np.zeros_like(states.ready)
    again = ratio(round_.lone, chance) * classes.sending.after_success.take(states.network, 1)
    steadiness = again * total(again) + states.ready_steadiness
    return _States(states.network, chance, again + states.ready, nobody, nobody, steadiness, nobody)


def _after_collision(classes: _Classes, states: _States, round_: _Branches, negligible: Floats) -> _States:
    """Colliders that draw 0 join the released, unless the collision has paused them."""
    top, at = np.nonzero(round_.collision > negligible[states.network])
    network = states.network[at]
    colliders, steadiness = _colliders(states, round_, top, at)
    colliders = np.minimum(colliders, classes.contenders.take(network, 1))
    pause_slots, zero = classes.pause_slots[:, top, network], classes.sending.after_failure.take(network, 1)
    ready, prompt = np.where(pause_slots > 0, zero, 0), np.where(pause_slots > 0, 0, zero)
    steadiness = np.minimum(steadiness, colliders)
    return _States(
        network=network,
        chance=round_.collision[top, at],
        senders=colliders * prompt + states.ready.take(at, 1),
        ready=colliders * ready,
        pause_slots=colliders * ready * pause_slots,
        senders_steadiness=steadiness * prompt**2 + states.ready_steadiness.take(at, 1),
        ready_steadiness=steadiness * ready**2,
    )


def _colliders(states: _States, round_: _Branches, top: Ints, at: Ints) -> tuple[Floats, Floats]:
    """The group that has collided in state `at` with its longest frame from class `top`, and its steadiness.

    Sums over such collisions are those over all rounds with nobody longer, less those without `top`.
    """
    none_longer, longest, lone, chance = (outcome[top, at] for outcome in round_[:4])
    senders, sends = states.senders.take(at, 1), round_.sends.take(at, 1)
    class_, at_top = np.arange(len(senders))[:, None], states.senders[top, at]
    senders, of_top = np.where(class_ >= top, senders, 0), np.maximum(none_longer * at_top - lone, chance)
    colliders = np.where(class_ == top, of_top, senders * longest) / chance
    rivals = total(senders) - sends
    without_top = np.where(class_ > top, (none_longer - longest) * (rivals - at_top), 0)
    pairs = senders * (none_longer * rivals - without_top) / chance
    return colliders, colliders * total(colliders) - pairs


def _merged(states: _States, class_width: Floats) -> _States:
    """A merged group keeps the mean and the covariance of its parts."""
    senders, ready = total(states.senders), total(states.ready)
    marks = (
        states.network,
        *np.ceil(np.log(np.maximum(np.array([senders, ready]) / SMALL_GROUP, 1)) / class_width).astype(int),
        ratio(total(states.pause_slots), ready).round().astype(int),
        np.where(ready > LIKELY_GROUP, states.ready.argmax(axis=0), 0),
    )
    key = np.ravel_multi_index(marks, [mark.max(initial=0) + 1 for mark in marks])
    _, firsts, into = np.unique(key, return_index=True, return_inverse=True)
    chance = _sums(states.chance, into, len(firsts))
    share = ratio(states.chance, chance[into])

    def mean(values: Floats) -> Floats:
        return _sums(share * values, into, len(firsts))

    mean_senders, mean_ready = mean(states.senders), mean(states.ready)
    return _States(
        states.network[firsts],
        chance,
        mean_senders,
        mean_ready,
        mean(states.pause_slots),
        mean(states.senders_steadiness - states.senders * senders) + mean_senders * total(mean_senders),
        mean(states.ready_steadiness - states.ready * ready) + mean_ready * total(mean_ready),
    )


def _sums(values: Floats, index: Ints, length: int) -> Floats:
    """Along the last axis, of the values that share an index."""
    rows = [np.bincount(index, row, length) for row in values.reshape(-1, len(index))]
    return np.reshape(rows, (*values.shape[:-1], length))
