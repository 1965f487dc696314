"""What share of good translations, of planted errors and of Apertium's is too doubtful to export.

python -m tests.benchmarks.trust CORPUS TABLE LANGUAGE [TRANSLATOR...]

The table has the columns `source` and `translation`, and may have a wrong one as `opposite`.
`idiomatic.es.tsv`, beside this file, is a model-written one for `corpora/assistant`.
"""

import random
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from slu_port.assistants.choosing import MIN_TRUST
from slu_port.core.rows import Use, rows_for
from slu_port.formats.table import read_table, write_table
from slu_port.models.neural.encoder import keeping_states
from slu_port.porting.inputs import choose_kinds, prepare_job
from slu_port.porting.pipeline import teach, translate
from slu_port.porting.recipe import make_recipe
from slu_port.reading import read_corpus


def find_trusted(corpus, language, translators):
    """Find the source texts that have a trusted translation."""
    options = {"source": "en", "target": language, "translators": translators}
    job = choose_kinds(prepare_job(make_recipe(corpus, options)))
    rows = rows_for(Use.EXPORT, teach(job, translate(job))[0])
    return {row.original.text for row in rows if row.is_translation and row.trust >= MIN_TRUST}


def report(name, texts, trusted):
    print(f"{name}: {len(set(texts) - trusted)} of {len(texts)} left out", flush=True)


def main(path, table, language, *translators):
    corpus = list(read_corpus(path))
    texts = {row.text for row in corpus}
    rows = [
        row
        for row in read_table(table, ["source", "translation"], ["opposite"])
        if row["source"] in texts
    ]
    good = {row["source"]: row["translation"] for row in rows}
    spoilt = random.Random(0).sample(list(good), len(good) // 3)
    changes = {
        "good": good,
        "shuffled": {text: good[spoilt[n - 1]] for n, text in enumerate(spoilt)},
        "untranslated": {text: text for text in spoilt},
        "opposite": {row["source"]: row["opposite"] for row in rows if row["opposite"]},
    }
    with TemporaryDirectory() as scratch, keeping_states():
        for name in filter(changes.get, changes):
            file = Path(scratch, f"{name}.tsv")
            write_table(file, ("source", "translation"), (good | changes[name]).items())
            report(name, changes[name], find_trusted(corpus, language, [f"file:{file}"]))
        if translators:
            report("machine", good, find_trusted(corpus, language, list(translators)))


if __name__ == "__main__":
    main(*sys.argv[1:])
