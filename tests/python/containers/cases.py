"""Small models on sequences and optionals, with the types that the specification gives their outputs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tests.python.ops.formulas import evaluate
from tests.python.ops.models import branches, make_model
from tests.python.ops.oracles import runtime_session


@dataclass
class Case:
    body: str
    expected: str
    """The types of the outputs, where `unk` stands for any fresh symbol."""
    needs: str = "True"
    inputs: str = "float[n,3] x"

    @cached_property
    def model(self):
        return make_model(self.inputs, self.body)

    def feed(self, n):
        rng = np.random.default_rng(n)
        given = {
            "x": rng.normal(size=(n, 3)).astype(np.float32),
            "flag": np.array(n % 2 == 0),
            "i": np.array(n % 3 - 1),
            "sizes": np.array([n // 2, n - n // 2]),
            "s": [rng.normal(size=(k + 1, 3)).astype(np.float32) for k in range(n)],
            "o": rng.normal(size=(n, 3)).astype(np.float32) if n % 2 else None,
        }
        return {value.name: given[value.name] for value in self.model.graph.input}

    @cached_property
    def session(self):
        return runtime_session(self.model)

    def runs(self):
        """Each valid size with its inputs and ONNX Runtime's results, which cannot cut an empty tensor."""
        for n in range(1, 8):
            if evaluate(self.needs, {"n": n, "s_length": n}):
                yield n, self.feed(n), self.session.run(None, self.feed(n))


ROWS = "s = SplitToSequence<keepdims=0>(x)"
PAIRS = "s = SplitToSequence(x, 2)"
MIXED = "d = Concat<axis=0>(x, x); s = SequenceConstruct(x, d)"
FLAG = "float[n,3] x, bool flag"
INDEX = "float[n,3] x, int64 i"
SEQUENCE = "seq(float[h,3]) s"
OPTIONAL = "optional(float[n,3]) o"
ONE_OR_TWO = branches("r1 = SequenceConstruct(x)", "r0 = SequenceConstruct(x, x)")
LONGER = branches("r1 = SequenceConstruct(x)", "d = Concat<axis=0>(x, x); r0 = SequenceConstruct(d)")
NONE_OR_ROWS = branches("r1 = SequenceEmpty()", "r0 = SplitToSequence(x)")
MAYBE = branches("r1 = Optional(x)", "r0 = Optional<type=float[?,3]>()")
OR_ZEROS = branches("r1 = OptionalGetElement(o)", "r0 = Identity([[0.0, 0.0, 0.0]])")

