import json
import shutil
import sys

import openpyxl
import pytest
from msgspec.structs import replace

from slu_port.api import port, search_translators
from slu_port.core.errors import (
    CorpusError,
    MissingDependencyError,
    OutputError,
    SettingsError,
    TranslatorError,
)
from slu_port.models.learner import Learner
from slu_port.models.loading import load_model
from slu_port.models.training import SubsetModels
from slu_port.reading import read_corpus
from slu_port.report.runs import read_results
from slu_port.speech.listener import open_listener

SENTENCE = "una habitación en moscú para tres noches"


def concepts(model, text=SENTENCE):
    [parsed] = model.parse([text])
    return {span.label: parsed.surface(span) for span in parsed.spans}


def fill(sheet, column, answer):
    book = openpyxl.load_workbook(sheet)
    header, *lines = book.active.iter_rows()
    position = [cell.value for cell in header].index(column)
    for line in lines:
        line[position].value = answer(*(cell.value for cell in line[:2]))
    book.save(sheet)


def test_a_port_finds_the_good_translator_and_writes_everything(
    french, spanish, other_spanish, poor, options
):
    options |= {"translators": [poor, *options["translators"]], "models": ["crf", "two-level"]}
    results = port(french, dev=spanish, test=other_spanish, **options)
    out = options["out"]
    assert "good" in results.chosen.translators
    assert results.language_model.search.best.names[-1] == "good"
    assert [len(entry.search.scores) for entry in results.searches] == [3, 3]
    assert (results.chosen.test.concept_accuracy, results.chosen.test.intent_accuracy) == (100, 100)
    assert concepts(load_model(out / "model")) == {"city": "moscú", "nights": "tres noches"}
    assert SENTENCE in [row.text for row in read_corpus(out / "train.jsonl")]
    assert read_results(out / "results.json") == results
    assert "habitación" in (out / "lm.arpa").read_text()
    assert "good" in (out / "report.html").read_text()


def test_the_paper_preset_keeps_duplicates_and_learns_no_intents(french, good, options):
    twin = type(good)("twin", good.words)
    results = port(french, **options | {"translators": [good, twin], "preset": "paper"})
    assert results.sizes.ported == 2 * len(french)
    assert load_model(options["out"] / "model").parse([SENTENCE])[0].intent is None


@pytest.mark.parametrize("left_out", [{"intent": None}, {"spans": ()}])
def test_a_corpus_needs_only_concepts_or_only_intents(french, spanish, options, left_out):
    train, dev = ([replace(row, id=None, **left_out) for row in rows] for rows in (french, spanish))
    assert port(train, dev=dev, **options).searches[0].search.best.score == 100


def test_without_dev_all_translators_are_used_and_no_score_is_claimed(french, poor, options):
    results = port(french, **options | {"translators": [poor, *options["translators"]]})
    assert results.chosen.translators == ("poor", "good")
    assert (results.chosen.dev, results.chosen.test, results.searches) == (None, None, ())
    assert results.dev_sheet == "dev.xlsx"


def test_a_corpus_too_small_for_a_dev_sheet_is_not_told_to_fill_one_in(french, options):
    assert port(french[:4], **options).dev_sheet is None
    assert "dev.xlsx" not in (options["out"] / "report.html").read_text()


@pytest.mark.parametrize("named", [True, False])
def test_a_filled_dev_sheets_sources_are_learned_only_after_dev_is_scored(french, options, named):
    port(french, **options)
    fill(sheet := options["out"] / "dev.xlsx", "rewrite", lambda _, draft: f"hola {draft}")
    results = port(french, dev=sheet if named else None, **options)
    assert (results.sizes.dev, results.sizes.train) == (3, len(french) - 3)
    assert results.sizes.ported == len(french)
    assert any("final fit" in note for note in results.notes)


def test_corrections_are_used_and_their_sheet_is_never_overwritten(french, options):
    port(french, **options)
    sheet = options["out"] / "review.xlsx"
    fill(sheet, "correction", lambda _, draft: draft.replace("cancela", "anula"))
    edited = sheet.read_bytes()
    for _ in range(2):
        port(french, **options)
        texts = " ".join(row.text for row in read_corpus(options["out"] / "train.jsonl"))
        assert "anula" in texts and "cancela" not in texts
    assert sheet.read_bytes() == edited


def test_a_rasa_file_comes_back_as_a_rasa_file(french, options, saved):
    port(saved("nlu.yml", french), **options)
    ported = read_corpus(options["out"] / "nlu.yml")
    assert ported.format == "rasa"
    assert SENTENCE in [row.text for row in ported]


