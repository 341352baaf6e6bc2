"""Narrow and shallow instances of published architectures, with the inputs that each takes. Needs PyTorch."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import diffusers
import timm
import torch
import torchvision
import transformers

from benchmarks.corpus import Dim

Inputs = dict[str, tuple[str, list[Dim]]]


@dataclass(frozen=True)
class Architecture:
    build: Callable[[], Any]
    inputs: Inputs
    bindings: list[dict[str, int]]
    """The model is exported with the sizes of the first."""
    call: Callable[..., Any] = lambda model, *inputs: model(*inputs)


def bindings(symbols: str, *rows: tuple[int, ...]) -> list[dict[str, int]]:
    return [dict(zip(symbols.split(), row, strict=True)) for row in rows]


def transformer(kind: str, **sizes: Any) -> Any:
    narrow = {"vocab_size": 1000, "hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
    return transformers.AutoModel.from_config(transformers.AutoConfig.for_model(kind, **narrow | sizes))


def first_output(names: Inputs, **options: Any) -> Callable[..., Any]:
    return lambda model, *inputs: model(**dict(zip(names, inputs, strict=True)), **options)[0]


TOKENS: Inputs = {"input_ids": ("int64", ["batch", "seq"]), "attention_mask": ("int64", ["batch", "seq"])}
TARGET: Inputs = {"decoder_input_ids": ("int64", ["batch", "target"])}
IMAGE: Inputs = {"pixel_values": ("float32", ["batch", 3, "height", "width"])}
AUDIO: Inputs = {"input_values": ("float32", ["batch", "samples"])}
TEXT_SIZES = bindings("batch seq", (2, 9), (1, 1), (3, 40), (1, 23))
AUDIO_SIZES = bindings("batch samples", (2, 4000), (1, 1601), (3, 2777))
IMAGE_SIZES = bindings("batch height width", (2, 96, 128), (1, 64, 64), (3, 75, 101), (1, 160, 96))
EVEN_IMAGE_SIZES = bindings("batch height width", (2, 128, 192), (1, 128, 128), (1, 192, 256))


def encoder(kind: str, **sizes: Any) -> Architecture:
    return Architecture(partial(transformer, kind, **sizes), TOKENS, TEXT_SIZES, first_output(TOKENS))


def decoder(kind: str, **sizes: Any) -> Architecture:
    return Architecture(partial(transformer, kind, **sizes), TOKENS, TEXT_SIZES, first_output(TOKENS, use_cache=False))


def classifier(name: str, sizes: list[dict[str, int]] = IMAGE_SIZES, **options: Any) -> Architecture:
    return Architecture(partial(timm.create_model, name, num_classes=10, **options), IMAGE, sizes)


def spectrum_classifier(layers: Any, audio: Any) -> Any:
    spectrum = torch.stft(audio, 64, 16, window=torch.hann_window(64), return_complex=torch.compiler.is_exporting())
    parts = torch.view_as_real(spectrum) if spectrum.is_complex() else spectrum
    return layers(parts.pow(2).sum(-1).log1p()).mean(-1)


FEED = {"intermediate_size": 64}
GROUPED = FEED | {"num_key_value_heads": 2, "head_dim": 8}

ARCHITECTURES = {
    "albert": encoder("albert", embedding_size=16, **FEED),
    "distilbert": encoder("distilbert", hidden_dim=64),
    "roberta": encoder("roberta", **FEED),
    "mpnet": encoder("mpnet", **FEED),
    "convbert": encoder("convbert", embedding_size=32, **FEED),
    "xlnet": encoder("xlnet", d_inner=64, d_head=8),
    "opt": decoder("opt", ffn_dim=64, word_embed_proj_dim=32),
    "bloom": decoder("bloom"),
    "gptj": decoder("gptj", rotary_dim=4, n_positions=128),
    "gpt_neox": decoder("gpt_neox", **FEED),
    "gemma2": decoder("gemma2", sliding_window=16, **GROUPED),
    "bart": Architecture(
        partial(
            transformer, "bart", decoder_layers=1, decoder_attention_heads=4, encoder_ffn_dim=64, decoder_ffn_dim=64
        ),
        TOKENS | TARGET,
        bindings("batch seq target", (2, 9, 5), (1, 1, 1), (3, 17, 30)),
        first_output(TOKENS | TARGET, use_cache=False),
    ),
    "dinov2": Architecture(partial(transformer, "dinov2"), IMAGE, IMAGE_SIZES, first_output(IMAGE)),
    "hubert": Architecture(
        partial(transformer, "hubert", conv_dim=[16] * 7, **FEED), AUDIO, AUDIO_SIZES, first_output(AUDIO)
    ),
    "regnet": classifier("regnety_002"),
    "ghostnet": classifier("ghostnet_050"),
    "poolformer": classifier("poolformer_s12"),
    "pvt": classifier("pvt_v2_b0", depths=[1, 1, 1, 1]),
    "edgenext": classifier("edgenext_xx_small", depths=[1, 2, 2, 2]),
    "mobilevit": classifier("mobilevit_xxs", EVEN_IMAGE_SIZES),
    "raft": Architecture(
        torchvision.models.optical_flow.raft_small,
        IMAGE | {"next_frame": IMAGE["pixel_values"]},
        EVEN_IMAGE_SIZES,
        lambda model, *frames: model(*frames, num_flow_updates=1)[-1],
    ),
    "diffusion_unet": Architecture(
        partial(
            diffusers.UNet2DModel,
            layers_per_block=1,
            block_out_channels=(32, 32),
            down_block_types=("DownBlock2D", "AttnDownBlock2D"),
            up_block_types=("AttnUpBlock2D", "UpBlock2D"),
        ),
        IMAGE | {"timestep": ("int64", ["batch"])},
        bindings("batch height width", (2, 16, 24), (1, 8, 8), (3, 20, 10)),
        lambda model, *inputs: model(*inputs).sample,
    ),
    "spectrum_classifier": Architecture(
        partial(torch.nn.Conv1d, 33, 8, 5, stride=2), AUDIO, AUDIO_SIZES, spectrum_classifier
    ),
}
