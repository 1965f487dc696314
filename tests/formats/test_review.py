import openpyxl
import pytest
from msgspec.structs import replace

from slu_port.core.corpus import Corpus, Resources
from slu_port.core.errors import CorpusError
from slu_port.formats.markup import parse_markup, to_markup
from slu_port.formats.reading import read_corpus
from slu_port.formats.sheets.dev import (
    dev_sheet_sources,
    pick_dev_rows,
    without_dev_sources,
    write_dev_sheet,
)
from slu_port.formats.sheets.review import ReviewRow, corrected_rows, write_review
from slu_port.formats.tables.table import read_table, write_table


def row(markup, id=None, intent="x"):
    return replace(parse_markup(markup), id=id, intent=intent)


def edit(path, **cells):
    book = openpyxl.load_workbook(path)
    for name, value in cells.items():
        book.active[name] = value
    book.save(path)


def column(path, name):
    return [line[name] for line in read_table(path, ["source"], [name])]


BANK, HELLO = row("my [bank](account)", "1"), row("hello", "2")
SOURCE = Corpus((BANK, HELLO), resources=Resources(closed_labels=frozenset({"account"})))
ROWS = [
    ReviewRow(HELLO, row("hola"), 0.9, "a"),
    ReviewRow(HELLO, row("hola"), 0.95, "b"),
    ReviewRow(BANK, row("mi [orilla](account)"), 0.2, "a"),
]
MANY = Corpus(tuple(row(f"w{n} [{n}](n)", str(n), "ab"[n % 4 == 0]) for n in range(40)))


@pytest.fixture
def sheet(tmp_path):
    return write_review(tmp_path / "review.xlsx", ROWS)


def test_the_least_trusted_come_first_and_an_untouched_sheet_is_renewed(sheet):
    assert column(sheet, "translation") == ["mi [orilla](account)", "hola"]
    assert corrected_rows(sheet, SOURCE) == []
    assert write_review(sheet, ROWS[:1]) == sheet
    assert column(sheet, "source") == ["hello"]


@pytest.mark.parametrize("cell", ["C2", "B2"], ids=["correction column", "typed over"])
def test_a_correction_follows_its_source_text_and_keeps_its_value(sheet, cell):
    edit(sheet, **{cell: "mi [banco](account)"})
    moved = Corpus((HELLO, replace(BANK, id="9", intent="y")), resources=SOURCE.resources)
    assert corrected_rows(sheet, moved) == [row("mi [banco](account:bank)", "9", "y")]


def test_reruns_never_touch_an_edited_sheet_and_keep_every_correction(sheet):
    edit(sheet, C2="mi [banco](account)")
    before = sheet.read_bytes()
    second = write_review(sheet, ROWS)
    assert (second.name, column(second, "source")) == ("review.2.xlsx", ["hello"])
    edit(second, C2="buenas")
    assert [r.text for r in corrected_rows(sheet, Corpus((HELLO,)))] == ["buenas"]
    assert write_review(sheet, ROWS[:1]).name == "review.3.xlsx"
    assert [r.text for r in corrected_rows(sheet, SOURCE)] == ["mi banco", "buenas"]
    assert sheet.read_bytes() == before


def test_a_note_alone_protects_a_sheet(sheet):
    edit(sheet, H2="ask Ana")
    assert write_review(sheet, ROWS) != sheet
    assert corrected_rows(sheet, SOURCE) == []


def test_a_sheet_saved_as_csv_counts(sheet):
    write_table(sheet.with_suffix(".csv"), ["Source", "Correction"], [["hello", "buenas"]])
    assert [r.text for r in corrected_rows(sheet, SOURCE)] == ["buenas"]


@pytest.mark.parametrize(
    ("typed", "message"),
    [("mi banco", "marks none"), ("[banco](acount)", "no label acount"), ("[a](b", "broken")],
)
def test_a_faulty_correction_is_named_by_its_row(sheet, typed, message):
    edit(sheet, C2=typed)
    with pytest.raises(CorpusError, match=rf"review\.xlsx:2: .*{message}"):
        corrected_rows(sheet, SOURCE)


def test_dev_rows_are_a_fifth_in_proportion_whatever_the_order():
    picked = pick_dev_rows(MANY)
    assert sorted(r.intent for r in picked) == ["a"] * 6 + ["b"] * 2
    assert picked == pick_dev_rows(reversed(MANY))
    assert len(pick_dev_rows(row(f"w{n}") for n in range(1500))) == 200


def test_dev_rows_vary_and_never_take_a_last_example():
    alike = [row(f"to [{n}](city)") for n in range(20)]
    rare = [row("only one", intent="rare"), row("a [b](rare)")]
    picked = pick_dev_rows([*alike, *rare, row("help"), row("stop"), row("go on")])
    assert {"help", "stop", "go on"} < {r.text for r in picked}
    assert not set(picked) & set(rare)


def test_a_filled_dev_sheet_is_a_corpus_and_its_sources_leave_training(tmp_path, caplog):
    path = tmp_path / "dev.xlsx"
    assert write_dev_sheet(path, MANY, [replace(r, text=r.text.upper()) for r in MANY])
    first = pick_dev_rows(MANY)[0]
    assert column(path, "machine_translation")[0].startswith("W")
    with pytest.raises(CorpusError, match="no row is filled in"):
        read_corpus(path)
    edit(path, C2="pues [dos](n)")
    assert list(read_corpus(path, role="dev")) == [row("pues [dos](n)", first.id, first.intent)]
    assert "7 of 8 rows have no rewrite" in caplog.text
    assert dev_sheet_sources(path) == [first]
    repeated = Corpus((*MANY, row(to_markup(first).upper())))
    assert list(without_dev_sources(repeated, path)) == [r for r in MANY if r != first]
    assert not write_dev_sheet(path, MANY)
    assert column(path, "rewrite")[0] == "pues [dos](n)"


def test_an_ordinary_dev_file_leaves_training_whole(saved):
    assert without_dev_sources(SOURCE, saved("dev.csv", "source,text\nhello,hola\n")) == SOURCE
