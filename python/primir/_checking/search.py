"""Searches for sizes that meet conditions, by halving ranges and dropping those that cannot."""

import itertools
from collections.abc import Iterator, Mapping, Sequence

from primir._show.formulas import Range, bounds, symbols_in

LARGEST = 2**62


class GaveUpError(Exception):
    """The bounds are too loose. No size that comes before `reached` is left to find."""

    def __init__(self, reached: int) -> None:
        self.reached = reached


class Search:
    """All its searches together look at no more ranges than `budget`."""

    def __init__(self, conditions: Sequence[str], budget: int) -> None:
        self._conditions = conditions
        self._budget = budget

    def candidates(self, symbol: str, ranges: Mapping[str, Range], *, descending: bool = False) -> Iterator[int]:
        """In order, the sizes in its range that the ranges of the other symbols do not rule out."""
        related = [condition for condition in self._conditions if symbol in symbols_in(condition)]
        pending = [ranges[symbol]]
        while pending:
            low, high = pending.pop()
            self._budget -= 1
            if self._budget < 0:
                raise GaveUpError(high if descending else low)
            narrowed = {**ranges, symbol: (low, high)}
            if low > high or not all(bounds(condition, narrowed)[1] for condition in related):
                continue
            if low == high:
                yield low
            else:
                halves = [(low, (low + high) // 2), ((low + high) // 2 + 1, high)]
                pending += halves if descending else reversed(halves)

    def sizes(self, ranges: Mapping[str, Range], wishes: Mapping[str, int]) -> dict[str, int] | None:
        """Sizes that meet all conditions, each at its wish, or else below it, or else above. The first choose first."""
        if not all(bounds(condition, ranges)[1] for condition in self._conditions):
            return None
        found = {symbol: min(max(wish, ranges[symbol][0]), ranges[symbol][1]) for symbol, wish in wishes.items()}
        narrowed = dict(ranges)
        for group in self._groups(list(wishes)):
            if (chosen := self._choose(group, narrowed, found)) is None:
                return None
            found |= chosen
        return found

    def _groups(self, symbols: list[str]) -> list[list[str]]:
        """Symbols that no condition links are searched apart."""
        groups: list[set[str]] = []
        for condition in self._conditions:
            own = set(symbols_in(condition))
            groups = [group for group in groups if not group & own] + [own.union(*(g for g in groups if g & own))]
        return [[symbol for symbol in symbols if symbol in group] for group in groups]

    def _choose(self, order: list[str], ranges: dict[str, Range], wishes: Mapping[str, int]) -> dict[str, int] | None:
        if not order:
            return {}
        symbol, (low, high), wish = order[0], ranges[order[0]], wishes[order[0]]
        below = self.candidates(symbol, ranges | {symbol: (low, wish)}, descending=True)
        above = self.candidates(symbol, ranges | {symbol: (wish + 1, high)})
        for size in itertools.chain(below, above):
            if (rest := self._choose(order[1:], ranges | {symbol: (size, size)}, wishes)) is not None:
                return {symbol: size} | rest
        return None
