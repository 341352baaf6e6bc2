"""The networks of mindyolo, mindocr and mindaudio, built on whatever `import mindspore` gives."""

import contextlib
import functools
import importlib
import importlib.util
import re
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import yaml


@dataclass(frozen=True)
class Network:
    name: str
    build: Callable[[], Any]
    inputs: Sequence[str]
    """Types whose one symbol is `batch`."""
    call: Callable[[Any, Sequence[Any]], Any] = lambda net, inputs: net(*inputs)

    def function(self) -> Callable[..., Any]:
        """Builds the network for inference, and gives a function of the inputs."""
        net, call = self.build().set_train(False), self.call
        return lambda *inputs: call(net, inputs)


def _image(height: int, width: int) -> str:
    return f"f32[batch,3,{height},{width}]"


def _skip_init(package: str) -> None:
    """The package's `__init__.py` imports its data pipelines, which need dozens of other packages."""
    spec = importlib.util.find_spec(package)
    assert spec is not None, f"{package} is not installed"
    sys.modules[package] = importlib.util.module_from_spec(spec)


def _yolo(configs: Path) -> Iterator[Network]:
    _skip_init("mindyolo")
    create = importlib.import_module("mindyolo.models").create_model
    reader = importlib.import_module("mindyolo.utils.config")
    for path in sorted(configs.glob("yolo*/**/yolo*.yaml")):
        if not path.stem.endswith("-base"):
            config = reader.Config(reader.load_config(str(path))[0])
            build = functools.partial(create, config.network.model_name, config.network, num_classes=config.data.nc)
            yield Network(f"mindyolo/{path.stem}", build, [_image(config.img_size, config.img_size)])


_TOKENS = "i64[batch,512]", "i64[batch,512,4]", "i64[batch,512]", "i64[batch,512]"
_PAIRS = ("i64[batch,64]",) * 4
# The first pattern that matches a name gives the inputs. Only the detectors take other sizes than their configs'.
_OCR_INPUTS = {
    "cls_": [_image(48, 192)],
    "dbnet|east|psenet": [_image(256, 320)],
    "re_vi_": [*_TOKENS, *_PAIRS],
    "re_": [*_TOKENS, *_PAIRS, _image(224, 224)],
    "vi_layoutxlm": [*_TOKENS],
    "layoutxlm": [*_TOKENS, _image(224, 224)],
    "layoutlmv3": [_image(800, 800), "f32[batch,2]", "f32[batch,2]"],
    "yolov8": [_image(800, 800)],
    "abinet": [_image(32, 128)],
    "master": [_image(48, 160)],
    "robustscanner": [_image(48, 160), "i64[batch,1,40]", "i64[batch,40]"],
    "svtr_ppocr": [_image(48, 320)],
    ".*_ch": [_image(32, 320)],
    "svtr|visionlan": [_image(64, 256)],
    "table": [_image(480, 480)],
    "crnn|rare": [_image(32, 100)],
}
_OCR_WITHOUT_A_NAME = "kie/*/re_*.yaml", "layout/layoutlmv3/*.yaml"


def _ocr(checkout: Path) -> Iterator[Network]:
    _skip_init("mindocr")
    _skip_init("mindocr.utils")
    models = importlib.import_module("mindocr.models")
    # Several networks download the weights of their backbone whatever they are told.
    for name, module in list(sys.modules.items()):
        for loader in {"load_model", "load_pretrained"} & vars(module).keys() if name.startswith("mindocr.") else ():
            setattr(module, loader, lambda *args, **kwargs: None)
    # The package lacks the config that this module looks for beside itself.
    visual = "mindocr.models.backbones.layoutxlm.visual_backbone"
    sys.modules[visual].__file__ = str(checkout / visual.replace(".", "/"))
    sources = {name: name for name in models.list_models()}
    for path in sorted(path for pattern in _OCR_WITHOUT_A_NAME for path in checkout.glob(f"configs/{pattern}")):
        sources[path.stem] = yaml.safe_load(path.read_text())["model"]
    for name, source in sources.items():
        inputs = next(types for pattern, types in _OCR_INPUTS.items() if re.match(pattern, name))
        build = functools.partial(models.build_model, source, pretrained=False)
        network = Network(f"mindocr/{name}", build, inputs)
        yield replace(network, call=lambda net, inputs: net(inputs)) if name.endswith("_ser") else network


