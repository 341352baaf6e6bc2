"""Answers the tracer for models that are written with MindSpore's API."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

from primir._base.errors import Error, GatheringError, IndexingError, ShapeIndexingError
from primir._native import Node
from primir._tensors.discrete import is_discrete
from primir._tensors.layer import Layer
from primir._tensors.modes import changed_modes, compiles_by_default, graph_mode, modes
from primir._tensors.precision import precision
from primir._tensors.tensor import Tensor
from primir._tracing import faults
from primir._tracing.frames import Site
from primir._tracing.frontend import Frontend, Parts, Words
from primir._tracing.trace import Scope

_BOOKKEEPING = {"_names_checked", "_version", "_compiled", "_site", "_params", "_cells", "_flags", "_hooks"}


class _MindSpore:
    entry_name = "construct"
    words = Words(state="a Parameter", assignment="ops.assign", copy=".copy()")

    def wrap(self, scope: Scope, node: Node) -> Tensor:
        tensor = Tensor._of_node(scope, node)
        if modes.twins is not None and is_discrete(node.dtype):
            modes.twins.note_carried(tensor)
        return tensor

    def unwrap(self, tensor: object) -> None:
        return None

    @contextmanager
    def tracing(self) -> Iterator[None]:
        outer, precision.float_type = precision.float_type, None
        try:
            plain = changed_modes(
                tape=None, twins=None, repeats=None, redraw=None, stops_gradients=False, makes_views=False
            )
            with graph_mode(compiles_by_default()), plain:
                yield
        except (IndexingError, GatheringError) as error:
            error.__class__ = ShapeIndexingError  # For whoever checks the model, it is a fault like any other.
            raise
        finally:
            precision.float_type = outer

    def is_layer(self, value: object) -> bool:
        return issubclass(type(value), Layer)

    def layers_in(self, layer: Layer, prefix: str) -> Iterable[tuple[str, Any]]:
        return layer.cells_and_names(name_prefix=prefix)

    def site_of(self, layer: Layer) -> Site | None:
        return layer._site

    def state_of(self, layer: Layer, is_users: bool) -> Parts:
        own = dict(vars(layer))  # Another thread may add to a dict while it is walked, but not while it is copied.
        # The version of one of our layers stands for all its settings.
        names = [name for name in own if name not in _BOOKKEEPING] if is_users else ["training", "_version"]
        members = [*own.get("_cells", {}).items(), *own.get("_params", {}).items()]
        return [*((name, own.get(name)) for name in names), *members]

    def running_layer(self, frame: FrameType) -> Any:
        layer = frame.f_locals.get("self") if frame.f_code.co_qualname == "CalledLayer._run" else None
        return layer if isinstance(layer, Layer) else None


MINDSPORE: Frontend = _MindSpore()


def locate(error: Error) -> None:
    """For an error that leaves the API outside a trace."""
    faults.locate(error, MINDSPORE)
