"""A figure as a file of its own."""

import warnings
from pathlib import Path

from matplotlib.figure import Figure

from dcfsim.files import atomic


def save_picture(fig: Figure, path: Path) -> None:
    with atomic(path) as temporary, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        fig.savefig(temporary, format=path.suffix[1:].lower())
