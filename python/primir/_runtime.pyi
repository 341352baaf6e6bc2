from typing import Any

from numpy.typing import NDArray

from primir._native import MindirModel, OnnxModel, TracedModel

MAX_THREADS: int

class Runner:
    def __init__(self, model: OnnxModel | MindirModel | TracedModel, threads: int, debug: bool, /) -> None: ...
    def run(self, inputs: dict[str, NDArray[Any]], /) -> list[NDArray[Any]]: ...
    def memory_use(self) -> tuple[int, int, int]: ...

def evaluate(op: str, operands: list[Any], attrs: dict[str, object], /) -> list[NDArray[Any]]: ...
