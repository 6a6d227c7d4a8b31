"""JSON data that cannot be changed. It still compares, prints and serialises as plain data does."""

from collections.abc import Mapping
from typing import Any, NoReturn


def _refuse(self: object, *args: object, **keywords: object) -> NoReturn:
    raise TypeError("This data is read-only. Change a copy, made with copy.deepcopy.")


class FrozenDict(dict[str, Any]):
    """A dictionary that is read-only at every depth. Its deep copy is plain and editable."""

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __init__(self, data: Mapping[str, Any]) -> None:
        super().__init__((key, _frozen(value)) for key, value in data.items())

    def __reduce__(self) -> tuple[type, tuple[object]]:
        return type(self), (dict(self),)

    def __deepcopy__(self, memo: object) -> Any:
        return _thawed(self)


class _FrozenList(list[Any]):
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse
    append = clear = extend = insert = pop = remove = reverse = sort = _refuse

    def __reduce__(self) -> tuple[type, tuple[object]]:
        return type(self), (list(self),)

    def __deepcopy__(self, memo: object) -> Any:
        return _thawed(self)


def _frozen(value: Any) -> Any:
    if not isinstance(value, dict | list | tuple) or isinstance(value, FrozenDict | _FrozenList):
        return value
    return FrozenDict(value) if isinstance(value, dict) else _FrozenList(map(_frozen, value))


def _thawed(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _thawed(entry) for key, entry in value.items()}
    return list(map(_thawed, value)) if isinstance(value, list) else value
