"""Results lined up across engines."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from labkit.compare.results import Result
from labkit.query import Query

Holding = frozenset[tuple[int, ...]]
_Item = tuple[str, Result]


@dataclass(frozen=True, eq=False)
class Group:
    """One fixed window, or the sessions of one key that share rows. `start` and `end` span all engines' labels."""

    key: str
    start: int
    end: int
    results: Mapping[str, Sequence[Result]]  # by engine; empty for one that has no result here

    @cached_property
    def rows(self) -> set[int]:
        return {row for results in self.results.values() for result in results for row in result.rows}

    def holding(self, engine: str) -> Holding:
        return holding(self.results[engine])

    def camps(self, engines: Sequence[str]) -> list[list[str]]:
        """These engines, sorted into those that hold the same rows; the largest camp first."""
        camps: dict[Holding, list[str]] = {}
        for engine in engines:
            camps.setdefault(self.holding(engine), []).append(engine)
        return sorted(camps.values(), key=len, reverse=True)

    def outliers(self, engines: Sequence[str]) -> list[str]:
        """The engines outside the largest camp, or all of them if no camp is the largest."""
        camps = self.camps(engines)
        if len(camps) > 1 and len(camps[0]) == len(camps[1]):
            return list(engines)
        return [engine for camp in camps[1:] for engine in camp]

    def usual(self, engines: Sequence[str]) -> Holding:
        """What the largest camp holds or, if no camp is the largest, what all of them do."""
        outliers = self.outliers(engines)
        return frozenset.intersection(*map(self.holding, [e for e in engines if e not in outliers] or engines))


def holding(results: Sequence[Result]) -> Holding:
    """The sets of rows that results hold. Labels and timing play no part."""
    return frozenset(result.rows for result in results if result.rows)


def line_up(results: Mapping[str, Sequence[Result]], query: Query) -> list[Group]:
    """In order of key, start and end. In transient mode, superseded results are left out."""
    items = [(e, r) for e, own in results.items() for r in own if not (r.superseded and query.transient)]
    groups = []
    for members in _sharing_rows(items) if query.kind == "session" else _same_window(items):
        by_engine: dict[str, list[Result]] = {engine: [] for engine in results}
        for engine, result in members:
            by_engine[engine].append(result)
        start, end = min(result.start for _, result in members), max(result.end for _, result in members)
        groups.append(Group(members[0][1].key, start, end, by_engine))
    return sorted(groups, key=lambda group: (group.key, group.start, group.end))


def _same_window(items: Sequence[_Item]) -> Iterator[list[_Item]]:
    windows: dict[object, list[_Item]] = {}
    for item in items:
        windows.setdefault(item[1][:3], []).append(item)
    return iter(windows.values())


def _sharing_rows(items: Sequence[_Item]) -> Iterator[list[_Item]]:
    """Connected components, by union-find. An empty discarding pane shares no row, so it joins by its label."""
    parent = list(range(len(items)))

    def root(index: int) -> int:
        while parent[index] != index:
            parent[index] = parent[parent[index]]
            index = parent[index]
        return index

    labels = {result[:3] for _, result in items if not result.rows}
    first: dict[object, int] = {}
    for index, (_, result) in enumerate(items):
        for link in (*result.rows, *([result[:3]] if result[:3] in labels else ())):
            parent[root(index)] = root(first.setdefault(link, index))
    components: dict[int, list[_Item]] = {}
    for index, item in enumerate(items):
        components.setdefault(root(index), []).append(item)
    return iter(components.values())
