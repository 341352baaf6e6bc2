"""The exit status."""

import sys

from primir._base.errors import AllocationError, Error, ModelError
from primir._base.report import Report, printable

FINE, MODEL_AT_FAULT, BAD_USAGE = 0, 1, 2


def status_of(report: Report) -> int:
    return FINE if report.ok else MODEL_AT_FAULT


def complain(error: Error, about: str = "") -> int:
    """Gives the exit status."""
    sys.stdout.flush()
    print("primir:", "\n        ".join(map(printable, f"{about}{error}".split("\n"))), file=sys.stderr)
    return MODEL_AT_FAULT if isinstance(error, ModelError | AllocationError) else BAD_USAGE
