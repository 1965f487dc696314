import json

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

from slu_port.core.errors import CorpusError
from slu_port.formats.markup import to_markup
from slu_port.reading import read_corpus, read_texts, stream_corpus

WORDS, TAGS, NUMBERS = ["to", "New", "York"], ["O", "B-city", "I-city"], [0, 1, 2]
SPANS = [{"start": 3, "end": 11, "label": "city"}]
EXPECTED = [("go", "to [New York](city)")]
FEATURES = {
    "ner_tags": {"feature": {"names": TAGS, "_type": "ClassLabel"}, "_type": "Sequence"},
    "label": {"names": ["stop", "go"], "_type": "ClassLabel"},
}


def said(path, **options):
    return [(row.intent, to_markup(row)) for row in read_corpus(path, **options)]


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def parquet(path, rows, features=None):
    card = {"huggingface": json.dumps({"info": {"features": features}})} if features else None
    path.parent.mkdir(exist_ok=True)
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows, metadata=card), path)
    return path


def workbook(path, merged=(), **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
        for cells in merged:
            sheet.merge_cells(cells)
    book.save(path)
    return path


ROWS = [
    {"tokens": WORDS, "ner_tags": TAGS, "intent": "go", "pos_tags": [1, 2, 2]},
    {"text": "to New York", "tokens": WORDS, "tags": TAGS, "Intents": ["go"]},
    {"text": WORDS, "labels": TAGS, "category": "go"},
    {
        "words": ["to", " ", "New", "York"],
        "slots": ["O", "B-city", "I-city", "I-city"],
        "label": "go",
    },
    {"sentence": "to New York", "slots": "O B-city I-city", "label": 7, "label_text": "go"},
    {"text": "to New York", "label": "go", "spans": SPANS},
    {"text": "to New York", "intent": {"name": "go"}, "spans": SPANS},
    {"text": "to [New York](city)", "intent": "go"},
    {"text": "to New York", "cats": {"stop": 0.0, "go": 1.0}, "spans": SPANS},
    {
        "text": "to New York",
        "intent": "go",
        "entities": [{"start": 3, "end": 11, "entity": "city"}],
    },
]


@pytest.mark.parametrize("row", ROWS)
def test_labels_are_read_under_other_tools_names(saved, tmp_path, row):
    assert said(saved("a.jsonl", lines(row))) == EXPECTED
    assert said(saved("a.json", json.dumps([row], indent=1))) == EXPECTED
    assert said(parquet(tmp_path / "a.parquet", [row])) == EXPECTED


def test_labels_under_another_name_on_a_later_line_are_read_too(saved):
    path = saved("a.jsonl", lines({"text": "hi"}, ROWS[1], ROWS[5]))
    assert [(row.intent, to_markup(row)) for row in stream_corpus(path)][1:] == EXPECTED * 2


@pytest.mark.parametrize(
    "cells",
    [
        "['to' 'New'\n 'York']\t['O' 'B-city' 'I-city']",
        "['to', 'New', 'York']\t[0, 1, 2]",
        '["to", "New", "York"]\t[0 1 2]',
        "to New York\tO B-city I-city",
    ],
)
def test_lists_are_read_from_cells_as_programs_print_them(saved, cells):
    saved("labels.txt", "\n".join(TAGS))
    quoted = ",".join('"' + cell.replace('"', '""') + '"' for cell in cells.split("\t"))
    assert said(saved("a.csv", f"tokens,ner_tags,intents\n{quoted},go\n")) == EXPECTED


NUMBERED = {"tokens": WORDS, "ner_tags": NUMBERS, "label": 1}
CARD = """---
dataset_info:
  features:
  - name: ner_tags
    sequence:
      class_label:
        names: {'0': O, '1': B-city, '2': I-city}
  - name: label
    dtype: {class_label: {names: [stop, go]}}
---
"""


def test_numbers_take_their_names_from_a_parquet_files_metadata(tmp_path):
    assert said(parquet(tmp_path / "a.parquet", [NUMBERED], FEATURES)) == EXPECTED


@pytest.mark.parametrize(
    ("name", "content"),
    [("dataset_infos.json", json.dumps({"default": {"features": FEATURES}})), ("README.md", CARD)],
)
def test_a_data_sets_folder_gives_partitions_and_names(saved, tmp_path, name, content):
    saved(name, content)
    parquet(tmp_path / "data" / "train-00000-of-00001.parquet", [NUMBERED] * 2)
    parquet(tmp_path / "data" / "validation-00000-of-00001.parquet", [NUMBERED])
    assert (said(tmp_path, role="train"), said(tmp_path, role="dev")) == (EXPECTED * 2, EXPECTED)


def test_a_folder_of_several_corpora_is_not_mixed(saved, tmp_path):
    saved("fr.train.jsonl", lines(ROWS[0])), saved("es.train.jsonl", lines(ROWS[0]))
    with pytest.raises(CorpusError, match="may be several corpora"):
        read_corpus(tmp_path)


def test_numbered_tags_without_names_are_refused_until_they_are_listed(saved, tmp_path):
    path = parquet(tmp_path / "a.parquet", [NUMBERED])
    with pytest.raises(CorpusError, match=r"a\.parquet:row 1: the tags are numbers.*labels\.txt"):
        read_corpus(path)
    assert read_texts(path).texts == ["to New York"]
    saved("label.json", json.dumps({"I-city": 2, "O": 0, "B-city": 1}))
    assert said(path) == [("1", "to [New York](city)")]


def test_a_damaged_parquet_file_is_one_message(saved, tmp_path):
    data = parquet(tmp_path / "a.parquet", [NUMBERED]).read_bytes()
    with pytest.raises(CorpusError, match="not a readable Parquet file"):
        read_corpus(saved("b.parquet", data[:-20]))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "a.jsonl",
            lines({"text": "a"}, {"text": "a", "entities": [[0, 1, "x"]]}),
            ":2: the spans",
        ),
        ("a.jsonl", lines({"text": "a", "label": [[0, 1, "x"]]}), '"label" would be ignored'),
        ("a.jsonl", lines({"text": "a", "slots": {"x": {"at": 0}}}), "cannot read slots"),
        ("a.jsonl", lines({"text": "to Pau", "frame": {"city": "Pau"}}), '"frame" would be'),
        ("a.jsonl", lines({"text": "a", "labels": ["x", "y"]}), "several intents"),
        ("a.jsonl", lines({"text": "a", "gold_intent": "x"}), "seems to hold intents"),
        ("a.jsonl", lines({**ROWS[0], "fine_tags": NUMBERS}), '--tag-column "fine_tags"'),
        ("a.csv", "text,entities\nhi,[]\nto Pau,city=Pau\n", ":3: .*mark them in the text"),
        ("a.csv", "text,marked\nto Pau,to [Pau](city)\n", '"marked" would be ignored'),
        ("a.csv", "text,seq\nto Pau,O B-city\n", '--tag-column "seq"'),
        ("a.csv", "text,Absicht\na,go\nb,go\nc,stop\n", '"Absicht" seems to hold intents'),
        ("a.csv", "text,Absicht\na,go\nb,stop\n", '"Absicht" seems to hold intents'),
        ("a.csv", "text,action\na,go\n", '"action" seems to hold intents'),
        ("a.csv", "text,but\n" + "a,ask when we are open\nb,go\n" * 9, '"but" seems'),
        ("a.jsonl", lines({"text": "a", "y": 3}), '"y" seems to hold intents'),
        ("a.jsonl", lines(*({"text": x, "accept": [x]} for x in "ab")), '"accept" seems'),
        ("a.jsonl", lines({"text": "a", "cats": {"x": 1, "y": 1}}), "several intents"),
        ("a.jsonl", lines({"text": "a", "intent": {"title": "x"}}), 'has no "name"'),
        ("a.csv", "intent,text\ngo,a\n,b\n,c\nstop,d\n,e\n", ":3: no intent here"),
        ("a.txt", "to [Pau](city)\tgo\nhalt\tstop\n", "no header row"),
    ],
)
def test_labels_that_cannot_be_read_are_refused_with_the_cause(saved, name, content, message):
    with pytest.raises(CorpusError, match=message):
        read_corpus(saved(name, content))


