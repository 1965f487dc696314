"""chrF on MASSIVE's dev set, with and without casing the transcripts first.

python -m tests.benchmarks.translation_quality MASSIVE_DIR ROWS SPEC SOURCE_LOCALE TARGET_LOCALE
"""

import os
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

import sacrebleu

from slu_port.reading import read_corpus
from slu_port.translators.registry import open_translator

UNCASED = {
    "slu_port.translators.apertium.engine._restore_capitals": lambda batch, *_: batch,
    "slu_port.translators.hf.as_sentence": lambda text, _: text,
}


def measure(spec, source, target, texts, references, patches):
    """chrF, counting a rejected translation as empty, and how many were rejected."""
    with ExitStack() as stack:
        cache = stack.enter_context(tempfile.TemporaryDirectory())
        stack.enter_context(mock.patch.dict(os.environ, SLU_PORT_CACHE=cache))
        for name, replacement in patches.items():
            stack.enter_context(mock.patch(name, replacement))
        answers = open_translator(spec, source, target).translate(texts)
    score = sacrebleu.corpus_chrf([answer or "" for answer in answers], [references]).score
    return score, answers.count(None)


def main(massive_dir, rows, spec, source, target):
    sources, targets = (
        read_corpus(Path(massive_dir, f"{locale}.jsonl"), partition="dev")
        for locale in (source, target)
    )
    by_id = {row.id: row.text for row in targets}
    sample = sources[: int(rows)]
    texts, references = [row.text for row in sample], [by_id[row.id] for row in sample]
    for label, patches in (("as given", UNCASED), ("cased", {})):
        score, rejected = measure(spec, source, target, texts, references, patches)
        print(f"{spec}\t{label}\tchrF {score:.1f}\trejected {rejected} of {len(texts)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
