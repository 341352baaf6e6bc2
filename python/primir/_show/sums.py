"""Sums of many sizes. A `Dim` cannot hold them, since its length and its numbers are limited."""

import ast
import functools
import itertools
import math
from collections import Counter
from collections.abc import Mapping
from fractions import Fraction
from typing import TypeAlias

from primir._show.formulas import Range, bounds, symbols_in, syntax_of

Term: TypeAlias = tuple[str, ...]
"""The sorted factors of a product."""
Sum: TypeAlias = dict[Term, int]
"""The coefficient of each term. None is zero."""

LARGEST_SIZE = 2**63 - 1
_MAX_TERMS_OF_A_PRODUCT = 64
# Beyond these, a sum may stay although it is never the largest.
_MAX_RIVALS = 100
_MAX_PAIRED = 20
_MAX_TERMS = 64


def add(total: Sum, other: Sum, factor: int = 1) -> Sum:
    """Changes `total`, and gives it."""
    for term, coefficient in other.items():
        if changed := total.get(term, 0) + factor * coefficient:
            total[term] = changed
        else:
            total.pop(term, None)
    return total


def _times(a: Sum, b: Sum) -> Sum:
    product: Sum = {}
    for term, coefficient in a.items():
        add(product, {tuple(sorted(term + other)): k for other, k in b.items()}, coefficient)
    return product


@functools.lru_cache(maxsize=4096)
def expanded(formula: str) -> Sum:
    """The result is shared, and must not be changed."""

    def walk(node: ast.expr) -> Sum:
        match node:
            case ast.Constant(int(number)):
                return {(): number} if number else {}
            case ast.UnaryOp(ast.USub(), operand):
                return add({}, walk(operand), -1)
            case ast.BinOp(left, ast.Add() | ast.Sub() as op, right):
                return add(walk(left), walk(right), 1 if isinstance(op, ast.Add) else -1)
            case ast.BinOp(left, ast.Mult(), right):
                return _times(walk(left), walk(right))
        text = formula[node.col_offset : node.end_col_offset]
        return {(f"({text})" if isinstance(node, ast.BinOp) else text,): 1}

    return walk(syntax_of(formula))


@functools.lru_cache(maxsize=4096)
def product_of(sizes: tuple[str, ...]) -> Sum:
    """No coefficient or factor of the result is negative, because a size that subtracts stays one factor."""
    product: Sum = {(): 1}
    for size in sizes:
        whole = "-" in size or len(product) * len(expanded(size)) > _MAX_TERMS_OF_A_PRODUCT
        product = _times(product, {(f"({size})",): 1} if whole else expanded(size))
    return product


def rank_of(term: Term, coefficient: int) -> tuple[int, int, Term]:
    """Orders the terms as they are written."""
    return -len(term), -coefficient, term


def sum_text(total: Sum) -> str:
    """A Python expression, with the terms of the highest degree first."""
    text = ""
    for term, coefficient in sorted(total.items(), key=lambda item: rank_of(*item)):
        factors = sorted(term, key=lambda factor: not factor.isidentifier())
        number = [] if abs(coefficient) == 1 and term else [str(abs(coefficient))]
        text += (" - " if coefficient < 0 else " + ") + "*".join(number + factors)
    return (f"-{text[3:]}" if text.startswith(" - ") else text[3:]) or "0"


def least_value(total: Sum, ranges: Mapping[str, Range]) -> int:
    """A lower bound for a sum without negative parts, which is exact if each range is one number."""
    return sum(k * math.prod(max(bounds(factor, ranges)[0], 0) for factor in term) for term, k in total.items())


@functools.lru_cache(maxsize=4096)
def _is_positive(factor: str) -> bool:
    return bounds(factor, dict.fromkeys(symbols_in(factor), (1, LARGEST_SIZE)))[0] >= 1


@functools.lru_cache(maxsize=65536)
def _is_at_least(term: Term, other: Term) -> bool:
    mine, theirs = Counter(term), Counter(other)
    return theirs <= mine and all(map(_is_positive, mine - theirs))


