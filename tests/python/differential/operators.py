"""What the specification says of an operator at an opset, and whether ONNX Runtime can run it."""

import collections
import functools
from dataclasses import dataclass

import onnx.defs
from onnxruntime.capi import onnxruntime_pybind11_state as runtime

OPEN_ENDED = 2**31 - 1
KERNELS = collections.defaultdict(list)
for kernel in runtime.get_all_opkernel_def():
    if kernel.provider == "CPUExecutionProvider":
        KERNELS[kernel.domain, kernel.op_name].append(kernel)
CONTRIBUTED = {schema.name: schema for schema in runtime.get_all_operator_schema() if schema.domain == "com.microsoft"}


@dataclass(frozen=True)
class Operator:
    inputs: dict[str, int]
    """The position of each, by its name in lower case."""
    variables: tuple[str, ...]
    """The type of each input, such as `T`."""
    allowed: tuple[frozenset[str], ...]
    """The dtypes that each input may have."""
    runnable: frozenset[str] | None
    """The dtypes of the first input that ONNX Runtime has a kernel for. None stands for all."""
    attributes: frozenset[str]
    required_attributes: tuple[str, ...]
    min_inputs: int
    max_inputs: int
    max_outputs: int


def tensor_dtypes(types):
    return frozenset(text[len("tensor(") : -1] for text in types if text.startswith("tensor("))


def serves(kernel, version):
    first, last = kernel.version_range
    return first == version or first < version <= last < OPEN_ENDED


def schema_of(domain, name, opset):
    if domain == "com.microsoft":
        return CONTRIBUTED[name]
    version = 1 if domain else opset
    return onnx.defs.get_schema(name, version, domain) if onnx.defs.has(name, version, domain) else None


def has_body(schema, opset):
    versions = schema.function_opset_versions + schema.context_dependent_function_opset_versions
    return any(version <= opset for version in versions)


@functools.cache
def operator_at(op, opset):
    """None if the opset lacks the operator, or ONNX Runtime does. `op` starts with its domain, if it has one."""
    domain, _, name = op.rpartition(".")
    schema = schema_of(domain, name, opset)
    if schema is None or schema.deprecated:
        return None
    kernels = [kernel for kernel in KERNELS[domain, name] if serves(kernel, schema.since_version)]
    if not (kernels or has_body(schema, opset)):
        return None
    variables = tuple(getattr(formal, "type_str", None) or formal.typeStr for formal in schema.inputs)
    allowed = tuple(tensor_dtypes(formal.types) for formal in schema.inputs)
    runnable = None
    if allowed and allowed[0]:
        variable = variables[0]
        typed = [tensor_dtypes(k.type_constraints[variable]) for k in kernels if variable in k.type_constraints]
        runnable = allowed[0] & frozenset().union(*typed) if typed else allowed[0]
        if not kernels and "float" in runnable:
            runnable = frozenset({"float"})
    return Operator(
        inputs={formal.name.lower(): position for position, formal in enumerate(schema.inputs)},
        variables=variables,
        allowed=allowed,
        runnable=runnable,
        attributes=frozenset(schema.attributes),
        required_attributes=tuple(sorted(name for name, each in schema.attributes.items() if each.required)),
        min_inputs=schema.min_input,
        max_inputs=schema.max_input,
        max_outputs=schema.max_output,
    )
