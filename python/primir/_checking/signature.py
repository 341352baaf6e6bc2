"""Compares what a check finds with the types and requirements that are stated for the model."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import TypeAlias

from primir._base.errors import UsageError
from primir._base.report import LABEL_WIDTH, Report, Value, counted, printable
from primir._checking.implication import Verdict, implied, sizes_text
from primir._checking.limits import formula_of
from primir._checking.statements import StatedType, is_formula, stated_conditions, stated_type
from primir._show.formulas import symbols_in

Types: TypeAlias = str | Sequence[str] | Mapping[str, str]
"""The type of the only value, the types of all in order, or those of all by name."""
_StatedTypes: TypeAlias = list[StatedType] | dict[str, StatedType]
_Lines: TypeAlias = tuple[str, ...]
"""What differs, and then the details."""


def _listed(what: str, stated: object) -> Sequence[object]:
    if not isinstance(stated, Sequence):
        raise UsageError(f"{what} must be a string or a list of strings, not {stated!r}")
    return [stated] if isinstance(stated, str) else stated


def _stated_types(what: str, types: Types) -> _StatedTypes:
    if isinstance(types, Mapping):
        return {str(name): stated_type(text) for name, text in types.items()}
    return [stated_type(text) for text in _listed(what, types)]


def _same_size(stated: str, found: int | str | None, report: Report) -> bool:
    if stated == str(found):
        return True
    sides = formula_of(stated, report.symbols), formula_of(found, report.symbols)
    known = [needed.condition for needed in report.requires]
    return all(map(is_formula, sides)) and implied(known, "({}) == ({})".format(*sides), report.symbols).proved


def _place_of_difference(stated: StatedType, found: Value, report: Report) -> str | None:
    if stated.tensor is None or found.container:
        return None if stated.text.replace(" ", "") == found.type.replace(" ", "") else "the type"
    if stated.tensor.dtype != found.dtype:
        return "the dtype"
    if stated.tensor.shape is None:
        return None
    if found.shape is None or len(found.shape) != len(stated.tensor.shape):
        return "the rank"
    pairs = enumerate(zip(stated.tensor.shape, found.shape, strict=True))
    axes = [str(axis) for axis, (size, own) in pairs if size is not None and not _same_size(str(size), own, report)]
    return f"{'axes' if axes[1:] else 'axis'} {', '.join(axes)}" if axes else None


def _key_for(name: str, keys: Mapping[str, StatedType]) -> str | None:
    if name in keys:
        return name
    return next((key for key in keys if re.fullmatch(".*".join(map(re.escape, key.split("*"))), name)), None)


def _type_differences(kind: str, stated: _StatedTypes, found: Sequence[Value], report: Report) -> Iterator[_Lines]:
    if isinstance(stated, list):
        own = [*stated[: len(found)], *[None] * (len(found) - len(stated))]
        absent = [(str(position), stated[position]) for position in range(len(found), len(stated))]
    else:
        keys = [_key_for(value.name, stated) for value in found]
        own = [None if key is None else stated[key] for key in keys]
        absent = [(f"'{key}'", each) for key, each in stated.items() if key not in keys]
    for name, each in absent:
        yield f"the model has no {kind} {name}", f"stated  {each.text}"
    for value, expected in zip(found, own, strict=True):
        if expected is None:
            yield f"the {kind} '{value.name}' is not stated", f"found   {value.type}"
        elif place := _place_of_difference(expected, value, report):
            yield f"{place} of the {kind} '{value.name}'", f"stated  {expected.text}", f"found   {value.type}"


def _evidence(verdict: Verdict, basis: str, report: Report) -> _Lines:
    if verdict.counterexample is None:
        return (f"primir cannot derive it from {basis}",)
    example = sizes_text(verdict.counterexample, report.symbols)
    return (f"{example} breaks it, and meets {basis}",) if example else ()


def _requirement_differences(stated: Sequence[str], report: Report) -> Iterator[_Lines]:
    """Each side must imply the other, so the two may be written differently."""
    sizes = {symbol.identifier for symbol in report.symbols}
    found, usable = [needed.condition for needed in report.requires], []
    for condition in stated:
        if strangers := [name for name in symbols_in(condition) if name not in sizes]:
            yield (f"{condition} is stated, but the inputs have no size called {strangers[0]}",)
            continue
        usable.append(condition)
        if not (verdict := implied(found, condition, report.symbols)).proved:
            yield f"{condition} is stated, but not found", *_evidence(verdict, "the model's requirements", report)
    for needed in report.requires:
        if not (verdict := implied(usable, needed.condition, report.symbols)).proved:
            who = f"{needed.op} '{needed.where}'" if needed.op else "the model"
            yield f"{who} requires {needed.condition}", *_evidence(verdict, "the stated requirements", report)


class Signature:
    """What is stated for a model. Whatever is None is not compared."""

    def __init__(
        self, inputs: Types | None, outputs: Types | None, requires: str | Sequence[str] | None, unchecked: int
    ) -> None:
        if type(unchecked) is not int or unchecked < 0:
            raise UsageError(f"unchecked must be a number of values, not {unchecked!r}")
        self._inputs = None if inputs is None else _stated_types("inputs", inputs)
        self._outputs = None if outputs is None else _stated_types("outputs", outputs)
        self._requires = None
        if requires is not None:
            self._requires = [part for text in _listed("requires", requires) for part in stated_conditions(text)]
        self._unchecked = unchecked

    def _differences(self, report: Report) -> Iterator[_Lines]:
        if self._inputs is not None:
            yield from _type_differences("input", self._inputs, report.inputs, report)
        if self._outputs is not None:
            yield from _type_differences("output", self._outputs, report.outputs, report)
        if self._requires is not None:
            yield from _requirement_differences(self._requires, report)
        if (unknown := report.coverage.unknown) > self._unchecked:
            warnings = [diagnostic.message.partition("\n")[0] for diagnostic in report.diagnostics]
            count = f"{counted(unknown, 'value')} left unchecked, so faults and requirements may be missed"
            yield count, *warnings, f"to accept that, state unchecked = {unknown}"

    def complaints(self, report: Report) -> list[str]:
        """The text of each error of the model, or else of each difference."""
        if not report.ok:
            return [str(error) for error in report.errors]
        indent = "\n" + " " * LABEL_WIDTH
        return ["differs".ljust(LABEL_WIDTH) + indent.join(map(printable, x)) for x in self._differences(report)]
