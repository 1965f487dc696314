import csv
import zipfile

import openpyxl
import pytest

from slu_port.core.errors import CorpusError
from slu_port.formats.reading import read_corpus
from slu_port.formats.tables.pairs import read_pairs
from slu_port.formats.tables.table import read_table, write_table

FORMULAS = ["=1+1", "+33 6", "-x", "@SUM(A1)", "'=kept", "a;=1", "<r><t>x</t></r>", "http://a.b"]


def cells(path):
    rows = read_table(path, ["question", "response"], aliases={"response": ["answer"]})
    return [(row["question"], row["response"]) for row in rows]


@pytest.mark.parametrize(
    "text",
    [
        'question,response\n"¿qué, hoy?",sí\n',
        " QUESTION ; Answer\n¿qué, hoy?;sí",
        "question\tresponse\tnotes\n¿qué, hoy?\tsí\n",
        'FAQ, 2024;\n;\n"question";"response"\n;\n"¿qué, hoy?";"sí"\n;\n',
        'sep=,\n,response,question\n,sí, "¿qué, hoy?"\n',
        "question|response\nquestion|response\n¿qué, hoy?|sí\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_table_as_people_save_it_reads_like_a_clean_one(saved, text, encoding):
    assert cells(saved("a.csv", text.replace("\n", "\r\n"), encoding)) == [("¿qué, hoy?", "sí")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("question,response\nwell, yes,no\n", ":2: more cells"),
        ('question,response\na,b\n"open,c\nd,e\n', ":3: .*close each quoted cell"),
        ("question,response,Question\na,b,c\n", ":1: two columns"),
        ("a,b\n", "no header row names the columns question, response"),
    ],
)
def test_a_table_that_could_be_misread_is_refused(saved, text, message):
    with pytest.raises(CorpusError, match=message):
        cells(saved("a.csv", text))


def test_a_single_column_keeps_its_commas(saved):
    assert read_corpus(saved("a.csv", "text\nwell, yes; no\n"))[0].text == "well, yes; no"


@pytest.mark.parametrize("header", ["", "Source\tTarget\n", "Export\n\nsource\ttranslation\n"])
def test_pairs_need_no_header_and_keep_their_quotation_marks(saved, header):
    path = saved("a.tsv", header + '"Hi," he said.\t"Hola"\n\nyes\tsí\n')
    assert read_pairs(path) == [('"Hi," he said.', '"Hola"'), ("yes", "sí")]


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx"])
def test_cells_read_back_as_written(tmp_path, suffix):
    rows = [(text, 'a "b",\nc') for text in FORMULAS] + [("007", "")]
    write_table(tmp_path / f"a{suffix}", ["source", "translation"], rows)
    assert read_pairs(tmp_path / f"a{suffix}") == rows


@pytest.mark.parametrize(("suffix", "separator"), [(".csv", ","), (".tsv", "\t")])
def test_no_text_cell_starts_like_a_formula(tmp_path, suffix, separator):
    write_table(tmp_path / f"a{suffix}", ["text"], [[text] for text in FORMULAS])
    with (tmp_path / f"a{suffix}").open(encoding="utf-8-sig") as file:
        assert not [row for row in csv.reader(file, delimiter=separator) if row[0][0] in "=+-@"]


def test_a_workbook_holds_no_formula_or_link(tmp_path):
    write_table(tmp_path / "a.xlsx", ["text"], [[text] for text in FORMULAS])
    sheet = zipfile.ZipFile(tmp_path / "a.xlsx").read("xl/worksheets/sheet1.xml")
    assert b"<f>" not in sheet and b"hyperlink" not in sheet
    assert sheet.count(b't="s"') == len(FORMULAS) + 1


def test_worksheets_are_joined_unless_they_name_partitions(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    for title in ("Train", "Test"):
        sheet = book.create_sheet(title)
        for row in (["Our data"], [], ["ID", "Text"], [7.0, title], [None, None], [8, 204]):
            sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    assert len(read_table(tmp_path / "a.xlsx", ["text"])) == 4
    corpus = read_corpus(tmp_path / "a.xlsx", role="test")
    assert [(row.id, row.text) for row in corpus] == [("7", "Test"), ("8", "204")]
    assert corpus.place(1).endswith("a.xlsx[Test]:6")
