"""Compiles a model and runs it. NumPy and the kernels are loaded on first use, so that checking never pays for them."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from primir._base import devices
from primir._base.errors import UsageError
from primir._base.report import Report, encodable
from primir._checking.reports import raise_if_faulty, report_of
from primir._checking.values import Values
from primir._driver.loading import Loaded, Model, load

if TYPE_CHECKING:
    from primir._driver.profile import Profile


@dataclass(frozen=True)
class MemoryUse:
    """Bytes at the sizes of the last run. Weights, inputs and outputs are not counted."""

    arena: int
    """The block that holds the intermediate tensors."""
    peak_live: int
    """The most of those tensors that is alive at once, which no arena can be smaller than."""
    scratch: int
    """The block that kernels share for their temporaries."""


class Executable:
    """A compiled model, for every input size that it accepts. `primir.compile` makes one."""

    report: Report
    """What checking the model found. Its `outputs` name the results of `run`."""

    def __init__(
        self, model: Loaded, *, threads: int | None, debug: bool, skip: Iterable[str] = (), device: str = "cpu"
    ) -> None:
        from primir import _runtime
        from primir._base.arrays import readable_container

        if threads is not None and not (hasattr(threads, "__index__") and 1 <= threads <= _runtime.MAX_THREADS):
            raise UsageError(f"the number of threads must be from 1 to {_runtime.MAX_THREADS}, not {threads!r}")
        raise_if_faulty(model.checked, model.advice)
        self._device = devices.opened(device)
        self.report = report_of(model.checked)
        self._weights = None if model.program is None else model.program.made_weights()
        self._readable = readable_container
        self._containers = {value.name: value.container for value in self.report.inputs}
        self._takes_only_tensors = not any(self._containers.values())
        self._are_viewable, self._quickly_borrowed = _runtime.are_viewable, _runtime.quickly_borrowed
        skipped = [encodable(str(name)) for name in ([skip] if isinstance(skip, str) else skip)]
        skipped = _runtime.pass_names() if skipped == ["all"] else skipped
        self._runner = _runtime.Runner(model.checked, threads or 0, debug, skipped, self._device)  # type: ignore[arg-type]

    def run(self, inputs: Mapping[str, object]) -> list[Any]:
        """Compute the outputs, as new arrays. Other Python threads run meanwhile.

        Args:
            inputs: For each input's name, a NumPy array or any tensor in main memory that supports DLPack. A
                C-contiguous one is not copied. A sequence is a list of arrays and an empty optional is None, as among
                the outputs.

        Raises:
            UsageError: An input is missing, or the model has none of that name.
            ShapeError, DTypeError: The model does not accept these inputs, or an index is out of range.
            AllocationError: Memory ran out.
        """
        return self._with_weights(self._runner.run, inputs)

    def profile(self, inputs: Mapping[str, object]) -> "Profile":
        """Run once, and time each step. The first run at any sizes is slower than the next."""
        from primir._driver.profile import Profile, ProfiledStep

        return Profile(tuple(ProfiledStep(*row) for row in self._with_weights(self._runner.profile, inputs)))

    def _with_weights(self, run: Callable[[dict[str, object]], list[Any]], inputs: Mapping[str, object]) -> list[Any]:
        arguments = self._arguments(inputs)
        if self._weights is None:
            return run(arguments)
        self._weights.before_run(bool(self._device))
        try:
            return run(arguments)
        finally:
            self._weights.after_run(bool(self._device))

    def _arguments(self, inputs: Mapping[str, object]) -> dict[str, object]:
        if self._weights and (replaced := self._weights.replaced()) is not None:
            raise UsageError(f"the parameter '{replaced.name}' has another shape or dtype now: compile the model again")
        if self._takes_only_tensors and self._are_viewable(inputs):
            return inputs  # type: ignore[return-value]
        if self._device and self._takes_only_tensors and (borrowed := self._quickly_borrowed(inputs)) is not None:
            return borrowed
        if not isinstance(inputs, Mapping) or not all(isinstance(name, str) for name in inputs):
            raise UsageError("the inputs must be a dict from names to arrays")
        return {encodable(name): self._argument(name, value) for name, value in inputs.items()}

    def _argument(self, name: str, value: object) -> object:
        container = self._containers.get(name)
        if self._device and container is None and devices.is_on_gpu(value):
            return devices.borrowed(name, value)
        return self._readable(name, value, container)

    def _upload(self, value: object) -> Any:
        """A copy on the GPU. If an input of a run lies there, so do the outputs."""
        return self._runner.upload(self._readable("array", value, None))

    @property
    def memory_use(self) -> MemoryUse:
        return MemoryUse(*self._runner.memory_use())


def compile(
    model: Model,
    *specs: object,
    dims: Mapping[str, int] | None = None,
    values: Values | None = None,
    threads: int | None = None,
    debug: bool = False,
    skip: Iterable[str] = (),
    device: str = "cpu",
) -> Executable:
    """Check a model, read its weights and make it ready to run.

    Args:
        model, specs, dims, values: As for `primir.check`. Weights in other files are found only if `model` is a
            path.
        threads: By default, one for each core.
        debug: Run every node as written, and raise if its real shape differs from the inferred one.
        skip: The names of optimisations to leave out, such as `["attention"]`, or `"all"`.
        device: Only `"cpu"` is supported.

    Raises:
        ShapeError, DTypeError: The model is at fault, or has an op without a kernel.
        FileError: The model or its weights cannot be read.
    """
    loaded = load(model, specs, dims, values=values, to_run=True)
    return Executable(loaded, threads=threads, debug=debug, skip=skip, device=device)
