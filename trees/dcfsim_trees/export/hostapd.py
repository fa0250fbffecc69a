"""A policy tree as settings for hostapd."""

import textwrap
from collections.abc import Mapping
from typing import NamedTuple

from dcfsim_trees.errors import TreeError
from dcfsim_trees.export.code import require_policy
from dcfsim_trees.text import condition, leaves, printable
from dcfsim_trees.tree import Tree

MAX_EXPONENT = 15
# Best effort's CWmin and CWmax in hostapd's example file. Both wait for an AIFSN of 3.
STATION_DEFAULT = (15, 1023)
ACCESS_POINT_DEFAULT = (15, 63)

_COMMON = f"""\
# hostapd has no conditions: apply the one wmm_ac_be pair whose condition holds. Each is the exponent n of the
# stations' best-effort window 2^n - 1. These settings go with every pair, and are hostapd's own defaults:
wmm_enabled=1
wmm_ac_be_aifs=3
tx_queue_data2_aifs=3
tx_queue_data2_cwmin={ACCESS_POINT_DEFAULT[0]}
tx_queue_data2_cwmax={ACCESS_POINT_DEFAULT[1]}"""


class Verdict(NamedTuple):
    """How a leaf's window did against hostapd's defaults."""

    exported: bool
    reason: str


def to_hostapd(tree: Tree, verdicts: Mapping[int, Verdict] | None = None) -> str:
    """One pair of settings for each leaf of a policy `tree`.

    `verdicts` say, by node, which leaves keep the defaults. Without them the file is marked as unchecked.
    """
    check_windows(tree)
    if verdicts is None:
        opening = (
            "UNCHECKED: these windows were never played against hostapd's defaults. WMM stations suffer more "
            "from a narrow window than DCF does, and may collapse."
        )
    else:
        opening = (
            "Each window was simulated under EDCA against hostapd's defaults, with the logged stations: at "
            "their load, saturated, and on TCP. With other stations than those, keep the defaults."
        )
    lines = [*_comment(opening), _COMMON]
    for leaf in leaves(tree):
        cw = int(tree.nodes.value[leaf])
        verdict = Verdict(True, "Unchecked.") if verdicts is None else verdicts[leaf]
        verdict = rejected(cw) or verdict
        cw_min, cw_max = (cw, cw) if verdict.exported else STATION_DEFAULT
        choice = f"CW {cw}" if verdict.exported else f"the defaults, and not CW {cw}"
        lines += ["", *_comment(f"if {condition(tree, leaf)}: {choice}"), *_comment(verdict.reason)]
        # mac80211's ieee80211_regulatory_limit_wmm_params raises both bounds to those of the country's rule.
        enforced = (max(cw_min, STATION_DEFAULT[0]), max(cw_max, STATION_DEFAULT[1]))
        if enforced != (cw_min, cw_max):
            lines.append("# At 5 GHz in ETSI countries, Linux stations use {}..{} instead.".format(*enforced))
        lines += [f"wmm_ac_be_cwmin={cw_min.bit_length()}", f"wmm_ac_be_cwmax={cw_max.bit_length()}"]
    return "\n".join([*lines, ""])


def check_windows(tree: Tree) -> None:
    require_policy(tree)
    for cw in map(int, tree.nodes.value[leaves(tree)]):
        if cw != 2 ** cw.bit_length() - 1 or cw.bit_length() > MAX_EXPONENT:
            raise TreeError(
                f"hostapd takes windows 2^n - 1 for n from 0 to {MAX_EXPONENT}, and {cw} is none."
            )


def rejected(cw: int) -> Verdict | None:
    return None if cw else Verdict(False, "Linux stations reject a CWmin of 0, and all that comes with it.")


def _comment(text: str) -> list[str]:
    # hostapd reads a long line in pieces, and would take the second piece for a setting.
    return [f"# {line}" for line in textwrap.wrap(printable(text), 108, break_on_hyphens=False)]