def _audio(configs: Path) -> Iterator[Network]:
    _skip_init("mindaudio")
    _skip_init("mindaudio.models")
    attributes = importlib.import_module("addict").Dict

    def settings(name: str) -> Any:
        return attributes(yaml.safe_load((configs / name).read_text()))

    def network(path: str, inputs: Sequence[str], *args: object, **kwargs: object) -> Network:
        def build() -> Any:
            # FastSpeech2 reads the ranges of pitch and energy from the working folder.
            with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
                np.save("stats.npy", [1.0, 800.0, 0.0, 500.0])
                return getattr(importlib.import_module(f"mindaudio.models.{module}"), name)(*args, **kwargs)

        module, name = path.split(":")
        return Network(f"mindaudio/{name}", build, inputs)

    given = settings("conv_tasnet/conv_tasnet.yaml")
    yield network("conv_tasnet:ConvTasNet", ["f32[batch,32000]"], *(given[key] for key in "NLBHPXRC"))
    given = settings("tasnet/tasnet.yaml")
    yield network("tasnet:TasNet", ["f32[batch,3320,40]"], given.L, given.N, given.hidden_size, given.num_layers)
    audio = attributes(sample_rate=16000, window_size=0.02)
    inputs = ["f32[batch,1,161,200]", "i32[batch]"]
    yield network("deepspeech2:DeepSpeechModel", inputs, 2, range(29), 1024, 5, audio)
    inputs = ["f32[batch,200,80]", "f32[batch,1,49]", "f32[batch,1,49]"]
    yield network("conformer:ConformerEncoder", inputs, 80, num_blocks=12)
    inputs = ["f32[batch,49,256]", "f32[batch,1,49]", "i32[batch,31]", "f32[batch,31,31]"]
    yield network("conformer:TransformerDecoder", inputs, 4233, 256)
    yield network("ecapatdnn:EcapaTDNN", ["f32[batch,301,80]"], 80)
    inputs = ["f32[batch,9000]", "f32[batch]", "f32[batch,128,30]"]
    yield network("wavegrad:WaveGrad", inputs, settings("wavegrad/wavegrad_base.yaml"))
    named = {
        **dict.fromkeys(("speakers", "src_lens", "expanded_src_lens"), "i32[batch]"),
        **dict.fromkeys(("p_targets", "e_targets"), "f32[batch,100]"),
        **dict.fromkeys(("texts", "d_targets"), "i32[batch,20]"),
        "max_src_len": "i32[]",
        "expanded_phonemes": "i32[batch,100]",
        "positions_encoder": "f32[batch,20,256]",
        "positions_decoder": "f32[batch,100,256]",
        "src_masks": "bool[batch,20]",
        "mel_masks": "bool[batch,100]",
    }
    speech = network("fastspeech2:FastSpeech2", list(named.values()), settings("fastspeech2/fastspeech2.yaml"))
    yield replace(speech, call=lambda net, inputs: net(**dict(zip(named, inputs, strict=True))))


def networks(sources: Path) -> Iterator[Network]:
    """`sources` has a checkout of each zoo, since their packages come without their configs."""
    yield from _yolo(sources / "mindyolo/configs")
    yield from _ocr(sources / "mindocr")
    yield from _audio(sources / "mindaudio/examples")


def leaves(result: Any) -> list[Any]:
    """The tensors in a network's result."""
    if isinstance(result, tuple | list | dict):
        return [leaf for item in (result.values() if isinstance(result, dict) else result) for leaf in leaves(item)]
    return [result] if hasattr(result, "asnumpy") else []
