"""The exceptions that primir raises."""

from primir._report import Report


class Error(Exception):
    """Base of all of primir's exceptions."""


class ModelError(Error):
    """The model is at fault. The message lists every error, and the class follows the first."""

    report: Report | None = None
    """All that the check found, if the error comes from checking a whole model."""


class ShapeError(ModelError, ValueError):
    """A fault in a model's shapes, attributes or structure."""


class DTypeError(ModelError, TypeError):
    """A fault in a model's dtypes."""


class FileError(Error, OSError, ValueError):
    """A file that cannot be read or written, or data that is no model."""


class UsageError(Error, ValueError):
    """An argument that is malformed, or names an input or a size that the model does not have."""