def test_a_rerun_translates_searches_and_trains_nothing(
    french, spanish, good, options, monkeypatch
):
    first = port(french, dev=spanish, **options)
    good.asked.clear()
    monkeypatch.setattr(Learner, "prepare", None)
    monkeypatch.setattr(SubsetModels, "__call__", lambda *_: pytest.fail("searched again"))
    assert port(french, dev=spanish, **options) == first
    assert good.asked == []


def test_a_changed_corpus_never_meets_the_old_results(french, spanish, options):
    port(french, dev=spanish, **options)
    other = {"city": "nights", "nights": "city"}
    swapped = [r.with_spans(replace(s, label=other[s.label]) for s in r.spans) for r in french]
    results = port(swapped, dev=spanish, **options)
    assert results.searches[0].search.best.score < 70
    assert concepts(load_model(options["out"] / "model")).get("city") != "moscú"


def test_test_data_changes_no_choice(french, spanish, other_spanish, poor, options):
    options |= {"translators": [poor, *options["translators"]], "dev": spanish}
    port(french, **options)
    manifest = (options["out"] / "model/manifest.json").read_bytes()
    port(french, test=[replace(row, intent="other") for row in other_spanish], **options)
    assert (options["out"] / "model/manifest.json").read_bytes() == manifest


def test_the_source_sets_give_bleu_and_the_source_model(french, good, options):
    held = [french[0], french[4]]
    dev = [r.with_segments(((good.sentence(t), s) for t, s in r.segments()), " ") for r in held]
    results = port(french, dev=dev[::-1], source_dev=held, **options)
    assert results.held_out == {"the corpus": 2}
    assert results.translators[0].bleu == pytest.approx(100)
    assert results.source_model.dev.concept_accuracy == 100


def test_fitting_on_dev_teaches_what_only_dev_holds(french, spanish, options):
    dev = [
        *spanish,
        *(replace(spanish[0], id=f"x{n}", text="adiós", intent="bye", spans=()) for n in range(3)),
    ]
    results = port(french, dev=dev, fit_on_dev=True, **options)
    assert load_model(options["out"] / "model").parse(["adiós"])[0].intent == "bye"
    assert results.chosen.dev.intent_accuracy < 100


def test_search_alone_writes_nothing(french, spanish, poor, good, options):
    searches = search_translators(french, dev=spanish, **options | {"translators": [poor, good]})
    assert searches.models[0].search.best.names == ("good",)
    assert not options["out"].exists()


def test_translating_the_input_puts_spans_on_the_input(french, spanish, back, options):
    port(french, dev=spanish, back_translator=back, **options | {"models": ["translate-input"]})
    model = load_model(options["out"] / "model", translator=back)
    assert concepts(model) == {"city": "moscú", "nights": "tres noches"}


def test_an_online_model_is_never_chosen_and_must_be_named_again(
    french, spanish, poor, back, options
):
    back.online = True
    options |= {"translators": [poor], "dev": spanish, "back_translator": back}
    results = port(french, **options | {"models": ["translate-input", "crf"]})
    assert [entry.model for entry in results.models] == ["crf", "translate-input"]
    assert results.models[1].dev.intent_accuracy == 100
    port(french, **options | {"models": ["translate-input"]})
    with pytest.raises(TranslatorError, match="add --translator back"):
        load_model(options["out"] / "model")


def test_a_file_of_the_users_is_refused_before_any_work(french, good, options):
    options["out"].mkdir()
    (options["out"] / "train.jsonl").write_text("mine")
    with pytest.raises(OutputError, match=r"train\.jsonl"):
        port(french, **options)
    assert ((options["out"] / "train.jsonl").read_text(), good.asked) == ("mine", [])


def test_a_port_does_not_replace_its_own_input(french, options):
    port(french, **options)
    with pytest.raises(OutputError, match="input"):
        port(french, extra=options["out"] / "train.jsonl", **options)


def test_a_failed_run_leaves_the_earlier_output(french, options, monkeypatch):
    port(french, **options)
    before = {path: path.read_bytes() for path in options["out"].rglob("*") if path.is_file()}

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("slu_port.api.write_results", interrupt)
    with pytest.raises(KeyboardInterrupt):
        port(french[:-1], **options)
    assert {p: p.read_bytes() for p in options["out"].rglob("*") if p.is_file()} == before


