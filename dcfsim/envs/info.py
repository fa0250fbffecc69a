"""A step's `info`, which must be a dict. It costs more than the step itself, so it is filled when read."""

from collections.abc import Callable, Mapping
from typing import Any

from dcfsim.metrics.rows import Row


class Info(dict[str, Any]):
    """The row's columns, without the percentiles, and without NaN since infos are compared for equality."""

    __slots__ = ("_row",)

    def __init__(self, row: Mapping[str, Any]) -> None:
        # Compiled code, such as json's, takes a short cut if a dict is empty.
        super().__init__(step=row["step"])
        self._row: Mapping[str, Any] | None = row

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        """A copy is a plain dict."""
        return dict, (dict(self.items()),)

    def _fill(self) -> None:
        if (row := self._row) is not None:
            self._row = None
            dict.update(self, {name: value for name, value in info_columns(row).items() if value == value})


def info_columns(row: Mapping[str, Any]) -> Mapping[str, Any]:
    return row.as_dict(percentiles=False) if isinstance(row, Row) else row


def _filling(name: str) -> Callable[..., Any]:
    def method(*arguments: Any, **keywords: Any) -> Any:
        for argument in arguments[:2]:
            if isinstance(argument, Info):
                argument._fill()
        return getattr(dict, name)(*arguments, **keywords)

    return method


for _name in (
    *("__contains__", "__delitem__", "__eq__", "__getitem__", "__ior__", "__iter__", "__len__", "__ne__"),
    *("__or__", "__repr__", "__reversed__", "__ror__", "__setitem__", "clear", "copy", "get", "items"),
    *("keys", "pop", "popitem", "setdefault", "update", "values"),
):
    setattr(Info, _name, _filling(_name))
