"""Folds rows whose names differ only in a number, such as those of a decoder's cache."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

MIN_ROWS_FOLDED = 4


def _evenly_spaced(numbers: Sequence[int]) -> Iterator[range]:
    start = 0
    while start + MIN_ROWS_FOLDED <= len(numbers):
        step, end = numbers[start + 1] - numbers[start], start + 2
        while end < len(numbers) and numbers[end] - numbers[end - 1] == step:
            end += 1
        if end - start >= MIN_ROWS_FOLDED:
            yield range(numbers[start], numbers[end - 1] + 1, step)
            start = end
        else:
            start += 1


def folded(rows: Sequence[tuple[str, str]]) -> list[tuple[str, str]]:
    """Rows with one text and evenly spaced numbers become one, as a shell spells them: `past.{0..11}.key`."""
    families: defaultdict[tuple[str, str, str], dict[int, int]] = defaultdict(dict)
    for position, (name, text) in enumerate(rows):
        for number in re.finditer(r"(?<![0-9])(0|[1-9][0-9]{0,8})(?![0-9])", name):
            families[name[: number.start()], name[number.end() :], text][int(number[0])] = position
    shown = dict(enumerate(rows))
    taken: set[int] = set()
    for (before, after, text), members in sorted(families.items(), key=lambda family: -len(family[1])):
        free = {number: position for number, position in members.items() if position not in taken}
        for run in _evenly_spaced(sorted(free)):
            head, *rest = sorted(free[number] for number in run)
            taken.update([head, *rest])
            step = f"..{run.step}" if run.step > 1 else ""
            shown[head] = f"{before}{{{run[0]}..{run[-1]}{step}}}{after}", text
            for position in rest:
                del shown[position]
    return list(shown.values())
