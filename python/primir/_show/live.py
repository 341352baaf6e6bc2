"""The bytes that are alive during each step. With many symbols, a whole sum for each step would be too much to keep."""

import bisect

from primir._show.sums import Sum, Term, add, rank_of


class LiveBytes:
    """Keeps the changes from step to step, and one sum that follows them. Nearby steps are the quickest to ask for."""

    def __init__(self, changes: list[Sum]) -> None:
        self._changes = changes
        self._applied = 0
        self._total: Sum = {}
        self._ranks: list[tuple[int, int, Term]] = []

    def during(self, step: int, max_terms: int | None = None) -> Sum:
        """The sum, or those of its terms that are written first."""
        while self._applied <= step:
            self._apply(self._changes[self._applied], 1)
            self._applied += 1
        while self._applied > step + 1:
            self._applied -= 1
            self._apply(self._changes[self._applied], -1)
        if max_terms is None:
            return dict(self._total)
        return {term: self._total[term] for _, _, term in self._ranks[:max_terms]}

    def summits(self, steps: list[int]) -> list[Sum]:
        """The sums of `steps`, but for those that a neighbour among them plainly exceeds, or the next one equals."""
        among = set(steps)

        def is_passed(step: int) -> bool:
            rises = step + 1 in among and min(self._changes[step + 1].values(), default=1) > 0
            return rises or (step - 1 in among and max(self._changes[step].values(), default=1) < 0)

        return [self.during(step) for step in steps if not is_passed(step)]

    def _apply(self, change: Sum, sign: int) -> None:
        for term in change.keys() & self._total.keys():
            del self._ranks[bisect.bisect_left(self._ranks, rank_of(term, self._total[term]))]
        add(self._total, change, sign)
        for term in change.keys() & self._total.keys():
            bisect.insort(self._ranks, rank_of(term, self._total[term]))
