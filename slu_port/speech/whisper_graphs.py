"""Whisper's weights as two int8 graphs for ONNX Runtime.

Ready-made Whisper runtimes search by themselves. This decoder takes one step at a time, so that a
language model can have a say in each. All the hypotheses of a beam are one sequence, in which a
mask shows each token its own ancestors, so no cache is ever copied or put in another order.
"""

from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from slu_port.core.extras import require
from slu_port.models.neural.quantise import quantise

_Arrays = dict[str, NDArray[Any]]

_FUSED = ("MultiHeadAttention", "BiasGelu")


def convert(checkpoint: Path, target: Path) -> None:
    """Write `encoder.onnx`, `decoder.onnx` and the decoder's two tables of input vectors."""
    config = msgspec.json.decode((checkpoint / "config.json").read_bytes())
    weights = _read_weights(checkpoint)
    _write_encoder(
        _Graph(weights, config["encoder_attention_heads"]), config, target / "encoder.onnx"
    )
    _write_decoder(
        _Graph(weights, config["decoder_attention_heads"]), config, target / "decoder.onnx"
    )
    for table in ("tokens", "positions"):
        vectors = weights[f"decoder.embed_{table}.weight"]
        np.save(target / f"{table}.npy", vectors.astype(np.float16))


def _read_weights(checkpoint: Path) -> _Arrays:
    from safetensors.numpy import load_file

    weights: _Arrays = {}
    for path in checkpoint.glob("model*.safetensors"):
        weights |= load_file(path)
    for path in () if weights else checkpoint.glob("pytorch_model*.bin"):
        require("torch", purpose="A Whisper model in PyTorch's own format", extra="hf")
        import torch

        tensors = torch.load(path, "cpu", weights_only=True)
        weights |= {name: tensor.float().numpy() for name, tensor in tensors.items()}
    return {name.removeprefix("model."): array for name, array in weights.items()}


class _Graph:
    """An ONNX graph in the making. Its methods add nodes, and take and give values' names."""

    def __init__(self, weights: _Arrays, heads: int) -> None:
        self.weights, self.heads = weights, heads
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def add(self, kind: str, *inputs: Any, outputs: tuple[str, ...] = (), **settings: Any) -> str:
        """Add a node. An input is a value's name, an array, or empty to leave it out."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        result = f"v{len(self._nodes)}"
        domain = "com.microsoft" if kind in _FUSED else ""
        node = helper.make_node(kind, names, [result, *outputs], domain=domain, **settings)
        self._nodes.append(node)
        return result

    def name(self, value: str, name: str) -> str:
        self._nodes.append(helper.make_node("Identity", [value], [name]))
        return name

    def linear(self, rows: str, part: str) -> str:
        product = self.add("MatMul", rows, self.weights[f"{part}.weight"].T)
        bias = self.weights.get(f"{part}.bias")
        return product if bias is None else self.add("Add", product, bias)

    def norm(self, rows: str, part: str) -> str:
        return self.add("LayerNormalization", rows, *self.parameters(part))

    def parameters(self, part: str) -> tuple[NDArray[Any], NDArray[Any]]:
        return self.weights[f"{part}.weight"], self.weights[f"{part}.bias"]

    def attend(self, states: str, part: str, *inputs: str, kept: tuple[str, ...] = ()) -> str:
        """`inputs` are those of ONNX Runtime's MultiHeadAttention."""
        mixed = self.add("MultiHeadAttention", *inputs, outputs=kept, num_heads=self.heads)
        return self.add("Add", states, self.linear(mixed, f"{part}.out_proj"))

    def projections(self, states: str, layer: str) -> list[str]:
        normed = self.norm(states, f"{layer}.self_attn_layer_norm")
        return [self.linear(normed, f"{layer}.self_attn.{role}_proj") for role in "qkv"]

    def feed_forward(self, states: str, layer: str) -> str:
        weight, bias = self.parameters(f"{layer}.fc1")
        normed = self.norm(states, f"{layer}.final_layer_norm")
        hidden = self.add("BiasGelu", self.add("MatMul", normed, weight.T), bias)
        return self.add("Add", states, self.linear(hidden, f"{layer}.fc2"))

    def save(self, path: Path, inputs: list[str], outputs: list[str]) -> None:
        def declared(name: str) -> onnx.ValueInfoProto:
            return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None)

        ends = list(map(declared, inputs)), list(map(declared, outputs))
        graph = helper.make_graph([], path.stem, *ends)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9)
        model.graph.node.extend(self._nodes)
        while self._constants:
            model.graph.initializer.append(self._constants.pop())
        quantise(model)
        onnx.save(model, path)

    def _constant(self, array: NDArray[Any]) -> str:
        array = array if array.dtype == np.int64 else array.astype(np.float32)
        self._constants.append(numpy_helper.from_array(array, f"c{len(self._constants)}"))
        return self._constants[-1].name


def _write_encoder(graph: _Graph, config: dict[str, Any], path: Path) -> None:
    """Write the graph from a spectrum of any length to what each decoder layer attends to."""
    states = "spectrum"
    for stride in (1, 2):
        kernel = graph.parameters(f"encoder.conv{stride}")
        states = graph.add(
            "Gelu", graph.add("Conv", states, *kernel, pads=[1, 1], strides=[stride])
        )
    length = graph.add("Shape", states, start=2)
    positions = graph.add(
        "Slice", graph.weights["encoder.embed_positions.weight"], np.array([0]), length
    )
    states = graph.add("Add", graph.add("Transpose", states, perm=[0, 2, 1]), positions)
    for number in range(config["encoder_layers"]):
        layer = f"encoder.layers.{number}"
        states = graph.attend(states, f"{layer}.self_attn", *graph.projections(states, layer))
        states = graph.feed_forward(states, layer)
    states = graph.norm(states, "encoder.layer_norm")
    outputs, by_head = [], np.array([0, 0, config["decoder_attention_heads"], -1])
    for number in range(config["decoder_layers"]):
        for role in "kv":
            rows = graph.linear(states, f"decoder.layers.{number}.encoder_attn.{role}_proj")
            heads = graph.add("Transpose", graph.add("Reshape", rows, by_head), perm=[0, 2, 1, 3])
            outputs.append(graph.name(heads, f"sound.{number}.{role}"))
    graph.save(path, ["spectrum"], outputs)


def _write_decoder(graph: _Graph, config: dict[str, Any], path: Path) -> None:
    """Write the graph from new tokens' vectors to the logits of what follows each."""
    states, inputs, outputs = "vectors", ["vectors", "mask"], ["logits"]
    for number in range(config["decoder_layers"]):
        layer = f"decoder.layers.{number}"
        sound, past, kept = (
            (f"{name}.{number}.k", f"{name}.{number}.v") for name in ("sound", "past", "kept")
        )
        own = *graph.projections(states, layer), "", "", "mask", *past
        states = graph.attend(states, f"{layer}.self_attn", *own, kept=kept)
        normed = graph.norm(states, f"{layer}.encoder_attn_layer_norm")
        query = graph.linear(normed, f"{layer}.encoder_attn.q_proj")
        states = graph.attend(states, f"{layer}.encoder_attn", query, *sound)
        states = graph.feed_forward(states, layer)
        inputs += [*sound, *past]
        outputs += kept
    last = graph.norm(states, "decoder.layer_norm")
    graph.name(graph.linear(last, "decoder.embed_tokens"), "logits")
    graph.save(path, inputs, outputs)
