"""Batch parsing with the neural model, beside the same encoder in transformers.

python -m tests.benchmarks.neural_parsing MASSIVE_FOLDER [ROWS]
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import median

from slu_port.core.rows import Row
from slu_port.models.examples import TrainingData
from slu_port.models.model import Model
from slu_port.models.neural import NeuralSettings
from slu_port.models.neural.encoder import DEFAULT_ENCODER
from slu_port.models.neural.learner import NeuralLearner
from slu_port.models.training import train_model
from tests.benchmarks.inputs import massive
from tests.benchmarks.timing import Ratio, run_cli, seconds

WORK = "Batch parsing, neural"
TARGET = 2.0
ONE_SENTENCE_SECONDS = 0.015
MAX_ROWS = 2_000  # both sides take time in proportion to the rows
TRAINING_ROWS = 500
PEER_BATCH = 32


def run(massive_dir: Path, rows: int, scratch: Path) -> list[Ratio]:
    train = massive(massive_dir, "es-ES", "train", TRAINING_ROWS)
    texts = [row.text for row in massive(massive_dir, "es-ES", "test", min(rows, MAX_ROWS))]
    # Time depends on the labels and the layers, not on how well they are trained.
    settings = NeuralLearner("neural", NeuralSettings(epochs=0.02))
    folder, inputs = scratch / "neural", scratch / "neural-inputs.txt"
    data = [Row(row, "es", source=row) for row in train]
    train_model(TrainingData(data, "es"), settings).model.save(folder)
    inputs.write_text("\n".join(texts), encoding="utf-8")
    model, peer = Model.load(folder), Peer(len({s.label for row in train for s in row.spans}))
    model.parse(texts[:1])
    alone = median(seconds(partial(model.parse, [text])) for text in texts[:200])
    ours = seconds(lambda: model.parse(texts))
    theirs = seconds(lambda: peer.parse(texts))
    by_length = seconds(lambda: peer.parse(sorted(texts, key=len)))
    ours_cold = seconds(lambda: run_cli("parse", folder, inputs))
    theirs_cold = theirs + seconds(peer_start)
    note = f"{len(texts):,} utterances"
    sorted_note = f"{note}; {by_length / ours:.1f}x if the peer's input is first sorted by length"
    return [
        Ratio(WORK, "API", "transformers", ours, theirs, TARGET, sorted_note),
        Ratio(WORK, "CLI", "transformers", ours_cold, theirs_cold, TARGET, f"{note}, cold start"),
        Ratio(
            "One sentence, neural",
            "API",
            "15 ms",
            alone,
            ONE_SENTENCE_SECONDS,
            1,
            f"median {1000 * alone:.1f} ms",
        ),
    ]


class Peer:
    """The encoder with a tag layer alone: it is spared the intents, the CRF and the spans."""

    def __init__(self, concept_count):
        import transformers

        self.tokenizer = transformers.AutoTokenizer.from_pretrained(DEFAULT_ENCODER)
        self.model = transformers.AutoModelForTokenClassification.from_pretrained(
            DEFAULT_ENCODER, num_labels=2 * concept_count + 1
        )

    def parse(self, texts):
        import torch

        with torch.inference_mode():
            for start in range(0, len(texts), PEER_BATCH):
                batch = texts[start : start + PEER_BATCH]
                inputs = self.tokenizer(batch, padding=True, return_tensors="pt")
                self.model(**inputs).logits.argmax(-1).tolist()


def peer_start():
    script = "from tests.benchmarks.neural_parsing import Peer; Peer(1)"
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        count = int(sys.argv[2]) if sys.argv[2:] else MAX_ROWS
        print(*run(Path(sys.argv[1]), count, Path(temporary)), sep="\n")
