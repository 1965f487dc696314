import os
import shutil
import sys

import numpy as np
import pytest
import torch
import transformers

from slu_port.core.errors import MissingDependencyError
from slu_port.models.neural.embeddings import Embedder


@pytest.mark.parametrize("layer", [1, None])
def test_vectors_are_those_of_the_encoders_layer(tiny_encoder, layer):
    inputs = transformers.AutoTokenizer.from_pretrained(tiny_encoder)("fly to zz")["input_ids"]
    model = transformers.AutoModel.from_pretrained(tiny_encoder)
    with torch.no_grad():
        states = model(torch.tensor([inputs]), output_hidden_states=True).hidden_states
    states = states[layer or -1][0].numpy()
    wanted = np.array([states[1], states[2], states[4:6].mean(0), states.mean(0)])
    embedder = Embedder(tiny_encoder, layer=layer)
    [words, empty] = embedder.words(["Fly  to zz", ""])
    found = np.vstack([words.vectors, embedder.sentences(["Fly  to zz"])])
    assert found == pytest.approx(wanted / np.linalg.norm(wanted, axis=1, keepdims=True), abs=4e-3)
    assert [token[:2] for token in words.tokens] == [(0, 3), (5, 7), (8, 10)]
    assert empty.vectors.shape == (0, 32)


def test_an_encoder_is_converted_again_only_when_it_changes(tiny_encoder, tmp_path, monkeypatch):
    folder = shutil.copytree(tiny_encoder, tmp_path / "encoder")
    first = Embedder(str(folder)).sentences(["oslo"])
    monkeypatch.setitem(sys.modules, "torch", None)
    assert (Embedder(str(folder)).sentences(["oslo"]) == first).all()
    os.utime(folder / "model.safetensors", (1, 1))
    with pytest.raises(MissingDependencyError, match="converting an encoder needs torch"):
        Embedder(str(folder))
