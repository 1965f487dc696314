"""Train a small English-Spanish Marian model on Tatoeba, and lay it out as Opus-MT's are.

    python -m tests.benchmarks.small_marian PAIRS.txt FOLDER MINUTES [SEED]

It stands in for Opus-MT where that cannot be downloaded. Every 50th pair is held out.
"""

import json
import random
import sys
import time
from pathlib import Path

import sentencepiece
import torch
import transformers

HELD_OUT = 50
WIDTH, PIECES, BATCH = 192, 2_000, 96


def read_pairs(path):
    """Give the pairs to train on, and the held-out ones, whose English is in none of those."""
    pairs = [line.split("\t")[:2] for line in Path(path).read_text().splitlines()]
    held = pairs[::HELD_OUT]
    english = {source for source, _ in held}
    return [pair for pair in pairs if pair[0] not in english], held


def write_tokenizer(pairs, folder):
    """Opus-MT has a SentencePiece model for each side, and one vocabulary that ends in <pad>."""
    tokens = ["</s>", "<unk>"]
    for name, texts in zip(("source", "target"), zip(*pairs, strict=True), strict=True):
        with (folder / f"{name}.spm").open("wb") as file:
            sentencepiece.SentencePieceTrainer.train(
                sentence_iterator=iter(texts),
                model_writer=file,
                vocab_size=PIECES,
                character_coverage=1.0,
                minloglevel=2,
            )
        model = sentencepiece.SentencePieceProcessor(str(folder / f"{name}.spm"))
        tokens += map(model.id_to_piece, range(3, PIECES))
    vocabulary = {token: number for number, token in enumerate(dict.fromkeys([*tokens, "<pad>"]))}
    (folder / "vocab.json").write_text(json.dumps(vocabulary))
    files = (str(folder / name) for name in ("source.spm", "target.spm", "vocab.json"))
    return transformers.MarianTokenizer(*files, source_lang="en", target_lang="es")


def make_network(tokenizer):
    sizes = {"encoder_layers": 2, "decoder_layers": 1, "dropout": 0.0, "d_model": WIDTH}
    for side in ("encoder", "decoder"):
        sizes |= {f"{side}_ffn_dim": 3 * WIDTH, f"{side}_attention_heads": 4}
    pad = tokenizer.pad_token_id
    config = transformers.MarianConfig(
        vocab_size=len(tokenizer),
        pad_token_id=pad,
        decoder_start_token_id=pad,
        activation_function="swish",
        max_position_embeddings=512,
        scale_embedding=True,
        init_std=0.05,
        **sizes,
    )
    return transformers.MarianMTModel(config)


def train(network, tokenizer, pairs, seconds):
    pairs = sorted(pairs, key=lambda pair: (len(pair[0]) // 4, random.random()))
    cut = (zip(*pairs[n : n + BATCH], strict=True) for n in range(0, len(pairs), BATCH))
    batches = [tokenizer(s, text_target=t, padding=True, return_tensors="pt") for s, t in cut]
    pad, start = tokenizer.pad_token_id, time.monotonic()
    optimiser = torch.optim.AdamW(network.parameters(), betas=(0.9, 0.98))
    while (done := (time.monotonic() - start) / seconds) < 1:
        optimiser.param_groups[0]["lr"] = 2e-3 * min(done / 0.05, 1 - done)
        batch = random.choice(batches)
        labels = batch["labels"].masked_fill(batch["labels"] == pad, -100)
        optimiser.zero_grad()
        network(**{**batch, "labels": labels}).loss.backward()
        network.get_input_embeddings().weight.grad[pad] = 0  # Marian starts from this zero vector
        optimiser.step()


def main(path, folder, minutes, seed=0):
    random.seed(seed)
    torch.manual_seed(int(seed))
    Path(folder).mkdir(parents=True, exist_ok=True)
    pairs, _ = read_pairs(path)
    tokenizer = write_tokenizer(pairs, Path(folder))
    network = make_network(tokenizer)
    train(network, tokenizer, pairs, 60 * float(minutes))
    tokenizer.save_pretrained(folder)
    network.config.save_pretrained(folder)
    torch.save(network.state_dict(), Path(folder) / "pytorch_model.bin")


if __name__ == "__main__":
    main(*sys.argv[1:])
