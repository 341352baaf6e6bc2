"""The file that ONNX Runtime's profiling writes: a list of events in Chrome's trace format."""

import json
import os
import threading
import time
from collections.abc import Mapping
from typing import Any

from primir._driver.compile import Executable
from primir._native import write_atomically


class SessionProfile:
    def __init__(self, prefix: str) -> None:
        self.start_ns = time.time_ns()
        self._path = f"{prefix}_{time.strftime('%Y-%m-%d_%H-%M-%S')}_{self.start_ns // 10**6 % 1000:03}.json"
        self._events: list[dict[str, Any]] = []

    def record(self, executable: Executable, feed: Mapping[str, object]) -> None:
        """Runs the model once more."""
        start = (time.time_ns() - self.start_ns) / 1e3
        profile = executable.profile(feed)
        place = {"ph": "X", "pid": os.getpid(), "tid": threading.get_native_id()}
        self._events += [
            {"cat": "Node", "name": f"{step.where}_kernel_time", "ts": start + 1e6 * step.start, **place}
            | {"dur": 1e6 * step.seconds, "args": {"op_name": step.op, "provider": "CPUExecutionProvider"}}
            for step in profile.steps
        ]
        seconds = max((step.start + step.seconds for step in profile.steps), default=0)
        self._events.append(
            {"cat": "Session", "name": "model_run", "ts": start, "dur": 1e6 * seconds, "args": {}} | place
        )

    def write(self) -> str:
        write_atomically(self._path, json.dumps(self._events).encode())
        return self._path
