"""Whether calling a cell runs it op by op or compiles it first, and the one device that it runs on."""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any, NamedTuple

from primir._base import devices
from primir._base.errors import UnsupportedError, UsageError

__all__ = [
    "GRAPH_MODE",
    "PYNATIVE_MODE",
    "ParallelMode",
    "get_auto_parallel_context",
    "get_context",
    "get_current_device",
    "reset_auto_parallel_context",
    "set_auto_parallel_context",
    "set_context",
    "set_device",
]

GRAPH_MODE = 0
PYNATIVE_MODE = 1

_DEVICES = ("CPU", "GPU", "Ascend")
_settings: dict[str, Any] = {
    "mode": PYNATIVE_MODE,
    "device_target": "CPU",
    "device_id": 0,
    "enable_graph_kernel": False,
    "jit_config": {},
    "max_call_depth": 1000,
}
_named_device: ContextVar[dict[str, str] | None] = ContextVar("named_device", default=None)


@contextlib.contextmanager
def any_device() -> Iterator[None]:
    """Meanwhile, a model that is only checked or exported may name an accelerator, and is told that it has it."""
    token = _named_device.set({})
    try:
        yield
    finally:
        _named_device.reset(token)


@contextlib.contextmanager
def own_settings() -> Iterator[None]:
    """Afterwards, the settings are as they were."""
    saved = [(table, dict(table)) for table in (_settings, _parallel)]
    try:
        yield
    finally:
        for table, earlier in saved:
            table.update(earlier)
            for key in table.keys() - earlier.keys():
                del table[key]


def set_context(*, mode: int | None = None, device_target: str | None = None, **others: object) -> None:
    """Under `GRAPH_MODE`, calling a cell compiles it. MindSpore's other settings are kept, and change nothing."""
    if mode not in (None, GRAPH_MODE, PYNATIVE_MODE):
        raise UsageError(f"mode must be GRAPH_MODE or PYNATIVE_MODE, not {mode!r}")
    if device_target not in (None, *_DEVICES):
        raise UsageError(f"device_target must be 'CPU', 'GPU' or 'Ascend', not {device_target!r}")
    if device_target and (named := _named_device.get()) is not None:
        named["device_target"] = device_target
    elif device_target == "Ascend":
        raise UsageError(
            "primir runs on the CPU alone, not on 'Ascend'\n"
            "a model file may name another device while it is checked or exported"
        )
    elif _named_device.get() is None:
        chosen = device_target or _settings["device_target"]
        if chosen == "GPU":
            devices.opened(f"cuda:{others.get('device_id', _settings['device_id'])}")
        _settings["device_target"] = chosen
    _settings.update(others, mode=_settings["mode"] if mode is None else mode)


def set_device(device_target: str, device_id: int | None = None) -> None:
    """Only "CPU" is supported, unless the model is only checked or exported."""
    set_context(device_target=device_target, device_id=device_id or 0)


def compiling_device() -> str:
    """The runtime's name for where compiled calls run. Eager ops always run on the CPU."""
    return f"cuda:{_settings['device_id']}" if _settings["device_target"] == "GPU" else ""


def get_context(attr_key: str) -> Any:
    """A setting of `set_context`."""
    if attr_key not in _settings:
        raise UsageError(f"there is no setting called {attr_key!r}")
    return (_named_device.get() or {}).get(attr_key, _settings[attr_key])


class DeviceInfo(NamedTuple):
    device_target: str
    device_id: int


def get_current_device() -> DeviceInfo:
    """What `set_device` has chosen."""
    return DeviceInfo(get_context("device_target"), get_context("device_id"))


class ParallelMode:
    """The ways to spread a model over devices. primir has `STAND_ALONE`."""

    STAND_ALONE = "stand_alone"
    DATA_PARALLEL = "data_parallel"
    HYBRID_PARALLEL = "hybrid_parallel"
    SEMI_AUTO_PARALLEL = "semi_auto_parallel"
    AUTO_PARALLEL = "auto_parallel"
    MODE_LIST = [STAND_ALONE, DATA_PARALLEL, HYBRID_PARALLEL, SEMI_AUTO_PARALLEL, AUTO_PARALLEL]  # noqa: RUF012


_ONE_DEVICE = {"parallel_mode": ParallelMode.STAND_ALONE, "device_num": 1, "global_rank": 0, "pipeline_stages": 1}
_PARALLEL_DEFAULTS: dict[str, Any] = {
    **_ONE_DEVICE,
    **dict.fromkeys(("enable_parallel_optimizer", "full_batch", "gradients_mean", "parameter_broadcast"), False),
    **dict.fromkeys(("gradient_fp32_sync", "loss_repeated_mean"), True),
}
_parallel = dict(_PARALLEL_DEFAULTS)


def set_auto_parallel_context(**kwargs: object) -> None:
    """Keeps settings that change nothing on one device, and refuses those that ask for more."""
    for key, value in kwargs.items():
        if value != _ONE_DEVICE.get(key, value):
            raise UnsupportedError(f"primir runs on one device, so {key} must be {_ONE_DEVICE[key]!r}, not {value!r}")
    _parallel.update(kwargs)


def get_auto_parallel_context(attr_key: str) -> Any:
    """A setting of `set_auto_parallel_context`."""
    if attr_key not in _parallel:
        raise UsageError(f"there is no setting called {attr_key!r}")
    return _parallel[attr_key]


def reset_auto_parallel_context() -> None:
    """Undoes `set_auto_parallel_context`."""
    _parallel.clear()
    _parallel.update(_PARALLEL_DEFAULTS)
