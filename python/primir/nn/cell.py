"""The base of all layers and models."""

from collections import OrderedDict
from collections.abc import Callable, Iterator
from typing import Any, Self

from primir._base.dtype import Type, pytype_to_dtype
from primir._base.errors import DTypeError, Error, TraceError, UsageError
from primir._jit.compiled import CompiledCalls
from primir._jit.kept_calls import KeptCall
from primir._jit.recomputation import Recomputation
from primir._tensors.frontend import locate
from primir._tensors.layer_call import CalledLayer
from primir._tensors.modes import compiles_by_default, modes
from primir._tensors.parameter import UNNAMED, Parameter, ParameterTuple
from primir._tensors.tensor import Tensor
from primir._tracing.calls import prepared
from primir._tracing.frames import calling_site, declare
from primir._tracing.trace import current
from primir.nn._buffers import WithBuffers

declare(__file__, "machinery")


class HookHandle:
    """Takes a hook off its cell again."""

    def __init__(self, cell: "Cell", hooks: list[Any], hook: object) -> None:
        self._cell, self._hooks, self._hook = cell, hooks, hook

    def remove(self) -> None:
        if self._hook in self._hooks:
            self._hooks.remove(self._hook)
            self._cell._touch()


class Cell(CalledLayer, WithBuffers):
    """A layer or a model. A subclass assigns its parameters and inner cells to attributes, and defines `construct`.

    Args:
        auto_prefix: Whether the parameters of inner cells are renamed to their paths, such as `block.bn.gamma`.
        flags: Attributes to set, as by `add_flags`.
    """

    _params: dict[str, Parameter | None]
    _cells: "dict[str, Cell | None]"
    _declared_inputs: tuple[tuple[object, ...], dict[str, object]] | None = None
    _names_checked = False

    def __init__(self, auto_prefix: bool = True, flags: dict[str, object] | None = None) -> None:
        self.__dict__.update(
            _params=OrderedDict(),
            _cells=OrderedDict(),
            _auto_prefix=auto_prefix,
            _flags={},
            _hooks=([], [], [], []),
            _site=calling_site(),
            training=False,
            requires_grad=False,
        )
        if flags:
            self.add_flags(**flags)

    def construct(self, *args: Any, **kwargs: Any) -> Any:
        """The computation. Call the cell itself to run it."""
        hint = ": rename its method forward" if hasattr(self, "forward") else ""
        raise TraceError(f"{type(self).__name__} defines no method construct{hint}")

    # Running.

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if (trace := current.trace) is not None:
            if self.__dict__.get("requires_grad") and not trace.gradient_depth:
                KeptCall(self, args, kwargs)
            return self._run_traced(trace, args, kwargs)
        try:
            self._check_names()
            if modes.tape is None and (self._declared_inputs is not None or compiles_by_default()):
                return self._compiled_calls(self).call(args, kwargs, self._declared_inputs)
            if self.requires_grad and modes.tape is None and not modes.stops_gradients:
                return KeptCall(self, args, kwargs).run.result  # type: ignore[union-attr]
            return self._run(prepared(self.construct), args, kwargs)
        except Error as error:
            locate(error)
            raise

    def _compiled_calls(self, function: Callable[..., Any], dynamic: bool = False) -> CompiledCalls:
        """The graphs of this cell, or of one of its methods, which go when the cell does."""
        kept: dict[object, CompiledCalls] = self.__dict__.setdefault("_compiled", {})
        return kept.get(function) or kept.setdefault(function, CompiledCalls(function, dynamic))

    def set_inputs(self, *inputs: object, **kwargs: object) -> None:
        """Declares the inputs by placeholders or by types like `"f32[batch,3,H,W]"`, in order or by name.

        From then on a call compiles the cell, once for all the sizes that these allow.
        """
        if inputs and kwargs:
            raise UsageError("set_inputs takes the inputs either in order or by name, not both")
        self._declared_inputs = (inputs, kwargs) if inputs or kwargs else None

    def get_inputs(self) -> tuple[object, ...] | None:
        """What `set_inputs` was given."""
        return self._declared_inputs and (*self._declared_inputs[0], *self._declared_inputs[1].values())

    def compile(self, *args: Any, **kwargs: Any) -> None:
        """Compiles the cell for these inputs, so that `compile_and_run` need not."""
        self._compiled_calls(self).graph_for(args, kwargs, self._declared_inputs)

    def compile_and_run(self, *args: Any, **kwargs: Any) -> Any:
        """Runs the cell as a compiled graph, whatever the mode."""
        return self._compiled_calls(self).call(args, kwargs, self._declared_inputs)

    def register_forward_pre_hook(self, hook_fn: Callable[..., Any]) -> HookHandle:
        """`hook_fn(cell, inputs)` is called before `construct`, and may give other inputs."""
        return self._hooked(0, hook_fn)

    def register_forward_hook(self, hook_fn: Callable[..., Any]) -> HookHandle:
        """`hook_fn(cell, inputs, output)` is called after `construct`, and may give another output."""
        return self._hooked(1, hook_fn)

    def register_backward_pre_hook(self, hook_fn: Callable[..., Any]) -> HookHandle:
        """`hook_fn(cell, grad_output)` sees the gradients of the results, and may give others."""
        return self._hooked(2, hook_fn)

    def register_backward_hook(self, hook_fn: Callable[..., Any]) -> HookHandle:
        """`hook_fn(cell, grad_input, grad_output)` may give other gradients of the inputs. It cannot be compiled."""
        return self._hooked(3, hook_fn)

    def _hooked(self, which: int, hook: Callable[..., Any]) -> HookHandle:
        hooks = self._state("_hooks")[which]
        hooks.append(hook)
        self._touch()
        return HookHandle(self, hooks, hook)

    # Attributes.

    def __getattr__(self, name: str) -> Any:
        for members in (self.__dict__.get("_cells", ()), self.__dict__.get("_params", ())):
            if name in members:
                return members[name]
        raise AttributeError(f"'{type(self).__name__}' object has no attribute '{name}'", name=name, obj=self)

    def __setattr__(self, name: str, value: object) -> None:
        state = self.__dict__
        if isinstance(value, Parameter):
            self.insert_param_to_cell(name, value)
        elif isinstance(value, Cell):
            if self._state("_auto_prefix"):
                value.update_parameters_name(f"{name}.")
            self.insert_child_to_cell(name, value)
        elif isinstance(value, Tensor) and state.get("_params", {}).get(name) is not None:
            state["_params"][name].set_data(value)
        elif name in state.get("_params", ()) or name in state.get("_cells", ()):
            kind, members = ("parameter", self._params) if name in self._params else ("cell", self._cells)
            if value is not None:
                raise DTypeError(f"the attribute {name} is a {kind}, and cannot become a {type(value).__name__}")
            members[name] = None
            self._touch()
        else:
            if isinstance(value, ParameterTuple):
                self._register_tuple(value)
            if name != "training" and state.get(name, self) is not value:
                self._touch()
            object.__setattr__(self, name, value)

    def _register_tuple(self, parameters: ParameterTuple) -> None:
        named: dict[str, Parameter] = {}
        for parameter in parameters:
            if parameter.name == UNNAMED:
                parameter.name = f"{UNNAMED}${sum(name.startswith(UNNAMED + '$') for name in self._params) + 1}"
            if named.setdefault(parameter.name, parameter) is not parameter:
                raise UsageError(f"two parameters of a ParameterTuple are called '{parameter.name}'")
            self.insert_param_to_cell(parameter.name, parameter, check_name_contain_dot=False)

    def __delattr__(self, name: str) -> None:
        for members in (self._params, self._cells):
            if name in members:
                del members[name]
                break
        else:
            object.__delattr__(self, name)
        self._touch()

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._params, *self._cells]

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in self.__dict__.items() if name != "_compiled"}

    def insert_param_to_cell(
        self, param_name: str, param: Parameter | None, check_name_contain_dot: bool = True
    ) -> None:
        """Registers a parameter. If it has no name yet, it takes this one."""
        if not param_name or (check_name_contain_dot and "." in param_name):
            raise UsageError(f"{param_name!r} cannot name a parameter: it must not be empty or hold a dot")
        if param is not None and param.name == UNNAMED:
            param.name = param_name
        self._insert(self._state("_params"), self._cells, param_name, param)

    def insert_child_to_cell(self, child_name: str, child_cell: "Cell | None") -> None:
        """Registers an inner cell, without renaming its parameters."""
        if not child_name or "." in child_name:
            raise UsageError(f"{child_name!r} cannot name a cell: it must not be empty or hold a dot")
        if not isinstance(child_cell, Cell | None):
            raise DTypeError(f"a Cell is needed, not {type(child_cell).__name__}")
        self._insert(self._state("_cells"), self._params, child_name, child_cell)

    def _insert(self, members: dict[str, Any], others: dict[str, Any], name: str, value: object) -> None:
        self.__dict__.pop(name, None)
        others.pop(name, None)
        members[name] = value
        self._touch()

    # Traversal. A cell comes before its children, and whatever is shared comes once.

    def cells_and_names(self, cells: "set[Cell] | None" = None, name_prefix: str = "") -> "Iterator[tuple[str, Cell]]":
        """This cell and all inside it, with their paths. Those in `cells` are passed over."""
        seen = {id(cell) for cell in cells or ()}
        pending = [(name_prefix, self)]
        while pending:
            path, cell = pending.pop()
            if id(cell) in seen:
                continue
            seen.add(id(cell))
            yield path, cell
            if children := cell._state("_cells"):
                prefix = path and f"{path}."
                pending += [(prefix + name, child) for name, child in reversed(children.items()) if child is not None]

    def name_cells(self) -> "OrderedDict[str, Cell]":
        """The direct children, by name."""
        names = {id(cell): name for name, cell in reversed(self._cells.items())}
        return OrderedDict((n, cell) for n, cell in self._cells.items() if cell is not None and names[id(cell)] == n)

    def cells(self) -> "list[Cell]":
        """The direct children."""
        return list(self.name_cells().values())

    def parameters_and_names(self, name_prefix: str = "", expand: bool = True) -> Iterator[tuple[str, Parameter]]:
        """The parameters with their paths; under `expand`, those of inner cells too."""
        seen = set()
        for path, cell in self.cells_and_names(name_prefix=name_prefix) if expand else [(name_prefix, self)]:
            for name, parameter in cell._params.items():
                if parameter is not None and id(parameter) not in seen:
                    seen.add(id(parameter))
                    yield f"{path}.{name}" if path else name, parameter

    def get_parameters(self, expand: bool = True) -> Iterator[Parameter]:
        return (parameter for _, parameter in self.parameters_and_names(expand=expand))

    def trainable_params(self, recurse: bool = True) -> list[Parameter]:
        return [parameter for parameter in self.get_parameters(recurse) if parameter.requires_grad]

    def untrainable_params(self, recurse: bool = True) -> list[Parameter]:
        return [parameter for parameter in self.get_parameters(recurse) if not parameter.requires_grad]

    def parameters_dict(self, recurse: bool = True) -> OrderedDict[str, Parameter]:
        """The parameters by their own names."""
        return OrderedDict((parameter.name, parameter) for parameter in self.get_parameters(recurse))

    def update_parameters_name(self, prefix: str = "", recurse: bool = True) -> None:
        """Renames each parameter to `prefix` and its path."""
        for path, parameter in self.parameters_and_names(expand=recurse):
            parameter.name = prefix + path

    def _check_names(self) -> None:
        if self._names_checked:
            return
        names = [parameter.name for parameter in self.get_parameters()]
        if len(set(names)) < len(names):
            self.update_parameters_name()
        for _, cell in self.cells_and_names():
            cell.__dict__["_names_checked"] = True

    def init_parameters_data(self, auto_parallel_mode: bool = False) -> dict[Parameter, Parameter]:
        """Maps each parameter to itself. Their values are made when they are first needed."""
        return {parameter: parameter for parameter in self.get_parameters()}

    def apply(self, fn: "Callable[[Cell], object]") -> Self:
        """Calls `fn` on each cell, children first."""
        for cell in self.cells():
            cell.apply(fn)
        fn(self)
        return self

    # Modes.

    def set_train(self, mode: bool = True) -> Self:
        """Sets `training`, which starts false, here and in all inner cells."""
        for _, cell in self.cells_and_names():
            cell.training = mode
            cell.__dict__.pop("phase", None)
        return self

    @property
    def phase(self) -> Any:
        return self.__dict__.get("phase", "train" if self.training else "predict")

    @phase.setter
    def phase(self, phase: str) -> None:
        self.__dict__["phase"] = phase

    def set_grad(self, requires_grad: bool = True) -> Self:
        """Makes each call keep its record, which a gradient of this cell for the same arguments then uses."""
        self.requires_grad = requires_grad
        return self

    def to_float(self, dst_type: Type) -> Self:
        """Makes this cell and those inside convert their float inputs, and their parameters where they are used."""
        dtype = pytype_to_dtype(dst_type)
        if not dtype.is_floating_point:
            raise DTypeError(f"to_float takes a float dtype, not {dtype.name}")
        for _, cell in self.cells_and_names():
            cell._float_type = dtype
        return self

    def add_flags(self, **flags: object) -> Self:
        """Sets attributes, which `get_flags` also gives."""
        self._state("_flags").update(flags)
        for name, value in flags.items():
            setattr(self, name, value)
        return self

    def add_flags_recursive(self, **flags: object) -> Self:
        for _, cell in self.cells_and_names():
            cell.add_flags(**flags)
        return self

    def get_flags(self) -> dict[str, object]:
        return dict(self._state("_flags"))

    def recompute(
        self,
        *,
        use_reentrant: bool = True,
        output_recompute: bool = False,
        early_stop: bool = True,
        context_fn: Callable[[], Any] | None = None,
        **kwargs: object,
    ) -> None:
        """Makes `construct` run again in the backward pass, so that a batch norm updates its statistics twice.

        Args:
            use_reentrant: An eager gradient then keeps nothing of the first run, and reaches only the tensors among
                the arguments and this cell's parameters. `output_recompute` turns it off.
            context_fn: Gives a context manager for each of the two runs.
            early_stop, kwargs: They change nothing here.
        """
        self._recomputation = Recomputation(use_reentrant and not output_recompute, context_fn)

    def shard(self, *args: object, **kwargs: object) -> Self:
        """Accepts MindSpore's plan for several devices, which changes nothing on one."""
        return self

    @property
    def cls_name(self) -> str:
        return type(self).__name__

    def extend_repr(self) -> str:
        """The settings that `repr` shows."""
        return ""

    def __repr__(self) -> str:
        lines = [self.extend_repr(), *(f"({name}): {cell!r}" for name, cell in self._cells.items())]
        if not self._cells:
            return f"{type(self).__name__}({lines[0]})"
        body = "\n".join(filter(None, lines)).replace("\n", "\n  ")
        return f"{type(self).__name__}(\n  {body}\n)"
