"""Compares primir's FLOPs with PyTorch's flop counter, which counts products, convolutions and attention only.

Run it with a Python that has torch, torchvision and transformers:

    PYTHON -m benchmarks.flop_counts
"""

import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import torch
import torchvision
import transformers
from torch.utils.flop_counter import FlopCounterMode

from benchmarks import corpus

PRIMIR = Path(__file__).resolve().parent.parent / ".venv/bin/primir"
COUNTED_OPS = {"Conv", "Gemm", "MatMul"}
TOLERANCE = 0.01


def torch_flops(model: Any, *inputs: Any) -> int:
    with FlopCounterMode(display=False) as counter:
        model.eval()(*inputs)
    return int(counter.get_total_flops())


def resnet(batch: int, height: int, width: int) -> int:
    return torch_flops(torchvision.models.resnet50(), torch.empty(batch, 3, height, width))


def bert(batch: int, seq: int) -> int:
    config = transformers.BertConfig(attn_implementation="eager")
    return torch_flops(
        transformers.BertModel(config, add_pooling_layer=False), torch.zeros(batch, seq, dtype=torch.long)
    )


def primir_flops(item: dict[str, Any], sizes: dict[str, int]) -> int:
    """The formulas of the nodes that PyTorch counts, evaluated."""
    if "items" in item:
        return sum(primir_flops(inner, sizes) for inner in item["items"])
    return corpus.evaluate(item["flops"], sizes) if item["op"] in COUNTED_OPS else 0


def main() -> None:
    cases: list[tuple[str, Any, list[dict[str, int]]]] = [
        ("resnet50", resnet, [{"batch": 1, "height": 224, "width": 224}, {"batch": 3, "height": 97, "width": 310}]),
        ("bert_base", bert, [{"batch": 1, "seq": 128}, {"batch": 4, "seq": 512}]),
    ]
    print("| Model | Sizes | PyTorch | primir, the same ops | primir, all ops |\n|---|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder, torch.device("meta"):
        for name, count, bindings in cases:
            path = Path(folder, f"{name}.onnx")
            path.write_bytes(corpus.files()[path.name])
            costs = json.loads(subprocess.check_output([PRIMIR, "show", path, "--json"]))["costs"]
            for sizes in bindings:
                theirs, ours, total = count(**sizes), primir_flops(costs, sizes), corpus.evaluate(costs["flops"], sizes)
                print(f"| {name} | {', '.join(map(str, sizes.values()))} | {theirs:,} | {ours:,} | {total:,} |")
                if abs(ours - theirs) > TOLERANCE * theirs:
                    raise SystemExit("the counts differ by more than 1%")


if __name__ == "__main__":
    main()
