"""A type checker and ahead-of-time compiler for tensor programs, with exact symbolic shapes."""

from primir import onnx
from primir._check import check
from primir._compile import Executable, MemoryUse, compile
from primir._errors import AllocationError, DTypeError, Error, FileError, ModelError, ShapeError, UsageError
from primir._report import Coverage, Diagnostic, Report, Requirement, Value

__all__ = [
    "AllocationError",
    "Coverage",
    "DTypeError",
    "Diagnostic",
    "Error",
    "Executable",
    "FileError",
    "MemoryUse",
    "ModelError",
    "Report",
    "Requirement",
    "ShapeError",
    "UsageError",
    "Value",
    "check",
    "compile",
    "onnx",
]
