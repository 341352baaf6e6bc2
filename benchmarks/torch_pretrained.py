"""Compiles and exports four pretrained models once each, and compares their values with PyTorch's at several sizes.

python -m benchmarks.torch_pretrained

It also measures the check of a Llama with 70 billion parameters. The weights are downloaded from Hugging Face.
"""

import resource
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import onnxruntime
import timm
import torch
import transformers

import primir
from primir._torch.models import built

TOLERANCE = 1e-3
Case = tuple[str, Callable[..., Any], list[str], list[list[Any]]]


def _tokens(*shape: int) -> Any:
    return torch.randint(1000, 2000, shape)


def _cases() -> Iterator[Case]:
    resnet = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    yield "resnet18", resnet, ["f32[n,3,H,W]"], [[torch.randn(1, 3, 224, 224)], [torch.randn(2, 3, 65, 97)]]

    encoder = transformers.AutoModel.from_pretrained("sentence-transformers/all-MiniLM-L6-v2").eval()
    texts = [[_tokens(n, seq), (torch.arange(seq) < 7).long().repeat(n, 1)] for n, seq in [(2, 12), (1, 1)]]
    yield "all-MiniLM-L6-v2", encoder, ["i64[n,seq]"] * 2, texts

    decoder = transformers.AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2").eval()

    def step(ids: torch.Tensor, past: torch.Tensor) -> Any:
        cache = transformers.DynamicCache()
        for layer in range(6):
            cache.update(past[layer, 0], past[layer, 1], layer)
        return decoder(ids, past_key_values=cache).logits, [(x.keys, x.values) for x in cache.layers]

    steps = [
        [_tokens(n, seq), torch.randn(6, 2, n, 12, past, 64)] for n, seq, past in [(2, 5, 0), (1, 1, 9), (1, 3, 2)]
    ]
    yield "distilgpt2", step, ["i64[n,seq]", "f32[6,2,n,12,past,64]"], steps

    whisper = transformers.WhisperForConditionalGeneration.from_pretrained("openai/whisper-tiny").eval()

    def transcribe(sound: torch.Tensor, ids: torch.Tensor) -> Any:
        return whisper(sound, decoder_input_ids=ids, use_cache=False).logits

    sounds = [[torch.randn(1, 80, 3000), _tokens(1, seq)] for seq in (1, 6)]
    yield "whisper-tiny", transcribe, ["f32[n,80,3000]", "i64[n,seq]"], sounds


def _largest_errors(model: Callable[..., Any], specs: list[str], samples: list[list[Any]]) -> list[float]:
    """Of primir and of ONNX Runtime. They are relative for values above 1."""
    executable = primir.compile(model, *specs)
    with tempfile.TemporaryDirectory() as folder:
        primir.export(model, *specs, file_name=f"{folder}/model.onnx")
        session = onnxruntime.InferenceSession(f"{folder}/model.onnx")
    errors = [0.0, 0.0]
    for sample in samples:
        with torch.no_grad():
            expected = [x.numpy() for x in torch.utils._pytree.tree_leaves(model(*sample))]
        feed = {value.name: x.numpy() for value, x in zip(executable.report.inputs, sample, strict=True)}
        for i, results in enumerate([executable.run(feed), session.run(None, feed)]):
            for ours, theirs in zip(results, expected, strict=True):
                errors[i] = float(np.max(np.abs(ours - theirs) / np.maximum(np.abs(theirs), 1), initial=errors[i]))
    return errors


def _measure_large_llama() -> None:
    heads = {"num_attention_heads": 64, "num_key_value_heads": 8}
    config = transformers.LlamaConfig(hidden_size=8192, intermediate_size=28672, num_hidden_layers=80, **heads)
    kind, before = transformers.LlamaForCausalLM, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    start = time.process_time()
    model = built(lambda: kind(config), with_weights=False)
    ready = time.process_time()
    report = primir.check(model, "input_ids=i64[batch,seq]", "attention_mask=i64[batch,seq]")
    megabytes = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1000
    print(
        f"Llama 70B: built in {ready - start:.2f} s, checked in {time.process_time() - ready:.2f} s, {megabytes:.0f} MB"
    )
    print(report.outputs[0].type)


def main() -> int:
    _measure_large_llama()
    fails = False
    for name, *case in _cases():
        ours, theirs = _largest_errors(*case)  # type: ignore[arg-type]
        print(f"{name}: the largest error is {ours:.1e} in primir and {theirs:.1e} in ONNX Runtime", flush=True)
        fails |= not (ours < TOLERANCE and theirs < TOLERANCE)
    return int(fails)


if __name__ == "__main__":
    sys.exit(main())
