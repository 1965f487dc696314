"""Response accuracy on MASSIVE, with each intent as a response, or on nlp.js's FAQ sets.

`flagged` is the share of answerable test questions that were taken for off topic.

python -m tests.benchmarks.qa_accuracy {native,ported} MASSIVE_DIR [--ranker NAME]...
python -m tests.benchmarks.qa_accuracy faq NLPJS_DIR [--ranker NAME]...
"""

import argparse
import json
from pathlib import Path

from slu_port.qa.evaluation import evaluate
from slu_port.qa.links import Links, Question, Response
from slu_port.qa.porting import port_character
from slu_port.qa.reading import read_links
from slu_port.qa.settings import QaSettings, RankerKind
from slu_port.qa.training import cross_validate, train_character
from slu_port.search.settings import SearchSettings

ROUTES = ["apertium:eng-spa", "apertium:eng-cat+cat-spa", "apertium:en-gl+gl-es"]
RANKERS = {
    "paper-lm": QaSettings.paper(),
    "paper-clm": QaSettings.paper(RankerKind.CLM),
    **{str(kind): QaSettings(ranker=kind) for kind in RankerKind},
}


def massive(folder, locale, *roles):
    return [read_links(folder / f"{locale}.jsonl", role=role) for role in roles]


def nlpjs(path, field="utterances"):
    """A question is linked to all answers of its intent. Tests of `None` are off topic."""
    questions, responses = [], {}
    for entry in json.loads(path.read_bytes())["data"]:
        own = [Response(text, text) for text in entry.get("answers", ())]
        if not own and entry["utterances"]:
            own = [Response(entry["intent"])]
        responses |= dict.fromkeys(own)
        questions += [Question(text, tuple(r.id for r in own)) for text in entry[field]]
    return Links(tuple(questions), tuple(responses))


def port(links, settings, **sets):
    """The paper's method has one translator, and one language at a time."""
    ours = settings.smoothing is None
    options = {"translators": ROUTES if ours else ROUTES[:1], "both_languages": ours}
    results = port_character(
        links, "en", "es", settings, search=SearchSettings(jobs=1), **options, **sets
    ).results
    chosen = results.selection
    return results.test, (chosen.translators, chosen.both_languages, results.settings.smoothing)


def native(folder, settings):
    for locale in ("en-US", "ta-IN"):
        train, dev, test = massive(folder, locale, "train", "dev", "test")
        character = train_character(train, locale, settings, dev=dev)
        yield locale, evaluate(character, test), character.settings.smoothing


def ported(folder, settings):
    dev, test = massive(folder, "es-ES", "dev", "test")
    yield "en-es", *port(*massive(folder, "en-US", "train"), settings, dev=dev, test=test)


def faq(folder, settings):
    yield "qna-en, 10 folds", cross_validate(nlpjs(folder / "qna-en.json"), "en", settings), None
    english, spanish = folder / "corpus-en.json", folder / "corpus-es.json"
    for language, path in (("en", english), ("es", spanish)):
        character = train_character(nlpjs(path), language, settings)
        yield language, evaluate(character, nlpjs(path, "tests")), None
    yield "en-es", *port(nlpjs(english), settings, test=nlpjs(spanish, "tests"))


def main():
    works = {work.__name__: work for work in (native, ported, faq)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", choices=works)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--ranker", action="append", choices=RANKERS)
    arguments = parser.parse_args()
    print("ranker", "data", "accuracy", "95% interval", "flagged", "tuned", sep="\t")
    for name in arguments.ranker or RANKERS:
        for data, scores, tuned in works[arguments.work](arguments.folder, RANKERS[name]):
            bounds = f"{scores.interval.low:.1f}-{scores.interval.high:.1f}"
            print(
                name,
                data,
                f"{scores.accuracy:.1f}",
                bounds,
                f"{scores.withheld_rate:.1f}",
                tuned,
                sep="\t",
                flush=True,
            )


if __name__ == "__main__":
    main()
