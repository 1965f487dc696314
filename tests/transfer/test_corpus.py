from unittest.mock import Mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from slu_port.core.corpus import Corpus
from slu_port.core.errors import TranslatorError
from slu_port.core.utterance import Segment, Span, Utterance, checked
from slu_port.review.items import with_stable_ids
from slu_port.transfer.corpus import transfer_corpus
from slu_port.transfer.settings import TransferSettings
from slu_port.translators.registry import open_translator, open_translators
from tests.transfer.fakes import Marking, Ported, WordByWord, corpus_of, port, shown

TRIPS = ("fly to [Oslo](city)", "[two nights](stay) in [Lyon](city)", "fly to [Bergen](city)")


def test_with_one_word_order_a_row_has_its_marked_version_and_then_its_segmented_one():
    ported = port(corpus_of(*TRIPS), Marking({"fly to Oslo": "vuele hacia [Oslo](0)"}))
    assert shown(ported.rows[:2]) == ["vuele hacia [Oslo](city)", "vuela a [Oslo](city)"]
    assert [row.id for row in ported.rows] == ["u0", "u0", "u1", "u2"]
    assert [row.id for row in ported.best] == ["u0", "u1", "u2"]
    by_markers, by_segments = ported.outcomes[0]
    assert by_markers.trust > by_segments.trust


def test_with_another_word_order_there_is_no_version_in_the_source_order():
    ported = port(corpus_of(*TRIPS), Marking(backwards=True))
    assert shown(ported.rows)[:2] == ["[Oslo](city) a vuela", "[Lyon](city) en [noches dos](stay)"]
    assert len(ported.rows) == 3


@pytest.mark.parametrize(
    ("backwards", "reply", "expected", "method"),
    [
        (False, "vuela a Oslo", "vuela a [Oslo](city)", "segments"),
        (True, "Oslo a vuela", "[Oslo](city) a vuela", "projection"),
    ],
)
def test_a_lost_marker_falls_back_to_another_method(backwards, reply, expected, method):
    ported = port(corpus_of(*TRIPS), Marking({"fly to Oslo": reply}, backwards=backwards))
    assert shown(ported.best)[0] == expected
    assert ported.counts.by_method == {method: 1, "markers": 2}
    assert (ported.counts.kept, ported.counts.by_reason["marker lost"].repaired) == (2, 1)


def test_a_translator_without_markers_is_projected_with_the_spans_own_translations():
    ported = port(
        corpus_of("pay by [card](method) in [two nights](when)"), WordByWord(backwards=True)
    )
    assert shown(ported.rows) == ["[noches dos](when) en [tarjeta](method) por paga"]


def test_a_label_or_intent_with_no_example_left_is_named(caplog):
    translator = Marking({"fly to Oslo": None}, {"Oslo": None})
    port(corpus_of(TRIPS[0], intent="travel"), translator)
    assert "no example is left of label city, intent travel" in caplog.text


def test_one_translators_result_does_not_depend_on_the_others():
    translators = [Marking(), WordByWord(name="other", backwards=True)]
    settings = TransferSettings(embeddings=False)
    together = transfer_corpus(
        corpus_of(*TRIPS), open_translators(translators, "en", "es"), "en", "es", settings
    )
    for each in translators:
        assert Ported.of(together, each.name) == port(corpus_of(*TRIPS), each)


def file_translator(folder, entries):
    path = folder / "human.tsv"
    path.write_text("".join(f"{source}\t{text}\n" for source, text in entries.items()))
    return open_translator(f"file:{path}", "en", "es")


SENTENCES = {"fly to Oslo": "vuela a Oslo", "two nights in Lyon": "dos noches en Lyon"}


def test_a_file_of_whole_sentences_works_by_projection_alone(tmp_path):
    ported = port(corpus_of(*TRIPS[:2]), file_translator(tmp_path, SENTENCES))
    assert shown(ported.rows) == ["vuela a [Oslo](city)", "[dos noches](stay) en [Lyon](city)"]


