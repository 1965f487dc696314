import os
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers

from slu_port.core.arrays import to_unit_length
from slu_port.core.cache import STATES
from slu_port.lang.tokens import tokenize
from slu_port.models.neural import runtime
from slu_port.models.neural.encoder import (
    DEFAULT_ENCODER,
    knows_language,
    open_encoder,
    standardise,
    why_no_encoder,
)
from slu_port.models.neural.runtime import PieceSplitter, PieceTable, Runtime
from tests.encoders import write_checkpoint

TEXTS = ["Fly  to zz", "", "oslo", "lyon", "fly to zz", "订あすの房间"]


@pytest.mark.parametrize("family", ["bert", "xlm-roberta", "distilbert", "deberta-v2"])
def test_vectors_are_those_of_the_checkpoint(tmp_path, family):
    encoder = open_encoder(write_checkpoint(tmp_path, family))
    ids = transformers.PreTrainedTokenizerFast.from_pretrained(tmp_path)("a to")["input_ids"]
    with torch.no_grad():
        model = transformers.AutoModel.from_pretrained(tmp_path)
        _, first, last = model(torch.tensor([ids]), output_hidden_states=True).hidden_states
    wanted = standardise(np.array([first[0, 1], first[0, 2:4].mean(0)]))
    [words, empty] = encoder.words(["A  to", ""])
    assert words.vectors == pytest.approx(to_unit_length(wanted), abs=0.01)
    assert encoder.sentences(["A  to"])[0] == pytest.approx(
        to_unit_length(last[0].mean(0).numpy()), abs=0.01
    )
    assert [token[:2] for token in words.tokens] == [(0, 1), (3, 5)]
    assert empty.vectors.shape == (0, 48)


def test_kept_states_are_not_computed_again_and_are_the_same(monkeypatch):
    encoder = open_encoder()
    alone = [encoder.words([text], keep=False)[0].vectors.tolist() for text in TEXTS]
    assert not STATES.path.exists()
    sentences = encoder.sentences(TEXTS)
    monkeypatch.setattr(Runtime, "map", lambda _, finish, texts: dict(map(pytest.fail, texts)))
    assert [each.vectors.tolist() for each in encoder.words(TEXTS)] == alone
    assert (encoder.sentences(TEXTS) == sentences).all()


@pytest.mark.parametrize("text", ["oslo😀", "あすの" * 60], ids=["emoji", "unspaced"])
def test_an_emoji_or_a_long_unspaced_sentence_leaves_the_words_readable(text):
    assert len(open_encoder().split(tokenize(text)).ids) > len(text) / 2 + 2


def test_a_table_that_is_too_large_shrinks_and_keeps_every_reachable_piece(monkeypatch):
    vectors = np.random.default_rng(0).normal(size=(100, 64)).astype(np.float32)
    reachable = np.arange(100) % 5 != 1
    monkeypatch.setattr(runtime, "_MAX_BYTES", 3_300)
    small = PieceTable.load(PieceTable.of(vectors, reachable).files())
    assert small.values.nbytes <= 3_300
    ids = np.flatnonzero(reachable).reshape(8, 10)
    assert np.abs(small.look_up(ids) - vectors[ids]).max() < 0.15


def test_only_converting_needs_pytorch_and_only_a_change_repeats_it(tmp_path, monkeypatch):
    folder = write_checkpoint(tmp_path)
    assert why_no_encoder(folder) is None
    monkeypatch.setitem(sys.modules, "torch", None)
    assert why_no_encoder(folder) is None
    os.utime(tmp_path / "model.safetensors", (1, 1))
    assert "needs torch" in why_no_encoder(folder)
    assert "needs torch" in why_no_encoder("someone/not-downloaded")


def test_a_folder_without_an_encoder_is_named(tmp_path):
    assert tmp_path.name in why_no_encoder(str(tmp_path))
    assert "not a folder" in why_no_encoder(str(tmp_path / "mistyped"))


def test_only_the_default_encoders_languages_are_listed():
    assert all(knows_language(tag, DEFAULT_ENCODER) for tag in ("pt-BR", "zh-Hant", "tl", "iw"))
    assert not knows_language("qu", DEFAULT_ENCODER)
    assert knows_language("qu", "someone/quechua-bert")


def test_tokens_are_lined_up_with_the_pieces_that_spell_them(tiny_encoder):
    split = PieceSplitter((Path(tiny_encoder) / "tokenizer.json").read_bytes())
    pieces = split(tokenize("L'an あすの ᚠᚡ-b"))
    assert len(pieces.ids) == 11
    assert list(zip(pieces.firsts, pieces.stops, strict=True)) == [
        *((1, 2), (2, 3), (3, 5)),
        *((5, 6), (5, 6), (6, 7)),
        *((7, 8), (8, 9), (9, 10)),
    ]
