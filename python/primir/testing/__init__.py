"""Assertions about models, for pytest or any other test runner."""

from collections.abc import Mapping, Sequence

from primir._base.report import Report
from primir._checking.signature import Signature, Types
from primir._checking.values import Values
from primir._driver.check import check
from primir._driver.loading import Model

__all__ = ["assert_signature"]


def assert_signature(
    model: Model,
    *specs: object,
    inputs: Types | None = None,
    outputs: Types | None = None,
    requires: str | Sequence[str] | None = None,
    unchecked: int = 0,
    dims: Mapping[str, int] | None = None,
    values: Values | None = None,
) -> Report:
    """Check a model, and compare its types and requirements with those stated. What is left out is not compared.

    `model`, `specs`, `dims` and `values` are those of `primir.check`, whose report this returns.

    Args:
        inputs: The types of all inputs: one such as `"f32[batch,3]"`, a list in order, or a dict by name. A size of
            `?` matches any size, and `*` in a name any text.
        outputs: The same for the outputs.
        requires: All conditions on the input sizes, such as `["seq <= 512"]`, in any equivalent form.
        unchecked: How many values may be left unchecked, such as the results of an unknown operator.

    Raises:
        AssertionError: The model is faulty, or not as stated. The message lists every difference.
        FileError: The file cannot be read, or is no model.
        UsageError: A type or a condition is malformed.
    """
    __tracebackhide__ = True  # pytest then shows the caller's line.
    signature = Signature(inputs, outputs, requires, unchecked)
    report = check(model, *specs, dims=dims, values=values, raise_on_error=False)
    if complaints := signature.complaints(report):
        raise AssertionError("\n".join([f"the model is {'not as stated' if report.ok else 'faulty'}", *complaints]))
    return report
