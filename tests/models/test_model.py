import subprocess
import sys
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from slu_port.core.corpus import Resources
from slu_port.core.errors import CorpusError, ModelError, SettingsError
from slu_port.core.manifest import save_folder
from slu_port.core.utterance import MAX_UTTERANCE_CHARS, Span, Utterance, checked
from slu_port.models import intents, linear
from slu_port.models.crf import CrfSettings
from slu_port.models.crf import learner as crf
from slu_port.models.crf.tagger import CrfDesign
from slu_port.models.learner import make_learner
from slu_port.models.model import Model
from slu_port.models.two_level import learner as two_level
from tests.models.toy import CITIES, ROWS, concepts, row, trained

DEFAULT = make_learner("crf")


@pytest.fixture(scope="module")
def model():
    return trained(ROWS)


def parse(model, text):
    return model.parse([text])[0]


@pytest.mark.parametrize(
    "settings", [DEFAULT, make_learner("crf", paper=True), make_learner("two-level")]
)
def test_a_saved_model_finds_its_training_concepts(settings, tmp_path):
    fresh = trained(ROWS, settings)
    fresh.save(tmp_path / "model")
    parsed = Model.load(tmp_path / "model").parse(ROWS)
    assert parsed == fresh.parse(ROWS)
    assert list(map(concepts, parsed[:12])) == list(map(concepts, ROWS[:12]))
    assert [p.intent for p in parsed] == [r.intent if settings.intents else None for r in ROWS]


def test_an_unknown_value_is_found_by_its_context(model):
    assert concepts(parse(model, "quiero un hotel en oviedo")) == [("oviedo", "city")]


@given(st.lists(st.text() | st.sampled_from(["", "habitación [2]", "İ en lugo", "zz qq"])))
def test_any_text_gets_a_valid_parse_whatever_its_batch(model, texts):
    parsed = model.parse(texts)
    assert [checked(each, "parse").text for each in parsed] == texts
    assert parsed == [parse(model, text) for text in texts]


def test_ids_are_kept_and_labels_of_the_input_are_ignored(model):
    [parsed] = model.parse([row("[adiós](city)", "book", id=7)])
    assert (parsed.id, parsed.intent, parsed.spans) == (7, "bye", ())


def test_nfd_gives_the_parse_of_nfc_with_its_own_offsets(model):
    composed = "cuánto cuestan dos noches en málaga"
    nfc, nfd = model.parse([composed, unicodedata.normalize("NFD", composed)])
    assert nfd.surface(nfd.spans[-1]) == "ma\u0301laga"
    assert [s.confidence for s in nfd.spans] == [s.confidence for s in nfc.spans]


def test_capitals_and_marks_that_training_never_saw_change_nothing(model):
    plain, typed = model.parse(["quiero un hotel en soria", "¡Quiero un HOTEL, en «Soria»! 🙂"])
    assert concepts(typed) == [("Soria", "city")]
    assert typed.intent_confidence == plain.intent_confidence


def test_a_mark_inside_a_concept_is_kept_and_a_closing_one_is_not():
    times = [row(f"llego a las [{hour}.30](time)") for hour in range(5, 10)]
    model = trained(times)
    assert concepts(parse(model, "llego a las 7.30.")) == [("7.30", "time")]


def test_text_without_a_known_feature_has_a_doubtful_intent(model):
    assert parse(model, "?").intent_confidence < 0.4 < parse(model, "adiós").intent_confidence


def test_the_length_limit_is_exact(model):
    longest = ("en lugo " * MAX_UTTERANCE_CHARS)[:MAX_UTTERANCE_CHARS]
    assert all(0 <= span.confidence <= 1 for span in parse(model, longest).spans)
    with pytest.raises(CorpusError, match=r"utterance 2: .*split it"):
        model.parse(["hola", longest + "o"])


def test_threads_get_the_answers_of_a_serial_run(model):
    texts = [f"reserva dos noches en {city}" for city in CITIES] * 10
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda text: parse(model, text), texts)) == model.parse(texts)


@pytest.mark.parametrize("change", [{"intent": None}, {"spans": ()}, {"intent": "only"}])
def test_a_corpus_may_lack_intents_or_spans_or_have_one_intent(change):
    rows = [replace(each, **change) for each in ROWS]
    parsed = parse(trained(rows, dev=rows), rows[0].text)
    assert (parsed.intent, concepts(parsed)) == (rows[0].intent, concepts(rows[0]))


def test_one_row_that_is_all_concept_is_a_corpus():
    model = trained([row("[lugo](city)")])
    assert concepts(parse(model, "lugo")) == [("lugo", "city")]


@pytest.mark.parametrize("rows", [[], [row("", "bye")], [row("hola")], [row("\u200b", "bye")]])
def test_a_corpus_with_nothing_to_learn_is_refused(rows):
    with pytest.raises(CorpusError, match="no concepts and no intents"):
        trained(rows)


def test_overlapping_spans_are_refused_with_their_place():
    bad = Utterance(text="en lugo", spans=(Span(0, 5, "a"), Span(3, 7, "b")))
    with pytest.raises(CorpusError, match="training utterance 2"):
        trained([ROWS[0], bad])


