import random
import shutil
import subprocess
import tracemalloc

import msgspec
import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

from slu_port.core.bio import to_spans
from slu_port.core.errors import CorpusError
from slu_port.core.utterance import Span, Utterance
from slu_port.formats.markup import parse_markup
from slu_port.lang.tokens import tokenize
from slu_port.metrics.edits import Edits
from slu_port.metrics.mistakes import find_mistakes
from slu_port.metrics.pairing import Named
from slu_port.metrics.scoring import concept_accuracy, score, score_systems

TAGS = ["O", "O", "B-city", "I-city", "B-date", "I-date", "B-nights"]


def row(markup, intent=None, id=None):
    return msgspec.structs.replace(parse_markup(markup), intent=intent, id=id)


def tagged(tags):
    text = " ".join(f"w{index}" for index in range(len(tags)))
    return Utterance(text=text, spans=to_spans(tokenize(text), tags))


def random_tags(seed):
    chance = random.Random(seed)
    references = [chance.choices(TAGS, k=chance.randint(1, 8)) for _ in range(400)]
    hypotheses = [
        [tag if chance.random() < 0.7 else chance.choice(TAGS) for tag in tags]
        for tags in references
    ]
    return references, hypotheses


def test_a_wrong_boundary_is_a_miss_and_a_false_alarm_but_a_correct_concept():
    scores = score([row("call [mum](person)")], [row("[call mum](person)")])
    assert (scores.concept_accuracy, scores.concept_value_accuracy) == (100, 0)
    assert (scores.slot_f1, scores.exact_match) == (0, 0)
    assert msgspec.structs.astuple(scores.labels["person"])[3:] == (1, 1, 0)


def test_a_reference_with_no_concepts_still_counts_its_insertions():
    references = [row("[Lyon](city)"), row("hello there")]
    scores = score(references, [row("[Lyon](city)"), row("[hello](city) [there](city)")])
    assert (scores.counts.insertions, scores.concept_accuracy) == (2, -100)


def test_a_stray_inside_tag_starts_a_concept():
    assert score([tagged(["B-city", "I-city"])], [tagged(["I-city", "I-city"])]).slot_f1 == 100


def test_hypotheses_with_other_words_get_concept_scores_and_no_slot_scores():
    reference = row("two nights in [Lyon](city) on [Monday](date)", "book")
    heard = row("to knights in [lyon](city) [monday](date)", "book")
    scores = score([reference], [heard])
    assert (scores.concept_accuracy, scores.concept_value_accuracy) == (100, 100)
    assert (scores.slot_f1, scores.slot_precision, scores.labels) == (None, None, {})
    assert scores.exact_match == 100
    assert "texts:different" in scores.signature


@pytest.mark.parametrize(
    ("expected", "found", "errors"),
    [("bank", "bank", 0), ("bank", "bench", 1), ("bank", None, 1), (None, "bank", 0)],
)
def test_values_are_compared_where_the_reference_gives_one(expected, found, errors):
    reference, hypothesis = (
        Utterance(text="banco", spans=(Span(0, 5, "payee", value),)) for value in (expected, found)
    )
    assert score([reference], [hypothesis]).counts.value_edits == Edits(substitutions=errors)


@pytest.mark.parametrize(
    ("expected", "found", "language", "accuracy"),
    [
        *[("İzmir", "izmir", language, 100) for language in ("tr", "und")],
        *[("ISPARTA", "ısparta", language, 100) for language in ("tr-TR", "und")],
        ("ILIK", "ilik", "tr", 0),
        ("STRASSE", "Straße", "de", 100),
        ("año", "ano", "es", 0),
    ],
)
def test_case_is_ignored_by_the_languages_rules(expected, found, language, accuracy):
    sides = [row(f"[{expected}](name)")], [row(f"[{found}](name)")]
    assert score(*sides, intervals=False, language=language).concept_value_accuracy == accuracy


def test_exact_match_needs_the_intent_too():
    references = [row("hi", "greet"), row("bye", "leave"), row("um"), row("ok", "agree")]
    scores = score(references, [row("hi", "greet"), row("bye", "greet"), row("um", "x"), row("ok")])
    assert scores.intent_accuracy == pytest.approx(100 / 3)
    assert scores.exact_match == 50


def test_a_system_that_predicts_no_intents_is_scored_on_concepts_alone():
    scores = score([row("[Lyon](city)", "book")], [row("[Lyon](city)")])
    assert (scores.intent_accuracy, scores.exact_match) == (None, 100)
    assert "intents:no" in scores.signature


def test_a_corpus_without_concepts_has_no_concept_scores():
    scores = score([row("hi", "greet")], [row("hi", "greet")])
    assert (scores.concept_accuracy, scores.slot_f1, scores.intent_accuracy) == (None, None, 100)
    assert set(scores.intervals) == {"request_accuracy", "intent_accuracy", "exact_match"}


def test_references_with_only_intents_do_not_blame_a_system_for_its_spans():
    references = [row("to Lyon", "go"), row("to Pau", "go")]
    hypotheses = [row("to [Lyon](city)", "go"), row("to [Pau](city)", "stay")]
    scores, mistakes = score(references, hypotheses), find_mistakes(references, hypotheses)
    assert (scores.slot_precision, scores.slot_recall, scores.slot_f1) == (None, None, None)
    assert (scores.exact_match, scores.counts.insertions, scores.labels) == (50, 2, {})
    assert (mistakes.total, mistakes.concepts, mistakes.rows[0].wrong_spans) == (1, (), set())
    assert score([row("to Lyon")], [row("to [Lyon](city)")]).exact_match == 0