def test_each_of_a_files_translations_of_one_text_reaches_its_own_utterance(tmp_path):
    path = tmp_path / "table.tsv"
    path.write_text("right\tcorrecto\nto Oslo\ta Oslo\nright\tderecha\nto Oslo\thacia Oslo\n")
    table = open_translator(f"file:{path}", "en", "es")
    agree, turn = (corpus_of("right", intent=intent)[0] for intent in ("agree", "turn"))
    trip = corpus_of("to [Oslo](city)", intent="fly")[0]
    ported = port(Corpus((agree, trip, turn)), table)
    assert list(zip(shown(ported.rows), (row.intent for row in ported.rows), strict=True)) == [
        ("correcto", "agree"),
        ("a [Oslo](city)", "fly"),
        ("hacia [Oslo](city)", "fly"),
        ("derecha", "turn"),
    ]
    with pytest.raises(TranslatorError, match=r"'right' has 2 translations.* 3 utterances"):
        port(Corpus((agree, turn, turn)), table)


def test_a_gap_in_a_file_that_has_the_other_segments_is_an_error(tmp_path):
    entries = SENTENCES | {"Oslo": "Oslo", "Lyon": "Lyon", "fly to": "vuela a", "in": "en"}
    with pytest.raises(TranslatorError, match="two nights"):
        port(corpus_of(*TRIPS[:2]), file_translator(tmp_path, entries))


pieces = st.tuples(
    st.text("ab 7?後க்\u200b'", min_size=1, max_size=5), st.sampled_from([None, "x", "y"])
)
utterances = st.lists(pieces, max_size=5).map(
    lambda parts: Utterance(text="").with_segments(
        Segment(text, Span(0, 0, label) if label and text.strip() else None)
        for text, label in parts
    )
)


@given(st.lists(utterances, max_size=3), st.sampled_from([Marking, WordByWord]), st.booleans())
def test_every_utterance_crosses_with_all_its_labels_or_is_counted(rows, kind, backwards):
    ported = port(with_stable_ids(Corpus(tuple(rows))), kind(backwards=backwards))
    assert len(ported.best) + ported.counts.dropped == len(rows)
    for outcome in ported.outcomes:
        for row in (each for each in outcome if each.kind == "utterance"):
            assert checked(row.utterance, "ported") == row.utterance
            assert sorted(row.span_sources) == list(range(len(row.source.spans)))


def test_a_file_of_whole_sentences_may_happen_to_hold_most_of_the_values(tmp_path):
    entries = SENTENCES | {"Oslo": "Oslo", "Lyon": "Lyon"}
    assert port(corpus_of(*TRIPS[:2]), file_translator(tmp_path, entries)).counts.kept == 2


@pytest.mark.parametrize("method", ["auto", "segments", "markers"])
def test_a_local_translator_is_called_once(method):
    translator = Marking()
    called = "translate" if method == "segments" else "translate_marked"
    setattr(translator, called, spy := Mock(wraps=getattr(translator, called)))
    port(corpus_of(*TRIPS), translator, method=method)
    assert spy.call_count == 1
    assert len(translator.asked) == len(set(translator.asked))


def test_a_server_is_not_sent_segments_that_another_word_order_has_no_use_for():
    translator = Marking(backwards=True)
    translator.online = True
    port(corpus_of(*TRIPS), translator)
    assert set(translator.asked) == {"Oslo", "two nights", "Lyon", "Bergen"}


@pytest.mark.parametrize("method", ["auto", "segments", "markers", "projection"])
def test_names_kept_words_and_terms_hold_under_every_method(method):
    corpus = corpus_of("pay [Red Bank](who) by [card](how)", "play [red-car.mp3](file) to bench")
    options = {"keep_words": ("bench",), "glossary": {"card": "plástico"}}
    ported = port(corpus, Marking(), method=method, **options)
    assert shown(ported.rows) == [
        "paga [Red Bank](who) por [plástico](how)",
        "pon [red-car.mp3](file) a bench",
    ]
    assert ported.counts.by_reason["literal lost"].repaired
    assert {row.translator for each in ported.outcomes for row in each} == {"words"}


def test_a_segment_that_cuts_through_a_literal_is_no_version():
    corpus = corpus_of("play [red](color)-car.mp3", "fly to [Oslo](city)")
    assert shown(port(corpus, Marking()).rows)[:-1] == ["pon [red](color)-car.mp3"]
    assert port(corpus, Marking(), method="segments").counts.by_reason["literal lost"].dropped == 1


def test_a_row_that_grows_too_long_is_dropped_and_counted():
    ported = port(corpus_of("car " * 2_400 + "fly", "fly to [Oslo](city)"), Marking())
    assert ported.counts.by_reason["too long"].dropped == 1
    assert ported.sentences == ("vuela a Oslo",)
