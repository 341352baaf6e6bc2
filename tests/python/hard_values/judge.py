"""Compares each element that primir gives with the spread of the reference's trials."""

import collections
from dataclasses import dataclass, field

import numpy as np

import primir
from tests.python.hard_values import latitude
from tests.python.hard_values.cases import arrays_of, case_of
from tests.python.hard_values.operands import nodes_of
from tests.python.hard_values.reference import Reference
from tests.python.hard_values.values import is_integer
from tests.python.ops.oracles import runtime_session

MAX_TRIALS = 96
MARGIN = 2
"""The trials only sample the freedoms, so a result may lie this many times as far out as the farthest."""
THREADED_SIZE = 2000


@dataclass
class Verdict:
    counts: collections.Counter = field(default_factory=collections.Counter)
    faults: list[str] = field(default_factory=list)


def numbers(array):
    wide = array.itemsize == 8 and (is_integer(array) or array.dtype == np.float64)
    return array.astype(np.longdouble if wide else float)


class Spread:
    """What one output was in all trials so far."""

    def __init__(self, array):
        self.array, self.centre = array, numbers(array)
        self.distance = np.zeros_like(self.centre)
        self.undecided = np.zeros(array.shape, bool)
        self.either_sign = np.zeros(array.shape, bool)
        self.either_shape = False

    def add(self, array):
        if array.shape != self.array.shape:
            self.either_shape = True
            return
        trial = numbers(array)
        self.undecided |= np.isnan(trial) != np.isnan(self.centre)
        self.distance = np.fmax(self.distance, np.abs(trial - self.centre))
        self.either_sign |= np.signbit(trial) != np.signbit(self.centre)

    def complaint(self, array):
        if array.dtype != self.array.dtype or (array.shape != self.array.shape and not self.either_shape):
            return f"{array.dtype}{list(array.shape)} for {self.array.dtype}{list(self.array.shape)}"
        if self.either_shape:
            return None
        ours = numbers(array)
        right = (ours == self.centre) | (np.abs(ours - self.centre) <= MARGIN * self.distance)
        right &= (ours != 0) | (self.distance > 0) | self.either_sign | (np.signbit(ours) == np.signbit(self.centre))
        right |= self.undecided | (np.isnan(ours) & np.isnan(self.centre))
        if right.all():
            return None
        at = tuple(np.argwhere(~right)[0].tolist())
        allowed = float(MARGIN * self.distance[at])
        return f"{array[at]} for {self.array[at]} ± {allowed:.2g} at {list(at)}, and {(~right).sum() - 1} more"


def complaints(reference, feed, expected, runs):
    """Trials only ever widen the spread, so they are made until the runs fit it."""
    spreads, rng, trials = list(map(Spread, expected)), np.random.default_rng(0), 0
    pending = [(setting, i, y) for setting, results in runs.items() for i, y in enumerate(results)]
    while True:
        found = [(each, text) for each in pending if (text := spreads[each[1]].complaint(each[2]))]
        pending = [each for each, _ in found]
        if not pending or trials >= MAX_TRIALS:
            return [f"wrong value: output {i} is {text} ({setting})" for (setting, i, _), text in found]
        for _ in range(count := max(trials, 3)):
            try:
                results = reference.run(feed, rng)
            except (IndexError, ValueError, ZeroDivisionError):
                continue  # An open value has become an index or a divisor.
            for spread, y in zip(spreads, results, strict=True):
                spread.add(y)
        trials += count


def same_bits(a, b):
    """But for which NaN it is."""
    if (a.dtype, a.shape) != (b.dtype, b.shape):
        return False
    a, b = numbers(a), numbers(b)
    return bool((((a == b) & (np.signbit(a) == np.signbit(b))) | (np.isnan(a) & np.isnan(b))).all())


def differences(case, runs):
    """Where nothing rounds by choice, optimising may not even change what the specification leaves open."""
    ops = [node.op_type for node in nodes_of(case.model.graph)]
    rounding = [op for op in ops if op not in latitude.EXACT]
    # Several steps may be fused into one that rounds less often.
    if len(rounding) > 1 or not latitude.IEEE.issuperset(rounding):
        return []
    (_, plain), *others = runs.items()
    zeros = latitude.SIGNED_ZERO.issuperset(ops)
    same = same_bits if zeros else lambda a, b: np.array_equal(numbers(a), numbers(b), equal_nan=True)
    return [
        f'changed by optimising: output {i} differs from that with skip="all" ({setting})'
        for setting, results in others
        for i, (a, b) in enumerate(zip(results, plain, strict=True))
        if not same(a, b)
    ]


def run_primir(case, skip, threads):
    return primir.compile(case.model, threads=threads, skip=skip).run(case.feed)


def doubt_about_reference(ordinary):
    """The reference must first give what ONNX Runtime gives for ordinary values."""
    try:
        theirs = runtime_session(ordinary.model).run(None, ordinary.feed)
    except Exception:
        return "no second opinion"
    return None if agrees(ordinary, theirs) else "the oracles disagree"


def agrees(case, theirs):
    try:
        ours = Reference(case.model).run(case.feed)
    except Exception:
        return False
    return all(
        (a.dtype, a.shape) == (b.dtype, b.shape)
        and np.allclose(a.astype(float), b.astype(float), rtol=2e-3, atol=2e-3, equal_nan=True)
        for a, b in zip(ours, theirs, strict=True)
    )


def judge_case(case, settings, run=run_primir):
    verdict, reference = Verdict(), Reference(case.model)
    try:
        expected = reference.run(case.feed)
    except (IndexError, ZeroDivisionError):
        return Verdict(collections.Counter(["set aside: no valid result"]))
    runs = {}
    for skip, threads in settings:
        setting = f"{'skip=all' if skip else 'optimised'}, threads={threads}"
        try:
            runs[setting] = run(case, skip, threads)
        except primir.Error as error:
            verdict.faults.append(f"refused: {error} ({setting})")
    if runs:
        with np.errstate(all="ignore"):
            verdict.faults += complaints(reference, case.feed, expected, runs) + differences(case, runs)
    verdict.counts.update({"cases judged": 1, "runs": len(runs), "elements": len(runs) * sum(y.size for y in expected)})
    verdict.counts.update({f"operator: {node.op_type}" for node in nodes_of(case.model.graph)})
    return verdict


def judge(source, seed, run=run_primir):
    ordinary, case = case_of(source, seed)
    # The fixed lists are vouched for once, by a test.
    if source in ("graphs", "recipes") and (reason := doubt_about_reference(ordinary)):
        return Verdict(collections.Counter([f"set aside: {reason}"]))
    # Threads share no loop over small tensors.
    large = max((x.size for x in arrays_of(case).values()), default=0) >= THREADED_SIZE
    counts = (1, 2, 3) if large else (1 + seed % 3,)
    verdict = judge_case(case, [(["all"], 1 + seed % 3), *(([], threads) for threads in counts)], run)
    verdict.faults = [f"{case.title}: {fault}" for fault in verdict.faults]
    return verdict
