"""Checks the models of torchvision, timm and transformers, and compares the shapes with those of a real run.

python -m benchmarks.torch_sweep torchvision timm transformers    # or single models, as timm:resnet18

timm gives the first model of each family. transformers gives each base model that builds from its default config, cut
to two layers. PyTorch runs it on the meta device, or else with weights of zero. A model that PyTorch cannot run
on ordinary inputs is skipped.
"""

import contextlib
import copy
import functools
import inspect
import logging
import multiprocessing
import re
import resource
import sys
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch

import primir
from primir._checking.reports import report_of
from primir._driver.loading import load
from primir._torch.models import built, plain_result
from primir._tracing import trees
from primir._tracing.program import Output

MAX_SECONDS = 10
MAX_REAL_PARAMETERS = 200_000_000
DEPTH = re.compile(r"(num_(hidden_|decoder_|encoder_)?layers|(en|de)coder_layers|n_layers?|depth)$")
Case = tuple[dict[str, str], dict[str, int]]
"""The types of the inputs, and the sizes of the real run."""


def names_in(library: str) -> list[str]:
    if library == "torchvision":
        import torchvision

        return [name for name in torchvision.models.list_models() if not name.startswith("quantized")]
    if library == "timm":
        import timm

        return [timm.list_models(module=family)[0] for family in timm.list_modules() if timm.list_models(module=family)]
    from transformers.models.auto.modeling_auto import MODEL_MAPPING_NAMES

    return list(MODEL_MAPPING_NAMES)


def _shallow(config: Any) -> Any:
    for name, value in list(vars(config).items()):
        if DEPTH.match(name) and type(value) is int:
            setattr(config, name, min(value, 2))
        elif hasattr(value, "to_diff_dict"):
            _shallow(value)
    return config


def _build(library: str, name: str) -> Any:
    if library == "torchvision":
        import torchvision

        takes_backbone = "weights_backbone" in inspect.signature(torchvision.models.get_model_builder(name)).parameters
        return torchvision.models.get_model(name, **{"weights_backbone": None} if takes_backbone else {})
    if library == "timm":
        import timm

        return timm.create_model(name)
    import transformers

    return transformers.AutoModel.from_config(_shallow(transformers.AutoConfig.for_model(name)))


def _cases(library: str, model: Any) -> Iterator[Case]:
    names = list(inspect.signature(model.forward).parameters)
    if library != "transformers":
        side = getattr(model, "default_cfg", {}).get("input_size", (3, 224, 224))[-1]
        for length in (side, 299):
            yield {names[0]: "f32[batch,3,H,W]"}, {"batch": 1, "H": length, "W": length}
        yield {names[0]: "f32[batch,3,T,H,W]"}, {"batch": 1, "T": 16, "H": 224, "W": 224}
        yield dict.fromkeys(names[:2], "f32[batch,3,H,W]"), {"batch": 1, "H": 128, "W": 128}
        return
    config = getattr(model.config, "vision_config", None) or model.config
    side = getattr(config, "image_size", None) or 224
    height, width = side[-2:] if isinstance(side, tuple | list) else (side, side)
    sizes = {"batch": 2, "seq": 7, "target": 3, "H": height, "W": width, "samples": 4000}
    text = {"input_ids": "i64[batch,seq]", "attention_mask": "i64[batch,seq]"}
    image = {"pixel_values": f"f32[batch,{getattr(config, 'num_channels', 3)},H,W]"}
    target = {"decoder_input_ids": "i64[batch,target]"}
    for inputs in (text | target, image, text, text | image, {"input_values": "f32[batch,samples]"}):
        if all(name in names or name == "attention_mask" for name in inputs):
            yield {name: spec for name, spec in inputs.items() if name in names}, sizes


def _size(formula: object, sizes: dict[str, int]) -> Any:
    functions = {"min": min, "max": max, "broadcast": lambda *all: next((n for n in all if n != 1), 1)}
    try:
        return eval(str(formula), {"__builtins__": functions}, sizes)
    except NameError:
        return None


def _real_run(model: Any, case: Case, device: str) -> list[Any]:
    given = {}
    for name, spec in case[0].items():
        shape = [_size(size, case[1]) for size in spec[4:-1].split(",")]
        if name != "attention_mask":  # It changes no shape, and models read it.
            given[name] = torch.full(shape, 5 if spec.startswith("i64") else 0.5, device=device)
    with torch.no_grad():
        return [x for x in trees.leaves(plain_result(model(**given))) if isinstance(x, torch.Tensor)]