CASES = [
    Case("y = SequenceEmpty<dtype=7>()", "sequence(0 of int64[...])"),
    Case(MIXED, "sequence(float32[n, 3], float32[2*n, 3])"),
    Case(f"{MIXED}; y = SequenceAt(s, -1)", "float32[2*n, 3]"),
    Case(f"{MIXED}; y = SequenceAt(s, i)", "float32[unk, 3]", inputs=INDEX),
    Case(f"{MIXED}; y = SequenceErase(s)", "sequence(float32[n, 3])"),
    Case(f"{MIXED}; y = SequenceErase(s, int32:0)", "sequence(float32[2*n, 3])"),
    Case(f"{MIXED}; y = SequenceErase(s, i)", "sequence(1 of float32[?, 3])", inputs=INDEX),
    Case(f"{MIXED}; y = SequenceInsert(s, 1.0, -1)", "sequence(float32[n, 3], float32[], float32[2*n, 3])"),
    Case(f"{MIXED}; t = SequenceInsert(s, x, i); y = ConcatFromSequence<axis=0>(t)", "float32[4*n, 3]", inputs=INDEX),
    Case(f"{MIXED}; t = Identity(s); y = ConcatFromSequence<axis=-2>(t)", "float32[3*n, 3]"),
    Case("s = SequenceConstruct(x, x); y = ConcatFromSequence<axis=-1, new_axis=1>(s)", "float32[n, 3, 2]"),
    Case(
        "e = SequenceEmpty(); a = SequenceInsert(e, x); b = SequenceInsert(a, x); c = SequenceInsert(a, 2.0)",
        "sequence(float32[n, 3], float32[n, 3]); sequence(float32[n, 3], float32[])",
    ),
    Case(
        "z = Shape(x); s = SplitToSequence(z); a = SequenceAt(s, 0); b = SequenceAt(s, 1); t = SequenceConstruct(b, a);"
        "w = ConcatFromSequence<axis=0>(t); y = Reshape(x, w)",
        "float32[3, n]",
        needs="n >= 1",
    ),
    Case(ROWS, "sequence(n of float32[3])"),
    Case("s = SplitToSequence<axis=-1>(x)", "sequence(float32[n, 1], float32[n, 1], float32[n, 1])"),
    Case("s = SplitToSequence<axis=1>(x, 2)", "sequence(float32[n, 2], float32[n, 1])"),
    Case("s = SplitToSequence<axis=1>(x, [1, 0, 2]); y = SequenceAt(s, 2)", "float32[n, 2]"),
    Case("s = SplitToSequence(x, [1, 2]); y = SequenceAt(s, 1)", "float32[2, 3]", needs="n == 3"),
    Case(
        "s = SplitToSequence(x, sizes); y = ConcatFromSequence<axis=0>(s)",
        "float32[n, 3]",
        inputs="float[n,3] x, int64[?] sizes",
    ),
    Case(f"{ROWS}; y = SequenceAt(s, 2)", "float32[3]", needs="n >= 3"),
    Case(f"{ROWS}; y = SequenceAt(s, -2)", "float32[3]", needs="n >= 2"),
    Case(f"{ROWS}; y = ConcatFromSequence<axis=1, new_axis=1>(s)", "float32[3, n]", needs="n >= 1"),
    Case(f"{ROWS}; t = SequenceErase(s); y = ConcatFromSequence<axis=0>(t)", "float32[3*n - 3]", needs="n >= 2"),
    Case(f"{ROWS}; k = SequenceLength(s); z = Unsqueeze(k, [0]); y = ConstantOfShape(z)", "float32[n]"),
    Case(PAIRS, "sequence((n + 1)//2 of float32[?, 3])"),
    Case(f"{PAIRS}; y = ConcatFromSequence<axis=0>(s)", "float32[n, 3]", needs="n >= 1"),
    Case(f"{PAIRS}; y = SequenceAt(s, 1)", "float32[min(n - 2, 2), 3]", needs="n >= 3"),
    Case(f"{PAIRS}; y = SequenceAt(s, -1)", None, needs="n >= 1"),
    Case(f"{PAIRS}; t = SequenceErase(s, 0); y = SequenceAt(t, 0)", None, needs="n >= 3"),
    Case(f"{PAIRS}; y = ConcatFromSequence<axis=1>(s)", None, needs="n == 1 or (n >= 2 and n % 2 == 0)"),
    Case(f"{PAIRS}; t = SequenceInsert(s, x, 0); y = ConcatFromSequence<axis=0>(t)", "float32[2*n, 3]"),
    Case(f"y = If{ONE_OR_TWO}(flag)", "sequence(unk of float32[n, 3])", inputs=FLAG),
    Case(f"y = If{LONGER}(flag)", "sequence(float32[unk, 3])", inputs=FLAG),
    Case(f"y = If{NONE_OR_ROWS}(flag)", "sequence(unk of float32[1, 3])", inputs=FLAG),
    Case("y = Identity(s)", "sequence(s_length of float32[?, 3])", inputs=SEQUENCE),
    Case("y = ConcatFromSequence<axis=0>(s)", "float32[unk, 3]", needs="s_length >= 1", inputs=SEQUENCE),
    Case(
        "a = SequenceAt(s, 0); b = SequenceAt(s, 1); y = Concat<axis=0>(a, b)",
        "float32[unk + unk, 3]",
        needs="s_length >= 2",
        inputs=SEQUENCE,
    ),
    Case("y = Optional(x)", "optional(float32[n, 3])"),
    Case(f"{ROWS}; p = Optional(s); y = OptionalGetElement(p)", "sequence(n of float32[3])"),
    Case("p = Optional<type=seq(int64[2])>(); y = OptionalHasElement(p); z = OptionalHasElement(x)", "bool[]; bool[]"),
    Case(f"y = If{MAYBE}(flag)", "optional(float32[n, 3])", inputs=FLAG),
    Case("y = Identity(o)", "optional(float32[n, 3])", inputs=OPTIONAL),
    Case(f"has = OptionalHasElement(o); y = If{OR_ZEROS}(has)", "float32[unk, 3]", inputs=OPTIONAL),
]
