import openpyxl
import pytest

from slu_port.core.errors import CorpusError
from slu_port.formats.pairs import read_pairs
from slu_port.qa.reading import read_links
from slu_port.reading import read_corpus

PAIRS = [("beer", "cerveza"), ("wine", "vino")]
PROSE = [["Our table"], ["Ask Ana before you change it."], ["Add one row for each thing."]]
FACTS = [["Owner", "Ana"], ["Languages", "English", "French", "German"], ["State", "draft"]]
TABLES = {
    "corpus": (("text", "intent"), lambda path: [(r.text, r.intent) for r in read_corpus(path)]),
    "links": (
        ("question", "response"),
        lambda path: [
            (question.text, response.text)
            for links in [read_links(path)]
            for question, response in zip(links.questions, links.responses, strict=True)
        ],
    ),
    "pairs": (("source", "translation"), read_pairs),
    "languages": (("English", "Spanish"), lambda path: read_pairs(path, ("en", "es"))),
}


@pytest.fixture
def workbook(tmp_path):
    def save(*sheets, hidden=None):
        book = openpyxl.Workbook()
        for title, rows in sheets:
            sheet = book.create_sheet(title)
            sheet.sheet_state = "hidden" if title == hidden else "visible"
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "a.xlsx")
        return tmp_path / "a.xlsx"

    return save


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("kind", TABLES)
def test_a_worksheet_of_notes_is_named_and_passed_over(workbook, caplog, kind, order):
    header, read = TABLES[kind]
    legend = [["Column", "Meaning"], *([name, "what goes in it"] for name in header)]
    for title, rows in [
        ("Read me", PROSE),
        ("README", FACTS),
        ("Léeme", [*PROSE, header, ["an example", "of a row"]]),
        ("Start here", PROSE),
        ("Columns", legend),
        ("Notes", FACTS[::2]),
        ("Read me first", [["Mark concepts as in [Lyon](city)"]]),
    ]:
        assert read(workbook(*[(title, rows), ("Data", [header, *PAIRS])][::order])) == PAIRS
        assert f"[{title}]: this worksheet seems to hold notes" in caplog.text


@pytest.mark.parametrize("notes", [("Read me", FACTS), ("Start here", PROSE)])
def test_pairs_beside_notes_need_no_header(workbook, notes):
    assert read_pairs(workbook(notes, ("Beer", PAIRS[:1]), ("Wine", PAIRS[1:]))) == PAIRS


@pytest.mark.parametrize("kind", TABLES)
@pytest.mark.parametrize("title", ["Notes", "read_me_a_story"])
def test_a_worksheet_with_the_header_is_read_whatever_its_topic(workbook, kind, title):
    header, read = TABLES[kind]
    assert read(workbook(("Bar", [header, PAIRS[0]]), (title, [header, PAIRS[1]]))) == PAIRS


def test_a_topic_named_notes_may_have_a_title_above_its_header_as_the_others_do(workbook):
    top = [["Our table"], ["source", "translation"]]
    assert read_pairs(workbook(("Bar", [*top, PAIRS[0]]), ("Notes", [*top, PAIRS[1]]))) == PAIRS


@pytest.mark.parametrize("kind", TABLES)
@pytest.mark.parametrize(
    "sheet",
    [
        ("Exchange", [["a euro", "un euro"], ["a pound", "una libra"]]),
        ("Help", [["help me", "ayuda"]]),
        ("More", [["hello"], ["good morning"], ["hi there"]]),
        ("Notes", [["note [milk](item)", "note"]]),
    ],
)
def test_a_worksheet_of_data_without_the_header_is_refused(workbook, kind, sheet):
    header, read = TABLES[kind]
    with pytest.raises(CorpusError, match=rf"\[{sheet[0]}\]: no header row"):
        read(workbook(("Data", [header, *PAIRS]), sheet))


def test_a_hidden_worksheet_is_named(workbook, caplog):
    assert read_pairs(workbook(("New", PAIRS), ("Old", [["a", "b"]]), hidden="Old")) == PAIRS
    assert "[Old]: this worksheet is hidden" in caplog.text


def test_a_column_far_to_the_right_is_read(workbook):
    gap = [None] * 200
    path = workbook(("Data", [["text", *gap, "intent"], ["hi", *gap, "greet"]]))
    assert read_corpus(path)[0].intent == "greet"


def test_the_row_of_its_header_does_not_decide_whether_a_worksheet_is_notes(workbook):
    header = ["source", "translation"]
    sheets = {"Bar": [header, PAIRS[0]], "Notes": [["Checked"], header, PAIRS[1]]}
    sheets["Read me"] = [header, ["your sentence", "its translation"]]
    assert read_pairs(workbook(*sheets.items())) == PAIRS
