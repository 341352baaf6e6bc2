"""The example models in PyTorch, as functions of weights that have the examples' names. It does not import primir."""

import math
from typing import Any

import torch
from torch.nn import functional as F  # noqa: N812

Weights = dict[str, Any]


def _dense(w: Weights, name: str, x: Any) -> Any:
    return F.linear(x, w[f"{name}.weight"], w.get(f"{name}.bias"))


def _count(w: Weights, prefix: str) -> int:
    return len({name.removeprefix(prefix).split(".")[0] for name in w if name.startswith(prefix)})


def resnet(w: Weights, x: Any) -> Any:
    """In training mode, with two convolutions to a block."""

    def unit(conv: str, norm: str, x: Any, stride: int) -> Any:
        kernel = w[f"{conv}.weight"]
        state = (w[f"{norm}.{name}"] for name in ("moving_mean", "moving_variance", "gamma", "beta"))
        return F.batch_norm(F.conv2d(x, kernel, None, stride, kernel.shape[-1] // 2), *state, training=True)

    x = F.max_pool2d(F.relu(unit("conv1", "bn1", x, 2)), 3, 2, 1)
    for stage in range(1, 5):
        for i in range(_count(w, f"layer{stage}.")):
            block, stride = f"layer{stage}.{i}", 2 if stage > 1 and i == 0 else 1
            y = F.relu(unit(f"{block}.conv1", f"{block}.bn1", x, stride))
            shortcut = x if stride == 1 else unit(f"{block}.downsample.0", f"{block}.downsample.1", x, stride)
            x = F.relu(unit(f"{block}.conv2", f"{block}.bn2", y, 1) + shortcut)
    return _dense(w, "fc", x.mean((2, 3)))


def _heads(x: Any, width: int) -> Any:
    return x.unflatten(2, (-1, width)).transpose(1, 2)


def bert(w: Weights, ids: Any, mask: Any) -> Any:
    """Its pooled result, with heads that are 64 wide."""

    def norm(name: str, x: Any) -> Any:
        return F.layer_norm(x, x.shape[-1:], w[f"{name}.gamma"], w[f"{name}.beta"], 1e-12)

    x = norm("norm", F.embedding(ids, w["words.embedding_table"]) + w["positions"][: ids.shape[1]])
    for layer in (f"layers.{i}" for i in range(_count(w, "layers."))):
        q, k, v = (_heads(_dense(w, f"{layer}.attention.{name}", x), 64) for name in ("query", "key", "value"))
        attended = F.scaled_dot_product_attention(q, k, v, mask[:, None, None, :]).transpose(1, 2).flatten(2)
        x = norm(f"{layer}.attention_norm", x + _dense(w, f"{layer}.attention.output", attended))
        hidden = F.gelu(_dense(w, f"{layer}.feed_forward.0", x))
        x = norm(f"{layer}.output_norm", x + _dense(w, f"{layer}.feed_forward.2", hidden))
    return torch.tanh(_dense(w, "pooler", x[:, 0]))


def decoder(w: Weights, ids: Any, cache: Any) -> Any:
    """The logits of all tokens, one row each."""
    past, seq, width = cache.shape[4], ids.shape[1], cache.shape[5]
    positions = torch.arange(past, past + seq)[:, None]
    turns = torch.exp(1j * positions * torch.exp(-math.log(10000) * torch.arange(0, width, 2) / width))

    def rotated(x: Any) -> Any:
        turned = torch.complex(*x.chunk(2, -1)) * turns
        return torch.cat((turned.real, turned.imag), -1)

    def norm(name: str, x: Any) -> Any:
        return F.rms_norm(x, x.shape[-1:], w[f"{name}.weight"], 1e-5)

    x = F.embedding(ids, w["words.embedding_table"])
    for i, (keys, values) in enumerate(cache):
        layer = f"layers.{i}"
        y = norm(f"{layer}.attention_norm", x)
        q, k, v = (_heads(_dense(w, f"{layer}.attention.{name}", y), width) for name in ("query", "key", "value"))
        k, v = torch.cat((keys, rotated(k)), 2), torch.cat((values, v), 2)
        visible = torch.arange(past + seq) <= positions
        attended = F.scaled_dot_product_attention(rotated(q), k, v, visible, enable_gqa=True)
        x = x + _dense(w, f"{layer}.attention.output", attended.transpose(1, 2).flatten(2))
        y = norm(f"{layer}.feed_forward_norm", x)
        x = x + _dense(w, f"{layer}.down", F.silu(_dense(w, f"{layer}.gate", y)) * _dense(w, f"{layer}.up", y))
    return _dense(w, "head", norm("norm", x)).flatten(0, 1)
