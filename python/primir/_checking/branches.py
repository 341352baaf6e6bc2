"""Branches that the data chooses. What they require is no requirement of the model."""

from primir._base.checked import Checked
from primir._base.report import Report, Value
from primir._show.flow import flow_of


def flags_of(report: Report) -> list[Value]:
    """The inputs that are a single bool, such as a merged decoder's `use_cache_branch`."""
    return [value for value in report.inputs if value.dtype == "bool" and value.shape in ((), (1,))]


def note_on_branches(checked: Checked) -> str | None:
    flow = flow_of(checked)
    for step in flow.steps:
        if step.op == "If" and not flow.values[step.operands[0]].is_known:
            return f"the data chooses a branch of If '{step.where}', so what that requires is left out; see --value"
    return None
