import io
import json
import os
import subprocess
import sys

import pytest

from slu_port.core.corpus import Corpus, Resources
from slu_port.core.errors import CorpusError
from slu_port.core.files import read_lines
from slu_port.core.utterance import Span, Utterance
from slu_port.core.written import publishing
from slu_port.formats.markup import to_markup
from slu_port.formats.registry import FORMATS, write_corpus
from slu_port.formats.source import SourceFile
from slu_port.reading import (
    as_corpus,
    as_texts,
    read_corpus,
    read_texts,
    stream_corpus,
    stream_inputs,
)

EXPECTED = Utterance(text="mañana a Málaga", intent="go", spans=(Span(9, 15, "city"),))
SNIPS = {"data": [{"text": "mañana a "}, {"text": "Málaga", "entity": "e", "slot_name": "city"}]}
SAMPLES = {
    "jsonl": EXPECTED.to_json() + "\n",
    "massive": '{"intent":"go","utt":"mañana a Málaga","annot_utt":"mañana a [city : Málaga]"}',
    "conll": "# intent = go\nmañana\tO\na\tO\nMálaga\tB-city",
    "csv": "Mis frases\n\nIntent;Text\n;\ngo;mañana a [Málaga](city)\n",
    "tsv": "utterance\tslot-labels\tintent\nmañana a Málaga\tO O B-city\tgo\n",
    "text": "## intent: go\n\nmañana a [Málaga](city)\n",
    "rasa": "nlu:\n- intent: go\n  examples: |\n    - mañana a [Málaga](city)\n",
    "snips": json.dumps({"intents": {"go": {"utterances": [SNIPS]}}}, indent=1, ensure_ascii=False),
}


def massive(*partitions):
    rows = [
        {
            "id": str(n),
            "partition": name,
            "scenario": "s",
            "intent": "i",
            "utt": "a",
            "annot_utt": "a",
        }
        for n, name in enumerate(partitions)
    ]
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("format", SAMPLES)
def test_every_format_is_recognised_by_content_in_every_unicode_form(saved, format, encoding):
    corpus = read_corpus(saved("data.txt", SAMPLES[format].replace("\n", "\r\n"), encoding))
    assert (corpus.format, list(corpus)) == (format, [EXPECTED])


def test_an_encoding_that_shows_only_late_in_a_file_loses_no_line(saved):
    lines = [f"line {number}" for number in range(20_000)] + [
        "ich möchte für fünf Nächte ein schönes Zimmer"
    ]
    assert [row.text for row in read_texts(saved("a.txt", "\n".join(lines), "cp1252"))] == lines


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("{oops", "malformed"),
        ('{"spans": []}', "text"),
        ('{"text": "ab", "spans": [{"start": 0, "end": 3, "label": "x"}]}', "outside"),
        (Utterance(text="abc", spans=(Span(0, 2, "x"), Span(1, 3, "y"))).to_json(), "overlap"),
        (Utterance(text="a" * 10_001).to_json(), "10,000"),
    ],
    ids=lambda value: value[:12],
)
@pytest.mark.parametrize("read", [read_corpus, stream_corpus])
def test_a_bad_line_is_named(saved, read, line, problem):
    with pytest.raises(CorpusError, match=rf"a\.jsonl:3: .*{problem}"):
        list(read(saved("a.jsonl", f'{{"text": "ok"}}\n\n{line}\n')))


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.jsonl", ""), ("a.jsonl", '{"text": " "}'), ("a.conll", "\n"), ("a.csv", "text\n")],
)
def test_a_corpus_without_words_is_refused(saved, name, content):
    with pytest.raises(CorpusError, match="no utterance with any words"):
        read_corpus(saved(name, content))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("забронировать номер на две ночи", "cp1251"),
        ("chciałbym zarezerwować pokój na dwie noce, proszę", "cp1250"),
        ("yarın için iki kişilik bir oda ayırtmak istiyorum", "cp1254"),
        ("أريد حجز غرفة لليلتين في القاهرة", "cp1256"),
        ("明日の朝七時に起こしてください", "shift_jis"),
        ("réserver à Orléans pour l’été, près de la cathédrale", "cp1252"),
        ("ich möchte für fünf Nächte ein schönes Zimmer", "cp1252"),
        ("réserver à Orléans", "utf-16-le"),
        ("réserver un hôtel à Orléans dès lundi", "mac_roman"),
        ("ich möchte für fünf Nächte ein schönes Zimmer", "cp850"),
        ("chcę pokój w Świnoujściu, proszę, całą noc, dziś", "iso8859_2"),
        ("забронировать номер на две ночи", "koi8_r"),
        ("забронировать номер на две ночи", "cp866"),
        ("明日の朝七時に起こしてください", "euc_jp"),
    ],
)
@pytest.mark.parametrize("english", ["", "what is the weather there\task\n" * 50], ids=len)
def test_every_usual_code_page_is_read(saved, text, encoding, english):
    path = saved("a.tsv", f"text\tintent\n{text}\tbook\n{english}", encoding)
    assert (read_corpus(path)[0].text, read_lines(path)[1]) == (text, f"{text}\tbook")


