"""The command that asks the analytical model."""

import re
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Option

from dcfsim.cli import options
from dcfsim.cli.terminal import print_json, print_table, say, tell, warn
from dcfsim.errors import InputError
from dcfsim.files import output_file, result_file

if TYPE_CHECKING:
    import pandas as pd

MOST_SHOWN = 100
# The options that bear the name of a scenario's key, and are handed on under it.
KEY_OPTIONS = (
    *("stations", "cw", "cw_min", "cw_max", "payload_bytes", "rate_mbps", "mcs", "load_mbps"),
    *("downlink_mbps", "frame_error_rate", "retry_limit", "standard", "after_collision", "rts"),
)


def _values(text: str) -> Any:
    return Option(metavar="VALUES", help=text)


def predict(
    context: Context,
    scenario: Annotated[
        str | None, Argument(metavar="[SCENARIO]", help="A still network to start from.")
    ] = None,
    stations: Annotated[str | None, _values("How many stations.")] = None,
    cw: Annotated[str | None, _values("A fixed window.")] = None,
    cw_min: Annotated[str | None, _values("Exponential backoff from here,")] = None,
    cw_max: Annotated[str | None, _values("up to here. By default the standard's.")] = None,
    payload_bytes: Annotated[str | None, _values("By default 1500.")] = None,
    rate_mbps: Annotated[str | None, _values("By default the fastest.")] = None,
    mcs: Annotated[str | None, _values("Instead of a rate.")] = None,
    load_mbps: Annotated[str | None, _values("Poisson, per station. By default saturated.")] = None,
    downlink_mbps: Annotated[str | None, _values("Poisson, to each station; or saturated.")] = None,
    frame_error_rate: Annotated[str | None, _values("By default 0.")] = None,
    retry_limit: Annotated[str | None, _values("Attempts in all. By default 7.")] = None,
    standard: Annotated[str | None, _values("By default 802.11a.")] = None,
    after_collision: Annotated[str | None, _values("ack-timeout, difs or eifs.")] = None,
    rts: Annotated[bool | None, Option("--rts/--no-rts", help="Use RTS/CTS.")] = None,
    groups: Annotated[
        list[str] | None,
        Option("--group", metavar="KEYS", help="Such as 'count=2 rate_mbps=6', once for each group."),
    ] = None,
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUES", help="Any other key, such as width_mhz=20,40."),
    ] = None,
    model: options.ModelName = "dcfsim",
    out: Annotated[Path | None, Option("--out", help="Write the table: .csv or .parquet.")] = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Throughput, collisions, delay and the best window, from the analytical model.

    VALUES is one value, a list such as 15,63,255, or a range such as 1..50. Every combination gets a row.
    """
    from dcfsim.experiments.predict import predict as solve
    from dcfsim.tables import is_parquet, sidecar, write_table

    given = [f"{key}={context.params[key]}" for key in KEY_OPTIONS if context.params[key] is not None]
    # With a scenario a dotted key is one of its own, as in every other command.
    dotted = [text for text in settings or [] if scenario and "." in text.partition("=")[0]]
    keys = _parsed(given + [text for text in settings or [] if text not in dotted])
    if groups and "stations" in keys:
        raise InputError("give only one of --stations and --group")
    tables = [_parsed(re.split(r"[\s,]+(?=\w+=)", group)) for group in groups or []]
    _make_grid([*tables, keys])
    source = options.load_scenario(scenario, dotted) if scenario else None
    if tables:
        keys["stations"] = tables
    with result_file(out, force, [sidecar(out).name]) if out else nullcontext() as claim:
        if claim and not is_parquet(claim.path):
            output_file(sidecar(claim.path), force)
        table = solve(source, model=model, **keys)
        if claim:
            write_table(table, claim.draft)

    if as_json:
        records = table.to_dict("records")
        print_json(records[0] if len(records) == 1 else records)
    else:
        _show(table)
    _caution(table)
    if out:
        tell(as_json, f"Table: {out}")


def _parsed(settings: list[str]) -> dict[str, Any]:
    keys: dict[str, Any] = {}
    for setting in settings:
        path, equals, text = setting.partition("=")
        key = path.strip().rpartition(".")[2]
        if not equals or key in ("model", "scenario"):
            raise InputError(f"{setting!r} must be a scenario's KEY=VALUES, such as width_mhz=20,40")
        if key in keys:
            raise InputError(f"{key} is given twice")
        values = (value for item in text.split(",") for value in _items(key, item.strip()))
        keys[key] = text if key == "name" else list(values)
    return keys


def _items(key: str, text: str) -> list[Any]:
    from dcfsim.scenario.limits import MAX_CW

    first, dots, last = text.partition("..")
    if dots:
        if not (first.isdecimal() and last.isdecimal() and 0 <= float(last) - float(first) <= MAX_CW):
            most = f"{MAX_CW + 1:,} whole numbers"
            raise InputError(f"{key}: {text!r} must be a rising range of at most {most}")
        return list(range(int(first), int(last) + 1))
    try:
        return [int(text) if text.isdecimal() else float(text)]
    except ValueError:
        return [{"true": True, "false": False}.get(text.lower(), text)]


def _make_grid(tables: list[dict[str, Any]]) -> None:
    """Each list gets an axis of its own, so that broadcasting gives every combination."""
    import numpy as np

    axes = 0
    for table in reversed(tables):
        for key, values in reversed(table.items()):
            if key != "name":
                table[key] = np.array(values, object)
                if len(values) > 1:
                    table[key] = table[key].reshape(-1, *[1] * axes)
                    axes += 1


def _show(table: "pd.DataFrame") -> None:
    import numpy as np

    if len(table) == 1:
        print_table(table.astype(object).iloc[0].dropna().rename_axis("column").reset_index(name="value"))
    else:
        varied = [key for key in table.attrs["dcfsim"]["inputs"] if table[key].nunique() > 1]
        if "cw_min" in varied or table["cw"].equals(table["cw_max"]):  # these then say the same as cw
            varied = [key for key in varied if key != ("cw" if "cw_min" in varied else "cw_max")]
        loaded = table[["mean_delay_ms", "offered_mbps"]].notna().any(axis=None)
        delay = ["mean_delay_ms", "bistable"] if loaded else ["mean_access_delay_ms"]
        rough = ["rough"] if np.any(table.get("rough", False)) else []
        shown = [*varied, "throughput_mbps", "collision_probability", *delay, "best_cw", *rough]
        print_table(table[shown].head(MOST_SHOWN))
        say(f"\n{len(table):,} rows. --json and --out give all rows and columns.")
    if table["bistable"].any():
        say("Bistable: the load is carried from empty queues, but a burst can jam the network for good.")


def _caution(table: "pd.DataFrame") -> None:
    def where(rows: int) -> str:
        return "here" if len(table) == 1 else f"in {rows:,} of {len(table):,} rows"

    unsolved = table["throughput_mbps"].isna()
    if unsolved.any():
        warn(f"No answer {where(unsolved.sum())}: the model finds no steady state. Simulate with dcfsim run.")
    if unsure := ((table["offered_mbps"] > 0) & table["mean_delay_ms"].isna()).sum():
        warn(f"No delay {where(unsure)}: it is too sensitive for the model. Simulate with dcfsim run.")
    if rough := (table.get("rough", False) & ~unsolved).sum():
        warn(f"Rough {where(rough)}: the model may be 5% off, or much more. Check with dcfsim run.")
