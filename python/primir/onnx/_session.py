"""ONNX Runtime's `InferenceSession`."""

import os
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from primir._base.arrays import dtype_named
from primir._base.errors import DTypeError, Error, UsageError
from primir._base.report import Value
from primir._checking.description import Description, description_of
from primir._checking.files import load_onnx
from primir._driver.compile import Executable
from primir._driver.loading import Loaded
from primir._driver.simplify import Request, simplified
from primir.onnx._io_binding import IOBinding, OrtValue
from primir.onnx._metadata import ModelMetadata, NodeArg, metadata_of, node_arg
from primir.onnx._options import RunOptions, SessionOptions
from primir.onnx._providers import CPU, ProviderOptions, Providers, check_providers
from primir.onnx._session_profile import SessionProfile

__all__ = ["InferenceSession"]

_MAX_VARIANTS = 4


class TerminatedError(Error, RuntimeError):
    """A run's options asked it to end."""


def _end_if_asked(options: RunOptions | None) -> None:
    if options is not None and options.terminate:
        raise TerminatedError("the run was ended, since terminate is set in its options")


def _converted(value: Any, declared: Value | None) -> Any:
    """Lists take the input's dtype, and any object in a tensor of strings stands for its text."""
    value = value._held if isinstance(value, OrtValue) else value
    if declared is None or value is None:
        return value
    if held := declared.container:
        if held.kind == "sequence" and isinstance(value, list):
            return [_converted(item, held.element) for item in value]
        return _converted(value, held.element) if held.kind == "optional" else value
    if isinstance(value, list):
        try:
            value = np.array(value, object if declared.dtype == "string" else dtype_named(str(declared.dtype)))
        except (OverflowError, TypeError, ValueError) as error:
            raise DTypeError(f"the input {declared.name!r} cannot be read as {declared.dtype}: {error}") from error
    if declared.dtype == "string" and isinstance(value, np.ndarray) and value.dtype.kind == "O":
        texts = [item if isinstance(item, str | bytes) else str(item) for item in value.flat]
        return np.array(texts, object).reshape(value.shape)
    return value


def _labels_in(values: Sequence[Value]) -> set[str]:
    return {size for value in values for size in value.shape or () if isinstance(size, str)}


def _file_described(model: str | bytes) -> Description:
    try:
        return description_of(model)
    except Error:
        load_onnx(model)  # It knows better what to say about a file that is no model.
        raise


