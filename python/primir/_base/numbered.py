"""Folds rows whose names differ only in a number, such as those of a decoder's cache."""

import re
from collections import defaultdict
from collections.abc import Sequence

MIN_ROWS_FOLDED = 4


def folded(rows: Sequence[tuple[str, str]]) -> list[tuple[str, str]]:
    """Rows with one text and consecutive numbers become one, in the first one's place: `past.{0..11}.key`."""
    families: defaultdict[tuple[str, str, str], dict[int, int]] = defaultdict(dict)
    for position, (name, text) in enumerate(rows):
        for number in re.finditer(r"(?<![0-9])(0|[1-9][0-9]{0,8})(?![0-9])", name):
            families[name[: number.start()], name[number.end() :], text][int(number[0])] = position
    shown = dict(enumerate(rows))
    taken: set[int] = set()
    for (before, after, text), members in sorted(families.items(), key=lambda family: -len(family[1])):
        free = {number: position for number, position in members.items() if position not in taken}
        for first in (number for number in free if number - 1 not in free):
            end = first
            while end in free:
                end += 1
            if end - first >= MIN_ROWS_FOLDED:
                head, *rest = sorted(free[number] for number in range(first, end))
                taken.update([head, *rest])
                shown[head] = f"{before}{{{first}..{end - 1}}}{after}", text
                for position in rest:
                    del shown[position]
    return list(shown.values())
