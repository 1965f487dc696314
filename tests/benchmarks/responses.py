"""Which responses are held back, and does choosing by agreement beat one leading translator?

python -m tests.benchmarks.responses tatoeba PAIRS.tsv SPEC...     (English to Spanish)
python -m tests.benchmarks.responses bcontrast dev.json SPEC...    (the agent's turns, to German)
"""

import json
import sys
from pathlib import Path
from statistics import fmean

import sacrebleu

from slu_port import open_encoder, open_translator
from slu_port.core.rows import Origin, Row
from slu_port.core.utterance import Utterance
from slu_port.transfer.responses import Responding
from slu_port.translators.engine import Context, ResponseBrief
from tests.benchmarks.small_marian import read_pairs

ROWS = 600


def read_references(corpus, path):
    if corpus == "tatoeba":
        return "es", dict(read_pairs(path)[1][::4][:ROWS])
    turns = (turn for each in json.loads(Path(path).read_text()).values() for turn in each)
    pairs = {t["source"].strip(): t["target"] for t in turns if t["speaker"] == "agent"}
    return "de", dict([*pairs.items()][:ROWS])


def main(corpus, path, *specs):
    target, references = read_references(corpus, path)
    brief = ResponseBrief(contexts=dict.fromkeys(references, Context()))
    responding = Responding("en", target, brief, "(?!)", open_encoder())
    texts = [Utterance(text=text) for text in references]
    sources = [Row(each, "en", Origin.SOURCE, each, kind="response") for each in texts]

    def chrf(rows):
        wanted = [references[row.original.text] for row in rows]
        return sacrebleu.corpus_chrf([row.text for row in rows], [wanted]).score if rows else 0

    versions = {}
    for spec in specs:
        rows = responding.translate(sources, [open_translator(spec, "en", target)])
        shown, held = ([row for row in rows if bool(row.fault) == flag] for flag in (False, True))
        print(
            f"{spec}: {len(shown)} of {len(sources)} shown, chrF {chrf(shown):.1f}; "
            f"{len(held)} held back, chrF {chrf(held):.1f}; mean trust "
            f"{fmean(row.trust for row in rows):.3f}"
        )
        for row in rows:
            versions.setdefault(row.source, []).append(row)
    groups = [rows for rows in versions.values() if len(rows) == len(specs)]
    leader = max(range(len(specs)), key=lambda n: sum(rows[n].trust for rows in groups))

    def agree(rows):
        def support(row):
            others = (each.text for each in rows if each is not row)
            return sum(sacrebleu.sentence_chrf(row.text, [text]).score for text in others)

        return max(rows, key=lambda row: (not row.fault, support(row)))

    def lead(rows):
        return max(rows, key=lambda row: (not row.fault, row is rows[leader]))

    for name, choose in (("the most trusted translator", lead), ("most agreed with", agree)):
        print(f"{name}: chrF {chrf(list(map(choose, groups))):.1f} on {len(groups)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
