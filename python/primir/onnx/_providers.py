"""What ONNX Runtime's interface says about devices, and its settings for the whole process."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from primir._base.errors import UnsupportedError, UsageError
from primir._native import seed_random_ops

__all__ = [
    "disable_telemetry_events",
    "enable_telemetry_events",
    "get_all_providers",
    "get_available_providers",
    "get_build_info",
    "get_device",
    "preload_dlls",
    "set_default_logger_severity",
    "set_default_logger_verbosity",
    "set_seed",
]

CPU = "CPUExecutionProvider"
Providers: TypeAlias = Sequence[str | tuple[str, Mapping[Any, Any]]] | None
ProviderOptions: TypeAlias = Sequence[Mapping[Any, Any]] | None


def get_available_providers() -> list[str]:
    return [CPU]


def get_all_providers() -> list[str]:
    return [CPU]


def get_device() -> str:
    return "CPU"


def get_build_info() -> str:
    from importlib import metadata

    return f"primir {metadata.version('primir')}"


def set_seed(seed: int) -> None:
    """Seeds the random operators that have no seed of their own."""
    seed_random_ops(seed % 2**63)


def set_default_logger_severity(level: int) -> None:
    """primir writes no log."""


def set_default_logger_verbosity(level: int) -> None:
    """primir writes no log."""


def enable_telemetry_events() -> None:
    """primir has no telemetry."""


def disable_telemetry_events() -> None:
    """primir has no telemetry."""


def preload_dlls(cuda: bool = True, cudnn: bool = True, msvc: bool = True, directory: str | None = None) -> None:
    """primir needs none of those libraries."""


def _names_in(providers: Providers, options: ProviderOptions) -> list[str]:
    if isinstance(providers, str) or not isinstance(providers, Sequence):
        raise UsageError(f"providers must be a list, such as [{CPU!r}], not {providers!r}")
    pairs: list[Any] = [(entry, {}) if isinstance(entry, str) else entry for entry in providers]
    if options is not None:
        if not isinstance(options, Sequence) or len(options) != len(providers):
            raise UsageError("provider_options must be a list with a dict for each provider")
        pairs = [*zip(providers, options, strict=True)]
    for pair in pairs:
        match pair:
            case (str(), Mapping()):
                pass
            case _:
                raise UsageError(f"a provider must be a name, with one dict of options at most, not {pair!r}")
    return [name for name, _ in pairs]


def check_providers(providers: Providers, options: ProviderOptions, *, may_fall_back: bool) -> None:
    """Like a build of ONNX Runtime without them, this warns of any other than the CPU's."""
    names = [] if providers is None else _names_in(providers, options)
    others = ", ".join(dict.fromkeys(name for name in names if name != CPU))
    if others and not may_fall_back:
        raise UnsupportedError(f"primir has no {others}, and the options forbid falling back on the CPU")
    if others:
        warnings.warn(f"primir has no {others}: the model runs on the CPU", stacklevel=4)
