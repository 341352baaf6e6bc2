"""Sums of many sizes. A `Dim` cannot hold them, since its length and its numbers are limited."""

import ast
import functools
import itertools
import math
from collections import Counter
from collections.abc import Iterable, Mapping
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
_MAX_PAIRED = 16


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


def sum_text(total: Sum) -> str:
    """A Python expression, with the terms of the highest degree first."""
    text = ""
    for term, coefficient in sorted(total.items(), key=lambda item: (-len(item[0]), -item[1], item[0])):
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
        for term in spare:
            if _is_at_least(term, debt):
                paid = min(balance[term], -balance[debt])
                balance[term] -= paid
                balance[debt] += paid
        if balance[debt]:
            return False
    return True


def maxima(sums: Iterable[Sum]) -> list[Sum]:
    """Those of `sums` that may be the largest where every symbol is at least 1. They have no negative parts."""
    kept: list[Sum] = []
    # In this order a sum comes after all that dominate it.
    for total in sorted(sums, key=lambda total: -sum(k << len(term) for term, k in total.items())):
        if not any(_dominates(rival, total) for rival in kept[:_MAX_RIVALS]):
            kept.append(total)
    return kept


def _without_those_between(sums: list[Sum]) -> list[Sum]:
    """A sum that the mean of two others dominates is never above both."""
    kept = list(sums)
    for total in reversed(sums[:_MAX_PAIRED]):
        others = [other for other in kept if other is not total]
        pairs = itertools.combinations(others[:_MAX_PAIRED], 2)
        doubled = add({}, total, 2)
        if any(_dominates(add(dict(a), b), doubled) for a, b in pairs):
            kept = others
    return kept


def maximum_text(sums: list[Sum], separator: str = " ") -> str:
    """A Python expression, with what the sums share taken out of the `max`."""
    sums = _without_those_between(sums)
    if len(sums) < 2:
        return sum_text(sums[0] if sums else {})
    shared = add({}, {term: min(total.get(term, 0) for total in sums) for term in sums[0]})
    rests = f",{separator}".join(sum_text(add(dict(total), shared, -1)) for total in sums)
    return f"{sum_text(shared) + ' + ' if shared else ''}max({separator.lstrip(' ')}{rests})"
