import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from msgspec.structs import replace

from slu_port.core.corpus import Corpus, Resources
from slu_port.core.errors import OutputError, SettingsError
from slu_port.core.utterance import Segment, Span, Utterance
from slu_port.formats.markup import parse_markup, to_markup
from slu_port.formats.registry import FORMATS, fit_rows, write_corpus
from slu_port.reading import read_corpus

AWKWARD = [
    *"ab é订ி😀[](){}\\\"'#=-:,;|\t\n\r\0\x85\xa0\u2028",
    " : ",
    "](x)",
    "yes",
    "007",
    "O",
    "text",
]
texts = st.lists(st.sampled_from(AWKWARD), max_size=5).map("".join)
names = texts.filter(str.strip)
spans = st.builds(
    Span, st.just(0), st.just(0), names, *[st.none() | names] * 2, st.none() | st.just("1")
)
segments = st.builds(Segment, texts, st.none()) | st.builds(Segment, names, spans)
utterances = st.builds(
    lambda id, intent, parts: Utterance(id=id, intent=intent, text="").with_segments(parts),
    st.none() | names,
    st.none() | names,
    st.lists(segments, max_size=4),
)
PLAIN = Utterance(text="to Lyon", intent="go", spans=(Span(3, 7, "city"),))


def without_values(rows):
    """Rasa and Snips share values between spans of the same words, and group rows by intent."""
    plain = (row.with_spans(replace(span, value=None) for span in row.spans) for row in rows)
    return sorted(plain, key=lambda row: row.intent)


@pytest.mark.parametrize("format", FORMATS)
@given(rows=st.lists(utterances, max_size=4))
@example(rows=[replace(PLAIN, spans=(Span(3, 7, "a\0b"),))])
@example(rows=[replace(PLAIN, spans=(Span(2, 7, "spaced"),))])
@example(rows=[Utterance(text="[a", intent="go", spans=(Span(0, 2, "a"),))])
@example(rows=[Utterance(id="a ", text="](x)")])
def test_what_is_written_reads_back_and_any_change_is_reported(tmp_path, format, rows):
    # One intent repeats, since a table in which none does may be refused as having merged cells.
    rows, path = [PLAIN, PLAIN, *rows], tmp_path / FORMATS[format].native_name
    notes = write_corpus(Corpus(tuple(rows), "en"), path, format=format)
    back = read_corpus(path)
    fitted = list(filter(None, fit_rows(rows, format)))
    compared = without_values if format in ("rasa", "snips") else list
    assert back.format == format
    assert compared(back) == compared(fitted)
    assert notes or fitted == rows


@given(utterances)
def test_markup_holds_any_utterance(utterance):
    assert parse_markup(to_markup(utterance)) == replace(utterance, id=None, intent=None)


@pytest.mark.parametrize("format", ["jsonl", "rasa", "snips", "csv", "xlsx", "text"])
def test_values_survive_where_the_format_has_them(tmp_path, format):
    row = replace(parse_markup("[LA](city:Los Angeles) now"), intent="go")
    assert write_corpus(Corpus((row,), "en"), tmp_path / FORMATS[format].native_name) == []
    assert list(read_corpus(tmp_path / FORMATS[format].native_name)) == [row]


def test_each_loss_is_counted_and_placed(tmp_path):
    rich = replace(parse_markup('[LA]{"entity": "c", "role": "to", "value": "x"}!'), id="7")
    corpus = Corpus((PLAIN, rich), resources=Resources(regexes={"zip": (r"\d{5}",)}))
    where = "(1 of 2 utterances, first at utterance 2)"
    assert write_corpus(corpus, tmp_path / "out", format="triplets") == [
        f"triplets: ids are not kept {where}",
        f"triplets: roles are not kept {where}",
        f"triplets: spacing or brackets in the text are changed {where}",
        f"triplets: values are not kept {where}",
        "triplets: regexes are not kept (1 lists)",
    ]


def test_a_write_that_would_keep_nothing_leaves_the_old_file(saved):
    path = saved("nlu.yml", "old")
    with pytest.raises(OutputError, match="needs words and an intent"):
        write_corpus([Utterance(text="no intent")], path)
    assert path.read_text() == "old"


@pytest.mark.parametrize(("name", "format"), [("a.docx", None), ("a.jsonl", "json")])
def test_an_unknown_format_lists_the_known_ones(tmp_path, name, format):
    with pytest.raises(SettingsError, match="jsonl, massive, conll"):
        write_corpus([PLAIN], tmp_path / name, format=format)
