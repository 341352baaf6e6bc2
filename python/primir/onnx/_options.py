"""The options of a session and of a run."""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import NoReturn

from primir._base.errors import UnsupportedError

__all__ = ["ExecutionMode", "ExecutionOrder", "GraphOptimizationLevel", "RunOptions", "SessionOptions"]


class GraphOptimizationLevel(IntEnum):
    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(IntEnum):
    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


def _entry(entries: dict[str, str], key: str) -> str:
    if key not in entries:
        raise RuntimeError(f"the options have no entry called {key!r}")
    return entries[key]


@dataclass(slots=True, kw_only=True, eq=False)
class SessionOptions:
    """The first four fields take effect. The rest tune or log ONNX Runtime's own workings, and change nothing."""

    intra_op_num_threads: int = 0
    """0 stands for one for each core."""
    optimized_model_filepath: str = ""
    """Where to write the model as `primir simplify` does."""
    enable_profiling: bool = False
    profile_file_prefix: str = "onnxruntime_profile_"

    inter_op_num_threads: int = 0
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    use_deterministic_compute: bool = False
    use_per_session_threads: bool = True
    logid: str = ""
    log_severity_level: int = -1
    log_verbosity_level: int = 0

    _entries: dict[str, str] = field(default_factory=dict, init=False, repr=False)
    _sizes: dict[str, int] = field(default_factory=dict, init=False, repr=False)

    def add_session_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        return _entry(self._entries, key)

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        """Fixes the inputs' axes of that name, if there are any."""
        self._sizes[name] = size

    def add_free_dimension_override_by_denotation(self, denotation: str, size: int) -> NoReturn:
        raise UnsupportedError("primir does not read denotations: use add_free_dimension_override_by_name")

    def add_initializer(self, name: str, value: object) -> NoReturn:
        raise UnsupportedError("primir reads weights only from a model's files")

    def add_external_initializers(self, names: object, values: object) -> NoReturn:
        raise UnsupportedError("primir reads weights only from a model's files")

    def register_custom_ops_library(self, path: str) -> NoReturn:
        raise UnsupportedError("primir cannot load ONNX Runtime's custom operators: see primir.onnx.rules.load_plugin")


@dataclass(slots=True, kw_only=True, eq=False)
class RunOptions:
    """Only `terminate` takes effect: a run fails if it is set when the run starts or ends."""

    terminate: bool = False
    only_execute_path_to_fetches: bool = False
    logid: str = ""
    log_severity_level: int = -1
    log_verbosity_level: int = 0

    _entries: dict[str, str] = field(default_factory=dict, init=False, repr=False)

    def add_run_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_run_config_entry(self, key: str) -> str:
        return _entry(self._entries, key)
