"""Saves a model's parameters, and loads them into one."""

import os
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from primir._base.errors import CheckpointError, DTypeError, UnsupportedError, UsageError, refuse_encryption
from primir._tensors.parameter import Parameter
from primir._tensors.tensor import Tensor
from primir.nn.cell import Cell

Path = str | os.PathLike[str]
_FORMATS = ("ckpt", "safetensors")


def _format_of(path: str, given: str, key: object) -> str:
    if given not in _FORMATS:
        raise UsageError(f"the format must be 'ckpt' or 'safetensors', not {given!r}")
    refuse_encryption(key)
    return next((name for name in _FORMATS if path.endswith(f".{name}")), given)


def _named_values(save_obj: object) -> list[tuple[str, Any]]:
    if isinstance(save_obj, Cell):
        save_obj._check_names()
        return [(parameter.name, parameter) for parameter in save_obj.get_parameters()]
    if isinstance(save_obj, Mapping):
        return list(save_obj.items())
    if isinstance(save_obj, list | tuple):
        if all(isinstance(item, Parameter) for item in save_obj):
            return [(item.name, item) for item in save_obj]
        if all(isinstance(item, Mapping) and {"name", "data"} <= item.keys() for item in save_obj):
            return [(item["name"], item["data"]) for item in save_obj]
    raise UsageError("a checkpoint is made of a Cell, a dict, Parameters, or dicts with the keys 'name' and 'data'")


def save_checkpoint(
    save_obj: Cell | Mapping[str, object] | Sequence[object],
    ckpt_file_name: Path,
    integrated_save: bool = True,
    async_save: bool = False,
    append_dict: Mapping[str, object] | None = None,
    enc_key: bytes | None = None,
    enc_mode: str = "AES-GCM",
    choice_func: Callable[[str], bool] | None = None,
    crc_check: bool = False,
    format: str = "ckpt",
    *,
    remove_redundancy: bool | None = None,
    incremental: bool = False,
    global_step_num: int | None = None,
) -> None:
    """Writes parameters under their names. The file is whole when this returns, or an earlier one is untouched.

    Args:
        ckpt_file_name: The suffix `.ckpt` or `.safetensors` decides the format. Without one, that of `format` is added.
        append_dict: Numbers, tensors and texts to store beside the parameters.
        choice_func: Says by its name whether a parameter is saved.
        crc_check: Stores a checksum.
        remove_redundancy, incremental, global_step_num: MindSpore's settings, which change nothing on one device.
    """
    from primir.nn._saving import checkpoint_files

    path = os.fspath(ckpt_file_name)
    format = _format_of(path, format, enc_key)
    path = f"{path.removesuffix(f'.{format}')}.{format}"
    named = [(name, value) for name, value in _named_values(save_obj) if choice_func is None or choice_func(name)]
    named += (append_dict or {}).items()
    for name, count in Counter(name for name, _ in named).items():
        if not isinstance(name, str) or count > 1:
            raise UsageError(f"each value of a checkpoint needs a string of its own as its name, but one has {name!r}")
    if not named:
        raise UsageError("there is nothing to save")
    values = {name: value if isinstance(value, Tensor | str) else Tensor(value) for name, value in named}
    (checkpoint_files.write_ckpt if format == "ckpt" else checkpoint_files.write_safetensors)(path, values, crc_check)


def load_checkpoint(
    ckpt_file_name: Path,
    net: Cell | None = None,
    strict_load: bool = False,
    filter_prefix: str | Sequence[str] | None = None,
    dec_key: bytes | None = None,
    dec_mode: str = "AES-GCM",
    specify_prefix: str | Sequence[str] | None = None,
    choice_func: Callable[[str], bool] | None = None,
    crc_check: bool = False,
    remove_redundancy: bool = False,
    format: str = "ckpt",
) -> dict[str, Any]:
    """The parameters and texts of a `.ckpt` or `.safetensors` file, by name. The file is not needed afterwards.

    Args:
        net: A cell to load them into, by `load_param_into_net`.
        filter_prefix, specify_prefix, choice_func: Leave out names that start so, keep only such, or choose by name.
        crc_check: Verifies the checksum, if the file has one.

    Raises:
        UsageError: The filters leave nothing.
    """
    from primir.nn._saving import checkpoint_files

    def starts(name: str, prefixes: str | Sequence[str]) -> bool:
        return name.startswith(prefixes if isinstance(prefixes, str) else tuple(prefixes))

    def is_chosen(name: str) -> bool:
        by_prefix = not starts(name, filter_prefix or ()) and starts(name, specify_prefix or "")
        return by_prefix and (choice_func is None or choice_func(name))

    path = os.fspath(ckpt_file_name)
    is_ckpt = _format_of(path, format, dec_key) == "ckpt"
    read = checkpoint_files.read_ckpt if is_ckpt else checkpoint_files.read_safetensors
    chosen = dict(read(path, is_chosen, crc_check))
    if not chosen:
        filtered = filter_prefix or specify_prefix or choice_func
        raise UsageError(f"{path!r} holds no value{' that passes the filters' if filtered else ''}")
    if net is not None:
        _load_and_report(net, chosen, strict_load, remove_redundancy)
    return chosen


