"""What the learning packages refuse, as `InputError`. They stand alone, and so have errors of their own."""

from collections.abc import Iterator
from contextlib import contextmanager

from dcfsim.errors import InputError
from dcfsim_agents import AgentError
from dcfsim_trees import TreeError


class AgentInputError(InputError, AgentError):
    """An `AgentError` that came through a function of dcfsim."""


class TreeInputError(InputError, TreeError):
    """A `TreeError` that came through a function of dcfsim."""


@contextmanager
def as_input_error() -> Iterator[None]:
    """Decorates each public function that may build an agent or use a tree."""
    try:
        yield
    except AgentError as error:
        raise AgentInputError(*error.args).with_traceback(error.__traceback__) from None
    except TreeError as error:
        raise TreeInputError(*error.args).with_traceback(error.__traceback__) from None
