"""The catalogue as the record: people's edits to it, and the sheets that are merged into it."""

import shutil
import subprocess

import openpyxl
import polib
import pytest
from msgspec.structs import replace

from slu_port.core.errors import CorpusError, OutputError
from slu_port.core.utterance import Utterance
from tests.review.test_review import (
    BANK,
    CARD,
    CATALAN,
    DRAFTS,
    GREET,
    HELLO,
    ITEMS,
    column,
    edit,
    outcome,
    plain,
    port,
    read,
    said,
)

ZIP = plain("response", "Your zip is {zip}, for 5 days.", "Tu cremallera es {zip}, 5 días.", "ask")
CODE = "Tu código es {zip}, por 5 días."


@pytest.fixture
def out(tmp_path):
    port(tmp_path, [*ITEMS, ZIP])
    return tmp_path


def entry(out, item, file=None):
    file = file or polib.pofile(out / "es.po")
    return next(each for each in file if each.msgid == item.cell(item.source))


def type_in(out, item, text=None, fuzzy=False):
    """Edit the catalogue as Poedit does, with its own wrapping."""
    found = entry(out, item, file := polib.pofile(out / "es.po"))
    found.msgstr, found.flags = found.msgstr if text is None else text, ["fuzzy"] * fuzzy
    file.save()


def copy(out, name):
    return shutil.copy(out / "review.xlsx", out / name)


def test_gettext_accepts_every_state_and_a_rerun_changes_no_byte(out):
    odd = plain("response", 'A "b"\\\tc %s\u2028d\n', "e %s", "odd")
    type_in(out, ZIP, CODE)
    edit(out / "review.xlsx", HELLO, verdict="delete")
    edit(out / "review.xlsx", CARD, correction="tarjeta", variants="visa")
    items = [
        odd,
        BANK,
        said("my [bank](account)", "mi [banco](account)", intent="y"),
        HELLO,
        plain("response", "Your ZIP is {zip}, for 5 days.", "x {zip}", "ask"),
    ]
    port(out, items)
    before = {path: path.read_bytes() for path in out.iterdir()}
    port(out, items)
    assert {path: path.read_bytes() for path in out.iterdir()} == before
    command = ["msgfmt", "--check", "--statistics", "--output=-", out / "es.po"]
    done = subprocess.run(command, capture_output=True, env={"LC_ALL": "C"}, check=True)
    assert done.stderr.endswith(b"1 translated message, 4 fuzzy translations.\n")
    assert outcome(out, CARD) == ("corrected", "tarjeta", "visa")


@pytest.mark.parametrize(
    ("item", "text", "expected"),
    [
        (HELLO, None, ("approved", "hola allí")),
        (HELLO, "OK\ney", ("corrected", "OK", "ey")),
        (HELLO, "[Delete]", ("rejected",)),
        (HELLO, "", None),
        (ZIP, "Es\n{zip}\n|\n{zip}", ("corrected", "Es\n{zip}", "{zip}")),
    ],
)
def test_clearing_the_fuzzy_flag_decides(out, item, text, expected):
    type_in(out, item, text)
    port(out, [item])
    assert outcome(out, item, [item]) == expected


def test_a_new_draft_replaces_a_machines_but_not_unfinished_work(out):
    type_in(out, HELLO, "buenas", fuzzy=True)
    items, review = [HELLO, CARD], read(out)
    with review.publishing():
        review.ask_about({i: replace(DRAFTS[i], utterance=Utterance(text="visa")) for i in items})
    assert [entry(out, item).msgstr for item in items] == ["buenas", "visa"]
    assert outcome(out, HELLO) is None


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("Your ZIP is {zip}, for 5 days.", ("stale", CODE)),
        ("Your zip is {code}, for 5 days.", None),
        ("Your zip is {zip}, for 7 days.", None),
    ],
)
def test_a_stale_response_keeps_its_wording_while_that_fits(out, source, expected):
    type_in(out, ZIP, CODE)
    now = plain("response", source, "máquina", "ask")
    port(out, [now])
    assert outcome(out, now, [now]) == expected
    stale = entry(out, now)
    assert (stale.msgstr, stale.fuzzy, stale.previous_msgid) == (CODE, True, ZIP.source.text)
    assert read(out, [now]).list_problems()[0] == f'stale: ask "{source}"'
    port(out, [ZIP])
    assert outcome(out, ZIP, [ZIP]) == ("corrected", CODE)


def test_a_new_button_does_not_get_the_words_of_the_one_that_it_replaces(tmp_path):
    old, new = (replace(plain("response", t, "", "ask"), part="button") for t in ("Cancel", "Help"))
    port(tmp_path, [old])
    type_in(tmp_path, old, "Cancelar")
    assert outcome(tmp_path, new, [new]) is None


def test_a_sheet_that_comes_back_after_its_source_changed_is_stale(out):
    late, now = (
        copy(out, "~late.xlsx"),
        plain("response", "Your ZIP is {zip}, for 5 days.", "x", "ask"),
    )
    port(out, [now])
    edit(late, ZIP, correction=CODE)
    late.rename(out / "late.xlsx")
    for _ in range(2):
        port(out, [now])
        assert outcome(out, now, [now]) == ("stale", CODE)


def test_merged_work_outlives_its_sheet_and_is_taken_only_once(out):
    edit(out / "review.xlsx", HELLO, correction="hola")
    port(out)
    type_in(out, HELLO, "buenas")
    (out / "review.xlsx").rename(out / "ana.xlsx")
    port(out)
    assert outcome(out, HELLO) == ("corrected", "buenas")
    (out / "ana.xlsx").unlink()
    assert outcome(out, HELLO) == ("corrected", "buenas")