def _with_zeros(model: Any) -> Any:
    """Pages that are only read take no memory."""
    for module in model.modules():
        for name, old in module._parameters.items():
            if old is not None and old.is_meta:
                zeros = torch.from_numpy(np.zeros(old.numel() * old.element_size() + 8, np.uint8))[:-8]
                module._parameters[name] = torch.nn.Parameter(zeros.view(old.dtype).view(old.shape), False)
    return model


def _reference(library: str, model: Any) -> tuple[Case, list[Any], str] | None:
    """The meta device is quick, but cannot run what reads data."""
    is_small = sum(x.numel() for x in model.parameters()) <= MAX_REAL_PARAMETERS
    for device in ("meta", "cpu")[: 1 + is_small]:
        twin = copy.deepcopy(model).to("meta") if device == "meta" else _with_zeros(model)
        for case in _cases(library, model):
            with contextlib.suppress(Exception):
                return case, _real_run(twin, case, device), device
    return None


def verdict(library: str, name: str) -> tuple[str, str]:
    try:
        model = built(functools.partial(_build, library, name), with_weights=False)
    except Exception as error:
        return "skipped", f"it does not build: {type(error).__name__}"
    if (found := _reference(library, model)) is None:
        return "skipped", "PyTorch does not run it on ordinary inputs"
    case, real, device = found
    inputs, sizes = case
    loaded = load(model, [f"{name}={spec}" for name, spec in inputs.items()])
    report = report_of(loaded.checked)
    if not report.ok or loaded.program is None:
        return "refused", " | ".join(report.errors[0].message.splitlines()[:2])
    if unmet := [x.condition for x in report.requires if _size(x.condition, sizes) is False]:
        return "narrow", unmet[0]
    # Symbolic numbers are outputs too, and a model may give back the mask that PyTorch's run has done without.
    parts = [(path, x) for path, x in trees.named_leaves(loaded.program.result, "") if isinstance(x, Output)]
    paired = zip(report.outputs, parts, strict=True)
    tensors = [value for value, (path, x) in paired if not (x.is_number or path == ".attention_mask")]
    claimed = [(x.dtype, x.shape and [_size(size, sizes) for size in x.shape]) for x in tensors]
    if len(claimed) != len(real):
        return "wrong", f"{len(claimed)} outputs, not {len(real)}"
    is_exact = True
    for (dtype, shape), tensor in zip(claimed, real, strict=True):
        pairs = list(zip(shape or (), tensor.shape, strict=False))
        is_exact &= shape is not None and all(ours is not None for ours, _ in pairs)
        fits = shape is None or (len(shape) == tensor.ndim and all(ours in (None, theirs) for ours, theirs in pairs))
        if not fits or f"torch.{dtype}" != str(tensor.dtype):
            return "wrong", f"{dtype}{shape}, not {tensor.dtype}{list(tensor.shape)}"
    return "exact" if is_exact else "inexact", device


def _in_child(work: Callable[[], tuple[str, str]]) -> tuple[str, str]:
    receiver, sender = multiprocessing.Pipe(duplex=False)

    def child() -> None:
        resource.setrlimit(resource.RLIMIT_CPU, (MAX_SECONDS, MAX_SECONDS))
        sender.send(work())

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    sender.close()
    try:
        return receiver.recv()  # type: ignore[no-any-return]
    except EOFError:
        return "stopped", "it has crashed, or run out of time or memory"
    finally:
        process.join()


def main(wanted: list[str]) -> None:
    warnings.simplefilter("ignore")
    logging.disable()
    torch.set_num_threads(1)
    # Each child would import the front end and PyTorch's meta kernels again.
    layer = torch.nn.TransformerEncoderLayer(2, 1, device="meta")
    torch.nn.init.trunc_normal_(layer(torch.randn(1, 1, 2, device="meta")).normal_())
    primir.check(layer, "f32[1,1,2]")
    counts: dict[str, Counter[str]] = {}
    for library, _, chosen in (text.partition(":") for text in wanted):
        for name in [chosen] if chosen else names_in(library):
            result, note = _in_child(functools.partial(verdict, library, name))
            counts.setdefault(library, Counter())[result] += 1
            print(f"{library}:{name} {result} {note}", flush=True)
    for library, count in counts.items():
        print(library, dict(count))


if __name__ == "__main__":
    main(sys.argv[1:])
