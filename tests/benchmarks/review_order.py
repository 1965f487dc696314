"""Whether a port's review sheet starts with its worst translations.

python -m tests.benchmarks.review_order PORT/review.xlsx SOURCE.jsonl TARGET.jsonl

The two files are parallel by id. Each draft gets its chrF against the human translation.
"""

import sys
from statistics import fmean

from sacrebleu.metrics import CHRF

from slu_port.formats.markup import parse_markup
from slu_port.formats.table import read_table
from slu_port.reading import read_corpus

if __name__ == "__main__":
    sheet, *sides = sys.argv[1:]
    source, target = (read_corpus(path, role="train") for path in sides)
    by_id = {row.id: row.text for row in target}
    human = {row.text.strip(): by_id[row.id] for row in source}
    chrf, scores = CHRF(lowercase=True), []
    for row in read_table(sheet, ["source", "translation"], []):
        said, draft = (parse_markup(row[column]).text for column in ("source", "translation"))
        if draft and said in human:
            scores.append(chrf.sentence_score(draft, [human[said]]).score)
    tenth = len(scores) // 10
    first, rest = fmean(scores[:tenth]), fmean(scores[tenth:])
    print(f"{len(scores):,} rows: {first:.1f} in the first tenth, {rest:.1f} in the rest")
