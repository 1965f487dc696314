"""The hub is played by two functions here."""

import json
from types import SimpleNamespace

import huggingface_hub
import pytest

from slu_port.core.cache import MODELS
from slu_port.core.errors import ModelError
from slu_port.core.pretrained import Checkpoint, downloaded

SMALL = ["config.json", "tokenizer.json"]
SHARDS = ["model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"]
COPIES = [
    *("model.fp32-00001-of-00002.safetensors", "model.safetensors.index.fp32.json"),
    *("pytorch_model.bin", "flax_model.msgpack", "onnx/config.json"),
]


@pytest.fixture
def hub(tmp_path, monkeypatch, caplog):
    """One repository. `fetched` holds each download, and what had been said by then."""
    caplog.set_level("INFO", "slu_port")
    hub = SimpleNamespace(files=[], fetched={})

    def download(repository, file, dry_run=False):
        if dry_run:
            return SimpleNamespace(file_size=1e9 * file.endswith("safetensors"), will_download=True)
        hub.fetched[file] = caplog.text
        (tmp_path / file).write_text(json.dumps({"weight_map": dict(enumerate(SHARDS))}))
        return str(tmp_path / file)

    def info(repository):
        return SimpleNamespace(siblings=[SimpleNamespace(rfilename=file) for file in hub.files])

    def cached(repository, file):
        return str(tmp_path / file) if (tmp_path / file).exists() else None

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    monkeypatch.setattr(huggingface_hub, "model_info", info)
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", cached)
    return hub


def test_a_download_is_announced_first_and_takes_one_set_of_weights(hub):
    hub.files = [*COPIES, "model.safetensors", *SMALL]
    Checkpoint.find("maker/large", "the model", ModelError)
    assert list(hub.fetched) == [*SMALL, "model.safetensors"]
    assert "the model: downloading 1,000 MB, once, from " in hub.fetched["config.json"]
    assert "/maker/large" in hub.fetched["config.json"]


def test_a_model_that_lacks_a_shard_is_not_yet_downloaded(hub):
    hub.files = [*COPIES, "model.safetensors.index.json", *SHARDS, *SMALL]
    folder = Checkpoint.find("maker/large", "the model", ModelError).folder
    assert downloaded("maker/large") == folder
    (folder / SHARDS[1]).unlink()
    assert downloaded("maker/large") is None


def test_a_repository_without_weights_is_one_message(hub):
    hub.files = SMALL
    with pytest.raises(ModelError, match="holds no weights"):
        Checkpoint.find("maker/empty", "the model", ModelError)


def test_a_model_is_converted_once_and_outlives_the_trained_models(tmp_path):
    checkpoint = Checkpoint.find(str(tmp_path), "the model", ModelError)
    folder = checkpoint.converted("recipe", lambda target: (target / "weights").touch())
    MODELS.clear()
    assert checkpoint.converted("recipe", pytest.fail) == folder
    assert (folder / "weights").exists()
