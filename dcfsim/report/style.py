"""The one figure style. Figures are plain objects: pyplot and the user's settings are left alone."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter, LogFormatter, NullFormatter

# Okabe and Ito's palette, which stays distinct under the common forms of colour blindness.
BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY = "#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9"
INK, GREY, FAINT = "#222222", "#777777", "#E4E4E4"
COLOURS = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, INK, GREY)
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*")
DASHES = ("-", "--", ":", "-.")
COLOUR_MAP = "cividis"

# Small enough that 10-point text can still be read when a phone scales the figure down.
WIDTH_IN, HEIGHT_IN = 5.8, 3.4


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

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png")
        return buffer.getvalue()


def figure(
    rows: int = 1,
    columns: int = 1,
    *,
    width_in: float = WIDTH_IN,
    height_in: float = HEIGHT_IN,
    **subplots: Any,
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


def legend(axes: Axes, columns: int = 3) -> None:
    """Above the figure, where it hides no data."""
    # Matplotlib's own search would leave out a user's name that begins with an underscore.
    artists: list[Any] = [*axes.lines, *axes.collections, *axes.patches, *axes.containers]
    named = {str(artist.get_label()): artist for artist in artists}
    shown = {
        k: v for k, v in named.items() if not re.fullmatch(r"(_child\d+|_container\d+|_nolegend_|None|)", k)
    }
    axes.figure.legend(
        shown.values(), shown.keys(), loc="outside upper center", ncols=columns, frameon=False, fontsize=9
    )


@contextmanager
def missing_letters_allowed() -> Iterator[None]:
    """Users' names may hold letters that Matplotlib's font lacks."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def svg(fig: Figure) -> bytes:
    buffer = io.BytesIO()
    # Text stays text, so the browser supplies the letters that Matplotlib's font lacks.
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "dcfsim"}), missing_letters_allowed():
        fig.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    return re.sub(rb"[\x00-\x09\x0b-\x1f]", b" ", buffer.getvalue())  # XML forbids control characters


def _plain_log_labels(axis: Axis) -> None:
    """Matplotlib labels a logarithmic axis in mathtext, which is switched off."""
    if isinstance(axis.get_major_formatter(), LogFormatter):
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    if isinstance(axis.get_minor_formatter(), LogFormatter):
        low, high = sorted(axis.get_view_interval())
        few_decades = axis.get_scale() == "log" and high < 100 * low
        twos_and_fives = FuncFormatter(lambda value, _: f"{value:g}" if f"{value:e}"[0] in "25" else "")
        axis.set_minor_formatter(twos_and_fives if few_decades else NullFormatter())
