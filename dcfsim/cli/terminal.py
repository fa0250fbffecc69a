"""Everything that is printed. Users' text is never markup, and never a control sequence."""

import json
import math
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

QUIET_S = 0.5  # work that is over sooner shows no progress bar
_FIGURE = re.compile(r"[\d\s.,%±+–e-]*")  # such as "24.1 ± 0.3"
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def inert(text: object) -> str:
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], str(text))


def say(text: object = "") -> None:
    print(inert(text))


def warn(text: object) -> None:
    """On standard error, so that it never mixes with --json."""
    print(inert(text), file=sys.stderr)


def sign_off(notes: Iterable[str], what: str, path: Path, folder: Path, as_json: bool) -> None:
    tell = warn if as_json else say
    for note in notes:
        tell(f"Note: {note}")
    tell(f"{what + ':':9}{path}\nFigures: {folder / 'figures'}\nReport:  {folder / 'report.html'}")


def print_json(value: Any) -> None:
    """NaN and infinity, which JSON lacks, become null."""
    print(json.dumps(_plain(value), indent=1))


def print_table(frame: "pd.DataFrame", header: bool = True) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    from dcfsim.report.page import cell

    table = Table(box=box.SIMPLE_HEAD, show_header=header, show_edge=False, pad_edge=False)
    for name, column in frame.items():
        is_numeric = column.dtype.kind in "iuf" or all(_FIGURE.fullmatch(cell(value)) for value in column)
        table.add_column(inert(name), justify="right" if is_numeric else "left", overflow="fold")
    for row in frame.itertuples(index=False, name=None):
        table.add_row(*(inert(cell(value)) for value in row))
    # Piped output has no width to fit.
    width = None if sys.stdout.isatty() else 1_000
    Console(markup=False, emoji=False, highlight=False, width=width).print(table)


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[float], None]]:
    """Yields a function to call with the share that is done. The bar is on standard error."""
    began_s = time.monotonic()
    bars: list[Any] = []

    def update(share: float) -> None:
        if bars:
            bars[0].update(bars[0].task_ids[0], completed=share)
        elif sys.stderr.isatty() and time.monotonic() - began_s > QUIET_S:
            from rich.console import Console
            from rich.progress import Progress

            bar = Progress(console=Console(stderr=True), transient=True, refresh_per_second=4)
            bar.add_task(description, total=1)
            bars.append(stack.enter_context(bar))

    with ExitStack() as stack:
        yield update


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