@pytest.mark.parametrize(
    ("change", "error", "complaint"),
    [
        ({"models": ["svm"]}, SettingsError, "choose from neural"),
        ({"target": "fra"}, SettingsError, "same language"),
        ({"translator": []}, SettingsError, "did you mean translators"),
        ({"lm": {"ordr": 4}}, SettingsError, "did you mean order"),
        ({"lm": {"order": "high"}}, SettingsError, r"\[lm\]"),
        ({"fit_on_dev": True}, SettingsError, "--dev"),
        ({"dev": []}, CorpusError, "no utterance"),
        ({"out": None}, SettingsError, "--out"),
    ],
)
def test_a_mistake_is_named_before_any_work(french, good, options, change, error, complaint):
    with pytest.raises(error, match=complaint):
        port(french, **options | change)
    assert good.asked == []


@pytest.mark.skipif(not shutil.which("apertium"), reason="needs Apertium")
def test_a_recipe_runs_from_the_command_line(cli, french, spanish, saved, tmp_path):
    saved("fr.jsonl", french), saved("es.conll", spanish)
    (tmp_path / "recipe.toml").write_text(
        'from = "fr"\nto = "es"\ntrain = "fr.jsonl"\ndev = "es.conll"\n'
        'translators = ["apertium:fr-es", "apertium:fr-es+es-gl+gl-es"]\n'
        'models = ["crf", "two-level"]\ntransfer = {embeddings = false}\n'
    )
    ported = cli("port", tmp_path / "recipe.toml", "--out", tmp_path / "out", "--jobs", 2)
    assert ported.returncode == 0, ported.stderr
    assert "Chosen" in ported.stdout
    parsed = json.loads(cli("parse", tmp_path / "out/model", stdin=SENTENCE).stdout)
    assert (parsed["intent"], [span["label"] for span in parsed["spans"]]) == (
        "book",
        ["city", "nights"],
    )
    searched = cli("search", tmp_path / "recipe.toml", "--model", "crf", "--json")
    assert len(json.loads(searched.stdout)["models"][0]["search"]["scores"]) == 3


def test_without_pynini_the_default_port_leaves_the_two_level_model_out(
    french, spanish, options, monkeypatch
):
    monkeypatch.setitem(sys.modules, "pynini", None)
    results = port(french, dev=spanish, **options | {"models": None})
    assert "two-level" not in [each.model for each in results.models]
    assert "pynini" in results.missed["two-level"]
    with pytest.raises(MissingDependencyError, match="pynini"):
        port(french, dev=spanish, **options | {"models": ["two-level"]})


def test_newer_results_of_another_shape_are_called_newer(tmp_path):
    (tmp_path / "results.json").write_text('{"format_version": 99, "chosen": []}')
    with pytest.raises(CorpusError, match="newer release"):
        read_results(tmp_path / "results.json")


def test_several_speakers_dev_sheets_all_count(french, options):
    port(french, **options)
    for name, greeting in (("ana", "hola"), ("luis", "buenas")):
        sheet = shutil.copy(options["out"] / "dev.xlsx", options["out"] / f"{name}.xlsx")
        fill(sheet, "rewrite", lambda _, draft, greeting=greeting: f"{greeting} {draft}")
    assert port(french, **options).sizes.dev == 6


def test_an_input_that_an_earlier_port_wrote_is_not_removed(french, options, saved):
    port(saved("nlu.yml", french), **options)
    with pytest.raises(OutputError, match="input"):
        port(french, extra=options["out"] / "nlu.yml", **options)


def test_rows_that_stay_in_the_old_language_are_named(french, options, saved):
    port(source := saved("nlu.yml", french), **options)
    fill(options["out"] / "review.xlsx", "verdict", lambda text, _: "delete" * ("annuler" in text))
    assert any("old language" in warning for warning in port(source, **options).warnings)


def test_a_large_language_model_is_zipped_inside_the_model_and_still_found(
    french, options, monkeypatch, tmp_path
):
    monkeypatch.setattr("slu_port.speech.language_model._MAX_PLAIN_BYTES", 100)
    port(french, **options)
    model = shutil.copytree(options["out"] / "model", tmp_path / "alone")
    assert not (model / "lm.arpa").exists()
    listener = open_listener(load_model(model), model)
    assert listener.transcriber.guide.knows("habitación")


def test_a_corpus_that_is_wholly_reviewed_still_has_its_translators(french, spanish, options):
    port(french, dev=spanish, **options)
    fill(options["out"] / "review.xlsx", "verdict", lambda *_: "ok")
    assert port(french, dev=spanish, **options).language_model.translators == ("good",)
    assert search_translators(french, dev=spanish, **options).language_model.best.names == ("good",)


def test_the_language_model_can_be_of_the_extra_rows_alone(french, spanish, options):
    port(french, **options)
    fill(options["out"] / "review.xlsx", "verdict", lambda *_: "reject")
    port(french, extra=spanish, **options)
    assert "noches" in (options["out"] / "lm.arpa").read_text("utf-8").split()