def _sources(names: list[str], values: Mapping[str, object], strict: bool) -> dict[str, str]:
    """For each name that can be loaded, that of its value. A wrapper that was saved has put a prefix before those."""
    found = {name: name for name in names if name in values}
    missing = set(names) - found.keys()
    spare = [] if strict or not missing else [key for key in values if key not in found]
    prefixes = Counter(
        key[: i + 1] for key in spare for i, letter in enumerate(key) if letter == "." and key[i + 1 :] in missing
    )
    # An optimizer's state has the weights' names behind a longer prefix.
    for prefix in sorted(prefixes, key=lambda prefix: (-prefixes[prefix], len(prefix))):
        found |= {name: prefix + name for name in missing - found.keys() if prefix + name in values}
    return found


def load_into(
    parameters: Iterable[Parameter], values: Mapping[str, object], strict: bool, *, empties: bool = False
) -> tuple[list[str], list[str]]:
    """Changes none of the parameters unless all that are found fit.

    With `empties` it lets go of each value once that is copied, so that a file's values are not held twice.
    """
    parameters = list(parameters)
    sources = _sources([parameter.name for parameter in parameters], values, strict)
    pairs: list[tuple[Parameter, Any]] = [(x, values[sources[x.name]]) for x in parameters if x.name in sources]

    def fits(parameter: Parameter, value: object) -> bool:
        if not isinstance(value, Tensor):
            return False
        # Old converters store a vector as [1, n, 1, 1] or the like, and a scalar as [1].
        padded = parameter.ndim <= 1 < value.ndim + (parameter.ndim == 0) and max(value.shape) == value.size
        starts_alike = value.shape[: parameter.ndim] == parameter.shape
        same_shape = value.size == parameter.size and (
            padded or (starts_alike and set(value.shape[parameter.ndim :]) <= {1})
        )
        return same_shape and (
            value.dtype is parameter.dtype or (not strict and value.dtype.kind == parameter.dtype.kind)
        )

    def misfit(parameter: Parameter, value: object) -> str:
        found = value._type_text() if isinstance(value, Tensor) else "no tensor"
        return f"{parameter.name}: {parameter._type_text()} in the model, {found} in the checkpoint"

    misfits = [misfit(*pair) for pair in pairs if not fits(*pair)]
    if misfits:
        raise CheckpointError("\n".join(["the checkpoint does not fit the model", *misfits]))
    used = set(sources.values())
    unused = [name for name in values if name not in used]
    if empties and isinstance(values, dict):
        values.clear()
    while pairs:
        parameter, value = pairs.pop()
        parameter._leave_views()
        parameter._store(value._values().reshape(parameter.shape))
    return [x.name for x in parameters if x.name not in sources], unused


def _load_and_report(
    net: Cell, values: Mapping[str, object], strict: bool, remove_redundancy: bool
) -> tuple[list[str], list[str]]:
    if not isinstance(net, Cell) or not isinstance(values, Mapping):
        raise DTypeError("load_param_into_net takes a Cell, and a dict such as load_checkpoint gives")
    if remove_redundancy:
        raise UnsupportedError("remove_redundancy fetches parameters from other devices, and primir runs on one")
    net._check_names()
    missing, unused = load_into(net.get_parameters(), values, strict)
    if missing:
        warnings.warn(
            f"the checkpoint has no value for these parameters of the net: {', '.join(missing)}", stacklevel=3
        )
    return missing, unused


def load_param_into_net(
    net: Cell, parameter_dict: Mapping[str, object], strict_load: bool = False, remove_redundancy: bool = False
) -> tuple[list[str], list[str]]:
    """Gives the parameters of `net` the values of the same names.

    Args:
        strict_load: If false, floats and integers of another width are converted, and a name may have a prefix.

    Returns:
        The names in `net` that got no value, which a warning lists too, and the unused ones in `parameter_dict`.

    Raises:
        CheckpointError: Lists each value whose shape or dtype does not fit. No parameter has changed then.
    """
    return _load_and_report(net, parameter_dict, strict_load, remove_redundancy)
