"""Whether calling a cell runs it op by op, or compiles it first."""

from typing import Any

from primir._base.errors import UsageError

__all__ = ["GRAPH_MODE", "PYNATIVE_MODE", "get_context", "set_context", "set_device"]

GRAPH_MODE = 0
PYNATIVE_MODE = 1

_settings: dict[str, Any] = {"mode": PYNATIVE_MODE, "device_target": "CPU", "device_id": 0}


def set_context(*, mode: int | None = None, device_target: str | None = None, **others: object) -> None:
    """Under `GRAPH_MODE`, calling a cell compiles it. MindSpore's other settings are kept, and change nothing."""
    if mode not in (None, GRAPH_MODE, PYNATIVE_MODE):
        raise UsageError(f"mode must be GRAPH_MODE or PYNATIVE_MODE, not {mode!r}")
    if device_target not in (None, "CPU"):
        raise UsageError(f"primir runs on the CPU alone, not on {device_target!r}")
    _settings.update(others, mode=_settings["mode"] if mode is None else mode)


def set_device(device_target: str, device_id: int = 0) -> None:
    """Accepts "CPU" alone."""
    set_context(device_target=device_target, device_id=device_id)


def get_context(attr_key: str) -> Any:
    """A setting of `set_context`."""
    if attr_key not in _settings:
        raise UsageError(f"there is no setting called {attr_key!r}")
    return _settings[attr_key]
