"""Checks and simplifies the merged decoder that Optimum makes of DistilGPT-2, and generates text with each form.

python -m benchmarks.merged_decoder FOLDER

The model is downloaded from Hugging Face and exported, unless FOLDER has it already. That needs optimum-onnx.
"""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

import primir

Runner = Callable[[dict[str, Any]], Sequence[Any]]

LAYERS, HEADS, HEAD_SIZE = 6, 12, 64
CACHE = [f"past_key_values.{layer}.{part}" for layer in range(LAYERS) for part in ("key", "value")]
# "The capital of France is" and "Once upon a time,"
PROMPTS = np.array([[464, 3139, 286, 4881, 318], [7454, 2402, 257, 640, 11]])
NEW_TOKENS = 24


def export(path: Path) -> None:
    from optimum.exporters.onnx import export
    from optimum.exporters.onnx.model_configs import GPT2OnnxConfig
    from optimum.onnx import merge_decoders
    from transformers import AutoModelForCausalLM

    model = AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2").eval()
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        first, later = Path(folder, "first.onnx"), Path(folder, "later.onnx")
        for part in (first, later):
            config = GPT2OnnxConfig(model.config, "text-generation", use_past=True, use_past_in_inputs=part is later)
            export(model, config, part)
        merge_decoders(first, later, save_path=path)


def generate(first_step: Runner, later_step: Runner) -> list[list[int]]:
    """Greedily. The first step gets a dummy cache, as Optimum gives it."""
    tokens = PROMPTS
    cache: Sequence[Any] = [np.zeros((len(tokens), HEADS, 1, HEAD_SIZE), np.float32)] * len(CACHE)
    for step in range(NEW_TOKENS):
        new = slice(-1 if step else 0, None)
        positions = np.tile(np.arange(tokens.shape[1]), (len(tokens), 1))
        feed = {
            "input_ids": tokens[:, new],
            "attention_mask": np.ones_like(tokens),
            "position_ids": positions[:, new],
            "use_cache_branch": np.array([step > 0]),
        }
        logits, *cache = (later_step if step else first_step)(feed | dict(zip(CACHE, cache, strict=True)))
        tokens = np.concatenate([tokens, logits[:, -1:].argmax(-1)], 1)
    return list(tokens[:, PROMPTS.shape[1] :].tolist())


def in_onnxruntime(path: Path) -> Runner:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(path, options)
    names = [value.name for value in session.get_inputs()]
    return lambda feed: list(session.run(None, {name: feed[name] for name in names}))


def in_primir(path: Path) -> Runner:
    executable = primir.compile(path, threads=1)
    return lambda feed: executable.run({value.name: feed[value.name] for value in executable.report.inputs})


def command(*words: str | Path) -> None:
    print("$ primir", *words, flush=True)
    subprocess.run([Path(sys.executable).with_name("primir"), *words], check=True)


def main(folder: Path) -> None:
    original = folder / "decoder_model_merged.onnx"
    if not original.exists():
        export(original)
    command("check", original)
    with tempfile.TemporaryDirectory() as scratch:
        small, first, later = (Path(scratch, f"{name}.onnx") for name in ("small", "first", "later"))
        command("simplify", original, "-o", small)
        command("simplify", original, "-o", first, "--value", "use_cache_branch=false")
        command("simplify", original, "-o", later, "--value", "use_cache_branch=true")
        forms = {"the original": [original], "simplified": [small], "one file for each branch": [first, later]}
        texts = []
        for name, paths in forms.items():
            for runtime, load in (("ONNX Runtime", in_onnxruntime), ("primir", in_primir)):
                runners = list(map(load, paths))
                texts.append(generate(runners[0], runners[-1]))
                print(f"{name}, in {runtime}: {'the same' if texts[-1] == texts[0] else 'OTHER'} tokens")
    print(texts[0])
    if texts.count(texts[0]) != len(texts):
        sys.exit("the tokens differ")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
