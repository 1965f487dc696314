"""Store what a release writes: `python -m tests.stored.store`, from the release's own commit.

It makes the folder `tests/stored/VERSION` from the bundled corpora: a saved folder of each kind
with its answers, and two ports whose sheets were filled in. It needs Apertium's pairs.
"""

import os
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import msgspec
import openpyxl
from msgspec.structs import replace

import slu_port
from slu_port.core.rows import make_given_rows
from slu_port.formats.markup import parse_markup
from slu_port.models.crf import CrfSettings
from slu_port.models.crf.learner import CrfLearner
from slu_port.models.examples import TrainingData
from slu_port.models.learner import make_learner
from slu_port.models.training import train_model
from slu_port.models.tuning import fit_vote
from tests.phrasebook import stand_in

CORPORA = Path("../../../corpora")
DRINKS = {"cerveza": "beer", "limonada": "lemonade", "café con leche": "latte"}
ORDERS = [
    replace(parse_markup(f"quiero [{count}](count) de [{words}](drink:{value})"), intent="order")
    for words, value in DRINKS.items()
    for count in (2, 3, 12, 18)
]
ODD_TEXTS = ["quiero 2 de cereza", "quiero -18 de cerveza", "quiero 12.50 de limonada", "👍"]
REVIEW = {
    "I want to rent a bicycle in [Madrid](city)": {"verdict": "ok"},
    "do you have bicycles in [London](city)?": {"correction": "¿hay bicis en [Londres](city)?"},
    "here in [London](city)": {"correction": "aquí en [Sevilla](city)"},
    "I want an [electric](bike) bicycle": {
        "correction": "quiero una bici [eléctrica](bike)",
        "variants": "una [eléctrica](bike), por favor",
    },
    "greetings": {"verdict": "delete"},
    "What type of bicycle do you prefer?": {"correction": "¿Qué bici prefieres?"},
}


def command(*words):
    subprocess.run([sys.executable, "-m", "slu_port", *map(str, words)], check=True)


def store_answers(name, answers):
    Path(f"{name}.answers.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(answers))


def fill(sheet, edits):
    book = openpyxl.load_workbook(sheet)
    header = [cell.value for cell in book.active[1]]
    rows = {row[0].value: row for row in book.active.iter_rows(min_row=2)}
    for source, cells in edits(list(rows)).items():
        for column, typed in cells.items():
            rows[source][header.index(column)].value = typed
    book.save(sheet)


def store_models():
    hotel = slu_port.read_corpus(CORPORA / "hotel/es.dev.jsonl")
    data, dev = make_given_rows([*hotel[:40], *ORDERS], "es"), hotel[40:60]
    kinds = {
        "crf": make_learner("crf"),
        "crf-factored": CrfLearner("crf", CrfSettings(factored=True)),
        "crf-paper": make_learner("crf", paper=True),
        "two-level": make_learner("two-level"),
        "two-level-paper": make_learner("two-level", paper=True),
        "neural": make_learner("neural"),
    }
    trained = {name: train_model(TrainingData(data, "es"), kinds[name], dev=dev) for name in kinds}
    for name, each in trained.items():
        each.model.save(name)
    fit_vote([trained["crf"], trained["two-level"]], dev)[0].save("combination")
    slu_port.port(
        slu_port.read_corpus(CORPORA / "hotel/fr.train.jsonl")[:40],
        source="fr",
        target="es",
        translators=["apertium:fr-es"],
        back_translator="apertium:es-fr",
        models=["translate-input"],
        out="scratch",
    )
    shutil.move("scratch/model", "translate-input")
    shutil.rmtree("scratch")
    texts = [*slu_port.read_corpus(CORPORA / "hotel/es.test.jsonl").texts[:46], *ODD_TEXTS]
    for name in (*kinds, "combination", "translate-input"):
        store_answers(name, slu_port.load_model(name).parse(texts))


def store_characters():
    lines = (CORPORA / "character/en.train.csv").read_text().splitlines(keepends=True)
    Path("character-source.csv").write_text("".join(lines[:45]))
    questions = slu_port.read_links(CORPORA / "character/en.test.csv", role="test").texts
    for ranker in ("ngram", "neural", "lm", "clm"):
        name = f"character-{ranker}"
        options = "--lang", "en", "--ranker", ranker, "--fallback", "Sorry?", "--out", name
        command("qa", "train", "character-source.csv", *options)
        store_answers(name, slu_port.Character.load(name).ask(questions))
    port = "qa", "port", "character-source.csv", "--from", "en", "--to", "es", "--ranker", "ngram"
    port += "--translator", "apertium:eng-spa", "--out", "character-port"
    command(*port)
    fill(
        "character-port/review.xlsx",
        lambda sources: {
            "Good day to you. Come in out of the wind.": {"correction": "Buenos días. Pase."},
            "Hello": {"verdict": "ok"},
            "Good morning": {"verdict": "delete"},
        },
    )
    command(*port)


def store_phrasebook():
    book = slu_port.build_phrasebook(
        stand_in.PAIRS, "en", "es", stand_in.parse, stand_in.THESAURUS, glossary=stand_in.GLOSSARY
    )
    book.save("phrasebook")
    earlier = Path("../0.2.0/phrasebook.answers.jsonl").read_bytes().splitlines()
    texts = [msgspec.json.decode(line)["text"] for line in earlier]
    store_answers(
        "phrasebook", slu_port.Phrasebook.load("phrasebook").translate(texts, stand_in.parse)
    )


def store_port():
    shutil.copytree(CORPORA / "assistant", "port-source")
    port = "port", "port-source", "--from", "en", "--to", "es", "--model", "crf", "--out", "port"
    port += "--translator", "apertium:eng-spa", "--translator", "apertium:eng-cat+cat-spa"
    command(*port)
    fill("port/review.xlsx", lambda sources: REVIEW)
    fill(
        "port/dev.xlsx",
        lambda sources: {
            source: {"rewrite": "ok"}
            for source in sources
            if source.count(" ") > 3 and "{" not in source
        },
    )
    command(*port)
    hypotheses = [
        {
            "id": "1",
            "nbest": ["quiero una bici", "quiero un bicho"],
            "intent": "rent_bike",
            "slots": {},
        }
    ]
    Path("heard.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(hypotheses))
    command("speech", "evaluate", "port", "--test", "heard.jsonl")
    Path("heard.jsonl").unlink()


if __name__ == "__main__":
    folder = Path(__file__).parent / version("slu-port")
    folder.mkdir()
    os.environ["PYTHONPATH"] = str(Path.cwd())
    os.environ["SLU_PORT_ENCODER"] = "../../tiny-encoder"  # a relative path names no machine
    os.chdir(folder)
    store_models()
    store_characters()
    store_phrasebook()
    store_port()
