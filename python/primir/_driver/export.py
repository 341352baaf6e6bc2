"""Writes a checked model to a file that other tools load."""

import os
import warnings
from collections.abc import Mapping
from typing import Any

from primir import _native
from primir._base.errors import FileError, UsageError, refuse_encryption
from primir._checking.reports import raise_if_faulty
from primir._checking.values import Values
from primir._driver.loading import Loaded, Model, load

FORMATS = {".mindir": "MINDIR", ".onnx": "ONNX"}


def is_onnx(path: str) -> bool:
    """An ONNX file has no training mode, so a cell is exported as it runs for inference."""
    return FORMATS.get(os.path.splitext(path)[1].lower()) == "ONNX"


def write(model: Loaded, path: str, opset: int | None, external_weights: bool) -> list[str]:
    """In the format of the path's suffix. Gives the warnings."""
    from primir._base.progress import progress_bar

    file_format = FORMATS.get(os.path.splitext(path)[1].lower())
    if file_format is None:
        raise UsageError(f"the name of the output must end in .mindir or .onnx, but is {path!r}")
    if opset is not None and file_format != "ONNX":
        raise UsageError("only an ONNX file has an opset")
    if opset is not None and not 0 < opset < 2**31:
        raise UsageError(f"there is no opset {opset}")
    raise_if_faulty(model.checked, model.advice)
    if model.program:
        model.program.made_weights()
    try:
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    except OSError as error:
        raise FileError(f"cannot write {path!r}: {error.strerror}") from None
    checked: Any = model.checked
    with progress_bar(os.path.basename(path)) as progress:
        if file_format == "MINDIR":
            return [message for _, message, _, _ in _native.save_mindir(checked, path, external_weights, progress)]
        if isinstance(checked, _native.OnnxModel):
            checked.save(path, opset, external_weights, progress)
            return []
        options = {} if opset is None else {"opset": opset}
        _native.save_onnx(checked, path, **options, external_weights=external_weights, progress=progress)
        return []


def export(
    net: Model,
    *inputs: object,
    file_name: str | os.PathLike[str],
    file_format: str | None = None,
    dims: Mapping[str, int] | None = None,
    values: Values | None = None,
    opset: int | None = None,
    external_weights: bool = False,
    enc_key: bytes | None = None,
) -> None:
    """Checks a model and writes it with its weights. Sizes that are symbolic stay so.

    An ONNX file gets a cell as it runs for inference, whatever its mode. Missing folders are made. If it fails, an
    earlier export of the same name is left as it was.

    Args:
        net, inputs, dims, values: As for `primir.check`. Where `set_inputs` has declared the inputs, samples change
            nothing.
        file_format: "MINDIR" or "ONNX", whose suffix is added if `file_name` lacks it. By default the suffix decides.
        opset: Of an ONNX file, from 17 on. By default an ONNX model keeps its own, and any other gets 18.
        external_weights: Puts the weights in a file beside the model's, as happens anyway past 2 GB.
    """
    refuse_encryption(enc_key)
    path = os.fspath(file_name)
    if file_format is not None:
        suffix = next((suffix for suffix, name in FORMATS.items() if name == file_format.upper()), None)
        if suffix is None:
            raise UsageError(f"file_format must be 'MINDIR' or 'ONNX', not {file_format!r}")
        path = path if path.lower().endswith(suffix) else path + suffix
    are_samples = all(hasattr(x, "_is_placeholder") and not x._is_placeholder() for x in inputs)
    specs = () if are_samples and getattr(net, "_declared_inputs", None) else inputs
    model = load(net, specs, dims, values=values, for_inference=is_onnx(path), to_export=True)
    for warning in write(model, path, opset, external_weights):
        warnings.warn(warning, stacklevel=2)