class InferenceSession:
    """An ONNX model, ready to run at any sizes. Threads may share it."""

    def __init__(
        self,
        path_or_bytes: str | bytes | os.PathLike[str],
        sess_options: SessionOptions | None = None,
        providers: Providers = None,
        provider_options: ProviderOptions = None,
        **_: object,
    ) -> None:
        """Check the model and read its weights.

        Raises:
            ShapeError, DTypeError: The model is at fault, or has an op without a kernel.
            FileError: The model or its weights cannot be read.
        """
        if not isinstance(path_or_bytes, str | bytes | os.PathLike):
            raise TypeError(f"a model is a path or its bytes, not {type(path_or_bytes).__name__}")
        if not isinstance(sess_options, SessionOptions | None):
            raise TypeError(f"the options must be a primir.onnx.SessionOptions, not {type(sess_options)}")
        self._options = options = sess_options or SessionOptions()
        self._check_providers(providers, provider_options)
        self._source = (
            path_or_bytes if isinstance(path_or_bytes, bytes) else os.path.join(os.getcwd(), os.fsdecode(path_or_bytes))
        )
        self._file = file = _file_described(self._source)
        labels = _labels_in(file.inputs)
        self._sizes = {name: size for name, size in options._sizes.items() if name in labels}
        self._threads = options.intra_op_num_threads if options.intra_op_num_threads > 0 else None
        self._executable = self._compiled([], self._sizes)
        self._variants: dict[frozenset[str], Executable] = {}
        self._profile = SessionProfile(options.profile_file_prefix) if options.enable_profiling else None

        report = self._executable.report
        self._types = {value.name: value for value in (*file.defaults, *report.inputs)}
        self._defaults = frozenset(value.name for value in file.defaults)
        self._positions = {value.name: i for i, value in enumerate(report.outputs)}
        self._takes_text = any(value.dtype == "string" for value in self._types.values())
        self._inputs = [self._input_arg(value) for value in file.inputs]
        self._outputs = [node_arg(*pair, labels) for pair in zip(file.outputs, report.outputs, strict=True)]
        if options.optimized_model_filepath:
            simplified(self._source, Request(dims=self._sizes)).save(options.optimized_model_filepath)

    def _input_arg(self, declared: Value) -> NodeArg:
        checked = self._types[declared.name]
        shape = declared.shape and tuple(self._sizes.get(str(size), size) for size in declared.shape)
        return node_arg(Value(declared.name, None, shape), Value("", checked.dtype, None, checked.container))

    def _compiled(self, specs: list[str], sizes: Mapping[str, int]) -> Executable:
        return Executable(Loaded(load_onnx(self._source, specs, sizes)), threads=self._threads, debug=False)

    def _check_providers(self, providers: Providers, options: ProviderOptions) -> None:
        may_fall_back = self._options._entries.get("session.disable_cpu_ep_fallback") != "1"
        check_providers(providers, options, may_fall_back=may_fall_back)

    def run(
        self, output_names: Sequence[str] | None, input_feed: Mapping[str, Any], run_options: RunOptions | None = None
    ) -> list[Any]:
        """Compute the outputs of these names, or with none all of them.

        Raises:
            UsageError: An input is missing, or the model has no input or output of a name.
            ShapeError, DTypeError: The model does not accept these inputs.
        """
        # Most calls pass arrays for the usual inputs, and small models would notice any more work on those.
        if run_options is None and self._profile is None and not self._takes_text and type(input_feed) is dict:
            for name, value in input_feed.items():
                if type(value) is not np.ndarray or name in self._defaults:
                    results = self._run(input_feed, None)
                    break
            else:
                results = self._executable.run(input_feed)
        else:
            results = self._run(input_feed, run_options)
        if not output_names:
            return results
        if isinstance(output_names, str):
            raise TypeError(f"the output names must be a list, such as [{output_names!r}]")
        try:
            return [results[self._positions[name]] for name in output_names]
        except KeyError as error:
            known = ", ".join(self._positions)
            raise UsageError(f"there is no output called {error}; the model's outputs are: {known}") from None

    def _run(self, given: Mapping[str, Any], options: RunOptions | None) -> list[Any]:
        if not isinstance(given, Mapping):
            raise UsageError("the inputs must be a dict from names to arrays")
        feed = {name: _converted(value, self._types.get(name)) for name, value in given.items()}
        feed = {name: value for name, value in feed.items() if value is not None or name not in self._types}
        overridden = self._defaults.intersection(feed)
        executable = self._variant(overridden) if overridden else self._executable
        _end_if_asked(options)
        results = executable.run(feed)
        _end_if_asked(options)
        if profile := self._profile:
            profile.record(executable, feed)
        return results

    def _variant(self, overridden: frozenset[str]) -> Executable:
        """The model with these initializers as inputs."""
        if (found := self._variants.get(overridden)) is not None:
            return found
        # Once any input has a type by name, equal labels must be equal sizes. So no size keeps its label.
        specs = []
        for value in (*self._file.inputs, *(value for value in self._file.defaults if value.name in overridden)):
            sizes = [self._sizes.get(str(size), size) for size in value.shape or ()]
            shape = ",".join(str(size) if isinstance(size, int) else "?" for size in sizes)
            specs += [f"{value.name}={value.dtype}[{'...' if value.shape is None else shape}]"] if value.dtype else []
        compiled = self._compiled(specs, {})
        self._variants = dict([*self._variants.items(), (overridden, compiled)][-_MAX_VARIANTS:])
        return compiled

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        callback: Callable[[list[Any], Any, str], object],
        user_data: Any,
        run_options: RunOptions | None = None,
    ) -> None:
        """Run on a new thread, which calls `callback(results, user_data, error)`. The error is a text, or empty."""
        feed = dict(input_feed)

        def work() -> None:
            try:
                results, problem = self.run(output_names, feed, run_options), ""
            except Exception as error:
                results, problem = [], str(error) or type(error).__name__
            callback(results, user_data, problem)

        threading.Thread(target=work).start()

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        return [*map(OrtValue, self.run(output_names, input_dict_ort_values, run_options))]

    def io_binding(self) -> IOBinding:
        return IOBinding(self)

    def run_with_iobinding(self, iobinding: IOBinding, run_options: RunOptions | None = None) -> None:
        if not iobinding._outputs:
            raise UsageError("no output is bound")
        iobinding._store(self.run([*iobinding._outputs], iobinding._inputs, run_options))

    def get_inputs(self) -> list[NodeArg]:
        return [*self._inputs]

    def get_outputs(self) -> list[NodeArg]:
        return [*self._outputs]

    def get_overridable_initializers(self) -> list[NodeArg]:
        """The inputs that have a default. The first run that feeds a new set of them compiles the model again."""
        return [*map(self._input_arg, self._file.defaults)]

    def get_modelmeta(self) -> ModelMetadata:
        return metadata_of(self._file)

    def get_session_options(self) -> SessionOptions:
        return self._options

    def get_providers(self) -> list[str]:
        return [CPU]

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {CPU: {}}

    def set_providers(self, providers: Providers = None, provider_options: ProviderOptions = None) -> None:
        self._check_providers(providers, provider_options)

    def enable_fallback(self) -> None:
        """There is no other provider to fall back from."""

    def disable_fallback(self) -> None:
        """There is no other provider to fall back from."""

    def get_profiling_start_time_ns(self) -> int:
        return self._profile.start_ns if self._profile else 0

    def end_profiling(self) -> str:
        """Write the profile, and give its path. That is empty unless the options enabled profiling."""
        profile, self._profile = self._profile, None
        return profile.write() if profile else ""
