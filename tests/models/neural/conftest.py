import string

import pytest


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """The folder of a random two-layer BERT. Its one Chinese piece covers two tokens."""
    import tokenizers
    import torch
    import transformers

    words = "book fly to from a room in for nights please two three oslo lyon new york rome"
    pieces = ["<pad>", "<unk>", "<s>", "</s>", "▁", "后天", *string.ascii_lowercase, *"éá订的房间"]
    pieces += [f"▁{word}" for word in words.split()]
    tokenizer = tokenizers.Tokenizer(tokenizers.models.Unigram([(p, -1.0) for p in pieces], 1))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace()
    tokenizer.post_processor = tokenizers.processors.TemplateProcessing(
        single="<s> $A </s>", special_tokens=[("<s>", 2), ("</s>", 3)]
    )
    config = transformers.BertConfig(
        vocab_size=len(pieces),
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=64,
    )
    folder = tmp_path_factory.mktemp("encoder")
    torch.manual_seed(0)
    torch.set_num_threads(1)
    transformers.BertModel(config).save_pretrained(folder)
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)
    return str(folder)
