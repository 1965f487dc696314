"""The hub is played by two functions here. Its cache on disk is the real one."""

from types import SimpleNamespace

import huggingface_hub
import pytest
from huggingface_hub.utils import filter_repo_objects

from slu_port.core.cache import MODELS
from slu_port.core.errors import ModelError
from slu_port.core.pretrained import Checkpoint, find_downloaded

SMALL = ["config.json", "tokenizer.json"]
SHARDS = ["model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"]
COPIES = [
    "model.fp32-00001-of-00002.safetensors",
    *("pytorch_model.bin", "flax_model.msgpack", "onnx/config.json"),
]


@pytest.fixture
def hub(tmp_path, monkeypatch, caplog):
    """One repository. `fetched` holds each download, and what had been said by then."""
    caplog.set_level("INFO", "slu_port")
    hub = SimpleNamespace(files=[], fetched={})

    def download(repository, allow_patterns, dry_run=False, local_files_only=False):
        files = list(filter_repo_objects(hub.files, allow_patterns=allow_patterns))
        if dry_run:
            sizes = (1e9 * file.endswith("safetensors") for file in files)
            return [SimpleNamespace(file_size=size, will_download=True) for size in sizes]
        for file in (file for file in files if not (tmp_path / file).exists()):
            if local_files_only:
                raise FileNotFoundError(file)
            hub.fetched[file] = caplog.text
            (tmp_path / file).touch()
        return str(tmp_path)

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    monkeypatch.setattr(huggingface_hub, "list_repo_files", lambda repository: hub.files)
    return hub


def test_a_download_is_announced_first_and_takes_one_set_of_weights(hub):
    hub.files = [*COPIES, "model.safetensors", *SMALL]
    Checkpoint.find("maker/large", "the model", ModelError)
    assert list(hub.fetched) == [*SMALL, "model.safetensors"]
    assert "the model: downloading 1,000 MB, once, from " in hub.fetched["config.json"]
    assert "/maker/large" in hub.fetched["config.json"]


def test_a_model_that_lacks_a_shard_is_not_yet_downloaded(saved, tmp_path, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    saved("models--maker--large/refs/main", commit := "a" * 40)
    for name in [*SMALL, *SHARDS]:
        assert find_downloaded("maker/large") is None
        last = saved(f"models--maker--large/snapshots/{commit}/{name}", "")
    assert find_downloaded("maker/large") == last.parent


def test_a_repository_without_weights_is_one_message(hub):
    hub.files = SMALL
    with pytest.raises(ModelError, match="holds no weights"):
        Checkpoint.find("maker/empty", "the model", ModelError)


def test_a_model_is_converted_once_and_outlives_the_trained_models(tmp_path):
    checkpoint = Checkpoint.find(str(tmp_path), "the model", ModelError)
    folder = checkpoint.convert_once("recipe", lambda target: (target / "weights").touch())
    MODELS.clear()
    assert checkpoint.convert_once("recipe", pytest.fail) == folder
    assert (folder / "weights").exists()
