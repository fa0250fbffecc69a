"""What it takes to repeat a run."""

import json
import platform
import shlex
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import tomli_w

from dcfsim.experiments.agents import EXTERNAL, AgentLike, label
from dcfsim.experiments.inputs import Inputs, agent_text, with_agent
from dcfsim.mac.rate_control.base import RateControl
from dcfsim.scenario.paths import map_paths
from dcfsim.scenario.schema import Scenario


class Recipe:
    """Made before the run begins, so that it holds the input files as they were then."""

    def __init__(
        self,
        scenario: Scenario,
        agent: AgentLike | None,
        engine: str,
        script: Mapping[str, Any] | None = None,
        seeds: int | None = None,
        rate_control: type[RateControl] | None = None,
    ) -> None:
        chosen = scenario.agent.name if agent is None else agent
        self.agent_name = None if chosen is None else label(chosen)
        self.seed, self.seeds, self.engine = scenario.seed, seeds, engine
        self.rate_control = rate_control
        self.script = json.loads(json.dumps(script, default=_listed))
        data = with_agent(scenario.model_copy(update={"sweep": None}), agent)
        name = data["agent"].get("name", "")
        self._object = name.removeprefix(EXTERNAL) if name.endswith("(...)") else ""
        text = agent_text(agent) if agent and name.startswith(EXTERNAL) and not self._object else None
        self.inputs = Inputs(data, [text] if text else [])
        # For a log, which travels without its folder.
        self.absolute_toml = tomli_w.dumps(map_paths(data, lambda name: str(Path(name).absolute())))

    @property
    def command(self) -> str:
        """Repeats the run, from its folder."""
        options = {"agent": "".join(self.inputs.agents), "engine": self.engine, "seeds": self.seeds}
        options = {name: value for name, value in options.items() if value and value != "packet"}
        if self.script is None and not (self._object or self.rate_control):
            words = (word for name, value in options.items() for word in (f"--{name}", str(value)))
            return shlex.join(["dcfsim", "run", "scenario.toml", *words])
        # Only Python can give an object or a script.
        arguments = [f"{name}={value!r}" for name, value in options.items()]
        if self._object:
            arguments.append(f"agent={self._object}")
        if self.script is not None:
            arguments.append('script=json.load(open("run.json"))["script"]')
        if self.rate_control:
            arguments.append(f"rate_control={self.rate_control.__name__}")
        return f'dcfsim.run("scenario.toml", {", ".join(arguments)})'

    def record(self) -> dict[str, Any]:
        versions = {name: version(name) for name in ("dcfsim", "numpy", "pandas", "scipy", "simpy")}
        return {
            "command": self.command,
            "seed": self.seed,
            "seeds": self.seeds,
            "engine": self.engine,
            "agent": self.agent_name,
            "script": self.script,
            "versions": {"python": platform.python_version(), **versions},
        }


def _listed(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else list(value)
