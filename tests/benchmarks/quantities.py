"""How many numbers, amounts, durations and times `slu_port.resolve` reads rightly and wrongly.

    python -m tests.benchmarks.quantities FOLDER [--languages en,es] [--show wrong] [--search]

The folder has a JSONL file for each language, such as `es.jsonl`, with `kind`, `text` and `value`.
"""

import argparse
import json
from collections import Counter, defaultdict
from datetime import datetime
from decimal import Decimal
from pathlib import Path

from slu_port import resolve
from slu_port.values.finding import find_quantities
from slu_port.values.resolving import KINDS


def search(text: str, kind: str, language: str, now: datetime) -> str | None:
    return next((each.value for each in find_quantities(text, kind, language, now)), None)


def judge(row: dict[str, str], value: str | None) -> str:
    if value is None:
        return "none"
    read = str if row["kind"] == "time" else Decimal
    return "right" if read(value) == read(row["value"]) else "wrong"


def describe(outcomes: Counter[str]) -> str:
    total = outcomes.total()
    shares = (f"{100 * outcomes[name] / total:.1f}" for name in ("right", "wrong"))
    return f"{' / '.join(shares)} ({total})" if total else ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--languages", type=lambda names: names.split(","))
    parser.add_argument("--now", type=datetime.fromisoformat, default="2013-02-12T04:30")
    parser.add_argument("--show", choices=["wrong", "none"], help="list the rows with this outcome")
    parser.add_argument("--search", action="store_true", help="judge the first match in each text")
    options = parser.parse_args()
    languages = options.languages or sorted(path.stem for path in options.folder.glob("*.jsonl"))
    counts = defaultdict[tuple[str, str], Counter[str]](Counter)
    for language in languages:
        lines = (options.folder / f"{language}.jsonl").read_text("utf-8").split("\n")
        for row in map(json.loads, filter(None, lines)):
            value = (search if options.search else resolve)(
                row["text"], row["kind"], language, options.now
            )
            outcome = judge(row, value)
            if outcome == options.show:
                print(language, row["kind"], repr(row["text"]), row["value"], value)
            for cell in ((a, b) for a in (language, "all") for b in (row["kind"], "all")):
                counts[cell][outcome] += 1
    print("| % right / % wrong (rows) |", " | ".join((*KINDS, "all")), "|")
    for language in (*languages, "all"):
        cells = (describe(counts[language, kind]) for kind in (*KINDS, "all"))
        print(f"| {language} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
