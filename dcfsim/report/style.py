"""The one figure style. Figures are plain objects: pyplot and the user's settings are left alone."""

import io
import re
import warnings
from collections.abc import Iterable, Sequence
from itertools import cycle
from math import ceil
from textwrap import fill
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure, FigureBase
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter, LogFormatter
from numpy.typing import ArrayLike

# Okabe and Ito's palette, which stays distinct under the common forms of colour blindness.
BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY = "#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9"
YELLOW, INK, GREY, FAINT = "#F0E442", "#222222", "#777777", "#E4E4E4"
COLOURS = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, INK, GREY)
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*")
DASHES = ("-", "--", ":", "-.")
COLOUR_MAP = "cividis"
LEGEND_COLUMNS = 4
LOG_SKEW = 6  # an axis is logarithmic if its top is so many times its median
CATEGORY_COLOURS = {"voice": PURPLE, "video": "#882255", "best_effort": BLUE, "background": "#8C510A"}

# Paul Tol's muted palette adds to that one, so that each built-in agent has a colour of its own.
_AGENT_COLOURS = {
    "epsilon-greedy": BLUE, "gp": VERMILION, "standard": GREEN, "fixed": ORANGE, "random": PURPLE,
    "idle-sense": SKY, "tracker": "#882255", "ucb": "#332288", "thompson": "#999933", "tree": INK,
    "epsilon-last": "#44AA99", "epsilon-on-change": "#CC6677", "epsilon-decay": "#AA4499",
    "epsilon-per-count": "#117733", "least-busy": "#8C510A", "channel-bandit": "#004488",
    "coordinator": "#BB0033", "oracle": GREY,
}  # fmt: skip

# Small enough that 10-point text can still be read when a phone scales the figure down.
WIDTH_IN, HEIGHT_IN = 5.8, 3.4
_NO_LABEL = re.compile(r"_child\d+|_container\d+|_nolegend_|None|")
_LEGEND_LETTER_IN, _LEGEND_KEY_LETTERS = 0.076, 7  # at 9 points; the key and its gaps, counted in letters


class PlainFigure(Figure):
    """Draws all text as typed, never as mathtext, and shows itself in Jupyter."""

    def draw(self, renderer: RendererBase) -> None:
        for axes in self.axes:
            _plain_log_labels(axes.xaxis)
            _plain_log_labels(axes.yaxis)
        # The setting reaches the tick labels made while drawing; the loop, all text made before.
        with mpl.rc_context({"text.parse_math": False, "axes.formatter.use_mathtext": False}):
            for text in self.findobj(Text):
                text.set_parse_math(False)
            super().draw(renderer)

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        """PDF and PostScript embed TrueType fonts, since publishers refuse Matplotlib's Type 3."""
        with mpl.rc_context({"pdf.fonttype": 42, "ps.fonttype": 42}), warnings.catch_warnings():
            # Users' names may hold letters that Matplotlib's font lacks.
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
            super().savefig(*args, **kwargs)

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png")
        return buffer.getvalue()


def figure(
    rows: int = 1, columns: int = 1, width_in: float = WIDTH_IN, height_in: float = HEIGHT_IN, **subplots: Any
) -> tuple[Figure, list[Axes]]:
    """A figure and its axes, row by row: `fig, (axes,) = figure()`."""
    fig = PlainFigure(figsize=(width_in, height_in), dpi=130, layout="constrained", facecolor="white")
    panels = list(fig.subplots(rows, columns, squeeze=False, **subplots).flat)
    for axes in panels:
        axes.set_prop_cycle(color=COLOURS * len(DASHES), linestyle=[d for d in DASHES for _ in COLOURS])
        axes.spines[["top", "right"]].set_visible(False)
        axes.spines[["left", "bottom"]].set_color(GREY)
        axes.tick_params(which="both", color=GREY)
        axes.grid(color=FAINT, linewidth=0.7)
        axes.set_axisbelow(True)
    return fig, panels


def grid(count: int, margin_in: float, row_in: float, **subplots: Any) -> tuple[Figure, list[Axes]]:
    """A figure of `count` panels in two columns."""
    columns = min(count, 2)
    rows = ceil(count / columns)
    fig, panels = figure(rows, columns, height_in=margin_in + row_in * rows, **subplots)
    for axes in panels[count:]:
        axes.set_visible(False)
    return fig, panels[:count]


