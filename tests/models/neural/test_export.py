import shutil

import numpy as np
import pytest
import torch
import transformers

from slu_port.models.neural.encoder import Encoder
from slu_port.models.neural.export import export_encoder
from slu_port.models.neural.network import freeze_lower_layers
from slu_port.models.neural.pretrained import open_pretrained


@pytest.mark.parametrize("family", ["xlm-roberta", "distilbert", "electra", "albert", "deberta-v2"])
def test_other_families_train_and_export_to_the_same_vectors(tiny_encoder, tmp_path, family):
    folder = shutil.copytree(tiny_encoder, tmp_path / "encoder")
    config = transformers.AutoConfig.for_model(
        family,
        vocab_size=100,
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=64,
        initializer_range=0.1,
    )
    torch.manual_seed(0)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    model, _ = pretrained = open_pretrained(str(folder))
    freeze_lower_layers(model, 0.5)
    assert not model.get_input_embeddings().weight.requires_grad
    assert any(weight.requires_grad for weight in model.parameters())
    texts = ["oslo", "lyon", "rome", "book a room in new york for two nights please"]
    for text in Encoder(export_encoder(pretrained)).map(lambda text: text, texts):
        with torch.no_grad():
            wanted = model(torch.tensor([text.pieces.ids])).last_hidden_state[0].numpy()
        assert np.abs(text.states - wanted).mean() < 0.03
