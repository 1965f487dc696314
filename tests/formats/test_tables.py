import csv
import zipfile

import openpyxl
import pytest

from slu_port.core.errors import CorpusError
from slu_port.formats.pairs import read_pairs
from slu_port.formats.table import NoHeaderError, read_records, read_table, write_table
from slu_port.reading import read_corpus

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
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_table_as_people_save_it_reads_like_a_clean_one(saved, text, encoding):
    assert cells(saved("a.csv", text.replace("\n", "\r\n"), encoding)) == [("¿qué, hoy?", "sí")]


def test_a_windows_file_from_excel_is_read_among_english_columns(saved):
    rows = [
        ("what time is it", "¿qué hora es?"),
        ("wake me up tomorrow", "despiértame mañana"),
        ("play some music in the room", "pon música en la habitación"),
        ("where is the station", "¿dónde está la estación?"),
    ]
    text = "question;response\r\n" + "".join(";".join(row) + "\r\n" for row in rows)
    assert cells(saved("a.csv", text, "cp1252")) == rows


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


def test_rows_between_two_stray_quotation_marks_are_not_merged(saved):
    text = 'question,response\n"hi,a\nbye,b\na 32",c\n'
    expected = [('"hi', "a"), ("bye", "b"), ('a 32"', "c")]
    assert cells(saved("a.tsv", text.replace(",", "\t"))) == expected
    with pytest.raises(CorpusError, match=r":2: this quotation mark is only closed on line 4"):
        cells(saved("a.csv", text))
    assert cells(saved("a.csv", 'question,response\nq,"Hi\nWell, bye"\n')) == [
        ("q", "Hi\nWell, bye")
    ]


PAIRS = [("No, thanks.", "No, gracias."), ("Yes, please.", "Sí, por favor.")]


@pytest.mark.parametrize(
    ("name", "header", "row"),
    [
        ("a.tsv", "English\tSpanish\n", "{0}\t{1}"),
        ("a.tsv", "Our phrases\nBy\tAna\nInglés\tEspañol (México)\n", "{0}\t{1}"),
        ("a.tsv", "id\ten\tes-MX\tnotes\n", "7\t{0}\t{1}"),
        ("a.tsv", "Translation\tText\n", "{1}\t{0}"),
        ("a.tsv", "Phrase\tTraducción\n", "{0}\t{1}"),
        ("a.tsv", "English\tTranslation\n", "{0}\t{1}"),
        ("a.tsv", "Spanish\tSource\n", "{1}\t{0}"),
        ("a.tsv", "", "{0}\t{1}\tpolite"),
        ("a.tsv", "", "{2}\t{0}\t{1}"),
        ("a.tsv", "", "{2}\teng\t{0}\tphrase_{2}\tspa\t{1}"),
        ("a.txt", "", "{0}\t{1}\tCC-BY #{2}"),
        ("a.csv", "", "{0};{1}"),
        ("a.csv", "sep=;\n", "{0};{1}"),
        ("a.csv", "", '"{0}","{1}"'),
    ],
)
def test_pairs_are_found_among_headers_ids_and_separators(saved, name, header, row):
    text = header + "".join(row.format(*pair, n) + "\n" for n, pair in enumerate(PAIRS))
    assert read_pairs(saved(name, text)) == PAIRS


@pytest.mark.parametrize(
    "text",
    [
        "greeting\tGood evening.\tBuenas noches.\nfood\tA beer.\tUna cerveza.\n",
        "greeting\tGood evening.\tBuenas noches.\n\tGoodbye.\tAdiós.\nfood\tA beer.\n",
        "food\tbeer\tcerveza\n",
        "Good evening.\tBonsoir.\tBuenas noches.\n",
    ],
)
def test_three_columns_that_could_be_paired_otherwise_need_a_header(saved, text):
    with pytest.raises(CorpusError, match="3 columns of text and no header"):
        read_pairs(saved("a.tsv", text))


def test_the_languages_pick_and_order_the_columns_of_pairs(saved):
    path = saved("a.csv", "French,Spanish,English\noui,sí,yes\n")
    assert read_pairs(path, ("en", "es-MX")) == [("yes", "sí")]
    with pytest.raises(CorpusError, match="the columns are in en, es, fr"):
        read_pairs(path)


@pytest.mark.parametrize("pair", [("English", "inglés"), ("my", "mi"), ("1", "uno")])
def test_a_first_pair_of_words_is_not_taken_for_a_header(saved, pair):
    assert read_pairs(saved("a.tsv", "\t".join(pair))) == [pair]


@pytest.mark.parametrize("text", ["Hi,Hola\nNo, thanks,No, gracias\n", "No, thanks,No, gracias\n"])
def test_pairs_that_commas_may_have_cut_are_refused(saved, text):
    with pytest.raises(CorpusError, match="put quotation marks"):
        read_pairs(saved("a.csv", text))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", 'Question,Answer,nbest,x\nhi ,7,"[1, 2]",y\n'),
        ("a.jsonl", '{"question": "hi ", "answer": 7, "nbest": [1, 2], "x": "y"}\n'),
        ("a.json", '[\n{"question": "hi ", "answer": 7, "nbest": [1, 2], "x": "y"}]'),
    ],
)
def test_records_are_the_same_from_a_table_and_from_json(saved, name, text):
    path, aliases = saved(name, text), {"response": ["answer"]}
    (row,) = read_records(path, [("audio", "question")], ["response", "nbest"], aliases)
    found = row["question"], row["response"], row["audio"], row.parsed("nbest", list[int])
    assert (found, row.others) == (("hi", "7", "", [1, 2]), {"x": "y"})
    with pytest.raises(NoHeaderError):
        read_records(path, ["audio"], ["question"])