def test_finding_nothing_scores_zero():
    scores = score([row("[Lyon](city)")], [row("Lyon")])
    assert (scores.slot_precision, scores.slot_recall, scores.slot_f1) == (0, 0, 0)


def test_slot_scores_equal_seqevals():
    from seqeval.metrics import classification_report

    references, hypotheses = random_tags(1)
    theirs = classification_report(references, hypotheses, output_dict=True)
    ours = score(map(tagged, references), map(tagged, hypotheses), intervals=False)
    figures = {name: (own.precision, own.recall, own.f1) for name, own in ours.labels.items()}
    figures["micro avg"] = (ours.slot_precision, ours.slot_recall, ours.slot_f1)
    assert len(figures) == 4
    for name, own in figures.items():
        expected = [100 * theirs[name][key] for key in ("precision", "recall", "f1-score")]
        assert own == pytest.approx(expected)


@pytest.mark.skipif(not shutil.which("sctk"), reason="needs sclite, from the sctk package")
def test_edit_counts_equal_sclites(tmp_path):
    sides = [[*map(tagged, side)] for side in random_tags(2)]
    for name, rows in zip(("ref", "hyp"), sides, strict=True):
        lines = (
            f"{' '.join(span.label for span in own.spans)} (s_{index})\n"
            for index, own in enumerate(rows)
        )
        (tmp_path / name).write_text("".join(lines))
    command = "sctk sclite -r ref trn -h hyp trn -i spu_id -o rsum stdout"
    done = subprocess.run(command.split(), cwd=tmp_path, capture_output=True, text=True, check=True)
    total = next(line for line in done.stdout.splitlines() if "Sum" in line)
    _, concepts, _, *edits = map(int, regex.findall(r"\d+", total)[:6])
    counts = score(*sides, intervals=False).counts
    assert counts.reference_concepts == concepts
    assert [counts.substitutions, counts.deletions, counts.insertions] == edits


@given(st.lists(st.lists(st.tuples(*[st.sampled_from(TAGS)] * 2), min_size=1, max_size=6)))
def test_the_fast_path_agrees_with_the_full_score(sentences):
    sentences = [[("B-city", "O")], *sentences]
    sides = [[tagged([pair[side] for pair in own]) for own in sentences] for side in (0, 1)]
    assert concept_accuracy(*sides) == score(*sides, intervals=False).concept_accuracy


def test_only_a_real_difference_is_significant():
    references, worse = ([*map(tagged, side)] for side in random_tags(3))
    systems = [Named("first", worse), Named("same", worse), Named("perfect", references)]
    first, same, perfect = score_systems(Named("references", references), systems, intervals=False)
    assert first.p_values == {}
    assert set(same.p_values.values()) == {1}
    assert max(perfect.p_values.values()) < 0.001


def numbered(*ids):
    return [row(f"[w](label{own})", id=own) for own in ids]


def test_rows_are_paired_by_id_in_any_order():
    references = numbered(*range(1_200))
    hypotheses = numbered(*map(str, range(1_200)))
    random.Random(0).shuffle(hypotheses)
    assert concept_accuracy(references, hypotheses) == 100


def test_rows_are_paired_by_order_when_one_side_has_no_ids():
    bare = [row("[w](label2)"), row("[w](label1)")]
    assert concept_accuracy(numbered(2, 1), bare) == concept_accuracy(bare, numbered(2, 1)) == 100


@pytest.mark.parametrize(
    ("references", "hypotheses", "message"),
    [
        ((1, 2), (1,), "hypotheses: no row has the id '2'"),
        ((1, 2), (1, 3), "hypotheses: no row has the id '2'"),
        ((1, 2), (1, 2, 3), "hypotheses: the id 3 is not in references"),
        ((1, 2), (3, 2, 1), "hypotheses: the id 3 is not in references"),
        ((1, 2), (1, 2, 1), "hypotheses: the id 1 is repeated"),
        ((1, 2), (1, 1, 2), "hypotheses: the id 1 is repeated"),
        ((1, 2, 2), (1, 2, 2), "references: the id '2' is repeated"),
        ((*range(600), 7), range(601), "references: the id '7' is repeated"),
        ((1, None), (1, 2), "references: only some rows have an id"),
        ((1, 2), (1, None), "hypotheses: only some rows have an id"),
        ((None, None), (None,), "hypotheses: ends after 1 rows"),
        ((None,), (None, None), "hypotheses: more rows than the 1 of"),
        ((), (), "references: no utterances"),
    ],
)
def test_a_missing_extra_or_repeated_row_is_an_error(references, hypotheses, message):
    with pytest.raises(CorpusError, match=message):
        score(numbered(*references), numbered(*hypotheses))


def test_rows_in_order_are_not_kept_in_memory():
    def long_rows():
        return (Utterance(id=index, text=f"{index}" * 1_000) for index in range(10_000))

    tracemalloc.start()
    score(long_rows(), long_rows(), intervals=False)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < 15_000_000  # the texts alone are 78 MB
