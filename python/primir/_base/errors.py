"""The exceptions that primir raises."""

from primir._base.report import Report


class Error(Exception):
    """Base of all of primir's exceptions."""


class ModelError(Error):
    """The model is at fault, or cannot take its inputs. With several errors, the class follows the first."""

    report: Report | None = None
    """All that the check found, if the error comes from checking a whole model."""


class ShapeError(ModelError, ValueError):
    """A fault in a model's shapes, attributes or structure."""


class IndexingError(ModelError, IndexError):
    """An index that does not fit its tensor. As in MindSpore, it is no ValueError."""


class ShapeIndexingError(IndexingError, ShapeError):
    """The same as a fault of a whole model, or of a function of the API."""


class GatheringError(ModelError, RuntimeError):
    """A tensor of indices that are out of range, or a slice of floats. As in MindSpore, it is no IndexError."""


class DTypeError(ModelError, TypeError):
    """A fault in a model's dtypes."""


class TraceError(ModelError, ValueError):
    """Python code that needs a value which is known only when the model runs, or that cannot become a graph."""


class UnsupportedError(ModelError, NotImplementedError, ValueError):
    """A model computes with a part of MindSpore that primir lacks."""


class CheckpointError(ModelError, RuntimeError, ValueError):
    """Saved parameters whose shapes or dtypes are not those of the model."""


class FileError(Error, OSError, ValueError):
    """A file that cannot be read or written, or data that is no model."""


class AllocationError(Error, MemoryError):
    """Memory for a tensor cannot be had."""


class UsageError(Error, ValueError):
    """An argument that is malformed, or names an input or a size that the model does not have."""


def refuse_encryption(key: object) -> None:
    if key is not None:
        raise UnsupportedError("primir neither writes nor reads encrypted files")
