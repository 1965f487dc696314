"""Parsing with a list of 100,000 entries, beside the same model with none."""

import json
import random

import slu_port
from tests.benchmarks.inputs import massive
from tests.benchmarks.timing import Ratio, run_cli, seconds

ENTRIES = 100_000


def run(massive_dir, rows, scratch):
    """The entries are made of the corpus's own words, so that most words start one."""
    train, dev = massive(massive_dir, "es-ES", "train", rows), massive(massive_dir, "es-ES", "dev")
    words, chooser = sorted({word for row in train for word in row.text.split()}), random.Random(0)
    entries = [" ".join(chooser.sample(words, chooser.choice((2, 3)))) for _ in range(ENTRIES)]
    (lists := scratch / "lists.json").write_text(json.dumps({"place_name": entries}))
    for kind in ("crf", "neural"):
        slu_port.train(train, language="es", model=kind, out=scratch / kind)
        plain, listed = (time_parsing(scratch / kind, dev, each) for each in (None, lists))
        for way in ("API", "CLI"):
            work = f"parsing with {ENTRIES:,} entries, {kind}"
            yield Ratio(work, way, "the same with no list", listed[way], plain[way], 0.5)


def time_parsing(folder, rows, lists):
    model = slu_port.load_model(folder, lists=lists)
    flags, lines = ["--lists", lists] if lists else [], "\n".join(rows.texts)
    return {
        "API": seconds(lambda: model.parse(rows)),
        "CLI": seconds(lambda: run_cli("parse", folder, *flags, stdin=lines)),
    }
