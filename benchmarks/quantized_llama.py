"""A Llama of the Hugging Face hub as an ONNX file with 4-bit weights, in ONNX Runtime's own operators."""

import json
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors import deserialize

BLOCK = 32


def quantized(matrix: NDArray[Any]) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
    """The codes and scales of `[columns, depth]`. The largest weight of each block gets the code 0."""
    blocks = matrix.reshape(len(matrix), -1, BLOCK)
    scales = np.take_along_axis(blocks, np.abs(blocks).argmax(2, keepdims=True), 2) / -8
    codes = np.clip(np.rint(blocks / np.where(scales == 0, 1, scales)) + 8, 0, 15).astype(np.uint8)
    return codes[..., ::2] | codes[..., 1::2] << 4, scales[..., 0].astype(np.float32)


class Builder:
    def __init__(self, config: dict[str, Any], weights: dict[str, NDArray[Any]], accuracy_level: int) -> None:
        self.config, self.weights, self.accuracy_level = config, weights, accuracy_level
        self.nodes: list[onnx.NodeProto] = []
        self.initializers: list[onnx.TensorProto] = []
        self.head_size = config["hidden_size"] // config["num_attention_heads"]

    def constant(self, array: Any) -> str:
        self.initializers.append(numpy_helper.from_array(np.asarray(array), f"c{len(self.initializers)}"))
        return self.initializers[-1].name

    def op(self, name: str, *inputs: str, outputs: tuple[str, ...] = ("",), **attributes: Any) -> str:
        """Gives the first output, which gets a name if it has none."""
        domain, _, op_type = name.rpartition(".")
        results = (outputs[0] or f"v{len(self.nodes)}", *outputs[1:])
        self.nodes.append(helper.make_node(op_type, inputs, results, domain=domain, **attributes))
        return results[0]

    def product(self, x: str, *names: str, output: str = "") -> str:
        matrix = np.concatenate([self.weights[f"{name}.weight"] for name in names])
        operands = map(self.constant, quantized(matrix))
        sizes = {"N": matrix.shape[0], "K": matrix.shape[1], "bits": 4, "block_size": BLOCK}
        return self.op(
            "com.microsoft.MatMulNBits", x, *operands, outputs=(output,), accuracy_level=self.accuracy_level, **sizes
        )

    def norm(self, x: str, residual: str, name: str) -> tuple[str, str]:
        """The norm of the sum, and the sum."""
        scale, total = self.constant(self.weights[f"{name}.weight"]), f"sum{len(self.nodes)}"
        epsilon = self.config["rms_norm_eps"]
        if not residual:
            return self.op("SimplifiedLayerNormalization", x, scale, epsilon=epsilon), x
        return self.op(
            "com.microsoft.SkipSimplifiedLayerNormalization",
            x,
            residual,
            scale,
            outputs=("", "", "", total),
            epsilon=epsilon,
        ), total

    def graph(self) -> onnx.GraphProto:
        config, op = self.config, self.op
        turns = config["rope_theta"] ** -(np.arange(0, self.head_size, 2) / self.head_size)
        angles = np.outer(np.arange(config["max_position_embeddings"]), turns)
        tables = [self.constant(function(angles).astype(np.float32)) for function in (np.cos, np.sin)]
        counts = op("ReduceSum", "attention_mask", self.constant([1]), keepdims=0)
        last = op("Cast", op("Sub", counts, self.constant(1)), to=TensorProto.INT32)
        total = op("Cast", op("Gather", op("Shape", "attention_mask"), self.constant(1)), to=TensorProto.INT32)
        x, residual = op("Gather", self.constant(self.weights["model.embed_tokens.weight"]), "input_ids"), ""
        caches = [f"{i}.{kind}" for i in range(config["num_hidden_layers"]) for kind in ("key", "value")]
        heads = {"num_heads": config["num_attention_heads"], "kv_num_heads": config["num_key_value_heads"]}
        for i in range(config["num_hidden_layers"]):
            layer, own = f"model.layers.{i}", caches[2 * i : 2 * i + 2]
            x, residual = self.norm(x, residual, f"{layer}.input_layernorm")
            x = self.product(x, *(f"{layer}.self_attn.{part}_proj" for part in "qkv"))
            operands = (x, "", "", *(f"past.{name}" for name in own), last, total, *tables)
            x = op(
                "com.microsoft.GroupQueryAttention",
                *operands,
                outputs=("", *(f"present.{name}" for name in own)),
                do_rotary=1,
                **heads,
            )
            x, residual = self.norm(
                self.product(x, f"{layer}.self_attn.o_proj"), residual, f"{layer}.post_attention_layernorm"
            )
            gate, up = (self.product(x, f"{layer}.mlp.{part}_proj") for part in ("gate", "up"))
            x = self.product(op("Mul", op("Mul", gate, op("Sigmoid", gate)), up), f"{layer}.mlp.down_proj")
        head = "model.embed_tokens" if config["tie_word_embeddings"] else "lm_head"
        self.product(self.norm(x, residual, "model.norm")[0], head, output="logits")

        def floats(name: str, *shape: int | str) -> onnx.ValueInfoProto:
            return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)

        inputs = [
            helper.make_tensor_value_info(name, TensorProto.INT64, ["batch", length])
            for name, length in (("input_ids", "seq"), ("attention_mask", "total"))
        ]
        inputs += [floats(f"past.{name}", "batch", heads["kv_num_heads"], "past", self.head_size) for name in caches]
        outputs = [floats("logits", "batch", "seq", config["vocab_size"])]
        outputs += [
            floats(f"present.{name}", "batch", heads["kv_num_heads"], "kept", self.head_size) for name in caches
        ]
        return helper.make_graph(self.nodes, "llama", inputs, outputs, self.initializers)


def write(repository: str, path: Path, accuracy_level: int) -> None:
    """With an `accuracy_level` of 4, ONNX Runtime rounds the activations to 8 bits."""
    from huggingface_hub import hf_hub_download

    config = json.loads(Path(hf_hub_download(repository, "config.json")).read_text())
    stored = deserialize(Path(hf_hub_download(repository, "model.safetensors")).read_bytes())  # type: ignore[no-untyped-call]
    dtypes = {"BF16": ml_dtypes.bfloat16, "F16": np.float16, "F32": np.float32}
    weights = {
        name: np.frombuffer(entry["data"], dtypes[entry["dtype"]]).astype(np.float32).reshape(entry["shape"])
        for name, entry in stored
    }
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(Builder(config, weights, accuracy_level).graph(), opset_imports=opsets, ir_version=10)
    onnx.save(model, path, save_as_external_data=True, location=f"{path.stem}.weights")
