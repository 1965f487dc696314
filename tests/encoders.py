"""A tiny random encoder that spells words letter by letter, so that no test downloads one.

Converting takes seconds, so the result is kept in `tests/tiny-encoder`. After a change to the
conversion, write it again with `python -m tests.encoders`.
"""

import string
import tempfile
from pathlib import Path

import pytest

TINY_ENCODER = str(Path(__file__).parent / "tiny-encoder")


@pytest.fixture(scope="session")
def tiny_encoder():
    """The converted encoder's folder, which opens without PyTorch."""
    return TINY_ENCODER


def write_checkpoint(folder, family="bert"):
    """Its one piece of two kana covers two tokens."""
    import tokenizers
    import torch
    import transformers

    letters = string.ascii_lowercase + string.digits + "áàâçéèêíîñóôúüßあすの"
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *string.punctuation, *"¿¡订房间", "あす"]
    pieces += [*letters, *(f"##{letter}" for letter in letters)]
    numbers = {piece: number for number, piece in enumerate(pieces)}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordPiece(numbers, unk_token="[UNK]"))
    tokenizer.normalizer = tokenizers.normalizers.BertNormalizer(lowercase=False)
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = tokenizers.processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    config = transformers.AutoConfig.for_model(
        family,
        vocab_size=len(pieces),
        hidden_size=48,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=48,
        max_position_embeddings=260,
    )
    torch.manual_seed(0)
    model = transformers.AutoModel.from_config(config)
    model.get_input_embeddings().weight.data *= 10  # a word matters more than its position
    model.save_pretrained(folder)
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)
    return str(folder)


if __name__ == "__main__":
    from slu_port.models.neural.encoder import convert_encoder

    with tempfile.TemporaryDirectory() as checkpoint:
        convert_encoder(Path(write_checkpoint(checkpoint)), Path(TINY_ENCODER))
