"""PyTorch models in float16 with random weights, as the benchmark on a GPU runs them."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import torch
import torchvision
import transformers


class Workload(NamedTuple):
    module: Any
    forward: Callable[..., Any]
    types: list[str]
    """Of the arguments of `forward`, with the sizes that may change left open."""
    inputs: tuple[Any, ...]


def _images(name: str, batch: int) -> Workload:
    net = torchvision.models.get_model(name)
    # The head of a new ViT is all zeros, which would hide any error.
    [*net.modules()][-1].reset_parameters()
    net = net.half().eval().to(memory_format=torch.channels_last)
    images = torch.randn(batch, 3, 224, 224).half().to(memory_format=torch.channels_last)
    return Workload(net, lambda x: net(x), ["f16[batch,3,224,224]"], (images,))


def _encoder(batch: int) -> Workload:
    net = transformers.BertModel(transformers.BertConfig(), add_pooling_layer=False).half().eval()
    return Workload(net, lambda ids: net(ids)[0], ["i64[batch,seq]"], (torch.randint(1000, (batch, 128)),))


def decoder(layers: int = 22, gives_cache: bool = False) -> Workload:
    """One token of a Llama after 128 others. With 22 layers it has 1.1 billion parameters."""
    sizes = {"hidden_size": 2048, "intermediate_size": 5632, "num_attention_heads": 32, "num_key_value_heads": 4}
    net = transformers.LlamaForCausalLM(transformers.LlamaConfig(num_hidden_layers=layers, **sizes)).half().eval()

    def forward(ids: Any, *past: Any) -> Any:
        cache = transformers.DynamicCache()
        for layer in range(layers):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        logits = net(ids, past_key_values=cache).logits
        return (logits, [(layer.keys, layer.values) for layer in cache.layers]) if gives_cache else logits

    types = ["i64[1,1]", *["f16[1,4,length,64]"] * (2 * layers)]
    past = (torch.randn(1, 4, 128, 64).half() for _ in range(2 * layers))
    return Workload(net, forward, types, (torch.randint(1000, (1, 1)), *past))


WORKLOADS: dict[str, Callable[[], Workload]] = {
    "resnet50_b1": partial(_images, "resnet50", 1),
    "resnet50_b32": partial(_images, "resnet50", 32),
    "vit_b_16_b1": partial(_images, "vit_b_16", 1),
    "bert_base_1x128": partial(_encoder, 1),
    "bert_base_32x128": partial(_encoder, 32),
    "llama_1b_past128": decoder,
}
