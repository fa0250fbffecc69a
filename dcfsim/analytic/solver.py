"""The one way into the model: networks in, their steady rates out."""

from collections.abc import Callable
from dataclasses import fields, replace
from functools import partial
from typing import Literal, get_args

import numpy as np

from dcfsim.analytic.arrays import distinct
from dcfsim.analytic.bss import BssTable
from dcfsim.analytic.models import bianchi, dcf, edca
from dcfsim.analytic.models.downlink import with_downlink
from dcfsim.analytic.queueing.waiting import PacketCounts, rates_of
from dcfsim.analytic.rates import Rates
from dcfsim.errors import InputError, suggest

Model = Literal["dcfsim", "bianchi"]
MODELS: tuple[Model, ...] = get_args(Model)
LEAST_SHARED = 1000  # networks, from which on it pays to look for like ones


def model_named(name: str) -> Model:
    key = str(name).strip().lower()
    if key not in MODELS:
        raise InputError(f"model: there is no {name!r}. {suggest(key, MODELS)}")
    return key


def solve(bss: BssTable, model: Model = "dcfsim", jammed: bool = False) -> Rates:
    """A loaded network may have two steady states: this is the free one, unless `jammed`."""
    rates = Rates.zeros(*bss.count.shape)
    edca_model = bss.edca_model & (model == "dcfsim")
    for at in bss.variants(edca_model):
        for networks, part in bss.take(at).chunks():
            rates.put(at[networks], edca.rates(part, jammed))
    if len(at := np.flatnonzero(~edca_model)):
        contend = partial(dcf.contend if model == "dcfsim" else bianchi.contend, jammed=jammed)
        rates.put(at, with_downlink(bss.take(at), partial(_of_stations, contend)))
    if model == "bianchi":
        return replace(rates, delivered=rates.delivered * bss.mpdus, sent=rates.sent * bss.mpdus)
    return rates


def _of_stations(contend: Callable[[BssTable], PacketCounts], bss: BssTable) -> Rates:
    rates = Rates.zeros(*bss.count.shape)
    if len(bss.count) > 1 or len(bss.slot_ns) < LEAST_SHARED or bss.loaded.any():
        for networks, part in bss.chunks():
            rates.put(networks, rates_of(part, contend(part)))
        return rates
    # Among identical saturated stations, counts per idle slot do not depend on the frames.
    first, case = distinct(*bss.count, *bss.cw_min, *bss.cw_max, *bss.error_rate, bss.stages, bss.pause_slots)
    solved = PacketCounts(*np.zeros((len(fields(PacketCounts)), 1, len(first))))
    for at, part in bss.take(first).chunks():
        solved.put(at, contend(part))
    for networks, part in bss.chunks():
        rates.put(networks, rates_of(part, solved.take(case[networks])))
    return rates
