"""A translation model in CTranslate2, on whichever device can run it."""

import logging
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from slu_port.core.pretrained import Checkpoint
from slu_port.core.threads import CORES

_log = logging.getLogger(__name__)


def open_network(checkpoint: Checkpoint, any_token: str) -> Any:
    """CTranslate2 sees a GPU by its driver alone, and looks for cuBLAS only at the first input."""
    import ctranslate2

    recipe = "ctranslate2", version("ctranslate2")
    path = str(checkpoint.converted(recipe, partial(_convert, checkpoint.folder)))
    if ctranslate2.get_cuda_device_count():
        try:
            network = ctranslate2.Translator(path, "cuda")
            network.translate_batch([[any_token]], max_decoding_length=2)
            return network
        except (RuntimeError, ValueError) as error:
            _log.info("%s: using the CPU, since the GPU failed (%s)", checkpoint.name, error)
    return ctranslate2.Translator(path, "cpu", inter_threads=CORES, intra_threads=1)


def _convert(folder: Path, target: Path) -> None:
    from ctranslate2.converters import TransformersConverter

    class Converter(TransformersConverter):
        def load_tokenizer(self, *arguments: Any, **options: Any) -> Any:
            # M2M100's tokenizer can leave its language tokens out of its vocabulary.
            tokenizer = super().load_tokenizer(*arguments, **options)
            tokenizer.add_tokens(list(getattr(tokenizer, "lang_token_to_id", ())))
            return tokenizer

    converter = Converter(str(folder), trust_remote_code=False)
    converter.convert(str(target), quantization="int8", force=True)
