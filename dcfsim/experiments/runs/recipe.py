"""What it takes to repeat a run."""

import json
import platform
import shlex
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from dcfsim.experiments.agents import EXTERNAL, AgentLike, agent_text, is_file, label, parse_agent
from dcfsim.experiments.inputs import Inputs
from dcfsim.mac.rate_control.base import RateControl
from dcfsim.scenario.saving import to_saved
from dcfsim.scenario.schema import Scenario


class Recipe:
    """Made before the run begins, so that it holds the input files as they were then."""

    def __init__(
        self,
        scenario: Scenario,
        agent: AgentLike | None,
        engine: str,
        script: Mapping[str, Any] | None,
        seeds: int | None,
        rate_control: type[RateControl] | None,
    ) -> None:
        chosen = scenario.agent.name if agent is None else agent
        self.agent_name = None if chosen is None else label(chosen)
        self.seed, self.seeds, self.engine = scenario.seed, seeds, engine
        self.rate_control = rate_control
        self.script = json.loads(json.dumps(script, default=_listed))
        self._own_files: list[str] = []  # the user's agent as --agent gives it
        self._own_object = ""  # or else as Python does
        data = to_saved(scenario.model_copy(update={"sweep": None}))
        if chosen is not None:
            self._enter_agent(data["agent"], scenario.agent.model_extra or {}, chosen)
        self.inputs = Inputs(data, self._own_files)

    def _enter_agent(self, table: dict[str, Any], shared: Mapping[str, Any], agent: AgentLike) -> None:
        """Puts the agent into the [agent] table, in place of the scenario's own.

        A scenario never runs code, so a user's own agent is only marked: that refuses a run without it.
        """
        text, own = agent_text(agent), table.get("name") or EXTERNAL
        name, parameters = parse_agent(text) if text else (None, {})
        own_name, own_parameters = parse_agent(own)
        # The table's parameters are for the agent that it names; if it names none, for any.
        inherited = shared if own_name == name or own.startswith(EXTERNAL) else {}
        inherited = {key: value for key, value in inherited.items() if key not in parameters}
        is_plain = agent_text({"name": "", **inherited}) is not None
        for key in shared:
            if not (is_plain and key in inherited):
                table.pop(key, None)
        if text is None or name is None or not is_plain:
            self._own_object = f"{label(agent).partition(':')[0]}(...)"
            table["name"] = EXTERNAL + self._own_object
        elif is_file(name):
            self._own_files = [text]
            table["name"] = EXTERNAL + Path(name).name
        else:
            kept = own_parameters if own_name == name else {}
            table["name"] = agent_text({"name": name, **kept, **parameters})

    @property
    def command(self) -> str:
        """Repeats the run, from its folder."""
        options = {"agent": "".join(self.inputs.agents), "engine": self.engine, "seeds": self.seeds}
        options = {name: value for name, value in options.items() if value and value != "packet"}
        if self.script is None and not (self._own_object or self.rate_control):
            words = (word for name, value in options.items() for word in (f"--{name}", str(value)))
            return shlex.join(["dcfsim", "run", "scenario.toml", *words])
        # Only Python can give an object or a script.
        arguments = [f"{name}={value!r}" for name, value in options.items()]
        if self._own_object:
            arguments.append(f"agent={self._own_object}")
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
