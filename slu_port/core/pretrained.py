"""Downloading a pretrained model from the Hugging Face hub, and converting it once."""

import logging
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import cached_property
from pathlib import Path

import msgspec

from slu_port.core.cache import PRETRAINED, fingerprint
from slu_port.core.errors import SluPortError, explained

_log = logging.getLogger(__name__)
_SMALL_FILES = ("*.json", "*.spm", "*.model", "merges.txt", "vocab.txt")
# A repository often holds the same weights several times: in other formats, and in fp32 shards.
_WEIGHTS = {
    "model.safetensors": None,
    "model.safetensors.index.json": "model-*-of-*.safetensors",
    "pytorch_model.bin": None,
    "pytorch_model.bin.index.json": "pytorch_model-*-of-*.bin",
}
_DOWNLOAD_REMEDY = "check the name and the network, or give a model's folder"
_RUN_REMEDY = "check that it is a whole model of the right kind, or download it again"


@dataclass(frozen=True)
class Checkpoint:
    """A transformers model on this machine. Messages call it `name`, and are of kind `error`."""

    folder: Path
    name: str
    error: type[SluPortError]

    @classmethod
    def find(cls, model: str, name: str, error: type[SluPortError]) -> "Checkpoint":
        """The model of this hub name or folder, downloaded first if need be."""
        with explained(error, f"{name}: not a folder, and cannot be downloaded", _DOWNLOAD_REMEDY):
            return cls(downloaded(model) or _fetch(model, _needed_files(model), name), name, error)

    @cached_property
    def version(self) -> str:
        """Changes whenever any of its files does."""
        stats = {path.name: path.stat() for path in self.folder.iterdir() if path.is_file()}
        sizes_and_times = {name: (stat.st_size, stat.st_mtime_ns) for name, stat in stats.items()}
        return fingerprint(str(self.folder.resolve()), sizes_and_times)

    def converted(self, recipe: object, convert: Callable[[Path], object]) -> Path:
        """The folder that `convert` filled, once for these files and this `recipe`."""

        def fill(target: Path) -> None:
            _log.info("%s: converting it for fast use, once", self.name)
            with explained(self.error, f"{self.name}: cannot convert {self.folder}", _RUN_REMEDY):
                convert(target)

        return PRETRAINED.folder(fingerprint(self.version, recipe)[:24], fill)


def downloaded(model: str) -> Path | None:
    """The model's folder if it is on this machine, weights included. Never goes online."""
    if (own := Path(model).expanduser()).is_dir():
        return own
    try:
        folder = _cached_folder(model, ["config.json"])
    except ValueError:  # a missing folder's path is no hub name either
        return None
    return folder if folder and any(_is_whole(folder / name) for name in _WEIGHTS) else None


def download(repository: str, files: Sequence[str], name: str, error: type[SluPortError]) -> Path:
    """The folder that holds these files of a hub repository, fetched if they are not here yet."""
    with explained(error, f"{name} cannot be downloaded", _DOWNLOAD_REMEDY):
        return _cached_folder(repository, files) or _fetch(repository, files, name)


def _cached_folder(repository: str, files: Sequence[str]) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    paths = [try_to_load_from_cache(repository, file) for file in files]
    if not all(isinstance(path, str) for path in paths):
        return None
    return Path(paths[0]).parents[files[0].count("/")]


def _is_whole(weights: Path) -> bool:
    if not weights.is_file() or weights.suffix != ".json":
        return weights.is_file()
    shards = msgspec.json.decode(weights.read_bytes())["weight_map"].values()
    return all((weights.parent / shard).is_file() for shard in set(shards))


def _needed_files(model: str) -> list[str]:
    from huggingface_hub import model_info

    files = [file.rfilename for file in model_info(model).siblings if "/" not in file.rfilename]
    weights = next((name for name in _WEIGHTS if name in files), None)
    if weights is None:
        raise ValueError("it holds no weights in the safetensors or PyTorch format")
    small = [file for file in _matching(files, _SMALL_FILES) if ".index." not in file]
    # Weights come last, so that a folder that has them is whole.
    return [*small, weights, *_matching(files, [_WEIGHTS[weights] or ""])]


def _matching(files: Sequence[str], patterns: Collection[str]) -> list[str]:
    return [file for file in files if any(fnmatch(file, pattern) for pattern in patterns)]


def _fetch(repository: str, files: Sequence[str], name: str) -> Path:
    from huggingface_hub import constants, hf_hub_download

    plans = [hf_hub_download(repository, file, dry_run=True) for file in files]
    megabytes = sum(plan.file_size for plan in plans if plan.will_download) / 1e6
    place = f"{constants.ENDPOINT}/{repository} to {constants.HF_HUB_CACHE}"
    _log.info("%s: downloading %s MB, once, from %s", name, f"{max(megabytes, 1):,.0f}", place)
    paths = [hf_hub_download(repository, file) for file in files]
    return Path(paths[0]).parents[files[0].count("/")]
