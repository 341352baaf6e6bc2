"""Whether a new model takes what an old one took."""

import ast
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from primir._base.report import Report, Value
from primir._checking.implication import implied, sizes_text
from primir._checking.limits import formula_of
from primir._show.formulas import symbols_in, syntax_of


@dataclass(frozen=True)
class Difference:
    kind: Literal["refuses", "unproved", "changed"]
    """`unproved` is a condition of the new model for which neither a proof nor sizes that break it were found."""
    message: str


def _substituted(formula: str, meanings: Mapping[str, str]) -> str | None:
    class Substitution(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.expr:
            return syntax_of(meanings[node.id]) if node.id in symbols else node

    symbols = symbols_in(formula)
    return ast.unparse(Substitution().visit(syntax_of(formula))) if meanings.keys() >= set(symbols) else None


def _judged(old: Report, condition: str | None, demand: str) -> Iterator[Difference]:
    """Nothing if the old requirements imply `condition`, which is in the old symbols."""
    if condition is not None:
        verdict = implied([needed.condition for needed in old.requires], condition, old.symbols)
        if verdict.proved:
            return
        if verdict.counterexample is not None:
            example = sizes_text(verdict.counterexample, old.symbols)
            yield Difference("refuses", demand + f", but the old model took {example}" * bool(example))
            return
    yield Difference("unproved", f"{demand}, which the old model may not have demanded")


def _size_differences(old: Report, new: Report, pairs: Sequence[tuple[Value, Value]]) -> Iterator[Difference]:
    axes = [
        (after, formula_of(was, old.symbols), formula_of(now, new.symbols))
        for before, after in pairs
        for was, now in zip(before.shape or (), after.shape or (), strict=False)
    ]
    meanings: dict[str, str] = {}
    for _, was, now in axes:
        if now.isidentifier():
            meanings.setdefault(now, was)
    # The sizes of an input that is new or of another kind are not the old model's, and that is reported already.
    comparable = {symbol for _, _, now in axes for symbol in symbols_in(now)}
    comparable.update(symbol.identifier for symbol in new.symbols if any(after.container for _, after in pairs))
    judged = set()
    for value, was, now in axes:
        meant = _substituted(now, meanings)
        if meant != ast.unparse(syntax_of(was)) and (was, meant) not in judged:
            judged.add((was, meant))
            yield from _judged(old, meant and f"{was} == {meant}", f"the input '{value.name}' must be {value.type}")
    if all(before.type == after.type for before, after in pairs):
        meanings = {symbol.identifier: symbol.identifier for symbol in old.symbols} | meanings
    for needed in new.requires:
        if comparable.issuperset(symbols_in(needed.condition)):
            place = f"{needed.op} '{needed.where}'" if needed.op else "the new model"
            yield from _judged(old, _substituted(needed.condition, meanings), f"{place} requires {needed.condition}")


def _input_refusal(before: Value, after: Value) -> Difference | None:
    """For what no sizes can mend."""
    change = f"the input '{after.name}' was {before.type}, and is {after.type}"
    if before.container or after.container:
        return None if before.type == after.type else Difference("unproved", change)
    other_rank = after.shape is not None and (before.shape is None or len(before.shape) != len(after.shape))
    return Difference("refuses", change) if before.dtype != after.dtype or other_rank else None


def differences(old: Report, new: Report) -> Iterator[Difference]:
    """Inputs and outputs are matched by name, and symbols by the axes that they name."""
    pairs = []
    for kind, olds, news in (("input", old.inputs, new.inputs), ("output", old.outputs, new.outputs)):
        added = {value.name: value for value in news}
        for before in olds:
            after = added.pop(before.name, None)
            if after is None:
                yield Difference("refuses", f"the {kind} '{before.name}' is gone")
            elif kind == "input" and (refusal := _input_refusal(before, after)):
                yield refusal
            else:
                pairs += [(before, after)] * (kind == "input")
                if before.type != after.type:
                    yield Difference("changed", f"the {kind} '{after.name}' was {before.type}, and is {after.type}")
        for value in added.values():
            is_needed = kind == "input" and not (value.container and value.container.kind == "optional")
            yield Difference("refuses" if is_needed else "changed", f"the {kind} '{value.name}' is new: {value.type}")
    yield from _size_differences(old, new, pairs)
    kept = {needed.condition for needed in new.requires}
    for needed in old.requires:
        if needed.condition not in kept:
            yield Difference("changed", f"{needed.condition} is no longer among the requirements")
