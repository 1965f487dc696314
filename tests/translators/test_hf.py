"""T5 is the real model. The other families are tiny networks, taught here to give two answers."""

import io
import json
import shutil
from unittest.mock import Mock

import pytest

from slu_port.core.errors import TranslatorError
from slu_port.translators import hf
from slu_port.translators.registry import open_translator

ctranslate2 = pytest.importorskip("ctranslate2")
sentencepiece = pytest.importorskip("sentencepiece")
torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

WORDS = ["Cat", "Dog", ".", "Gato", "Perro", "Katze", "Hund"]
PIECES = [f"▁{word}" if word.isalpha() else word for word in WORDS]
LESSONS = [("Cat.", "es", "Gato."), ("Dog.", "es", "Perro."), ("Cat.", "de", "Katze.")]
SIZES = {
    **dict.fromkeys(["d_model", "encoder_ffn_dim", "decoder_ffn_dim"], 32),
    **dict.fromkeys(["encoder_layers", "decoder_layers"], 1),
    **dict.fromkeys(["encoder_attention_heads", "decoder_attention_heads"], 2),
    **dict.fromkeys(
        ["dropout", "attention_dropout", "encoder_layerdrop", "decoder_layerdrop"], 0.0
    ),
    "max_position_embeddings": 512,
    "scale_embedding": True,
    "init_std": 0.1,  # smaller weights do not survive int8
}


def write_vocabulary(folder, tokens):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(["filler text"]),
        model_writer=model,
        user_defined_symbols=PIECES,
        vocab_size=40,
        hard_vocab_limit=False,
        minloglevel=2,
    )
    (folder / "pieces.spm").write_bytes(model.getvalue())
    (folder / "vocab.json").write_text(json.dumps({token: i for i, token in enumerate(tokens)}))
    return str(folder / "pieces.spm"), str(folder / "vocab.json")


def marian(folder):
    tokens = ["</s>", "<unk>", ">>spa<<", ">>deu<<", *PIECES, "<pad>"]
    pieces, vocabulary = write_vocabulary(folder, tokens)
    tokenizer = transformers.MarianTokenizer(pieces, pieces, vocabulary, source_lang="en")
    pad = tokenizer.pad_token_id
    config = transformers.MarianConfig(
        vocab_size=len(tokens), pad_token_id=pad, decoder_start_token_id=pad, **SIZES
    )
    prefixes = {"es": ">>spa<< ", "de": ">>deu<< "}
    examples = [tokenizer(prefixes[to] + text, text_target=answer) for text, to, answer in LESSONS]
    return tokenizer, transformers.MarianMTModel(config), examples


def m2m100(folder):
    pieces, vocabulary = write_vocabulary(folder, ["<s>", "<pad>", "</s>", "<unk>", *PIECES])
    tokenizer = transformers.M2M100Tokenizer(vocabulary, pieces, src_lang="en")
    size = max(tokenizer.lang_code_to_id.values()) + 1 + tokenizer.num_madeup_words
    return multilingual(tokenizer, size, {"es": "es", "de": "de"})


def nllb(folder):
    letters = sorted(set("".join(PIECES)))
    tokens = ["<s>", "<pad>", "</s>", "<unk>", *letters]
    vocabulary = {token: index for index, token in enumerate(tokens)}
    tokenizer = transformers.NllbTokenizer(vocab=vocabulary, merges=[], src_lang="eng_Latn")
    return multilingual(tokenizer, len(tokenizer), {"es": "spa_Latn", "de": "deu_Latn"})


def multilingual(tokenizer, size, codes):
    examples = []
    for text, to, answer in LESSONS:
        tokenizer.tgt_lang = codes[to]
        examples.append(tokenizer(text, text_target=answer))
    config = transformers.M2M100Config(vocab_size=size, **SIZES)
    return tokenizer, transformers.M2M100ForConditionalGeneration(config), examples


