"""Parsing with the default CRF, beside a plain tagger and classifier; and starting cold."""

import subprocess
import sys

from msgspec.structs import replace
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn_crfsuite import CRF

import slu_port
from slu_port.core.bio import to_spans, to_tags
from slu_port.lang.tokens import tokenize
from slu_port.metrics.scoring import concept_accuracy
from tests.benchmarks.inputs import massive
from tests.benchmarks.timing import Ratio, run_cli, seconds

PARSED_PER_TRAINED = 5
PEER_PARSED_ROWS = 5_000
PEER_IMPORT = "import sklearn_crfsuite"


class PlainParser:
    """sklearn-crfsuite and scikit-learn with features like ours, and no confidences."""

    def __init__(self, rows):
        ngrams = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5))
        self.classifier = make_pipeline(ngrams, LinearSVC())
        self.classifier.fit([row.text for row in rows], [row.intent for row in rows])
        pairs = [(tokenize(row.text), row) for row in rows]
        self.tagger = CRF(algorithm="pa", max_iterations=4).fit(
            [_features(tokens, row.intent) for tokens, row in pairs],
            [to_tags(tokens, row.spans) for tokens, row in pairs],
        )

    def parse(self, rows):
        intents = self.classifier.predict([row.text for row in rows]).tolist()
        return list(map(self._tagged, rows, intents))

    def _tagged(self, row, intent):
        tokens = tokenize(row.text)
        tags = self.tagger.predict_single(_features(tokens, intent))
        return replace(row, intent=intent, spans=to_spans(tokens, tags))


def _features(tokens, intent):
    words = ["", "", *(token.word for token in tokens), "", ""]
    return [_token_features(*words[at : at + 5], intent) for at in range(len(tokens))]


def _token_features(first, before, word, after, last, intent):
    return [
        *(f"-2={first}", f"-1={before}", f"0={word}", f"1={after}", f"2={last}"),
        *(f"p5={word[:5]}", f"p3={word[:3]}", f"s3={word[-3:]}", f"s2={word[-2:]}"),
        *(f"digits={word.isdigit()}", f"-1p5={before[:5]}", f"1p5={after[:5]}"),
        *(f"-1,0={before} {word}", f"0,1={word} {after}", f"i={intent}", f"i,0={intent} {word}"),
        *(f"i,-1={intent} {before[:5]}", f"i,1={intent} {after[:5]}"),
        *(f"-2,-1={first} {before}", f"1,2={after} {last}"),
    ]


def run(massive_dir, rows, scratch):
    """Both sides learn from Spanish train rows, and parse those with their values swapped."""
    train, dev = massive(massive_dir, "es-ES", "train", rows), massive(massive_dir, "es-ES", "dev")
    model, peer = slu_port.train(train, language="es", model="crf"), PlainParser(train)
    model.save(scratch / "crf")
    inputs = massive(massive_dir, "es-ES", "train", PARSED_PER_TRAINED * max(rows, 11_514))
    sample = inputs[:: max(1, len(inputs) // PEER_PARSED_ROWS)]
    scale = len(inputs) / len(sample)
    parsing = scale * seconds(lambda: peer.parse(sample))
    printing = scale * seconds(lambda: [row.to_json() for row in sample])
    starting = seconds(lambda: subprocess.run([sys.executable, "-c", PEER_IMPORT], check=True), 3)
    lines = "".join(f"{row.text}\n" for row in inputs)
    api = seconds(lambda: model.parse(inputs))
    cli = seconds(lambda: run_cli("parse", scratch / "crf", stdin=lines))
    cold = seconds(lambda: run_cli("parse", scratch / "crf", stdin=dev[0].text), 3)
    note = (
        f"the peer is timed on {len(sample):,} of {len(inputs):,} rows; concept accuracy on dev "
        f"{concept_accuracy(dev, model.parse(dev)):.1f} against "
        f"{concept_accuracy(dev, peer.parse(dev)):.1f}"
    )
    work, name = "batch parsing, CRF", "sklearn-crfsuite and scikit-learn"
    as_script = "the peer also imports its library and writes JSON, but loads no model"
    return [
        Ratio(work, "API", name, api, parsing, 2, note),
        Ratio(work, "CLI", name, cli, starting + parsing + printing, 2, as_script),
        Ratio("--help", "CLI", PEER_IMPORT, seconds(lambda: run_cli("--help"), 3), starting, 3),
        Ratio("one sentence from a cold start", "CLI", PEER_IMPORT, cold, starting, 2),
    ]