def test_utf_8_in_one_long_line_is_read_wherever_its_sample_ends(saved):
    for start in ("", "a", "ab"):
        assert (
            SourceFile(saved("a.json", start + "語" * 300_000)).text()
            == start + "語" * 300_000 + "\n"
        )


@pytest.mark.parametrize("good", ["très tôt", "две ночи", "明日の朝", "café"])
@pytest.mark.parametrize("read", [read_texts, read_lines])
def test_stray_bytes_in_utf_8_are_refused_by_their_line(saved, read, good):
    with pytest.raises(CorpusError, match=r"a\.txt:30002: the byte after 'un th' "):
        read(saved("a.txt", (good + "\n" + "abc\n" * 30_000).encode() + b"un th\xe9 glac\xe9\n"))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", '{\n"name": "bot",\n"data": []\n}'),
        ("a.json", '{"intents": ["a"]}'),
        ("a.jsonl", '{"input": "a"}'),
        ("a.yml", "openapi: 3.0.0\n"),
        ("a.lu", "# Greet\n- hi\n"),
        ("a.txt", "__label__greet hi\n"),
        ("a.pdf", "%PDF"),
        ("folder/notes.txt", "hi"),
    ],
)
def test_an_unknown_file_gets_the_list_of_formats(saved, tmp_path, name, content):
    saved(name, content)
    with pytest.raises(CorpusError, match=r"not a format.*CoNLL.*Rasa.*Snips.*Dialogflow"):
        read_corpus(tmp_path / name.partition("/")[0])


@pytest.mark.parametrize("format", ["rasa", "triplets", "jsonl"])
@pytest.mark.parametrize("out", ["spanish", "data"])
def test_a_folder_never_gives_our_own_output(tmp_path, format, out):
    mine = {"rasa": "nlu.yml", "triplets": "training", "jsonl": "fr.train.jsonl"}[format]
    write_corpus([Utterance(text="bonjour", intent="hi")], tmp_path / mine, format=format)
    with publishing(tmp_path / out) as staged:
        write_corpus([EXPECTED], staged / FORMATS[format].native_name, format=format)
    assert read_corpus(tmp_path).texts == ["bonjour"]


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(CorpusError, match=r"gone\.jsonl: No such file"):
        read_corpus(tmp_path / "gone.jsonl")


def test_the_role_picks_among_several_partitions_and_is_ignored_otherwise(saved):
    several, one = saved("a", massive("test", "train", "validation")), saved("b", massive("test"))
    assert [row.id for row in read_corpus(several, role="dev")] == ["2"]
    assert [row.id for row in read_corpus(several, role="dev", partition="train")] == ["1"]
    assert len(read_corpus(one, role="train")) == len(read_corpus(one)) == 1


def test_partitions_are_never_mixed_or_guessed(saved):
    path = saved("a.jsonl", '{"text":"a","partition":"train"}\n{"text":"b","partition":"test"}')
    assert list(read_corpus(path, role="test")) == [Utterance(text="b")]
    with pytest.raises(CorpusError, match="--partition"):
        list(stream_corpus(path))
    with pytest.raises(CorpusError, match="no dev partition, only test and train"):
        read_corpus(path, role="dev")


