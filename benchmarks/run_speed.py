"""Times the corpus's models beside ONNX Runtime and OpenVINO."""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

import primir
from benchmarks import corpus, peers

IMAGE = {"batch": 1, "height": 224, "width": 224}
DECODING = {"batch": 1, "seq": 1, "past": 128}
SIZES = {
    "resnet50": IMAGE,
    "mobilenet_v3_large": IMAGE,
    "vit_b_16": {"batch": 1},
    "swin_t": {"batch": 1, "height": 260, "width": 292},
    "bert_base": {"batch": 1, "seq": 128},
    "gpt2_kv": DECODING,
    "llama_32_kv": DECODING,
}


def usual_sizes(recorded: dict[str, int]) -> dict[str, int]:
    """The same at batch 1, with 128 tokens or with one token after 128."""
    usual = DECODING if "past" in recorded else {"batch": 1, "seq": 128}
    return {name: usual.get(name, size) for name, size in recorded.items()}


def runnable_models(names: list[str]) -> Iterator[tuple[Path, dict[str, int]]]:
    """Each corpus model with seeded weights, which last until the next, and the sizes to run it at."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = corpus.unpack(Path(scratch))
        for name in dict.fromkeys(names):
            source = folder / f"{name}.onnx"
            model = corpus.materialize(source, folder / "weighted")
            model.with_suffix(".truth.json").symlink_to(source.with_suffix(".truth.json"))
            yield model, SIZES.get(name) or usual_sizes(corpus.load_truth(source).bindings[0])
            model.with_suffix(".weights").unlink()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=list(SIZES), help="names from the corpus, or all")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--batch", type=int, default=1)
    parser.add_argument("--turns", type=int, default=2)
    options = parser.parse_args()
    print(f"{peers.HEADING}{'arena':>11}{'over live':>11}")
    timings = []
    for model, sizes in runnable_models(corpus.model_names() if options.models == ["all"] else options.models):
        feed = corpus.make_inputs(corpus.load_truth(model), sizes | {"batch": options.batch})
        executable = primir.compile(model, threads=options.threads)
        timings.append(peers.race(executable, model, feed, options.threads, options.turns))
        memory = executable.memory_use
        spare = memory.arena / memory.peak_live - 1 if memory.peak_live else 0
        print(f"{timings[-1].row(model.stem)}{memory.arena / 1e6:8.2f} MB{spare:11.1%}", flush=True)
    print(peers.summary(timings))


if __name__ == "__main__":
    main()
