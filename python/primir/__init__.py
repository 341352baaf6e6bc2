"""A type checker for tensor programs: exact symbolic shapes, the sizes a model accepts, and where it is at fault."""

from primir import onnx
from primir._check import check
from primir._errors import DTypeError, Error, FileError, ModelError, ShapeError, UsageError
from primir._report import Coverage, Diagnostic, Report, Requirement, Value

__all__ = [
    "Coverage",
    "DTypeError",
    "Diagnostic",
    "Error",
    "FileError",
    "ModelError",
    "Report",
    "Requirement",
    "ShapeError",
    "UsageError",
    "Value",
    "check",
    "onnx",
]
