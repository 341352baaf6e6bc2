"""What the requirements say of each symbol alone, as numbers."""

import itertools
import math
import re
from collections.abc import Mapping, Sequence

from primir._base.report import Report, SizeLimits
from primir._checking.search import LARGEST, GaveUpError, Search
from primir._show.formulas import Range, forget_formulas, symbols_in

_BUDGET = 500
_ANY_SIZE = 0, LARGEST**4
"""So large that what a symbol without a limit leaves to another is no limit either."""


def conditions_in_use(report: Report, spellings: Mapping[str, str]) -> list[str]:
    """The requirements for a run that computes something: `seq <= 512 or batch == 0` is then `seq <= 512`.

    A size of 0 is left out if it empties an output or all inputs, so an empty cache stays.
    """
    if not any(" or " in needed.condition for needed in report.requires):
        return [needed.condition for needed in report.requires]
    dynamic = [value.shape for value in report.inputs if value.shape and set(value.shape) & set(spellings.values())]
    idle = {
        f"{symbol} == 0"
        for symbol, name in spellings.items()
        if any(name in (value.shape or ()) for value in report.outputs) or all(name in shape for shape in dynamic)
    }
    return [
        " or ".join(part for part in needed.condition.split(" or ") if part not in idle) or needed.condition
        for needed in report.requires
    ]


def _end(conditions: Sequence[str], symbol: str, ranges: Mapping[str, Range], descending: bool) -> int | None:
    search, (low, high) = Search(conditions, _BUDGET), ranges[symbol]
    # Most ends lie at the edge of the range or next to it, which spares some sixty halvings.
    near, far = ((high, high), (low, high - 1)) if descending else ((low, min(low + 1, high)), (low + 2, high))
    parts = (search.candidates(symbol, {**ranges, symbol: part}, descending=descending) for part in (near, far))
    try:
        return next(itertools.chain.from_iterable(parts), None)
    except GaveUpError as stop:
        return stop.reached


def limits_of(report: Report, spellings: Mapping[str, str]) -> tuple[SizeLimits, ...]:
    conditions = conditions_in_use(report, spellings)
    naming: dict[str, list[str]] = {}
    for condition in conditions:
        for symbol in symbols_in(condition):
            naming.setdefault(symbol, []).append(condition)
    bounded = [symbol for symbol in spellings if symbol in naming]
    ranges: dict[str, Range] = dict.fromkeys(spellings, _ANY_SIZE)
    # A second round passes limits on, as from `past + seq <= 1024` and `seq >= 1`.
    for symbol in bounded * (1 + any(len(symbols_in(condition)) > 1 for condition in conditions)):
        related = naming[symbol]
        searched = {other: ranges[other] for condition in related for other in symbols_in(condition) if other in ranges}
        searched[symbol] = ranges[symbol][0], min(ranges[symbol][1], LARGEST)
        low, high = (_end(related, symbol, searched, descending) for descending in (False, True))
        if low is not None and high is not None:
            ranges[symbol] = low, high if high < LARGEST // 2 else _ANY_SIZE[1]
    forget_formulas()
    steps = dict.fromkeys(spellings, 1)
    for condition in conditions:
        if (divisible := re.fullmatch(r"(\w+) % (\d+) == 0", condition)) and divisible[1] in steps:
            steps[divisible[1]] = math.lcm(steps[divisible[1]], int(divisible[2]))
    return tuple(
        SizeLimits(spellings[symbol], symbol, low, None if high > LARGEST else high, steps[symbol])
        for symbol, (low, high) in ranges.items()
    )


def formula_of(size: int | str | None, symbols: Sequence[SizeLimits]) -> str:
    """A size of an input's shape as a Python expression."""
    return next((symbol.identifier for symbol in symbols if symbol.name == size), str(size))
