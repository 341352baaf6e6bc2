"""The other tests are only as strict as their judge."""

import pytest

from benchmarks.corpus import evaluate
from tests.python.formats.scoring import Run


@pytest.mark.parametrize(
    ("stated", "verdict"),
    [
        (("float32", ["n", "(n + 3)//2"]), "exact"),
        (("float32", ["n", "unk0"]), "lost"),
        (("float32", ["n", None]), "lost"),
        (("float32", None), "unranked"),
        (None, "untyped"),
        (("float16", [5, 4]), "wrong"),
        (("float32", [5]), "wrong"),
        (("float32", ["n", "n"]), "wrong"),
        (("float32", ["unk0", "unk0"]), "wrong"),
        (("float32", ["unk0", "unk0 + 1"]), "wrong"),
    ],
)
def test_verdicts(stated, verdict):
    assert Run({"n": 5}).judge(stated, "float32", [5, 4]) == verdict


@pytest.mark.parametrize("formula", ["n/2", "n**2", "ceil(n)", "1.5", "n.real", "n +"])
def test_formulas_outside_the_promised_syntax_are_refused(formula):
    with pytest.raises(SyntaxError):
        evaluate(formula, {"n": 4})
