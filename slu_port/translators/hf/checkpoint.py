"""Finding a Hugging Face model, and converting it once."""

import logging
import shutil
from pathlib import Path
from typing import Any

from filelock import FileLock

from slu_port.core.cache import cache_folder, fingerprint
from slu_port.core.errors import SluPortError, explained
from slu_port.core.extras import quiet_transformers
from slu_port.core.files import writing

RUN_REMEDY = "download the model again, or if the GPU is at fault set CUDA_VISIBLE_DEVICES=-1"

_log = logging.getLogger(__name__)
_SMALL_FILES = ["*.json", "*.spm", "*.model"]
_SAFE_WEIGHTS, _OLD_WEIGHTS = "model*.safetensors", "pytorch_model*.bin"


def downloaded(model: str) -> Path | None:
    """The model's folder if it is on this machine, weights included. Never goes online."""
    from huggingface_hub import try_to_load_from_cache

    if (own := Path(model).expanduser()).is_dir():
        return own
    config = try_to_load_from_cache(model, "config.json")
    folder = Path(config).parent if isinstance(config, str) else None
    return folder if folder and _has_weights(folder) else None


def locate(model: str, name: str, error: type[SluPortError]) -> Path:
    """The model's folder, downloaded first if need be. Messages call it `name`."""
    remedy = "check the name and the network, or give a model's folder"
    with explained(error, f"{name}: not a folder, and it cannot be downloaded", remedy):
        return downloaded(model) or _download(model, name)


def checkpoint_version(folder: Path) -> str:
    """Changes whenever any of a model's files does."""
    stats = {path.name: path.stat() for path in folder.iterdir() if path.is_file()}
    sizes_and_times = {name: (stat.st_size, stat.st_mtime_ns) for name, stat in stats.items()}
    return fingerprint(str(folder.resolve()), sizes_and_times)


def converted(folder: Path, version: str, name: str) -> Path:
    """The model in CTranslate2's int8 format. A kill leaves no half-converted one in its place."""
    target = cache_folder() / "models" / version[:24]
    unfinished = target.with_suffix(".tmp")
    with writing(target), FileLock(target.with_suffix(".lock")):
        if not target.exists():
            _log.info("%s: converting to CTranslate2, once", name)
            try:
                _convert(folder, unfinished)
                unfinished.rename(target)
            finally:
                shutil.rmtree(unfinished, ignore_errors=True)
    return target


def _has_weights(folder: Path) -> bool:
    return any(folder.glob(_SAFE_WEIGHTS)) or any(folder.glob(_OLD_WEIGHTS))


def _download(model: str, name: str) -> Path:
    from huggingface_hub import snapshot_download

    _log.info("%s: downloading", name)
    # Weights come last, so that a folder that has them is whole.
    for patterns in (_SMALL_FILES, _SAFE_WEIGHTS, _OLD_WEIGHTS):
        folder = Path(snapshot_download(model, allow_patterns=patterns))
        if _has_weights(folder):
            break
    return folder


def _convert(folder: Path, target: Path) -> None:
    from ctranslate2.converters import TransformersConverter

    class Converter(TransformersConverter):
        def load_tokenizer(self, *arguments: Any, **options: Any) -> Any:
            # M2M100's tokenizer can leave its language tokens out of its vocabulary.
            tokenizer = super().load_tokenizer(*arguments, **options)
            tokenizer.add_tokens(list(getattr(tokenizer, "lang_token_to_id", ())))
            return tokenizer

    quiet_transformers()
    converter = Converter(str(folder), trust_remote_code=False)
    converter.convert(str(target), quantization="int8", force=True)