def teach(network, examples):
    def padded(field, filler):
        rows = [torch.tensor(example[field]) for example in examples]
        return torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=filler)

    pad = network.config.pad_token_id
    fillers = {"input_ids": pad, "attention_mask": 0, "labels": -100}
    batch = {field: padded(field, filler) for field, filler in fillers.items()}
    optimiser = torch.optim.Adam(network.parameters(), lr=0.01)
    for _ in range(400):
        optimiser.zero_grad()
        loss = network(**batch).loss
        if loss < 0.02:
            return
        loss.backward()
        network.get_input_embeddings().weight.grad[pad] = 0  # Marian starts from this zero vector
        optimiser.step()


@pytest.fixture(scope="module", params=[marian, m2m100, nllb])
def tiny_model(request, tmp_path_factory):
    torch.manual_seed(0)
    torch.set_num_threads(1)  # threads only wait for each other in so small a network
    tokenizer, network, examples = request.param(tmp_path_factory.mktemp("vocabulary"))
    teach(network, examples)
    folder = tmp_path_factory.mktemp("model")
    tokenizer.save_pretrained(folder)
    network.save_pretrained(folder)
    return folder


def test_each_family_translates_into_the_language_asked_for_and_converts_once(
    tiny_model, monkeypatch
):
    spanish = open_translator(f"hf:{tiny_model}", "en", "es")
    assert spanish.translate(["cat", "Dog.", "dog"]) == ["gato", "Perro.", "perro"]
    monkeypatch.setattr(hf, "_convert", pytest.fail)
    assert open_translator(f"hf:{tiny_model}", "en", "de-AT").translate(["cat"]) == ["katze"]


def test_a_gpu_without_cublas_gives_way_to_the_cpu(tiny_model, monkeypatch, caplog):
    caplog.set_level("INFO", "slu_port")
    broken = Mock(**{"translate_batch.side_effect": RuntimeError("libcublas.so.12 is not found")})
    real = ctranslate2.Translator
    monkeypatch.setattr(ctranslate2, "get_cuda_device_count", lambda: 1)
    monkeypatch.setattr(
        ctranslate2, "Translator", lambda path, on, **o: broken if on == "cuda" else real(path, **o)
    )
    assert open_translator(f"hf:{tiny_model}", "en", "es").translate(["Cat. Dog."]) == [
        "Gato. Perro."
    ]
    assert "using the CPU, since the GPU failed (libcublas" in caplog.text


def test_a_language_that_the_model_lacks_is_refused(tiny_model):
    with pytest.raises(TranslatorError, match="does not have the language kw"):
        open_translator(f"hf:{tiny_model}", "en", "kw").translate(["cat"])


def test_changed_weights_are_a_new_version_and_damaged_ones_one_message(tiny_model, tmp_path):
    folder = shutil.copytree(tiny_model, tmp_path / "model")
    before = open_translator(f"hf:{folder}", "en", "es")
    (folder / "model.safetensors").write_bytes(b"cut short")
    after = open_translator(f"hf:{folder}", "en", "es")
    assert after.version != before.version
    with pytest.raises(TranslatorError, match="cannot convert"):
        after.translate(["cat"])


def test_a_folder_without_a_translation_model_is_refused(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "bert"}')
    with pytest.raises(TranslatorError, match="Marian"):
        open_translator(f"hf:{tmp_path}", "en", "es")


def test_t5_translates_transcripts_and_only_the_pairs_that_it_learned():
    try:
        german = open_translator("hf:google-t5/t5-small", "en", "de")
    except TranslatorError:
        pytest.skip("needs to download t5-small")
    texts = ["turn the lights off please", "two nights", "204", "Where is the hotel?"]
    expected = ["schalten sie bitte die lichter aus", "zwei nächte", "204", "Wo ist das Hotel?"]
    assert german.translate(texts) == expected
    texts = ["No. Cancel that. I want a room for two nights.", "my name is Íñigo Muñoz"]
    several, name = german.translate(texts)
    assert several.startswith("Nein.")
    assert several.endswith("zwei Nächte.")
    assert name.endswith("ist Íñigo Muñoz")
    assert open_translator("hf:google-t5/t5-small", "en", "fr").translate(["No"]) == ["Non"]
    with pytest.raises(TranslatorError, match="en to de, en to fr, en to ro, not en to es"):
        open_translator("hf:google-t5/t5-small", "en", "es").translate(["two nights"])
