"""Record the types of what PyTorch's transformers and diffusers give for the architectures that mindone has ported.

Run `python -m benchmarks.zoo.record_mindone FILE` with a Python that has those. Running it again resumes.
"""

import argparse
import json
from pathlib import Path
from typing import Any

import torch

from benchmarks.zoo import records
from benchmarks.zoo.mindone_models import BINDINGS, Architecture, architectures


def ones(text: str, binding: dict[str, int]) -> Any:
    dtype, _, sizes = text.removesuffix("]").partition("[")
    shape = [binding.get(size) or int(size) for size in sizes.split(",")]
    return torch.ones(shape, dtype={"f32": torch.float32, "i64": torch.int64}[dtype])


def observe(architecture: Architecture) -> list[dict[str, Any]]:
    model, runs = architecture.build().eval(), []
    for binding in BINDINGS:
        with torch.no_grad():
            results = architecture.call(model, *(ones(text, binding) for text in architecture.inputs.values()))
        types = [[str(x.dtype).removeprefix("torch."), list(x.shape)] for x in results]
        runs.append({"binding": binding, "outputs": types})
    return runs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    path = parser.parse_args().file
    observed = json.loads(path.read_bytes()) if path.exists() else {}
    for architecture in architectures():
        if architecture.name not in observed:
            try:
                observed[architecture.name] = observe(architecture)
            except Exception as error:
                print(architecture.name, records.describe_error(error), flush=True)
            records.write(path, observed)


if __name__ == "__main__":
    main()
