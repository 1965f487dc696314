import numpy as np
import pytest

from slu_port.core.errors import ModelError
from slu_port.core.pretrained import Checkpoint
from slu_port.speech.whisper_network import ROOT, Tree, WhisperNetwork


def test_every_branch_of_the_tree_has_the_logits_that_transformers_gives(tmp_path):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    sizes = {"layers": 2, "attention_heads": 2, "ffn_dim": 64}
    sides = {f"{side}_{name}": n for side in ("encoder", "decoder") for name, n in sizes.items()}
    ends = {f"{name}_token_id": 0 for name in ("pad", "bos", "eos", "decoder_start")}
    config = transformers.WhisperConfig(
        vocab_size=40, d_model=32, max_source_positions=100, init_std=0.15, **sides, **ends
    )
    torch.manual_seed(0)
    model = transformers.WhisperForConditionalGeneration(config).eval()
    model.save_pretrained(tmp_path)
    samples = np.sin(np.arange(20_000) ** 1.5 / 300, dtype=np.float32)
    spectrum = transformers.WhisperFeatureExtractor(chunk_length=2)(
        samples, sampling_rate=16_000, return_tensors="pt"
    ).input_features
    network = WhisperNetwork(Checkpoint(tmp_path, "tiny", ModelError), 80)
    tree = Tree(network, network.encode(samples, 2))
    tree.grow([1, 2], [ROOT, 0])
    tree.grow([3, 4], [1, 1])
    for line, logits in zip(([1, 2, 4, 5], [1, 2, 3, 6]), tree.grow([5, 6], [3, 2]), strict=True):
        expected = model(spectrum, decoder_input_ids=torch.tensor([line])).logits[0, -1].detach()
        assert logits == pytest.approx(expected.numpy(), abs=0.1)
