"""Whether some conditions on sizes imply another."""

import ast
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from primir import _native
from primir._base.report import SizeLimits
from primir._checking.search import LARGEST, GaveUpError, Search
from primir._show.formulas import symbols_in, syntax_of

_BUDGET = 20_000
_OPPOSITES = {"==": "!=", "!=": "=="}


@dataclass(frozen=True)
class Verdict:
    """Without a proof or a counterexample, the answer is unknown."""

    proved: bool = False
    counterexample: Mapping[str, int] | None = None
    """Sizes for the symbols of the condition, which break it and which the known conditions allow."""


def _relations(condition: str) -> list[tuple[str, str]]:
    """Its alternatives, each as a sign and a formula to compare with 0."""
    whole = syntax_of(condition)
    relations = []
    for part in whole.values if isinstance(whole, ast.BoolOp) else [whole]:
        assert isinstance(part, ast.Compare)
        sides = [ast.unparse(part.left), ast.unparse(part.comparators[0])]
        left, right = reversed(sides) if isinstance(part.ops[0], ast.LtE) else sides
        signs: dict[type, str] = {ast.Eq: "==", ast.NotEq: "!="}
        relations.append((signs.get(type(part.ops[0]), ">="), f"({left}) - ({right})"))
    return relations


def _negation(condition: str) -> list[tuple[str, str]]:
    """Relations that all hold where it does not."""
    return [
        (_OPPOSITES[sign], formula) if sign in _OPPOSITES else (">=", f"0 - 1 - ({formula})")
        for sign, formula in _relations(condition)
    ]


def implied(known: Sequence[str], condition: str, symbols: Sequence[SizeLimits]) -> Verdict:
    """Conditions are written as in a report. A counterexample has no size of 0 unless it needs one."""
    broken = _negation(condition)
    if any(_relations(condition) == _relations(other) for other in known):
        return Verdict(proved=True)
    if _native.contradictory([*map(_relations, known), *([relation] for relation in broken)]):
        return Verdict(proved=True)
    conditions = [*known, *(f"{formula} {sign} 0" for sign, formula in broken)]
    names = [*(symbol.identifier for symbol in symbols), *(name for each in conditions for name in symbols_in(each))]
    for least in (1, 0):
        try:
            sizes = Search(conditions, _BUDGET).sizes(dict.fromkeys(names, (least, LARGEST)), dict.fromkeys(names, 1))
        except GaveUpError:
            continue
        if sizes is not None:
            return Verdict(counterexample={name: sizes[name] for name in symbols_in(condition)})
        if least == 0:
            return Verdict(proved=True)
    return Verdict()


def sizes_text(sizes: Mapping[str, int], symbols: Sequence[SizeLimits]) -> str:
    """Such as `past=1020, seq=5`, with the names that `--dim` takes."""
    spellings = {symbol.identifier: symbol.name for symbol in symbols}
    return ", ".join(f"{spellings.get(name, name)}={size}" for name, size in sizes.items())
