"""Architectures that both mindone and PyTorch's transformers or diffusers have. This module imports none of them.

They are narrow and shallow, so that a real run takes a moment.
"""

import importlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

BINDINGS = (
    {"batch": 2, "seq": 7, "target": 5, "H": 64, "W": 96, "frames": 3, "samples": 800},
    {"batch": 1, "seq": 1, "target": 1, "H": 32, "W": 32, "frames": 1, "samples": 401},
    {"batch": 3, "seq": 18, "target": 2, "H": 96, "W": 32, "frames": 2, "samples": 1111},
)


@dataclass(frozen=True)
class Architecture:
    library: str
    name: str
    settings: dict[str, Any]
    inputs: dict[str, str]

    def build(self, package: str = "") -> Any:
        """`package` is "mindone." for its port."""
        kind = getattr(importlib.import_module(package + self.library), self.name)
        if self.library == "diffusers":
            return kind(**self.settings)
        return kind(kind.config_class(**self.settings, attn_implementation="eager"))

    def call(self, model: Any, *inputs: Any) -> list[Any]:
        """The tensors among its results."""
        results = model(**dict(zip(self.inputs, inputs, strict=True)), return_dict=True)
        fields = results.values() if isinstance(results, Mapping) else results
        return [value for value in fields if hasattr(value, "shape")]


_IDS = {"input_ids": "i64[batch,seq]", "attention_mask": "i64[batch,seq]"}
_PAIRS = {**_IDS, "decoder_input_ids": "i64[batch,target]"}
_IMAGES = {"pixel_values": "f32[batch,3,H,W]"}
_SQUARES = {"pixel_values": "f32[batch,3,32,32]"}
_SOUNDS = {"input_values": "f32[batch,samples]"}

_SMALL = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 48}
_TEXT = {**_SMALL, "vocab_size": 99, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2, "use_cache": False}
_GROUPED = {**_TEXT, "num_key_value_heads": 2, "head_dim": 8}
_SEQ2SEQ = {
    **_TEXT,
    **{f"{side}_{key}": n for side in ("encoder", "decoder") for key, n in (("layers", 2), ("attention_heads", 4))},
    "encoder_ffn_dim": 48,
    "decoder_ffn_dim": 48,
    "decoder_start_token_id": 1,
}
_T5 = {"vocab_size": 99, "d_model": 32, "d_kv": 8, "d_ff": 48, "num_layers": 2, "num_heads": 4, "use_cache": False}
_PATCHES = {**_SMALL, "image_size": 32, "patch_size": 8}
_STAGES = {"hidden_sizes": [8, 16, 24, 32], "depths": [1, 1, 1, 1]}
_SPEECH = {**_SMALL, "conv_dim": [8] * 7, "num_conv_pos_embeddings": 16, "num_conv_pos_embedding_groups": 2}


def _transformers() -> Iterator[tuple[str, dict[str, Any], dict[str, str]]]:
    yield (
        "BertModel RobertaModel XLMRobertaModel CamembertModel AlbertModel ElectraModel DistilBertModel ErnieModel "
        "MPNetModel MegatronBertModel RoFormerModel RemBertModel DebertaModel DebertaV2Model ConvBertModel "
        "MobileBertModel LayoutLMModel CLIPTextModel GPT2LMHeadModel GPTNeoXForCausalLM GPTBigCodeForCausalLM "
        "OPTForCausalLM BloomForCausalLM FalconForCausalLM BioGptForCausalLM XGLMForCausalLM PersimmonForCausalLM",
        _TEXT,
        _IDS,
    )
    yield (
        "LlamaForCausalLM MistralForCausalLM Qwen2ForCausalLM Qwen3ForCausalLM GemmaForCausalLM Gemma2ForCausalLM "
        "Gemma3ForCausalLM PhiForCausalLM Phi3ForCausalLM OlmoForCausalLM Olmo2ForCausalLM GraniteForCausalLM "
        "CohereForCausalLM GlmForCausalLM HeliumForCausalLM Starcoder2ForCausalLM",
        _GROUPED,
        _IDS,
    )
    yield "StableLmModel", _GROUPED, _IDS  # Unlike PyTorch's, mindone's head gives only the last token's logits.
    yield "GPTJForCausalLM", {**_TEXT, "rotary_dim": 4}, _IDS
    yield "BartModel MBartModel MarianModel PegasusModel BlenderbotModel M2M100Model", _SEQ2SEQ, _PAIRS
    yield "T5Model MT5Model UMT5Model", _T5, _PAIRS
    yield "ViTModel DeiTModel BeitModel IJepaModel CLIPVisionModel SiglipVisionModel", _PATCHES, _SQUARES
    yield "Dinov2Model", _PATCHES, _IMAGES
    yield "ResNetModel ConvNextModel ConvNextV2Model PoolFormerModel", _STAGES, _IMAGES
    yield "RegNetModel", {**_STAGES, "groups_width": 8}, _IMAGES
    yield "SegformerModel GLPNModel", {**_STAGES, "num_attention_heads": [1, 2, 2, 4]}, _IMAGES
    yield "MobileNetV1Model MobileNetV2Model", {"depth_multiplier": 0.25}, _IMAGES
    yield "Wav2Vec2Model HubertModel", _SPEECH, _SOUNDS
    whisper = {**_SEQ2SEQ, "num_mel_bins": 8, "max_source_positions": 10}
    yield "WhisperModel", whisper, {"input_features": "f32[batch,8,20]", "decoder_input_ids": "i64[batch,target]"}


