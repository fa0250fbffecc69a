"""Who used which part of the band, and when. Each 20 MHz channel has a stripe for every network."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patches import Patch

from dcfsim.phy.channels import bonded, primary
from dcfsim.report.style import GREY, abridged

NOTE = "A network's primary channel is in full colour, and the channels that it may bond are paler."
# Paul Tol's muted palette: the usual one stands for channels and kinds of frame in the figures nearby.
_COLOURS = ("#332288", "#44AA99", "#999933", "#882255", "#117733", "#CC6677", "#AA4499", "#88CCEE", "#DDCC77")
_SECONDARY_ALPHA = 0.4
_FILLED = 0.8  # of a channel's height; the rest parts it from the next


def by_channel(uses: pd.DataFrame) -> pd.DataFrame:
    """From rows with a `channel` and a `width_mhz`, one for each 20 MHz channel, which is its `part`."""
    bands = list(zip(uses["channel"].astype(int), uses["width_mhz"].astype(int), strict=True))
    parts = pd.Series([bonded(*band) for band in bands], uses.index)
    return uses.assign(channel=[primary(*band) for band in bands], part=parts.to_numpy()).explode("part")


def draw(axes: Axes, parts: pd.DataFrame, networks: Sequence[str], channels: Sequence[int]) -> list[Patch]:
    """`parts` has `network`, `start` and `end` besides those of `by_channel`. Returns the legend's keys."""
    height, keys = _FILLED / len(networks), []
    for number, (network, colour) in enumerate(zip(networks, cycle(_COLOURS), strict=False)):
        own = parts[parts["network"] == network]
        keys.append(Patch(color=colour, label=abridged(network, 20)))
        if len(own):
            tops = np.searchsorted(channels, own["part"]) - _FILLED / 2 + number * height
            x = own[["start", "start", "end", "end"]].to_numpy(float)
            corners = list(np.stack([x, tops[:, None] + height * np.array([0, 1, 1, 0])], axis=-1))
            alphas = np.where(own["part"] == own["channel"], 1, _SECONDARY_ALPHA)
            stripes = PolyCollection(corners, facecolors=colour, linewidths=0, alpha=alphas, rasterized=True)
            axes.add_collection(stripes, autolim=False)
    axes.set_yticks(range(len(channels)), list(map(str, channels)))
    axes.set(ylabel="Channel", ylim=(len(channels) - 0.5, -0.5))
    axes.grid(False)
    for edge in range(1, len(channels)):
        axes.axhline(edge - 0.5, color=GREY, linewidth=0.4, linestyle="-")
    return keys