def test_a_reviewer_goes_on_in_a_merged_sheet_and_can_undo(out):
    for typed in ("hola", "ey", "hola", None):
        edit(out / "review.xlsx", HELLO, correction=typed)
        port(out)
        assert outcome(out, HELLO) == (typed and ("corrected", typed))
    assert entry(out, HELLO).msgstr == "hola allí"


def test_several_cells_are_undone_at_once_and_can_be_approved_again(out):
    for verdict in ("ok", None):
        for item in (HELLO, CARD):
            edit(out / "review.xlsx", item, verdict=verdict)
        second = port(out)
    assert not read(out).verdicts()
    edit(second, HELLO, verdict="ok")
    port(out)
    type_in(out, HELLO, "")
    edit(port(out), HELLO, verdict="ok")
    assert outcome(out, HELLO) == ("approved", "hola allí")


def test_another_copy_saved_over_a_merged_sheet_undoes_nothing(out, caplog):
    edit(out / "review.xlsx", GREET, verdict="ok")
    bens = copy(out, "~ben.xlsx")
    edit(out / "review.xlsx", HELLO, correction="hola")
    port(out)
    edit(bens, CARD, correction="tarjeta")
    bens.replace(out / "review.xlsx")
    for _ in range(2):
        port(out)
        assert [outcome(out, each)[1] for each in (HELLO, CARD)] == ["hola", "tarjeta"]
    assert "may be another copy, so its work stands" in caplog.text


def test_a_stale_wording_that_was_retyped_is_not_approved_by_going_back(out):
    type_in(out, ZIP, CODE)
    port(out, [now := plain("response", "No zip {zip} for 5 days.", "x", "ask")])
    type_in(out, now, "No hay {zip}.", fuzzy=True)
    port(out, [ZIP])
    assert (outcome(out, ZIP, [ZIP]), entry(out, ZIP).msgstr) == (None, "No hay {zip}.")


@pytest.mark.parametrize(("name", "others"), [("renamed", []), ("other", [ZIP])])
def test_a_small_change_under_another_name_keeps_the_wording(out, name, others):
    type_in(out, ZIP, CODE)
    now = plain("response", ZIP.source.text.replace("zip is", "ZIP is"), "x", name)
    assert outcome(out, now, [*others, now]) == ("stale", CODE)


def test_a_deleted_messages_wording_does_not_go_to_one_that_stood_beside_it(out):
    type_in(out, ZIP, CODE)
    port(out, [ZIP, other := plain("response", "Bye {zip}, 5 days.", "x", "ask")])
    assert outcome(out, other, [other]) is None


@pytest.mark.parametrize("other", [{"correction": "ey"}, {"verdict": "ok"}, {"verdict": "delete"}])
def test_two_new_sheets_that_disagree_are_both_named(out, other):
    edit(copy(out, "ana.xlsx"), HELLO, correction="hola")
    edit(copy(out, "ben.xlsx"), HELLO, **other)
    with pytest.raises(CorpusError, match=r"ana\.xlsx:6 and .*ben\.xlsx:6 disagree"):
        read(out)


def test_a_later_sheet_overrules_aloud_but_not_by_approving_the_old_draft(out, caplog):
    ana, ben, eva = (copy(out, f"~{name}.xlsx") for name in ("ana", "ben", "eva"))
    for sheet, cells in (
        (ana, {"verdict": "delete"}),
        (ben, {"correction": "ey"}),
        (eva, {"verdict": "ok"}),
    ):
        edit(sheet, HELLO, **cells)
        sheet.rename(out / sheet.name[1:])
        port(out)
    assert outcome(out, HELLO) == ("corrected", "ey")
    assert "ben.xlsx:6: this replaces the rejection" in caplog.text
    assert "eva.xlsx:6: this was corrected since" in caplog.text
    assert entry(out, HELLO).tcomment == "Replaced: [delete]"


def test_a_header_with_a_reviewers_name_is_still_read(out):
    edit(sheet := out / "review.xlsx", HELLO, correction="hola", verdict="ok")
    book = openpyxl.load_workbook(sheet)
    book.active["C1"] = "Correction (Ana)"
    book.save(sheet)
    assert outcome(out, HELLO) == ("corrected", "hola")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text.replace('msgstr "hola', '<<<<<<< HEAD\nmsgstr "hola'), r"line \d+"),
        (lambda text: text.replace('allí"', "allí"), "lacks its closing quotation mark"),
        (lambda text: text.replace("#, fuzzy\n", "").replace("hola allí", "n/a"), "no translation"),
        (lambda text: text.replace('msgctxt "utterance: x"\n', ""), "msgctxt is lost"),
        (
            lambda text: text.replace("#, fuzzy\n", "").replace("Hola {name}", "Hola"),
            "lacks {name}",
        ),
    ],
)
def test_a_damaged_catalogue_stops_the_port(out, damage, message):
    (out / "es.po").write_text(damage((out / "es.po").read_text()))
    with pytest.raises(CorpusError, match=f"es.po.*{message}"):
        read(out)


def test_a_second_catalogue_or_another_language_is_refused(out):
    with pytest.raises(OutputError, match="holds a port from en to es"):
        read(out, languages=CATALAN)
    shutil.copy(out / "es.po", out / "es (1).po")
    with pytest.raises(CorpusError, match="second catalogue"):
        read(out)


def test_an_edit_during_a_port_is_not_overwritten(out, caplog):
    with read(out).publishing():
        type_in(out, GREET)
    assert outcome(out, GREET)[0] == "approved"
    assert "changed during the port" in caplog.text


def test_new_texts_stay_first_until_they_are_reviewed(out):
    for _ in range(2):
        sheet = port(out, [HELLO, BANK, said("good night", trust=1)])
        assert (column(sheet, "source")[0], column(sheet, "note")[0]) == ("good night", "new")