def _diffusers() -> Iterator[tuple[str, dict[str, Any], dict[str, str]]]:
    def blocks(down: str, up: str) -> dict[str, Any]:
        widths = {"block_out_channels": (8, 16), "norm_num_groups": 4, "layers_per_block": 1}
        return {**widths, "down_block_types": down.split(), "up_block_types": up.split()}

    image, step = {"sample": "f32[batch,3,H,W]"}, {"timestep": "i64[batch]"}
    text = {"encoder_hidden_states": "f32[batch,seq,16]"}
    latents, video = {"hidden_states": "f32[batch,4,H,W]"}, {"hidden_states": "f32[batch,4,frames,H,W]"}
    heads = {"num_attention_heads": 2, "attention_head_dim": 8, "in_channels": 4, "num_layers": 2}
    coder = blocks("DownEncoderBlock2D DownEncoderBlock2D", "UpDecoderBlock2D UpDecoderBlock2D")
    yield "UNet2DModel", blocks("DownBlock2D AttnDownBlock2D", "AttnUpBlock2D UpBlock2D"), image | step
    crossed = blocks("DownBlock2D CrossAttnDownBlock2D", "CrossAttnUpBlock2D UpBlock2D")
    crossed |= {"cross_attention_dim": 16, "attention_head_dim": 2, "in_channels": 3}
    yield "UNet2DConditionModel", crossed, image | step | text
    yield "AutoencoderKL VQModel", coder, image
    yield "AutoencoderTiny", {"encoder_block_out_channels": (8,) * 4, "decoder_block_out_channels": (8,) * 4}, image
    labelled = {"hidden_states": "f32[batch,4,8,8]", **step, "class_labels": "i64[batch]"}
    yield "DiTTransformer2DModel", {**heads, "sample_size": 8}, labelled
    pixart = {**heads, "sample_size": 8, "cross_attention_dim": 16, "use_additional_conditions": False}
    yield "PixArtTransformer2DModel", pixart, {"hidden_states": "f32[batch,4,8,8]", **step, **text}
    joint, pooled = {"joint_attention_dim": 16, "pooled_projection_dim": 8}, {"pooled_projections": "f32[batch,8]"}
    sd3 = {**heads, **joint, "caption_projection_dim": 16, "out_channels": 4}
    yield "SD3Transformer2DModel", sd3, latents | step | text | pooled
    places = {"hidden_states": "f32[batch,target,4]", "img_ids": "f32[target,3]", "txt_ids": "f32[seq,3]"}
    flux = {**heads, **joint, "num_single_layers": 1, "axes_dims_rope": (2, 2, 4)}
    yield "FluxTransformer2DModel", flux, places | step | text | pooled
    wan = {**heads, "attention_head_dim": 12, "out_channels": 4, "text_dim": 16, "freq_dim": 8, "ffn_dim": 32}
    yield "WanTransformer3DModel", {**wan, "patch_size": (1, 4, 4)}, video | step | text


def architectures() -> list[Architecture]:
    return [
        Architecture(library, name, settings, inputs)
        for library, rows in (("transformers", _transformers()), ("diffusers", _diffusers()))
        for names, settings, inputs in rows
        for name in names.split()
    ]
