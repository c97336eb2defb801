"""For instants whose pictures would not fit in memory together."""

from collections.abc import Callable, Iterable, Iterator, Mapping


class OnDemand[Value](Mapping[str, Value]):
    """A value per camera, made anew at each access and never kept. Threads may read it at once."""

    def __init__(self, names: Iterable[str], make: Callable[[str], Value]) -> None:
        self._names, self._make = dict.fromkeys(names), make

    def __getitem__(self, name: str) -> Value:
        if name not in self._names:
            raise KeyError(name)
        return self._make(name)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)