@pytest.mark.parametrize("rows", ["a,train\nb,\n", "a,\nb,test\n"])
def test_a_row_without_a_partition_among_others_is_refused(saved, rows):
    with pytest.raises(CorpusError, match="name one on every row"):
        read_corpus(saved("a.csv", "text,split\n" + rows), role="train")


def test_massive_keeps_its_partition_and_scenario(saved, tmp_path):
    corpus = read_corpus(saved("a.jsonl", massive("train", "test")), role="test")
    write_corpus(corpus, tmp_path / "b.jsonl", format="massive")
    row = json.loads((tmp_path / "b.jsonl").read_text())
    assert (row["partition"], row["scenario"]) == ("test", "s")


def test_the_spaces_of_japanese_annotation_do_not_reach_the_text(saved):
    row = {"utt": "今週は午前五時に", "annot_utt": "[date : 今週] は [time : 午前五時] に"}
    (utterance,) = read_corpus(saved("ja.jsonl", json.dumps(row)))
    assert to_markup(utterance) == "[今週](date)は[午前五時](time)に"


def test_texts_are_kept_as_they_are(saved):
    lines = ["[Lyon](city) ", "", "habitación [2]", "a\u2028b"]
    assert [row.text for row in read_texts(saved("a.txt", "\n".join(lines) + "\n"))] == lines


@pytest.mark.parametrize(
    "lines",
    [["plan B-2", "say O"], ["one, text, label"], ["nlu:"], ["{", "hola"]],
)
def test_odd_lines_on_standard_input_are_text(monkeypatch, lines):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO("\n".join(lines).encode())))
    assert [row.text for row in stream_inputs(None)] == lines


@pytest.mark.parametrize("text", ["send an e-mail\nread an e-mail", "plan B-2", "O\nO"])
def test_sentences_are_not_taken_for_conll(saved, text):
    assert read_texts(saved("a.txt", text)).format == "text"


def test_standard_input_may_be_json_lines(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(SAMPLES["jsonl"].encode())))
    assert list(stream_inputs(None)) == [EXPECTED]


def test_parsing_text_or_json_lines_needs_no_library_of_another_format(saved):
    rows = [SAMPLES["jsonl"], '{"utterance": "hola", "label": 1}\n']
    paths = [saved(f"{n}.{end}", row) for n, row in enumerate(rows) for end in ("jsonl", "json")]
    script = (
        "import sys; sys.modules.update(yaml=None, openpyxl=None, pyarrow=None);"
        "from slu_port.reading import stream_inputs;"
        "print(sum(len(list(stream_inputs(path))) for path in (None, *sys.argv[1:])),"
        "'slu_port.assistants' in sys.modules)"
    )
    command = [sys.executable, "-c", script, saved("a.txt", "hola\n"), *paths]
    for given in ("hola\n", SAMPLES["jsonl"]):
        assert subprocess.check_output(command, input=given.encode()).split() == [b"6", b"False"]


def test_a_pipe_is_read_once_and_rows_come_before_its_end():
    reader, writer = os.pipe()
    os.write(writer, SAMPLES["jsonl"].encode())
    rows = stream_corpus(f"/dev/fd/{reader}")
    assert next(rows) == EXPECTED
    os.close(writer)
    assert list(rows) == []
    os.close(reader)


def test_rows_from_python_are_checked_like_rows_from_a_file():
    corpus = Corpus((EXPECTED,), resources=Resources(lookups={"city": ("Pau",)}))
    assert as_corpus(corpus, role="train") == corpus
    assert as_corpus(iter(corpus), null_label="city")[0].spans == ()
    assert list(as_texts(["", EXPECTED])) == [Utterance(text=""), EXPECTED]
    for rows, problem in [([], "no utterance"), (["a"], "is a str")]:
        with pytest.raises(CorpusError, match=problem):
            as_corpus(rows, role="dev")


def test_a_misspelt_partition_is_pointed_out(saved, caplog):
    assert len(read_corpus(saved("a", massive(" Train", "trian")), role="train")) == 1
    assert "partition trian are not used" in caplog.text
