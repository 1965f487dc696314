"""Whisper's weights as two int8 graphs for ONNX Runtime: running them, and writing them once.

Ready-made Whisper runtimes search by themselves. This decoder takes one step at a time, so that a
language model can have a say in each. All the hypotheses of a beam are one sequence, in which a
mask shows each token its own ancestors, so no cache is ever copied or put in another order.
"""

import os
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from slu_port.core.extras import require
from slu_port.core.pretrained import Checkpoint
from slu_port.speech.audio import SAMPLE_RATE, Samples

Float32s = NDArray[np.float32]
_Arrays = dict[str, NDArray[Any]]

ROOT = -1
"""The parent of a first token."""

_GRAPHS_VERSION = 2
_WINDOW, _HOP = 400, 160
_FUSED = ("MultiHeadAttention", "BiasGelu")


class WhisperNetwork:
    """A checkpoint's encoder and decoder, converted to ONNX on first use."""

    def __init__(self, checkpoint: Checkpoint, bands: int) -> None:
        convert = partial(_convert, checkpoint.folder)
        folder = checkpoint.convert_once(("whisper", _GRAPHS_VERSION), convert)
        self.encoder, self.decoder = (
            _open_session(folder / f"{n}.onnx") for n in ("encoder", "decoder")
        )
        self.tokens = np.load(folder / "tokens.npy", mmap_mode="r")
        self.positions = np.load(folder / "positions.npy").astype(np.float32)
        self._bands = bands

    def encode(self, samples: Samples, seconds: int) -> dict[str, Float32s]:
        """Compute what the decoder needs of a recording, padded with silence to this length."""
        spectrum = _compute_spectrum(
            np.pad(samples, (0, seconds * SAMPLE_RATE - len(samples))), self._bands
        )
        names = [each.name for each in self.encoder.get_outputs()]
        return dict(zip(names, self.encoder.run(names, {"spectrum": spectrum[None]}), strict=True))


class Tree:
    """The tokens that were tried for one recording. Each is a node, numbered as it is added."""

    def __init__(self, network: WhisperNetwork, sound: dict[str, Float32s]) -> None:
        self._network, self._sound = network, sound
        self._past = {name.replace("sound", "past"): each[:, :, :0] for name, each in sound.items()}
        self._lines: dict[int, list[int]] = {ROOT: []}

    def __len__(self) -> int:
        return len(self._lines) - 1

    def grow(self, tokens: Sequence[int], parents: Sequence[int]) -> Float32s:
        """Add tokens, and give the logits that follow each."""
        network, first = self._network, len(self)
        mask = np.full((len(tokens), first + len(tokens)), -1e9, np.float32)
        depths = []
        for row, parent in enumerate(parents):
            line = self._lines[first + row] = [*self._lines[parent], first + row]
            mask[row, line] = 0
            depths.append(len(line) - 1)
        vectors = network.tokens[list(tokens)] + network.positions[depths]
        inputs = {"vectors": vectors[None], "mask": mask[None, None]}
        logits, *kept = network.decoder.run(None, inputs | self._sound | self._past)
        self._past = dict(zip(self._past, kept, strict=True))
        return logits[0]


def _open_session(path: Path) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(os.environ.get("OMP_NUM_THREADS", 0))
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])


def _compute_spectrum(samples: Samples, bands: int) -> Float32s:
    """Compute the log-mel spectrum that Whisper was trained on, as bands by frames."""
    padded = np.pad(samples, _WINDOW // 2, "reflect")
    frames = np.lib.stride_tricks.sliding_window_view(padded, _WINDOW)[::_HOP][:-1]
    power = np.abs(np.fft.rfft(frames * np.hanning(_WINDOW + 1)[:-1])) ** 2
    levels = np.log10(np.maximum(_make_mel_filters(bands) @ power.T, 1e-10))
    return ((np.maximum(levels, levels.max() - 8) + 4) / 4).astype(np.float32)


@cache
def _make_mel_filters(bands: int) -> NDArray[np.float64]:
    """Make Slaney's triangles. Their scale is linear up to 1 kHz, or mel 15, then logarithmic."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(SAMPLE_RATE / 2_000) / step, bands + 2)
    edges = np.where(mels < 15, mels * 1_000 / 15, 1_000 * np.exp(step * (mels - 15)))
    hertz = np.fft.rfftfreq(_WINDOW, 1 / SAMPLE_RATE)
    corners = np.lib.stride_tricks.sliding_window_view(edges, 3)
    return np.array([np.interp(hertz, at, [0, 2 / (at[2] - at[0]), 0]) for at in corners])


def _convert(checkpoint: Path, target: Path) -> None:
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
        self._nodes: list[tuple[str, list[str], list[str], dict[str, Any]]] = []
        self._constants: _Arrays = {}

    def add(self, kind: str, *inputs: Any, outputs: tuple[str, ...] = (), **settings: Any) -> str:
        """Add a node. An input is a value's name, an array, or empty to leave it out."""
        names = [each if isinstance(each, str) else self._add_constant(each) for each in inputs]
        result = f"v{len(self._nodes)}"
        domain = "com.microsoft" if kind in _FUSED else ""
        self._nodes.append((kind, names, [result, *outputs], {"domain": domain, **settings}))
        return result

    def name(self, value: str, name: str) -> str:
        self._nodes.append(("Identity", [value], [name], {}))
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
        """Add attention. `inputs` are those of ONNX Runtime's MultiHeadAttention."""
        mixed = self.add("MultiHeadAttention", *inputs, outputs=kept, num_heads=self.heads)
        return self.add("Add", states, self.linear(mixed, f"{part}.out_proj"))

    def project(self, states: str, layer: str) -> list[str]:
        normed = self.norm(states, f"{layer}.self_attn_layer_norm")
        return [self.linear(normed, f"{layer}.self_attn.{role}_proj") for role in "qkv"]

    def feed_forward(self, states: str, layer: str) -> str:
        weight, bias = self.parameters(f"{layer}.fc1")
        normed = self.norm(states, f"{layer}.final_layer_norm")
        hidden = self.add("BiasGelu", self.add("MatMul", normed, weight.T), bias)
        return self.add("Add", states, self.linear(hidden, f"{layer}.fc2"))

    def save(self, path: Path, inputs: list[str], outputs: list[str]) -> None:
        import onnx  # slow to import, and needed only for the conversion
        from onnx import helper, numpy_helper

        from slu_port.models.neural.quantise import quantise

        def declare(name: str) -> onnx.ValueInfoProto:
            return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None)

        ends = list(map(declare, inputs)), list(map(declare, outputs))
        graph = helper.make_graph([], path.stem, *ends)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9)
        for kind, taken, given, settings in self._nodes:
            model.graph.node.append(helper.make_node(kind, taken, given, **settings))
        for name, array in reversed(self._constants.items()):
            wide = array if array.dtype == np.int64 else array.astype(np.float32)
            model.graph.initializer.append(numpy_helper.from_array(wide, name))
        quantise(model)
        onnx.save(model, path)

    def _add_constant(self, array: NDArray[Any]) -> str:
        name = f"c{len(self._constants)}"
        self._constants[name] = array
        return name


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
        states = graph.attend(states, f"{layer}.self_attn", *graph.project(states, layer))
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
        own = *graph.project(states, layer), "", "", "mask", *past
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