def test_roles_and_groups_come_back():
    def trip(start, end):
        plain = row(f"de [{start}](city) a [{end}](city)")
        first, second = plain.spans
        return plain.with_spans(
            [replace(first, role="from"), replace(second, role="to", group="1")]
        )

    model = trained(list(map(trip, CITIES, CITIES[1:])))
    found = [(s.label, s.role, s.group) for s in parse(model, "de teruel a lugo").spans]
    assert found == [("city", "from", None), ("city", "to", "1")]


def test_values_come_from_training_spans_and_from_synonyms():
    rows = [row(f"quiero un hotel en [{city}](city)") for city in CITIES]
    rows[2] = rows[2].with_spans([replace(rows[2].spans[0], value="AGP")])
    resources = Resources(synonyms={"AGP": ("costa",), "lugo": ("lucus",)})
    model = trained(rows, resources=resources)
    said = [f"quiero un hotel en {city}" for city in ("Malaga", "costa", "lucus", "soria")]
    assert [each.spans[0].value for each in model.parse(said)] == ["AGP", "AGP", "lugo", "soria"]


def test_a_lookup_table_teaches_values_that_no_row_has():
    things = {"city": CITIES, "meal": ["cena", "desayuno", "comida", "merienda", "café", "tapas"]}
    rows = [row(f"quiero [{value}]({label})") for label in things for value in things[label]]
    resources = Resources(lookups={"city": ("ourense",), "meal": ("almuerzo",)})
    model = trained(rows, resources=resources)
    parsed = model.parse(["quiero ourense", "quiero almuerzo"])
    assert list(map(concepts, parsed)) == [[("ourense", "city")], [("almuerzo", "meal")]]


@pytest.mark.parametrize(
    ("frame", "values"),
    [
        ("[{}](city)க்கு டிக்கெட்", ["சென்னை", "மதுரை", "கோவை", "தஞ்சை"]),
        ("טיסה ל[{}](city)", ["חיפה", "אילת", "רומא", "פריז"]),
        ("订[{}](city)的房间", ["北京", "上海", "南京", "北海"]),
    ],
)
def test_a_span_may_start_or_end_inside_a_word(frame, values):
    rows = [row(frame.format(value)) for value in values]
    assert concepts(parse(trained(rows[:-1], language="und"), rows[-1].text)) == concepts(rows[-1])


def test_a_cut_inside_one_word_does_not_spread_to_others():
    model = trained([*ROWS, row("quiero un hotel en [vi](city)go", "book")])
    parsed = model.parse(["quiero un hotel en vigo", "quiero un hotel en lugo"])
    assert list(map(concepts, parsed)) == [[("vi", "city")], [("lugo", "city")]]


def test_a_seed_gives_the_same_files_in_any_process(model, tmp_path):
    script = (
        "import sys; from tests.models.toy import ROWS, trained;trained(ROWS).save(sys.argv[1])"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "other"], check=True)
    files = model.pack().files
    assert Model.load(tmp_path / "other").pack().files == files
    assert trained(ROWS).pack().files == files
    assert trained(ROWS, make_learner("crf", seed=1)).pack().files != files


@pytest.mark.parametrize("name", ["model.json", "tagger/keys.npy", "intents/labels.json"])
def test_a_broken_file_with_a_matching_checksum_is_refused(model, tmp_path, name):
    saved = model.pack()
    save_folder(tmp_path, saved._replace(files={**saved.files, name: saved.files[name][:9]}))
    with pytest.raises(ModelError, match="train it again"):
        Model.load(tmp_path)


@pytest.mark.parametrize("kind", ["crf", "two-level"])
def test_a_saved_model_answers_by_the_rules_that_it_was_trained_with(kind, tmp_path, monkeypatch):
    usual = trained(ROWS, make_learner(kind))
    changed = {"ngram_sizes": (2,), "sharpness": 1.0, "stem_chars": 2}
    monkeypatch.setattr(linear, "NgramDesign", partial(intents.NgramDesign, **changed))
    monkeypatch.setattr(
        two_level, "TwoLevelDesign", partial(two_level.TwoLevelDesign, stem_chars=1, sharpness=1)
    )
    first = CrfDesign.unrecorded(CrfSettings())
    monkeypatch.setattr(
        crf, "make_design", lambda *_: replace(first, templates=first.templates[::-2])
    )
    unusual = trained(ROWS, make_learner(kind, seed=7))
    unusual.save(tmp_path)
    monkeypatch.undo()
    texts = ["reserva un hotel en sorialba", "cuánto cuesta la noche"]
    assert Model.load(tmp_path).parse(texts) == unusual.parse(texts) != usual.parse(texts)


def test_a_folder_whose_trainer_is_gone_still_answers(model, tmp_path):
    saved = model.pack()
    own = saved.files["tagger/settings.json"].replace(b'"pa"', b'"arow"')
    settings = saved.settings | {"crf": saved.settings["crf"] | {"trainer": "arow"}}
    files = {**saved.files, "tagger/settings.json": own}
    save_folder(tmp_path, saved._replace(settings=settings, files=files))
    assert Model.load(tmp_path).parse(ROWS) == model.parse(ROWS)


def test_an_unknown_kind_lists_the_known_ones():
    with pytest.raises(SettingsError, match="neural, crf, two-level"):
        make_learner("svm")
