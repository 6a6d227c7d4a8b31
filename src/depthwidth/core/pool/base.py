"""What every pool of workers offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import Any


class Pool(ABC):
    """A task whose worker dies is run again, so it must have no effect but its value."""

    @abstractmethod
    def share(self, context: object) -> None:
        """Set the first argument of every later task. It is sent to each worker once."""

    @abstractmethod
    def capacity(self) -> int:
        """How many tasks can run at once. More may be submitted, and wait."""

    @abstractmethod
    def submit(self, key: Any, function: Callable[..., Any], *arguments: Any) -> None:
        """Start `function(context, *arguments)`."""

    @abstractmethod
    def collect(self) -> tuple[Any, Any]:
        """The key and the value of any submitted task, as soon as one has finished."""

    def map(self, function: Callable[..., Any], items: Iterable[Any]) -> Iterator[Any]:
        """`function(context, item)` for each item, in order. No other task may be running."""
        tasks = list(items)
        for place, item in enumerate(tasks):
            self.submit(place, function, item)
        values: dict[int, Any] = {}
        for place in range(len(tasks)):
            while place not in values:
                values.update([self.collect()])
            yield values.pop(place)