def _dominates(a: Sum, b: Sum) -> bool:
    """Whether `a >= b` follows by paying for each term that `b` has more of with larger terms that `a` has more of."""
    balance = add(dict(a), b, -1)
    spare = sorted((term for term in balance if balance[term] > 0), key=len)
    for debt in sorted((term for term in balance if balance[term] < 0), key=len, reverse=True):
        for term in spare[-_MAX_TERMS:]:
            if _is_at_least(term, debt):
                paid = min(balance[term], -balance[debt])
                balance[term] -= paid
                balance[debt] += paid
        if balance[debt]:
            return False
    return True


def _undominated(sums: list[Sum], max_rivals: int) -> list[Sum]:
    kept: list[Sum] = []
    # In this order a sum comes after all that dominate it.
    for total in sorted(sums, key=lambda total: -sum(k << len(term) for term, k in total.items())):
        if not any(_dominates(rival, total) for rival in kept[:max_rivals]):
            kept.append(total)
    return kept


def _without_midpoints(sums: list[Sum]) -> list[Sum]:
    """Repeated blocks give sums in arithmetic progression, of which only the first or the last is the largest."""
    terms = sorted({term for total in sums for term in total})
    points = {tuple(total.get(term, 0) for term in terms): total for total in sums}
    ordered = sorted(points)

    def is_midpoint(i: int) -> bool:
        mirrored = (
            tuple(2 * x - y for x, y in zip(ordered[i], other, strict=True))
            for other in ordered[max(i - _MAX_RIVALS, 0) : i]
        )
        return any(point in points for point in mirrored)

    return [points[point] for i, point in enumerate(ordered) if not is_midpoint(i)]


def _is_below_a_mean(total: Sum, a: Sum, b: Sum) -> bool:
    """Tries the weighted means of `a` and `b` that agree with `total` in one term."""
    step, gap = add(dict(a), b, -1), add(dict(total), b, -1)
    shares = {
        Fraction(gap[term], step[term]) for term in gap.keys() & step if 0 < gap[term] * step[term] < step[term] ** 2
    }
    return any(_dominates(add({}, step, share.numerator), add({}, gap, share.denominator)) for share in shares)


def _apart(sums: list[Sum]) -> tuple[Sum, list[Sum]]:
    """What the sums share, and the rest of each."""
    shared = sums[0]
    for total in sums[1:]:
        shared = {term: k if k < total[term] else total[term] for term, k in shared.items() if term in total}
    return shared, [{t: k - shared.get(t, 0) for t, k in total.items() if k != shared.get(t)} for total in sums]


def maxima(sums: list[Sum]) -> list[Sum]:
    """Those of `sums` that may be the largest where every symbol is at least 1. They have no negative parts."""
    if len(sums) < 2:
        return sums
    shared, rests = _apart(sums)
    has_few_terms = len({term for rest in rests for term in rest}) <= _MAX_TERMS
    kept = _undominated(rests, _MAX_RIVALS if has_few_terms else _MAX_RIVALS // 10)
    if has_few_terms and len(kept) > _MAX_PAIRED:
        kept = _undominated(_without_midpoints(kept), _MAX_RIVALS)
    for total in reversed(kept if has_few_terms and len(kept) <= _MAX_PAIRED else []):
        others = [other for other in kept if other is not total]
        if any(_is_below_a_mean(total, a, b) for a, b in itertools.combinations(others, 2)):
            kept = others
    return [add(dict(shared), rest) for rest in kept]


def maximum_text(sums: list[Sum], separator: str = " ") -> str:
    """A Python expression, with what the sums share taken out of the `max`."""
    if len(sums) < 2:
        return sum_text(sums[0] if sums else {})
    shared, rests = _apart(sums)
    listed = f",{separator}".join(map(sum_text, rests))
    return f"{sum_text(shared) + ' + ' if shared else ''}max({separator.lstrip(' ')}{listed})"
