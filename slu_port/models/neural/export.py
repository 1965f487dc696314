"""From PyTorch to the int8 files that `Encoder` runs."""

import io
import warnings
from typing import Any

import onnx
import torch

from slu_port.core.manifest import Files
from slu_port.models.neural.pretrained import Pretrained
from slu_port.models.neural.quantise import quantise
from slu_port.models.weights import array_file


class _Layers(torch.nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, vectors: torch.Tensor) -> torch.Tensor:
        return self.model(inputs_embeds=vectors).last_hidden_state


def export_encoder(pretrained: Pretrained) -> Files:
    """The piece table stays outside the graph, where each row can have a scale of its own."""
    model = pretrained.model.cpu().eval()
    table = model.get_input_embeddings().weight.detach()
    steps = torch.linalg.vector_norm(table, torch.inf, 1, keepdim=True).clamp(min=1e-12) / 127
    layers = _traced(model, table[:5].expand(2, -1, -1))
    quantise(layers)
    return {
        "layers.onnx": layers.SerializeToString(),
        "pieces.npy": array_file((table / steps).round_().to(torch.int8).numpy()),
        "piece_steps.npy": array_file(steps.numpy()),
        "tokenizer.json": pretrained.tokenizer.to_str().encode(),
    }


def _traced(model: Any, example: torch.Tensor) -> onnx.ModelProto:
    graph = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # about branches on masks, and we pass none
        torch.onnx.export(
            _Layers(model).eval(),
            (example,),
            graph,
            input_names=["vectors"],
            dynamic_axes={"vectors": {0: "texts", 1: "pieces"}},
            opset_version=20,
            dynamo=False,  # tracing takes a second, and torch.export half a minute
        )
    return onnx.load_from_string(graph.getvalue())
