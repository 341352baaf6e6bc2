"""Every small model that the tests have, in one form: the API's cases, the operators' samples and the programs."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import primir
from tests.python.api.cases import cases_of, families
from tests.python.api.test_cases import assert_results, records
from tests.python.mindir_export.programs import PROGRAMS
from tests.python.onnx_export.test_api_cases import with_tensors_only
from tests.python.runtime.compare import assert_same
from tests.python.runtime.test_samples import RUNNABLE


@dataclass(frozen=True)
class Use:
    id: str
    build: Callable
    specs: tuple
    runs: Callable
    """Gives pairs of the inputs, and a function that asserts that results are right for them."""


def of_case(family, case):
    def runs():
        for sizes, expected in zip(case.bindings, records(family)[case.id]["runs"], strict=True):
            yield list(case.arrays(sizes).values()), functools.partial(assert_results, case, expected=expected)

    return Use(f"{family}: {case.id}", lambda: with_tensors_only(case.build(primir)[0]), tuple(case.specs), runs)


def of_sample(sample):
    def runs():
        for binding in sample.bindings[:2]:
            yield list(sample.feed(binding).values()), functools.partial(assert_same, theirs=sample.expected(binding))

    return Use(f"onnx: {sample.id}", lambda: sample.model, (), runs)


def of_program(name, program):
    def runs():
        return [(feed, functools.partial(assert_same, theirs=program.expected(*feed))) for feed in program.feeds]

    return Use(f"program: {name}", program.build, program.specs, runs)


USES = [
    *(of_program(name, program) for name, program in PROGRAMS.items()),
    *map(of_sample, RUNNABLE),
    *(of_case(family, case) for family in families() for case in cases_of(family)),
]
