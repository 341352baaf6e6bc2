"""Runs a case in ONNX Runtime, and holds what primir says of it against what happened."""

import collections
import re
from dataclasses import dataclass, field

from onnx import helper
from onnxruntime.capi import onnxruntime_pybind11_state as status

import primir
from tests.python.ops.departures import Violation, departure_in, reason_for
from tests.python.ops.formulas import compiled, evaluate
from tests.python.ops.oracles import RUNTIME_ERRORS, runtime_session

REFUSALS = (*RUNTIME_ERRORS, status.NotImplemented, RuntimeError)
ONLY_IF_EMPTY = re.compile(r"Reshape .* but the shape|Gather(ND)? .* is out of range")


@dataclass
class Verdict:
    counts: collections.Counter = field(default_factory=collections.Counter)
    faults: list[str] = field(default_factory=list)
    """What primir got wrong."""


def observe(case):
    """For each binding the outputs, or None if the run fails. No list at all if the model is refused."""
    try:
        session = runtime_session(case.model)
    except REFUSALS:
        return None
    runs = []
    for feed in case.feeds:
        try:
            runs.append(None if feed is None else session.run(None, feed))
        except REFUSALS:
            runs.append(None)
    return runs


def admits(report, binding):
    """A condition that cannot be evaluated, as when it divides by 0, does not hold."""
    try:
        return all(evaluate(requirement.condition, binding) for requirement in report.requires)
    except (ArithmeticError, AssertionError):
        return False


def size_under(formula, binding):
    if type(formula) is int:
        return formula
    try:
        return binding[formula] if formula in binding else evaluate(formula, binding)
    except (ArithmeticError, AssertionError):
        return "undefined"


def wrong_value(report, binding, arrays, counts):
    """Describes the first output whose type is not that of its array. A fresh symbol must have one size throughout."""
    exact, fresh, later = {}, dict(binding), []
    dims = lost = formulas = 0
    for value, array in zip(report.outputs, arrays, strict=True):
        dims += array.ndim
        if value.dtype is not None and array.dtype != (object if value.dtype == "string" else value.dtype):
            return f"wrong dtype: {value.name} is {array.dtype}, not {value.type}"
        if value.shape is None:
            lost += array.ndim
        elif len(value.shape) != array.ndim:
            return f"wrong rank: {value.name} is {array.shape}, not {value.type}"
        elif value.shape != array.shape:
            for formula, real in zip(value.shape, array.shape, strict=True):
                if formula not in exact:
                    exact[formula] = size_under(formula, binding)
                formulas += type(formula) is str and exact[formula] is not None
                if exact[formula] is None:
                    lost += 1
                    later.append((value, array, formula, real))
                    if formula.isidentifier():
                        fresh.setdefault(formula, real)
                elif exact[formula] != real:
                    return f"wrong dim: {value.name} is {array.shape}, not {value.type}"
    for value, array, formula, real in later:
        if size_under(formula, fresh) not in (None, real):
            known = {name: fresh[name] for name in compiled(formula).co_names if name in fresh}
            return f"wrong dim: {value.name} is {array.shape}, not {value.type} with {known}"
    counts["dims"] += dims
    counts["dims exact"] += dims - lost
    counts["dims exact as formulas"] += formulas
    return None


def values_of(case, index, arrays):
    return case.feeds[index] | dict(zip((output.name for output in case.model.graph.output), arrays, strict=True))


def is_deliberate(error, case, index, arrays):
    """Three faults are errors although a run can escape them, as docs/checking.md says.

    The counts of a Reshape agree only because a shared axis is empty, indices are in range only because there are
    none, or the fault is in a graph that did not run.
    """
    values = values_of(case, index, arrays)
    if error.where in values:
        return bool(ONLY_IF_EMPTY.match(error.message)) and not values[error.where].size
    if case.outcomes is not None:
        return index in case.spared and not any(error.where in node.output for node in case.model.graph.node)
    for node in case.model.graph.node:
        if node.op_type == "If":
            avoided = helper.get_node_attr_value(node, "else_branch" if values[node.input[0]] else "then_branch")
            if any(error.where in inner.output for inner in avoided.node):
                return True
    return False


def contradiction(report, case, index, arrays, counts):
    """What the report says that the run under one binding disproves."""
    if not report.ok:
        if not is_deliberate(report.errors[0], case, index, arrays):
            return f"false error: {report.errors[0].message}"
        counts["deliberate errors"] += 1
        return None
    if not admits(report, case.bindings[index]):
        return f"excluded binding: {[f'{each.condition} ({each.op} {each.where})' for each in report.requires]}"
    return wrong_value(report, case.bindings[index], arrays, counts)


def judge_run(report, case, index, arrays, verdict, counts):
    found = contradiction(report, case, index, arrays, counts)
    if found is None:
        return
    outcome = case.outcomes[index] if case.outcomes else departure_in(case.model, values_of(case, index, arrays))
    if reason := reason_for(outcome):
        verdict.counts[f"departure: {reason}"] += 1
    else:
        verdict.faults.append(f"{found}\n  with {case.bindings[index]}{f', despite {outcome}' if outcome else ''}")


def judge_fault(report, case, runs, verdict):
    where, kind = case.fault
    if runs is not None and runs[0] is not None:
        verdict.counts["planted faults that ONNX Runtime overlooks"] += 1
        return
    verdict.counts["planted faults"] += 1
    if {error.where for error in report.errors} == {where}:
        verdict.counts["planted faults found"] += 1
    else:
        node = next(node for node in case.model.graph.node if node.output[0] == where)
        errors = [error.message for error in report.errors]
        verdict.faults.append(f"missed fault: {node.op_type} {where} ({kind}), but the errors are {errors}")


def judge(case, runs, check=primir.check):
    verdict, data = Verdict(), case.model.SerializeToString()
    counts = verdict.counts
    report = check(data, raise_on_error=False)
    if case.fault:
        judge_fault(report, case, runs, verdict)
        return verdict
    if runs is None:
        counts["graphs that ONNX Runtime does not load"] += 1
        return verdict
    ran = [index for index, arrays in enumerate(runs) if arrays is not None]
    for index in ran:
        judge_run(report, case, index, runs[index], verdict, counts)
    if ran:
        # Numbers take other paths through the rules than formulas do.
        index = ran[len(data) % len(ran)]
        bound = check(data, dims=case.bindings[index], raise_on_error=False)
        judge_run(bound, case, index, runs[index], verdict, collections.Counter())
        counts["graphs that ran"] += 1
        counts.update(f"operator: {op}" for op in set(case.ops))
    counts["runs"] += len(ran)
    counts["runs with a size of 0"] += sum(0 in case.bindings[index].values() for index in ran)
    counts["runs with a size of 1"] += sum(1 in case.bindings[index].values() for index in ran)
    for index, outcome in enumerate(case.outcomes or ()):
        if case.feeds[index] is None:
            counts["bindings not run, as they crash ONNX Runtime"] += 1
        elif runs[index] is None and isinstance(outcome, Violation):
            counts["failing bindings"] += 1
            counts["failing bindings predicted"] += not (report.ok and admits(report, case.bindings[index]))
        elif runs[index] is None and outcome is None:
            counts["valid bindings that ONNX Runtime fails on"] += 1
    return verdict
