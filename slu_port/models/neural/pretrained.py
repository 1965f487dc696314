"""Opening a Hugging Face encoder. This needs PyTorch, so parsing never comes here."""

from typing import Any, NamedTuple

import transformers
from tokenizers import Tokenizer

from slu_port.core.errors import SettingsError, explained
from slu_port.core.extras import quiet_transformers


class Pretrained(NamedTuple):
    """A transformers model and its tokenizer."""

    model: Any
    tokenizer: Tokenizer


def open_pretrained(name: str, layers: int | None = None) -> Pretrained:
    """The encoder of this name or folder, without any layers above `layers`."""
    quiet_transformers()
    remedy = (
        "give the Hugging Face name or the folder of a text encoder, "
        "and check the network if it is not downloaded yet"
    )
    with explained(SettingsError, f"{name}: cannot open this encoder", remedy):
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        config.num_hidden_layers = min(layers or config.num_hidden_layers, config.num_hidden_layers)
        model = transformers.AutoModelForTextEncoding.from_pretrained(
            name, config=config, dtype="float32", trust_remote_code=False
        )
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    tokenizer.backend_tokenizer.no_padding()
    tokenizer.backend_tokenizer.no_truncation()
    return Pretrained(model, tokenizer.backend_tokenizer)
