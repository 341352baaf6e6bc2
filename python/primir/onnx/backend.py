"""ONNX's standard backend interface. This module is the backend, as `onnx.backend.base.Backend` describes one."""

from collections import namedtuple
from collections.abc import Mapping, Sequence
from typing import Any

from primir._base.errors import Error, UsageError
from primir._driver.compile import Executable, compile
from primir._driver.loading import Model

__all__ = ["BackendRep", "is_compatible", "prepare", "run_model", "run_node", "supports_device"]

SEQUENCE_OPERATORS = {"ConcatFromSequence", "SequenceAt", "SequenceErase", "SequenceInsert", "SequenceLength"}


class BackendRep:
    """A model that is ready to run."""

    def __init__(self, executable: Executable) -> None:
        self._executable = executable
        names = [output.name for output in executable.report.outputs]

        class Outputs(namedtuple("Outputs", names, rename=True)):  # type: ignore[misc]
            def __getitem__(self, key: Any) -> Any:
                return super().__getitem__(names.index(key) if isinstance(key, str) else key)

        self._outputs = Outputs

    def run(self, inputs: object, **_: object) -> tuple[Any, ...]:
        """The outputs, by position or by name. The inputs are a dict, a list in the model's order, or a lone array."""
        if not isinstance(inputs, Mapping):
            names = [value.name for value in self._executable.report.inputs]
            arrays = inputs if isinstance(inputs, list | tuple) else [inputs]
            if len(arrays) != len(names):
                raise UsageError(f"the model takes the inputs {names}, but gets {len(arrays)}")
            inputs = dict(zip(names, arrays, strict=True))
        return self._outputs(*self._executable.run(inputs))


def supports_device(device: str) -> bool:
    return device.partition(":")[0] == "CPU"


def prepare(model: Model, device: str = "CPU", *, threads: int | None = None, **_: object) -> BackendRep:
    if not supports_device(device):
        raise UsageError(f"primir runs on the CPU, not on {device!r}")
    return BackendRep(compile(model, threads=threads))


def is_compatible(model: Model, device: str = "CPU", **_: object) -> bool:
    """Whether `prepare` would succeed."""
    try:
        prepare(model, device)
    except Error:
        return False
    return True


def run_model(model: Model, inputs: object, device: str = "CPU", **_: object) -> tuple[Any, ...]:
    return prepare(model, device).run(inputs)


def takes_sequence(node: Any, name: str) -> bool:
    """Whether a list for this input is a sequence, and not the rows of a tensor."""
    return name == node.input[0] and node.op_type in SEQUENCE_OPERATORS


def run_node(
    node: Any,
    inputs: Sequence[Any] | Mapping[str, Any],
    device: str = "CPU",
    outputs_info: object = None,
    *,
    opset_version: int | None = None,
    **_: object,
) -> tuple[Any, ...]:
    """Run one `onnx.NodeProto` on an array for each input, in order or by name. By default the opset is the newest."""
    from onnx import defs, helper  # Whoever has a node has the onnx package.

    from primir._base.arrays import readable

    names = [name for name in node.input if name]
    if isinstance(inputs, Mapping):
        if inputs.keys() != set(names):
            raise UsageError(f"the node takes the inputs {names}, but gets {list(inputs)}")
        inputs = [inputs[name] for name in names]
    if len(inputs) != len(names):
        raise UsageError(f"the node takes the inputs {names}, but gets {len(inputs)}")
    feed: dict[str, Any] = {}
    declared = {}
    for name, value in zip(names, inputs, strict=True):
        if isinstance(value, list) and takes_sequence(node, name) and value:
            feed[name] = [readable(name, item) for item in value]
            dtype = helper.np_dtype_to_tensor_dtype(feed[name][0].dtype)
            declared[name] = helper.make_tensor_sequence_value_info(name, dtype, None)
        else:
            feed[name] = array = readable(name, value)
            declared[name] = helper.make_tensor_value_info(
                name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape
            )
    graph = helper.make_graph(
        [node],
        "node",
        list(declared.values()),
        [helper.make_empty_tensor_value_info(name) for name in node.output if name],
    )
    opset = helper.make_opsetid("", opset_version or defs.onnx_opset_version())
    return run_model(helper.make_model(graph, opset_imports=[opset]), feed, device)
