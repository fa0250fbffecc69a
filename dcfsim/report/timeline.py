"""A stretch of a run, with a lane for each node: who counts down, who sends, and what is lost."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from dcfsim.report import bands, style
from dcfsim.report.style import CATEGORY_COLOURS, FAINT, GREY, INK, SKY, figure, keys_above

_LOST = "lost"
_CONTENDED = ["backoff", "RTS", "DATA", "BlockAckReq", "CF-End"]  # these belong to one access category

_WIDTH_IN, _TALLEST_IN = 11.0, 16.0
_LANE_IN, _BAND_IN = 0.55, 2.2
_PLOT_WIDTH_PT = 72 * (_WIDTH_IN - 1.8)  # about what the lanes' names leave
_NARROWEST_SLOT_PT, _NARROWEST_WAIT_PT = 1.5, 0.5
_MOST_VECTOR_BARS = 2000  # more would make an SVG file of megabytes
_MOST_KEYS_IN_A_ROW = 7
_LABEL_PT = 10
_LETTER_PT = 0.72 * _LABEL_PT
_RATE_PT, _RATE_WIDTH_PT = 8, 40


class _Look(NamedTuple):
    meaning: str
    fill: str
    text: str = INK
    height: float = 0.62  # in lanes; waiting is drawn lower than sending
    hatch: str | None = None  # so that a loss also shows in black and white


class _Lane(NamedTuple):
    network: str
    node: int
    category: str
    name: str


# In the order of drawing: later kinds cover earlier ones.
_LOOKS = {
    "NAV": _Look("NAV", FAINT, height=0.3),
    "backoff": _Look("backoff (slots left)", "white", height=0.3),
    "RTS": _Look("RTS", style.ORANGE),
    "CTS": _Look("CTS", SKY),
    "DATA": _Look("DATA", style.BLUE, "white"),
    **{key: _Look(key.replace("_", " "), colour, "white") for key, colour in CATEGORY_COLOURS.items()},
    "ACK": _Look("ACK", style.GREEN, "white"),
    "BlockAckReq": _Look("BlockAckReq", style.YELLOW),
    "BlockAck": _Look("BlockAck", INK, "white"),
    "CF-End": _Look("CF-End", GREY, "white"),
    _LOST: _Look("lost frame", style.VERMILION, "white", hatch="//"),
}


def draw(spans: pd.DataFrame) -> Figure:
    """Takes what `dcfsim.timeline` gives, or any selection of its rows."""
    networks = spans.attrs["networks"]
    categories = spans.access_category[spans.kind.isin(_CONTENDED)]
    by_category = not categories.eq("best_effort").all()
    lanes = _lanes(spans, networks, by_category)
    height_in = min(1.3 + _LANE_IN * len(lanes), _TALLEST_IN)
    frames = spans.dropna(subset="width_mhz")
    # The band is shown where frames fill different parts of it, and some are bonded.
    if (frames.width_mhz > 20).any() and len(frames.value_counts(["channel", "width_mhz"])) > 1:
        sizes = height_in - 1.3, _BAND_IN - 0.3
        fig, (axes, below) = figure(
            2, width_in=_WIDTH_IN, height_in=height_in + _BAND_IN, sharex=True, height_ratios=sizes
        )
        _draw_band(below, frames, list(networks))
    else:
        fig, (axes,) = figure(width_in=_WIDTH_IN, height_in=height_in)
    fig.axes[-1].set_xlabel("Time (ms)", fontsize=12)
    fig.axes[-1].tick_params(axis="x", labelsize=12)
    lane_pt = 72 * (height_in - 1.3) / len(lanes)
    _draw_lanes(axes, lanes, lane_pt)
    slot_ns = spans.attrs["slot_ns"]
    from_ns, to_ns = spans.attrs["from_ns"], spans.attrs["to_ns"]
    axes.set_xlim(from_ns / 1e6, to_ns / 1e6)

    pt_per_ns = _PLOT_WIDTH_PT / (to_ns - from_ns)
    # In a long stretch nearly all spans are waits too short to see, which would only grey the lanes.
    slivers = (spans.end_ns - spans.start_ns) * pt_per_ns < _NARROWEST_WAIT_PT
    spans = spans[~(slivers & spans.kind.isin(["backoff", "NAV"]))]
    look = spans.kind.mask((spans.kind == "DATA") & by_category, spans.access_category)
    bars = spans.assign(floor=_floors(spans, lanes), look=look.mask(spans.lost.astype(bool), _LOST))
    looks = {name: look for name, look in _LOOKS.items() if name in set(bars.look)}
    keys = [_draw_bars(axes, bars[bars.look == name], look) for name, look in looks.items()]
    backoffs = bars.kind == "backoff"
    slots_show = slot_ns * pt_per_ns >= _NARROWEST_SLOT_PT
    if slots_show:
        _draw_slots(axes, bars[backoffs], slot_ns)
    if lane_pt >= 3 * _LABEL_PT:
        _label(axes, bars if slots_show else bars[~backoffs], from_ns, to_ns)
    if keys:
        keys_above(fig, keys, len(keys) if len(keys) <= _MOST_KEYS_IN_A_ROW else 5, fontsize=12)
    return fig


def _lanes(spans: pd.DataFrame, networks: dict[str, list[int]], by_category: bool) -> list[_Lane]:
    """By network. A node has a lane for each access category that it contends with."""
    contended = spans[spans.kind.isin(_CONTENDED)]
    used = set(zip(contended.station, contended.access_category, strict=True))
    lanes = []
    for network, nodes in networks.items():
        for node in nodes:
            access_point = "Access point" if len(networks) == 1 else f"AP {network}"
            name = f"Station {node}" if node >= 0 else access_point
            own = [key for key in CATEGORY_COLOURS if by_category and (node, key) in used]
            lanes += [_Lane(network, node, key, f"{name}, {key.replace('_', ' ')}") for key in own]
            lanes += [] if own else [_Lane(network, node, "", name)]
    return lanes


def _floors(spans: pd.DataFrame, lanes: list[_Lane]) -> list[int]:
    """Each span's lane. A node's NAV and its responses are in its first."""
    own = {(lane.node, lane.category): floor for floor, lane in enumerate(lanes)}
    first = {lane.node: floor for floor, lane in reversed(list(enumerate(lanes)))}
    categories = spans.access_category.where(spans.kind.isin(_CONTENDED))
    return [own.get((node, key), first[node]) for node, key in zip(spans.station, categories, strict=True)]


def _draw_lanes(axes: Axes, lanes: list[_Lane], lane_pt: float) -> None:
    """Lane i stands on y = i, and y runs downwards. Every other network is shaded."""
    floors = np.arange(len(lanes))
    named = slice(None, None, int(np.ceil(_LABEL_PT / lane_pt)))
    names = [lane.name for lane in lanes]
    axes.set_yticks(floors[named] - 0.25, names[named], fontsize=min(12, max(0.8 * lane_pt, 7)))
    for network in list(dict.fromkeys(lane.network for lane in lanes))[1::2]:
        own = [floor for floor, lane in enumerate(lanes) if lane.network == network]
        axes.axhspan(own[0] - 0.9, own[-1] + 0.1, color=SKY, alpha=0.12, linewidth=0, zorder=0)
    axes.hlines(floors, 0, 1, transform=axes.get_yaxis_transform(), color=GREY, linewidth=0.7)
    axes.set_ylim(len(lanes) - 0.8, -0.85)
    axes.ticklabel_format(axis="x", style="plain", useOffset=False)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.grid(False, axis="y")


def _draw_band(axes: Axes, frames: pd.DataFrame, networks: list[str]) -> None:
    parts = bands.by_channel(frames.assign(start=frames.start_ns / 1e6, end=frames.end_ns / 1e6))
    keys = bands.draw(axes, parts, networks, sorted(set(parts["part"])))
    axes.legend(handles=keys, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=9, frameon=False)


def _draw_bars(axes: Axes, bars: pd.DataFrame, look: _Look) -> Patch:
    """Returns their entry in the legend."""
    x_ms = bars[["start_ns", "start_ns", "end_ns", "end_ns"]].to_numpy(float) / 1e6
    y = bars[["floor"]].to_numpy() - look.height * np.array([0, 1, 1, 0])
    corners = list(np.stack([x_ms, y], axis=-1))
    outline = GREY if look.fill in ("white", FAINT) else "white" if look.hatch else look.fill
    drawn = PolyCollection(corners, facecolor=look.fill, edgecolor=outline, linewidth=0.6, hatch=look.hatch)
    drawn.set_rasterized(len(bars) > _MOST_VECTOR_BARS)
    axes.add_collection(drawn, autolim=False)
    return Patch(facecolor=look.fill, edgecolor=outline, hatch=look.hatch, label=look.meaning)


def _draw_slots(axes: Axes, backoffs: pd.DataFrame, slot_ns: int) -> None:
    edges = [
        (edge_ns / 1e6, floor)
        for floor, start_ns, end_ns in zip(backoffs.floor, backoffs.start_ns, backoffs.end_ns, strict=True)
        for edge_ns in range(start_ns + slot_ns, end_ns, slot_ns)
    ]
    x_ms, floors = np.reshape(edges, (-1, 2)).T
    axes.vlines(x_ms, floors, floors - _LOOKS["backoff"].height, color=GREY, linewidth=0.5)


def _label(axes: Axes, bars: pd.DataFrame, from_ns: int, to_ns: int) -> None:
    """Names each frame that is wide enough. Above it stands its rate, and above a backoff its counter."""
    rates_differ = bars.rate_mbps[bars.kind == "DATA"].nunique() > 1
    pt_per_ns = _PLOT_WIDTH_PT / (to_ns - from_ns)
    legible = (bars.kind == "backoff") | ((bars.end_ns - bars.start_ns) * pt_per_ns >= _LETTER_PT)
    for bar in bars[legible].to_dict("records"):
        look, kind = _LOOKS[bar["look"]], bar["kind"]
        start_ns, end_ns = max(bar["start_ns"], from_ns), min(bar["end_ns"], to_ns)
        middle_ms, width_pt = (start_ns + end_ns) / 2e6, (end_ns - start_ns) * pt_per_ns
        above = bar["floor"] - look.height - 0.02
        if kind == "backoff":
            if from_ns <= bar["start_ns"] < to_ns:
                align, slots = "right" if width_pt < 2 * _LETTER_PT else "left", str(int(bar["slots"]))
                axes.text(start_ns / 1e6, above, slots, ha=align, va="bottom", size=_LABEL_PT, color=INK)
            continue
        if rates_differ and kind == "DATA" and width_pt >= _RATE_WIDTH_PT:
            rate = f"{round(bar['rate_mbps'], 1):g} Mb/s"
            axes.text(middle_ms, above, rate, ha="center", va="bottom", size=_RATE_PT, color=INK)
        texts = [f"{kind} ×{bar['packets']}", f"×{bar['packets']}"] if bar["packets"] > 1 else [kind]
        if fitting := [text for text in texts if len(text) * _LETTER_PT <= width_pt]:
            plate = {"facecolor": look.fill, "linewidth": 0, "pad": 1} if look.hatch else None
            font = {"ha": "center", "va": "center_baseline", "size": _LABEL_PT, "color": look.text}
            axes.text(middle_ms, bar["floor"] - look.height / 2, fitting[0], font, bbox=plate)
