"""Everything that is printed. Users' text is never markup, and never a control sequence."""

import json
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from operator import methodcaller
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

QUIET_S = 0.5  # work that is over sooner shows no progress bar
_FIGURE = re.compile(r"[\d\s.,%±+–e-]*|saturated")  # such as "24.1 ± 0.3"
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def inert(text: object) -> str:
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], str(text))


def say(text: object = "") -> None:
    print(inert(text))


def warn(text: object) -> None:
    """On standard error, so that it never mixes with --json."""
    print(inert(text), file=sys.stderr)


def tell(as_json: bool, text: str) -> None:
    """A remark beside a result, which --json leaves alone on standard output."""
    print(inert(text), file=sys.stderr if as_json else sys.stdout)


def print_result(as_json: bool, summary: Any, *parts: "str | pd.DataFrame | None") -> None:
    """The `summary` for a program, or else the paragraphs and tables for a reader."""
    if as_json:
        print_json(summary)
        return
    for part in parts:
        if isinstance(part, str):
            say(f"{part}\n")
        elif part is not None and len(part):
            print_table(part)
            say()


def sign_off(as_json: bool, notes: Iterable[str], folder: Path, **files: Path) -> None:
    """The notes on a result, and where its files are."""
    for note in notes:
        tell(as_json, f"Note: {note}")
    for what, path in (files | {"Figures": folder / "figures", "Report": folder / "report.html"}).items():
        if path.exists():
            tell(as_json, f"{what + ':':9}{path}")


def print_json(value: Any) -> None:
    """NumPy's values become Python's. NaN and infinity, which JSON lacks, become null."""
    plain = json.loads(json.dumps(value, default=methodcaller("tolist")), parse_constant=lambda _: None)
    print(json.dumps(plain, indent=1))


def print_table(frame: "pd.DataFrame") -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    from dcfsim.report.page import cell

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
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