def test_other_columns_are_no_obstacle(saved):
    assert said(saved("b.jsonl", lines({"text": "to Pau", "spans": [], "x": [{"y": "Pau"}]})))
    rows = "text,speaker,topic\na,ana,x\nb,ana,x\nc,luis,y\n"
    assert read_texts(saved("a.csv", rows)).texts == list("abc")
    assert read_corpus(saved("a.csv", rows.replace("topic", "notes"))).texts == list("abc")
    assert said(saved("a.jsonl", lines({"text": "see [it](https://a.b)"}))) == [
        (None, r"see \[it\](https://a.b)")
    ]


def in_every_kind_of_file(saved, tmp_path, table):
    header, *rows = [line.split(",") for line in table.split("\n")]
    objects = [dict(zip(header, (cell or None for cell in row), strict=True)) for row in rows]
    sparse = [{name: cell for name, cell in row.items() if cell} for row in objects]
    return [
        saved("a.csv", table),
        saved("a.tsv", table.replace(",", "\t")),
        workbook(tmp_path / "a.xlsx", one=[header, *rows]),
        parquet(tmp_path / "a.parquet", objects),
        saved("a.jsonl", lines(*sparse)),
        saved("a.json", json.dumps(objects)),
    ]


@pytest.mark.parametrize(
    ("table", "name"),
    [
        ("text,intent,city,date\nfly to Paris today,go,Paris,today\nhi,greet,,", "city"),
        ("text,intent,date\nhi,greet,\nbook it for Monday,book,monday", "date"),
        (
            "text,intent,source\nfrom Pau,go,Pau\nfrom Lyon,go,Lyon\nfrom LA,go,Los Angeles",
            "source",
        ),
        ("text,intent,city\nPau,say,Pau\nLyon,say,Lyon\nhi,greet,\nto Nice,go,Nice", "city"),
        ("text,intent,city\nto Pau,go,Pau\nto Nice,go,Nice\nhi,greet,-\nbye,leave,-", "city"),
        ("text,intent,guests\na table for 2,book,2", "guests"),
        ("text,intent,day\nto [Pau](city) on Monday,go,Monday", "day"),
        ("text,intent,food\nham and eggs please,order,ham; eggs", "food"),
        ("text,intent,都市\n東京の天気,ask,東京", "都市"),
        ("text,intent,city\nlento Ouluun,go,Oulu", "city"),
    ],
)
def test_a_column_for_each_slot_is_refused(saved, tmp_path, table, name):
    for path in in_every_kind_of_file(saved, tmp_path, table):
        with pytest.raises(CorpusError, match=rf'"{name}" holds words of the text.*\]\({name}\)'):
            read_corpus(path)
        assert read_texts(path)