def stacked(titles: Sequence[str], row_in: float, quantity: str = "") -> tuple[Figure, list[Axes]]:
    """A panel under each title, one above another over the same time."""
    fig, panels = figure(len(titles), height_in=1.1 + row_in * len(titles), sharex=True)
    for axes, title in zip(panels, titles, strict=True):
        heading(axes, title)
    panels[-1].set_xlabel("Time (s)")
    fig.supylabel(quantity, fontsize=10)
    return fig, panels


def heading(axes: Axes, text: str, letters: int = 60) -> None:
    axes.set_title(fill(text, letters), loc="left", fontsize=10)


def scale_to(axes: Axes, swept: ArrayLike) -> None:
    """Suits the x axis to the values of a swept key."""
    values = np.unique(swept)
    if values[0] > 0 and values[-1] > LOG_SKEW * np.median(values):
        axes.set_xscale("log")
    else:
        axes.locator_params(axis="x", integer=values.dtype.kind in "iu")


def agent_styles(names: Iterable[str]) -> dict[str, dict[str, Any]]:
    """The `color` and `marker` of each agent on a page. A built-in agent has the same on every page.

    An agent with parameters takes its kind's if that is free, and any other agent the next that is.
    """
    looks = {name: (colour, marker) for (name, colour), marker in zip(_AGENT_COLOURS.items(), cycle(MARKERS))}
    names = list(dict.fromkeys(names))
    chosen = {name: looks.pop(name) for name in names if name in looks}
    for name in names:
        if name not in chosen and (kind := name.partition(":")[0]) in looks:
            chosen[name] = looks.pop(kind)
    looks.pop("oracle", None)
    spare = cycle([*looks.values(), *zip(COLOURS, MARKERS[::-1], strict=True)])
    chosen |= {name: next(spare) for name in names if name not in chosen}
    return {name: {"color": colour, "marker": marker} for name, (colour, marker) in chosen.items()}


def legend(axes: Axes) -> None:
    """Above the figure, where it hides no data, in as many columns as the figure has room for."""
    # Matplotlib's own search would leave out a user's name that begins with an underscore.
    artists: list[Any] = [*axes.lines, *axes.collections, *axes.patches, *axes.containers]
    named = {str(artist.get_label()): artist for artist in artists}
    shown = {label: artist for label, artist in named.items() if not _NO_LABEL.fullmatch(label)}
    letters = int(axes.figure.bbox.width / axes.figure.dpi / _LEGEND_LETTER_IN)
    labels = [fill(label, letters - _LEGEND_KEY_LETTERS) for label in shown]
    fitting = letters // (max(map(len, labels), default=0) + _LEGEND_KEY_LETTERS)
    columns = max(1, min(LEGEND_COLUMNS, fitting))
    keys_above(axes.figure, list(shown.values()), columns, labels=labels, columnspacing=1.2)


def keys_above(fig: FigureBase, keys: list[Any], columns: int = LEGEND_COLUMNS, **look: Any) -> None:
    look.setdefault("fontsize", 9)
    fig.legend(handles=keys, loc="outside upper center", ncols=columns, frameon=False, **look)


def abridged(name: str, letters: int) -> str:
    """Cut in the middle, since names that begin alike differ at their ends."""
    name = " ".join(name.split())
    return name if len(name) <= letters else f"{name[: letters // 3]}…{name[letters // 3 + 1 - letters :]}"


def svg(fig: Figure) -> bytes:
    buffer = io.BytesIO()
    # Text stays text, so the browser supplies the letters that Matplotlib's font lacks.
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "dcfsim"}):
        fig.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    return re.sub(rb"[\x00-\x09\x0b-\x1f]", b" ", buffer.getvalue())  # XML forbids control characters


def _plain_log_labels(axis: Axis) -> None:
    """Matplotlib labels a logarithmic axis in mathtext, which is switched off."""
    if isinstance(axis.get_major_formatter(), LogFormatter):
        low, high = sorted(axis.get_view_interval())
        # The shorter the axis, the more of the ticks between the powers of ten have a label.
        digits = "" if low <= 0 or high > 100 * low else "25" if high > 5 * low else "123456789"
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter(FuncFormatter(lambda x, _: f"{x:g}" if f"{x:e}"[0] in digits else ""))
