"""A lock for state that is made on first use."""

import os
import threading


class ProcessLock:
    """Reentrant. A child of `fork` finds it free, since the thread that held it does not exist there."""

    def __init__(self) -> None:
        self._by_process: dict[int, threading.RLock] = {}

    def __call__(self) -> "threading.RLock":
        return self._by_process.setdefault(os.getpid(), threading.RLock())