@pytest.mark.parametrize(
    "table",
    [
        "text,intent,clean\nHi!,greet,hi\nBye.,leave,bye\nUm go on,go,go on",
        "text,intent,locale,n\nenter room 1,go,en,1\nend it,stop,en,2",
        "text,intent,scenario\nset an alarm,alarm_set,alarm",
        "text,intent,topic\nthe weather,ask,weather\nweather now,ask,weather\nrain,ask,weather",
        "text,intent,author,notes\ncall Ana,call,Ana,\ncall him,call,Luis,vague\nhi,greet,Ana,",
        "text,intent,spanish\nno,deny,no\nto Pau,go,a Pau",
        "text,intent,city\nto [Pau](city),go,Pau",
    ],
)
def test_a_column_that_only_shares_words_with_the_text_is_no_slot(saved, tmp_path, table):
    for path in in_every_kind_of_file(saved, tmp_path, table):
        assert len(read_corpus(path)) == table.count("\n")


def test_a_column_of_codes_is_named_where_no_text_has_a_concept(saved, caplog):
    read_corpus(saved("a.csv", "text,intent,city\nfly to [London](city),fly,LON"))
    assert not caplog.text
    read_corpus(saved("b.csv", "text,intent,city\nfly to London,fly,LON"))
    assert "these columns are not read: city." in caplog.text


def test_an_intents_number_that_has_no_name_is_refused(tmp_path):
    with pytest.raises(CorpusError, match="number 2, and the data set names only 2"):
        said(parquet(tmp_path / "a.parquet", [{**NUMBERED, "label": 2}], FEATURES))


def test_the_tag_column_can_be_named(saved):
    path = saved("a.jsonl", lines({**ROWS[0], "ner_tags": ["O", "O", "B-x"], "fine": TAGS}))
    assert said(path, tag_column="fine") == EXPECTED
    with pytest.raises(CorpusError, match="no field text, finer"):
        read_corpus(path, tag_column="finer")


def test_a_merged_cell_belongs_to_all_its_rows(tmp_path):
    rows = [["text", "intent"], ["a", "go"], ["b"], ["c", "stop"], ["d"], ["e"]]
    path = workbook(tmp_path / "a.xlsx", ["B2:B3", "B4:B5"], one=rows)
    assert [row.intent for row in read_corpus(path)] == ["go", "go", "stop", "stop", None]


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ([["texte", "intent"], ["b", "stop"]], r"\[more\]: no header row"),
        ([["b", "stop"], ["c", "stop"]], r"\[more\]: no header row"),
        ([["text", "but"], ["b", "x"], ["c", "x"], ["d", "y"]], r'\[more\]: "but" seems'),
    ],
)
def test_a_second_worksheet_is_never_half_read(tmp_path, second, message):
    path = workbook(tmp_path / "a.xlsx", one=[["text", "intent"], ["a", "go"]], more=second)
    with pytest.raises(CorpusError, match=message):
        read_corpus(path)


def test_a_summary_is_not_data_and_worksheets_may_be_named_for_intents(tmp_path):
    counts = [["intent", "count"], ["go", 1], ["stop", 0]]
    path = workbook(tmp_path / "a.xlsx", one=[["text", "intent"], ["a", "go"]], counts=counts)
    assert said(path) == [("go", "a")]
    with pytest.raises(CorpusError, match="names, such as go, may be intents"):
        read_corpus(workbook(path, go=[["text"], ["a"]], stop=[["text"], ["b"]]))
