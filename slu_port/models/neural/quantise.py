"""int8 matrix products whose result for one row does not depend on the other rows.

ONNX Runtime's own dynamic quantisation takes one scale from the whole batch, so that an
utterance's neighbours change its parse. Here each piece's vector has a scale of its own.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

_RUNTIME_DOMAIN = "com.microsoft"
_INPUT_RANGE = 127
# With a full byte, sums of two products overflow on processors without VNNI.
_WEIGHT_RANGE = 64
_CONSTANTS: dict[str, NDArray[Any]] = {
    "last_axis": np.array([-1]),
    "tiny": np.array(1e-12, np.float32),
    "input_step": np.array(1 / _INPUT_RANGE, np.float32),
    "input_zero": np.array(128, np.uint8),
}


def quantise(model: onnx.ModelProto) -> None:
    """Replace, in place, each product with a matrix of weights."""
    graph = model.graph
    arrays = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    arrays |= _CONSTANTS
    nodes, quantised_inputs = [], set()
    for node in graph.node:
        if node.op_type != "MatMul" or np.ndim(arrays.get(node.input[1], 0)) != 2:
            nodes.append(node)
            continue
        rows, weights = node.input
        if rows not in quantised_inputs:
            quantised_inputs.add(rows)
            nodes += _quantise_rows(rows)
        arrays |= _quantise_weights(weights, arrays[weights])
        nodes += _multiply(rows, weights, node.output[0])
    used = {name for node in nodes for name in node.input}
    tensors = [numpy_helper.from_array(arrays[name], name) for name in arrays if name in used]
    graph.CopyFrom(helper.make_graph(nodes, graph.name, graph.input, graph.output, tensors))
    model.opset_import.append(helper.make_opsetid(_RUNTIME_DOMAIN, 1))


def _quantise_weights(name: str, weights: NDArray[Any]) -> dict[str, NDArray[Any]]:
    steps = np.abs(weights).max(0).clip(min=_CONSTANTS["tiny"]) / _WEIGHT_RANGE
    return {f"{name}/int": np.rint(weights / steps).astype(np.int8), f"{name}/steps": steps}


def _quantise_rows(rows: str) -> Iterator[onnx.NodeProto]:
    yield helper.make_node("Abs", [rows], [f"{rows}/abs"])
    yield helper.make_node("ReduceMax", [f"{rows}/abs", "last_axis"], [f"{rows}/max"])
    yield helper.make_node("Add", [f"{rows}/max", "tiny"], [f"{rows}/scale"])
    yield helper.make_node("Div", [rows, f"{rows}/scale"], [f"{rows}/unit"])
    inputs = [f"{rows}/unit", "input_step", "input_zero"]
    yield helper.make_node("QuantizeLinear", inputs, [f"{rows}/int"])


def _multiply(rows: str, weights: str, output: str) -> Iterator[onnx.NodeProto]:
    inputs = [f"{rows}/int", f"{weights}/int", "input_step", f"{weights}/steps", "input_zero"]
    unit = f"{output}/unscaled"
    yield helper.make_node("MatMulIntegerToFloat", inputs, [unit], domain=_RUNTIME_DOMAIN)
    yield helper.make_node("Mul", [unit, f"{rows}/scale"], [output])
