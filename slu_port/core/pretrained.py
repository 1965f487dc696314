"""Downloading a pretrained model from the Hugging Face hub, and converting it once."""

import fnmatch
import logging
import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path

from slu_port.core.cache import PRETRAINED, fingerprint
from slu_port.core.errors import SluPortError, explained

_log = logging.getLogger(__name__)
_SMALL_FILES = ("*.json", "*.spm", "*.model", "merges.txt", "vocab.txt")
# A repository often holds the same weights several times: in other formats, and in fp32 shards.
_WEIGHTS = (
    *("model.safetensors", "model-*-of-*.safetensors"),
    *("pytorch_model.bin", "pytorch_model-*-of-*.bin"),
)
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
        """Find the model of this hub name or folder, and download it if need be."""
        with explained(error, f"{name}: not a folder, and cannot be downloaded", _DOWNLOAD_REMEDY):
            return cls(find_downloaded(model) or _fetch_model(model, name), name, error)

    @cached_property
    def version(self) -> str:
        """A key that changes whenever any of its files does."""
        stats = {path.name: path.stat() for path in self.folder.iterdir() if path.is_file()}
        sizes_and_times = {name: (stat.st_size, stat.st_mtime_ns) for name, stat in stats.items()}
        return fingerprint(str(self.folder.resolve()), sizes_and_times)

    def convert_once(self, recipe: object, convert: Callable[[Path], object]) -> Path:
        """Give the folder that `convert` fills, once for these files and this `recipe`."""

        def fill(target: Path) -> None:
            _log.info("%s: converting it for fast use, once", self.name)
            with explained(self.error, f"{self.name}: cannot convert {self.folder}", _RUN_REMEDY):
                convert(target)

        return PRETRAINED.folder(fingerprint(self.version, recipe)[:24], fill)


def find_downloaded(model: str) -> Path | None:
    """Find the model's folder if it is on this machine, weights included. Never go online."""
    if (own := Path(model).expanduser()).is_dir():
        return own
    for pattern in _WEIGHTS:
        folder = _find_in_cache(model, [pattern])
        if folder and (files := list(folder.glob(pattern))):
            shards = re.search(r"-of-(\d+)", files[0].name)
            return folder if not shards or len(files) == int(shards[1]) else None
    return None


def download(repository: str, files: Sequence[str], name: str, error: type[SluPortError]) -> Path:
    """Give the folder with these files of a hub repository, and fetch them if they are not here."""
    with explained(error, f"{name} cannot be downloaded", _DOWNLOAD_REMEDY):
        folder = _find_in_cache(repository, files)
        if folder and all((folder / file).is_file() for file in files):
            return folder
        return _fetch(repository, name, files)


def _find_in_cache(repository: str, patterns: Sequence[str]) -> Path | None:
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(repository, allow_patterns=patterns, local_files_only=True))
    except (OSError, ValueError):  # it is missing or incomplete, or this is no hub name
        return None


def _fetch_model(model: str, name: str) -> Path:
    from huggingface_hub import list_repo_files

    files = [file for file in list_repo_files(model) if "/" not in file]
    small = [file for pattern in _SMALL_FILES for file in fnmatch.filter(files, pattern)]
    choices = (fnmatch.filter(files, pattern) for pattern in _WEIGHTS)
    if not (weights := next(filter(None, choices), None)):
        raise ValueError("it holds no weights in the safetensors or PyTorch format")
    # The weights come last, so that a folder that has them is whole.
    return _fetch(model, name, small, weights)


def _fetch(repository: str, name: str, *batches: Sequence[str]) -> Path:
    """Say how much is to be fetched, and fetch these batches of files in order."""
    from huggingface_hub import constants, snapshot_download
    from huggingface_hub.utils import disable_progress_bars

    with disable_progress_bars():
        plans = snapshot_download(repository, allow_patterns=[*chain(*batches)], dry_run=True)
    megabytes = sum(plan.file_size for plan in plans if plan.will_download) / 1e6
    place = f"{constants.ENDPOINT}/{repository} to {constants.HF_HUB_CACHE}"
    _log.info("%s: downloading %s MB, once, from %s", name, f"{max(megabytes, 1):,.0f}", place)
    return [Path(snapshot_download(repository, allow_patterns=files)) for files in batches][-1]


def quiet_transformers() -> None:
    """Silence the notices and progress bars of transformers, which are meant for developers."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    warnings.filterwarnings("ignore", "Recommended: pip install sacremoses")  # never used by Marian
