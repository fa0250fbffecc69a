"""`dcfsim.load`, a scenario whose [sweep] does not undo its overrides; and `dcfsim.deploy`."""

from collections.abc import Mapping
from typing import Any

from dcfsim.experiments.sweeps.axes import axes_of
from dcfsim.experiments.sweeps.sweep import Sweep
from dcfsim.scenario import loading
from dcfsim.scenario.schema import Scenario
from dcfsim.world.deployment import deployed


def load(source: loading.Source, overrides: Mapping[str, Any] | None = None) -> Scenario:
    """Read and check a scenario.

    Args:
        source: A path, a built-in name, a dict or a `Scenario`.
        overrides: Changes by dotted key, such as `{"mac.cw": 31}`. A key that is set is not swept.
    """
    scenario = loading.load(source, overrides)
    settings = {key: value for key, value in (overrides or {}).items() if key.partition(".")[0] != "sweep"}
    if not settings or not scenario.sweep:
        return scenario
    sizes = {key: value for key, value in scenario.sweep.items() if key in ("rows", "replications")}
    axes = axes_of({key: value for key, value in scenario.sweep.items() if key not in sizes})
    table = sizes | {axis.key: axis.as_toml() for axis in axes if axis.key not in settings}
    scenario = scenario.model_copy(update={"sweep": table})
    Sweep(scenario, rows=sizes.get("replications", 1)).check_effective(settings)
    return scenario


def deploy(scenario: loading.Source, seed: int | None = None) -> Scenario:
    """The plain scenario that a run with this seed plays: every network and group in its place.

    Networks in numbers get a table each, with a channel. A group gets a table in each network, under its own
    name, and in a building its stations' places. Outside a building, [area] places them as the run begins.

    Args:
        scenario: A path, a built-in name, a dict or a `Scenario`.
        seed: In place of the scenario's.
    """
    return deployed(loading.load_seeded(scenario, seed))
