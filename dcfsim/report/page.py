"""The one report page, and the way every result shows itself in Jupyter and plots itself.

Matplotlib and Jinja2 are loaded only when a page is drawn, so that a result costs nothing to return.
"""

import base64
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from dcfsim.errors import InputError
from dcfsim.files import atomic, result_file, slug, write_text
from dcfsim_trees.text import rounded

if TYPE_CHECKING:
    from jinja2 import Template
    from matplotlib.figure import Figure

MAX_TABLE_ROWS = 200
SUFFIXES = (".png", ".svg", ".pdf")


@dataclass(frozen=True)
class Chart:
    title: str
    figure: "Figure"
    note: str = ""
    wide: bool = False  # keeps its size and scrolls sideways, instead of shrinking to the screen
    name: str = ""  # of its files, without a suffix; by default made from the title

    folded: ClassVar = False
    kind: ClassVar = "chart"

    @cached_property
    def svg(self) -> bytes:
        from dcfsim.report.style import svg

        image = svg(self.figure)
        self.figure.set_layout_engine("none")  # laying it out again would double the cost of each file
        return image

    def source(self) -> str:
        return "data:image/svg+xml;base64," + base64.b64encode(self.svg).decode()


@dataclass(frozen=True)
class Sheet:
    title: str
    frame: pd.DataFrame  # shown without its index
    note: str = ""
    folded: bool = False  # shows only its title, until the reader opens it
    labels: int | None = None  # so many columns name a row, and the rest are numbers, even if they are text
    marked: Sequence[bool] = ()  # by row: it needs the reader's attention

    kind: ClassVar = "table"

    def numeric(self) -> list[bool]:
        if self.labels is not None:
            return [column >= self.labels for column in range(self.frame.shape[1])]
        return [dtype.kind in "iuf" for dtype in self.frame.dtypes]

    def rows(self) -> list[list[str]]:
        shown = self.frame.head(MAX_TABLE_ROWS)
        return [[cell(value) for value in row] for row in shown.itertuples(index=False, name=None)]


@dataclass(frozen=True)
class Listing:
    """Text whose layout matters: rules, code or a scenario."""

    title: str
    text: str
    note: str = ""
    folded: bool = False

    kind: ClassVar = "listing"


Block = Chart | Sheet | Listing


@dataclass(frozen=True)
class Page:
    title: str
    answer: str  # one sentence
    blocks: Sequence[Block]
    command: str = ""  # repeats the result
    notes: Sequence[str] = ()

    def html(self, *, whole: bool = True) -> str:
        """A document that needs no other file, or else the fragment of it that a notebook embeds."""
        return _template().render(page=self, whole=whole)

    def write(self, path: Path) -> None:
        write_text(path, self.html())

    def save(self, folder: Path, pdf: bool = True) -> None:
        """As report.html, with each chart in figures/."""
        self.write(folder / "report.html")
        self.save_figures(folder / "figures", pdf=pdf)

    def save_figures(self, folder: Path, prefix: str = "", pdf: bool = True) -> list[Path]:
        """Write each chart into `folder` as SVG, PNG and PDF. The last costs as much as a short run."""
        paths: list[Path] = []
        for number, chart in enumerate(self.charts):
            name = prefix + (chart.name or slug(chart.title).lower())
            if folder / f"{name}.png" in paths:
                name += f"-{number}"
            paths.append(folder / f"{name}.svg")
            write_text(paths[-1], chart.svg.decode())
            for suffix in ["png", "pdf"] if pdf else ["png"]:
                paths.append(folder / f"{name}.{suffix}")
                save_picture(chart.figure, paths[-1])
        return paths

    @property
    def charts(self) -> list[Chart]:
        return [block for block in self.blocks if isinstance(block, Chart)]

    def figure(self, index: int = 0) -> "Figure":
        charts = self.charts
        if not -len(charts) <= index < len(charts):
            raise InputError(f"There is no figure {index}: this result has {len(charts)}, counted from 0.")
        return charts[index].figure


class Shown(ABC):
    """A result that has a page."""

    @abstractmethod
    def page(self) -> Page: ...

    def plot(self, index: int = 0) -> "Figure":
        """One of the page's figures, by default the first."""
        return self.page().figure(index)

    def _repr_html_(self) -> str:
        return self.page().html(whole=False)


class ShownFrame(Shown, pd.DataFrame):
    """A result that is a DataFrame and has a page. Whatever is derived from it is a plain DataFrame."""

    _metadata: ClassVar = ["_describe"]
    _describe: Callable[[pd.DataFrame], Page]

    @classmethod
    def of(cls, frame: pd.DataFrame, describe: Callable[[pd.DataFrame], Page]) -> "ShownFrame":
        """For the result to be pickled, `describe` must be a module's function or a partial of one."""
        shown = cls(frame)
        shown.attrs = frame.attrs
        shown._describe = describe
        return shown

    def page(self) -> Page:
        plain = pd.DataFrame(self)
        plain.attrs = self.attrs
        return self._describe(plain)

    @property
    def plot(self) -> Any:
        """`plot()` or `plot(index)` is a figure of the page. Any other use is pandas' own."""
        return _Plot(self)


class _Plot:
    def __init__(self, frame: ShownFrame) -> None:
        self._frame = frame

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if not kwargs and [type(arg) for arg in args] in ([], [int]):
            return self._frame.page().figure(*args)
        return pd.DataFrame(self._frame).plot(*args, **kwargs)

    def __getattr__(self, kind: str) -> Any:
        return getattr(pd.DataFrame(self._frame).plot, kind)


def with_interval(value: float, error: float, form: str) -> str:
    """The interval is left out where there is none, or where it is too small to show."""
    if math.isnan(value):
        return cell(value)
    spread = format(error, form.lstrip("+"))
    is_visible = any(digit in spread for digit in "123456789")
    return f"{value:{form}} ± {spread}" if is_visible else f"{value:{form}}"


def cell(value: Any) -> str:
    """A value as a table shows it: four significant digits, and a dash where there is none."""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, Integral):
        return str(value)
    if value is None or value is pd.NA or (isinstance(value, float) and math.isnan(value)):
        return "–"
    if isinstance(value, float | np.floating):
        return rounded(float(value))
    return str(value)


@cache
def _template() -> "Template":
    from jinja2 import Environment, StrictUndefined

    engine = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    return engine.from_string((files("dcfsim.report") / "page.html").read_text(encoding="utf-8"))


@contextmanager
def picture_file(path: Path, force: bool) -> Iterator[Path]:
    """Claims `path` before the work of making the picture, and yields where to save it."""
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path}: a picture's name must end in one of {', '.join(SUFFIXES)}.")
    with result_file(path, force) as claim:
        yield claim.draft


def save_picture(fig: "Figure", path: Path) -> None:
    with atomic(path) as temporary:
        fig.savefig(temporary, format=path.suffix[1:].lower())
