"""A short run of the differential test, and proof that it notices what it is there to notice."""

import collections
import dataclasses
import functools
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import primir
from tests.python.differential import workers
from tests.python.differential.__main__ import save
from tests.python.differential.cases import Case, case_of
from tests.python.differential.judge import judge, observe
from tests.python.differential.workers import judge_seeds
from tests.python.ops.models import make_model

GRAPHS = 1500


def test_nothing_inferred_contradicts_a_run():
    tally = judge_seeds(range(GRAPHS))
    counts = tally.counts
    assert tally.faults == {}
    # Neither graphs that never run nor sizes that are left unknown should pass for agreement.
    assert counts["graphs that ran"] > 0.75 * GRAPHS
    assert min(counts["runs with a size of 0"], counts["runs with a size of 1"]) > 0.4 * GRAPHS
    assert sum(name.startswith("operator: ") for name in counts) > 190
    assert counts["planted faults found"] > 0.1 * GRAPHS
    assert counts["dims exact"] > 0.9 * counts["dims"]
    assert counts["dims exact as formulas"] > 0.1 * counts["dims"]
    assert counts["failing bindings predicted"] > 0.55 * counts["failing bindings"] > 0
    assert sum(count for name, count in counts.items() if name.startswith("departure: ")) < 0.01 * counts["runs"]


def test_a_seed_gives_the_same_graph_in_any_process():
    program = "from tests.python.differential.cases import case_of; print([case_of(s).model for s in range(40)])"
    options = {"cwd": Path(__file__).parents[3], "env": os.environ | {"PYTHONHASHSEED": "5"}, "text": True}
    assert subprocess.check_output([sys.executable, "-c", program], **options).strip() == str(
        [case_of(seed).model for seed in range(40)]
    )


def with_outputs(**changes):
    def tamper(report):
        outputs = [dataclasses.replace(value, **changes) if value.name == "y" else value for value in report.outputs]
        return dataclasses.replace(report, outputs=tuple(outputs))

    return tamper


def with_fields(**changes):
    return functools.partial(dataclasses.replace, **changes)


def verdict_on(case, tamper):
    return judge(case, observe(case), lambda *model, **options: tamper(primir.check(*model, **options)))


TAMPERINGS = {
    "wrong dtype": with_outputs(dtype="float64"),
    "wrong rank": with_outputs(shape=("2*n",)),
    "wrong dim: a number": with_outputs(shape=("2*n", 4)),
    "wrong dim: only at 0": with_outputs(shape=("max(2*n, 1)", 3)),
    "wrong dim: undefined at 0": with_outputs(shape=("2*n*n//n", 3)),
    "wrong dim: one fresh symbol for two sizes": with_outputs(shape=("unk0", "unk0")),
    "wrong dim: a formula of a fresh symbol": with_outputs(shape=("unk0", "unk0 + 1")),
    "excluded binding": with_fields(requires=(primir.Requirement("n >= 1", "Concat", "y"),)),
    "false error": with_fields(diagnostics=(primir.Diagnostic("error", "Concat 'y': no", "y"),)),
}


@pytest.mark.parametrize("name", TAMPERINGS)
def test_a_tampered_report_is_noticed(name):
    model = make_model("float[n,3] x", "y = Concat<axis=0>(x, x)")
    case = Case(model, [{"n": n} for n in range(3)], [{"x": np.ones((n, 3), np.float32)} for n in range(3)])
    assert not verdict_on(case, lambda report: report).faults
    assert verdict_on(case, TAMPERINGS[name]).faults[0].startswith(name.partition(":")[0])


@pytest.mark.parametrize("errors", [(), (primir.Diagnostic("error", "elsewhere", "v0"),)], ids=["none", "elsewhere"])
def test_a_planted_fault_must_be_found_at_its_node(errors):
    case = next(case for case in map(case_of, range(100)) if case.fault)
    assert verdict_on(case, with_fields(diagnostics=errors)).faults[0].startswith("missed fault")


def killed(*_):
    os.kill(os.getpid(), signal.SIGKILL)


def endless(*_):
    signal.setitimer(signal.ITIMER_PROF, 0.05)
    collections.deque(iter(int, 1), maxlen=0)


@pytest.mark.parametrize("mishap", [killed, endless])
def test_a_crash_or_a_hang_is_survived_and_blamed_on_whoever_had_it(mishap):
    tally = judge_seeds(range(2), steps=(mishap, judge))
    assert (tally.counts[workers.RUNTIME_CRASHES], tally.faults) == (2, {})
    tally = judge_seeds(range(2), jobs=2, steps=(observe, mishap))
    assert [faults[0].partition(":")[0] for faults in tally.faults.values()] == ["crash", "crash"]


def test_a_saved_graph_can_be_checked_again(tmp_path):
    save(7, ["wrong dim"], tmp_path)
    case = case_of(7)
    assert primir.check(tmp_path / "7/model.onnx", raise_on_error=False) == primir.check(
        case.model, raise_on_error=False
    )
    with np.load(next(tmp_path.glob("7/*.npz"))) as feed:
        assert set(feed) == {value.name for value in case.model.graph.input}
