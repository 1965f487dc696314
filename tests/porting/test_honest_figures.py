"""No row that a figure is measured on reaches training, and choices need real evidence."""

from pathlib import Path

import pytest
from msgspec.structs import replace

from slu_port import load_model, port, read_corpus
from slu_port.core.errors import CorpusError, OutputError
from slu_port.core.utterance import Utterance
from slu_port.metrics.scoring import score
from slu_port.porting import train

HOTEL = Path(__file__).parents[2] / "corpora/hotel"
FAREWELL = Utterance(id="x", text="adiós amigo", intent="bye")


def knows_farewell(options):
    return load_model(options["out"] / "model").parse([FAREWELL])[0].intent == "bye"


@pytest.mark.parametrize("role", ["dev", "test"])
def test_extra_rows_that_repeat_a_held_out_row_are_left_out(french, spanish, options, role):
    extra = [replace(FAREWELL, text="¡Adiós, amigo!")]
    port(french, extra=extra, **options)
    assert knows_farewell(options)
    results = port(french, extra=extra, **{role: [*spanish, FAREWELL]}, **options)
    assert not knows_farewell(options)
    assert results.held_out == {"--extra": 1}


def test_fitting_on_dev_leaves_out_what_test_has_too(french, spanish, other_spanish, options):
    sets = {"dev": [*spanish, FAREWELL], "test": [*other_spanish, FAREWELL]}
    results = port(french, fit_on_dev=True, **sets, **options)
    assert not knows_farewell(options)
    assert any("1 of the 7 rows of --dev" in note for note in results.notes)


def test_a_test_set_that_is_mostly_dev_is_refused(french, spanish, good, options):
    with pytest.raises(CorpusError, match="6 of the 6 test rows"):
        port(french, dev=spanish, test=spanish, **options)
    assert good.asked == []


def test_each_member_of_a_vote_is_refitted_on_its_own_translators(
    french, spanish, good, poor, options, monkeypatch
):
    fits, real = [], train.train_model

    def recording(data, learner, **rest):
        fits.append((learner.kind, {row.translator for row in data.rows if row.is_translation}))
        return real(data, learner, **rest)

    subsets = iter([("good",), ("poor", "good")])
    monkeypatch.setattr(train, "choose_subset", lambda *_: next(subsets))
    monkeypatch.setattr(train, "_choose", lambda candidates, _: candidates[-1])
    monkeypatch.setattr(train, "train_model", recording)
    options |= {"translators": [poor, good], "models": ["crf", "two-level"]}
    assert port(french, dev=spanish, fit_on_dev=True, **options).chosen.model == "combination"
    assert fits == [("crf", {"good"}), ("two-level", {"poor", "good"})] * 2


@pytest.mark.parametrize(("size", "used"), [(4, ("a", "b")), (120, ("a",))])
def test_a_translator_is_left_out_only_on_real_evidence(size, used):
    dev = read_corpus(HOTEL / "es.dev.jsonl")[:size]
    worse = [row.with_spans(row.spans[: number % 2]) for number, row in enumerate(dev)]
    scores = {("a",): score(dev, dev), ("a", "b"): score(dev, worse)}
    assert scores["a",].concept_accuracy > scores["a", "b"].concept_accuracy + 20
    assert train.choose_subset(("a",), ("a", "b"), scores, "concept_accuracy") == used


@pytest.mark.parametrize(
    ("change", "complaint"),
    [({"source": "it"}, "in fr, where it"), ({"dev": HOTEL / "fr.dev.jsonl"}, "in fr, where es")],
)
def test_text_in_the_wrong_language_is_refused(options, change, complaint):
    with pytest.raises(CorpusError, match=complaint):
        port(HOTEL / "fr.train.jsonl", **options | change)


def test_a_folder_that_holds_another_language_is_refused(french, options):
    port(french, **options)
    with pytest.raises(OutputError, match="fr to es"):
        port(french, **options | {"target": "ca"})
    assert load_model(options["out"] / "model").language == "es"


def test_a_held_out_row_stays_out_of_the_papers_language_model(french, options):
    held = [row for row in french if "moscou" in row.text]
    port(french, source_test=held, **options | {"preset": "paper"})
    words = (options["out"] / "lm.arpa").read_text().split()
    assert "ginebra" in words and "moscú" not in words


def test_a_table_of_translations_may_not_hold_the_test_rows(
    french, other_spanish, good, options, tmp_path
):
    lines = (f"{row.text}\t{good.sentence(row.text)}\n" for row in french)
    (table := tmp_path / "es.tsv").write_text("".join(lines))
    options |= {"translators": [f"file:{table}"], "transfer": {"embeddings": False}}
    results = port(french, test=other_spanish, **options)
    learned = {row.text for row in read_corpus(options["out"] / "train.jsonl")}
    assert learned and learned.isdisjoint(row.text for row in other_spanish)
    assert any("4 of the 16 rows of file:" in note for note in results.notes)


def test_a_dev_set_with_other_label_names_is_refused(french, spanish, options):
    dev = [row.with_spans(replace(s, label=s.label.upper()) for s in row.spans) for row in spanish]
    with pytest.raises(CorpusError, match=r"such as CITY, are not the corpus's \(city, nights"):
        port(french, dev=dev, **options)
