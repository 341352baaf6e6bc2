"""A checked model as steps and the values that they pass on."""

import math
import re
from typing import Literal, NamedTuple

from primir import _native
from primir._base.checked import Checked
from primir._native import MindirModel, OnnxModel, TracedModel

_MAX_LITERAL_ELEMENTS = 64


class FlowValue(NamedTuple):
    kind: Literal["input", "weight", "constant", "result"]
    name: str
    dtype: str
    """The whole type, of a value that is no tensor."""
    shape: tuple[str, ...] | None
    bits: int | None
    """Of one element. None if the value's memory is unknown."""
    is_known: bool
    """Whether the checker follows its elements, as for a list of sizes."""
    last_step: int

    @property
    def parameters(self) -> int:
        """Lists of sizes do not count, nor do the small constants that stand for numbers in a program."""
        if self.kind in ("input", "result") or self.shape is None or self.dtype == "int64":
            return 0
        count = math.prod(int(size) if size.isdecimal() else 0 for size in self.shape)
        return count if self.kind == "weight" or count > _MAX_LITERAL_ELEMENTS else 0


class Step(NamedTuple):
    op: str
    name: str
    where: str
    operands: list[int]
    results: list[int]
    flops: str | None
    inner_places: list[str]
    """The `where` of each node of its sub-graphs."""


class Flow(NamedTuple):
    values: list[FlowValue]
    steps: list[Step]
    outputs: list[int]
    is_traced: bool
    """Whether each step is named by the dotted path of the cell that made it."""
    modules: dict[str, str]
    """The dotted path of the module that made each step, by its `where`, if the file says."""


def _modules(model: OnnxModel) -> dict[str, str]:
    """A real list begins with the model's empty path, and ends with the innermost module and then the op."""
    lists = {where: re.findall(r"'([^']*)'", text) for where, text in _native.module_scopes(model).items()}
    return {where: names[-2] for where, names in lists.items() if len(names) > 1 and not names[0]}


def flow_of(checked: Checked) -> Flow:
    """A Python model that failed ends with a step for its fault."""
    if isinstance(checked, OnnxModel | MindirModel | TracedModel):
        values, steps, outputs = _native.flow_of(checked.as_graph())
    else:
        (values, steps), outputs = checked.flow_to_fault(), []  # type: ignore[attr-defined]
    made = list(map(Step._make, steps))
    is_traced = not isinstance(checked, OnnxModel) and not any("/" in step.name for step in made)
    modules = _modules(checked) if isinstance(checked, OnnxModel) else {}
    return Flow(list(map(FlowValue._make, values)), made, outputs, is_traced, modules)
