"""Converting a transformers checkpoint to the int8 files that `Runtime` runs, with PyTorch."""

import io
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
import transformers
from numpy.typing import NDArray
from tokenizers import Regex, Tokenizer, models, pre_tokenizers

from slu_port.core.manifest import Files
from slu_port.core.pretrained import quiet_transformers
from slu_port.models.neural.quantise import quantise
from slu_port.models.neural.runtime import PieceTable

# Low layers know a word's form, middle ones align best across languages, high ones know its role.
_WORD_DEPTHS = (1 / 3, 2 / 3, 11 / 12)


class _Layers(torch.nn.Module):
    """Gives texts by pieces by layers by width: the layers for words, and then the last."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, vectors: torch.Tensor) -> torch.Tensor:
        output = self.model(inputs_embeds=vectors, output_hidden_states=True)
        depth = len(output.hidden_states) - 1
        words = [output.hidden_states[round(share * depth)] for share in _WORD_DEPTHS]
        return torch.stack([*words, output.last_hidden_state], 2)


def export_encoder(folder: Path) -> Files:
    """Convert a checkpoint. Its piece table stays outside the graph, for a scale in each row."""
    quiet_transformers()
    tokenizer = _load_tokenizer(folder)
    model = transformers.AutoModelForTextEncoding.from_pretrained(
        folder, dtype="float32", trust_remote_code=False
    )
    table = model.get_input_embeddings().weight.detach()
    files = PieceTable.of(table.numpy(), _find_reachable(tokenizer, len(table))).files()
    example = table[:5].repeat(2, 1, 1)
    # The table is most of the memory, and tracing would copy it.
    model.set_input_embeddings(torch.nn.Embedding(1, table.shape[1]))
    del table
    for weight in model.parameters():
        weight.data = weight.data.clone()  # lets go of the checkpoint's mapped file
    layers = _trace(model, example)
    del model
    quantise(layers)
    return {
        **files,
        "layers.onnx": layers.SerializeToString(),
        "tokenizer.json": tokenizer.to_str().encode(),
    }


def _load_tokenizer(folder: Path) -> Tokenizer:
    whole = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    tokenizer: Tokenizer = whole.backend_tokenizer
    tokenizer.no_padding()
    tokenizer.no_truncation()
    if isinstance(tokenizer.model, models.WordPiece):
        # WordPiece gives up on a whole word for one emoji in it, or for a Thai sentence's length.
        limit = tokenizer.model.max_input_chars_per_word
        apart = pre_tokenizers.Split(Regex(rf"\p{{S}}|\P{{S}}{{1,{limit}}}"), "isolated")
        tokenizer.pre_tokenizer = pre_tokenizers.Sequence([tokenizer.pre_tokenizer, apart])
    return tokenizer


def _find_reachable(tokenizer: Tokenizer, count: int) -> NDArray[np.bool_]:
    """Find the pieces that input can have. It is in lower case, so none has a capital."""
    reachable = np.ones(count, bool)
    vocabulary = tokenizer.get_vocab()
    reachable[[number for piece, number in vocabulary.items() if piece != piece.lower()]] = False
    reachable[list(tokenizer.get_added_tokens_decoder())] = True
    return reachable


def _trace(model: Any, example: torch.Tensor) -> onnx.ModelProto:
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
