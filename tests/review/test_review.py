import shutil
from pathlib import Path

import openpyxl
import pytest
from msgspec.structs import replace

from slu_port.core.corpus import Corpus
from slu_port.core.errors import CorpusError, OutputError
from slu_port.core.rows import Origin, Row
from slu_port.core.utterance import Utterance
from slu_port.core.written import publishing
from slu_port.formats.cells import Languages
from slu_port.formats.markup import parse_markup, to_markup
from slu_port.formats.table import write_table
from slu_port.porting.table import apply_verdicts
from slu_port.reading import read_corpus
from slu_port.review.dev import (
    find_filled_dev_sheets,
    pick_dev_rows,
    read_dev_sheet,
    stage_dev_sheet,
)
from slu_port.review.items import Item, with_stable_ids
from slu_port.review.verdicts import Review

STORED = Path(__file__).parent.parent / "stored" / "0.2.0"
SPANISH, CATALAN = Languages("en", "es"), Languages("en", "ca")


def row(markup, id=None, intent="x"):
    return replace(parse_markup(markup), id=id, intent=intent)


DRAFTS = {}


def drafted(item, draft, trust):
    DRAFTS[item] = Row(draft, "es", Origin.MACHINE, item.source, trust=trust)
    return item


def said(source, draft=None, trust=0.5, intent="x"):
    item = Item("utterance", row(source, "1", intent))
    return drafted(item, row(draft or "?"), trust)


def plain(kind, source, draft, place):
    return drafted(Item(kind, Utterance(text=source), place), Utterance(text=draft), 0.9)


BANK = said("my [bank](account)", "mi [orilla](account:bank)", 0.2)
HELLO = said("hello there", "hola allí", 0.9)
GREET = plain("response", "Hi {name}!\nSee [this](url).", "¡Hola {name}!\nVea [esto](url).", "hi")
CARD = plain("synonym", "credit card", "carta de crédito", "credit")
ITEMS = [HELLO, BANK, CARD, GREET]


def read(out, items=ITEMS, languages=SPANISH):
    return Review(out, languages, items)


def port(out, items=ITEMS, languages=SPANISH):
    review = read(out, items, languages)
    with review.publishing() as staged:
        review.ask_about({item: DRAFTS.get(item) for item in items})
        name = review.write(staged)
    return name and out / name


def column(path, name):
    header, *rows = openpyxl.load_workbook(path).active.values
    return [cells[header.index(name)] for cells in rows]


def edit(path, source, **cells):
    """Type in the row of an item, or in the row of this number."""
    number = source
    if isinstance(source, Item):
        number = column(path, "source").index(source.cell(source.source)) + 2
    book = openpyxl.load_workbook(path)
    header = [cell.value for cell in book.active[1]]
    for name, value in cells.items():
        book.active.cell(number, header.index(name) + 1).value = value
    book.save(path)


def keep_columns(path, *names):
    book = openpyxl.load_workbook(path)
    for cell in reversed(book.active[1]):
        if cell.value not in names:
            book.active.delete_cols(cell.column)
    book.save(path)


def outcome(out, item, items=ITEMS):
    verdict = read(out, items).verdicts().get(item)
    return verdict and (verdict.decision, *(each.text for each in verdict.rows))


@pytest.fixture
def sheet(tmp_path):
    return port(tmp_path)


def test_responses_come_first_then_synonyms_then_doubtful_utterances(sheet):
    drafts = [DRAFTS[GREET].text, "carta de crédito", "mi [orilla](account)", "hola allí"]
    assert column(sheet, "translation") == drafts
    assert column(sheet, "intent") == ["hi", "credit", "x", "x"]
    assert port(sheet.parent, [HELLO]) == sheet
    assert column(sheet, "source") == ["hello there"]


def test_equally_doubtful_utterances_are_spread_over_intents(tmp_path):
    items = [said(f"{intent} {n}", intent=intent) for intent in "abc" for n in range(3)]
    assert column(port(tmp_path, items), "intent") == list("abcabcabc")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ({"verdict": "OK"}, ("approved", "hola allí")),
        ({"correction": "ok"}, ("approved", "hola allí")),
        ({"correction": '"ok"'}, ("corrected", "ok")),
        ({"correction": "hola"}, ("corrected", "hola")),
        ({"translation": "hola"}, ("corrected", "hola")),
        ({"translation": "hola", "correction": "ok"}, ("corrected", "hola")),
        ({"translation": None, "correction": "hola"}, ("corrected", "hola")),
        ({"variants": "ey\nbuenas | hola"}, ("approved", "hola allí", "ey", "buenas", "hola")),
        ({"correction": "hola\ney", "variants": "buenas"}, ("corrected", "hola", "ey", "buenas")),
        ({"translation": None}, ("rejected",)),
        ({"translation": "DELETE"}, ("rejected",)),
        ({"correction": "Delete"}, ("rejected",)),
        ({"correction": "hola", "verdict": "delete"}, ("rejected",)),
        ({"trust": "ask Ana"}, None),
        ({"correction": "hola", "verdict": "ok", "variants": "-"}, ("corrected", "hola")),
        ({"correction": "N/A", "verdict": "ok", "variants": "—"}, ("approved", "hola allí")),
        ({"correction": "-", "verdict": "n/a"}, None),
        ({"correction": '"n/a"'}, ("corrected", "n/a")),
    ],
)
def test_a_reviewer_approves_corrects_adds_or_rejects(sheet, cells, expected):
    edit(sheet, HELLO, **cells)
    before = sheet.read_bytes()
    assert outcome(sheet.parent, HELLO) == expected
    second = port(sheet.parent)
    assert (second.name, sheet.read_bytes()) == ("review.2.xlsx", before)
    assert ("hello there" in column(second, "source")) == (expected is None)


def test_an_approval_is_of_the_draft_that_was_seen(sheet):
    edit(sheet, BANK, verdict="ok")
    now = replace(BANK, source=replace(BANK.source, id="9"))
    newer = Row(row("mi [banco](account)", "9"), "es", Origin.MACHINE, now.source, "new")
    table = apply_verdicts([newer], read(sheet.parent, [now]).verdicts(), "es")
    assert [each.utterance for each in table if each.use] == [row("mi [orilla](account)", "9")]


def test_nothing_left_to_review_writes_no_sheet_but_a_rejected_response_is_asked_again(tmp_path):
    sheet = port(tmp_path, [GREET])
    edit(sheet, GREET, verdict="delete")
    second = port(tmp_path, [GREET])
    edit(second, GREET, correction="¡Buenas {name}!\nMira [esto](url).")
    assert outcome(tmp_path, GREET) == ("corrected", "¡Buenas {name}!\nMira [esto](url).")
    assert port(tmp_path, [GREET]) is None


@pytest.mark.parametrize("name", ["review (1).xlsx", "final.XLSX", "Ana.csv", "ana.txt"])
@pytest.mark.parametrize("typed_in", ["correction", "translation"])
def test_a_sheet_is_known_by_its_content_with_other_columns_deleted(sheet, name, typed_in):
    copy = Path(shutil.copy(sheet, sheet.parent.parent / f"{sheet.parent.name}.xlsx"))
    edit(copy, BANK, **{typed_in: "mi [banco](account)"})
    keep_columns(copy, "source", typed_in)
    header, *rows = openpyxl.load_workbook(copy).active.values
    write_table(sheet.with_name(name), header, [[cell or "" for cell in cells] for cells in rows])
    assert [outcome(sheet.parent, item) for item in ITEMS] == [
        *(None, ("corrected", "mi banco"), None, None)
    ]


@pytest.mark.parametrize(
    ("folder", "counts"),
    [("from Ana", True), ("back/Ana", True), ("project", False), ("model", False), ("ca", False)],
)
def test_a_sheet_counts_in_a_subfolder_that_is_no_port_or_output(sheet, saved, folder, counts):
    saved("ca/results.json", "{}"), saved("data/reviews.csv", "text\ngood\n")
    (sheet.parent / folder).mkdir(parents=True, exist_ok=True)
    edit(shutil.copy(sheet, sheet.parent / folder), HELLO, correction="hola")
    notes = ["Reviewed in es.po: 1 corrected."]
    assert read(sheet.parent).notes == notes * counts


def test_a_changed_intent_is_refused_until_the_source_agrees_or_the_cell_is_emptied(sheet):
    edit(sheet, HELLO, intent="greet")
    with pytest.raises(CorpusError, match=r"xlsx:5: the intent was changed to greet.* under x;"):
        read(sheet.parent)
    edit(sheet, HELLO, correction="hola")
    moved = said("hello there", intent="greet")
    assert outcome(sheet.parent, moved, [moved]) == ("corrected", "hola")
    edit(sheet, HELLO, intent=None)
    assert outcome(sheet.parent, HELLO) == ("corrected", "hola")


def test_other_tables_in_the_folder_are_left_alone(sheet, saved):
    saved("glossary.csv", "source,translation\nhello there,qué tal\ncard,tarjeta\n")
    saved("broken.xlsx", "not a workbook")
    saved("~$review.xlsx", "a lock")
    assert outcome(sheet.parent, HELLO) is None


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("review.ods", "?", "save it as xlsx"),
        ("from Ana/final.numbers", "?", "save it as xlsx"),
        ("a.csv", "source,correction\nhello there,#NAME?\n", "took for a formula"),
        (
            "a.csv",
            "source,correction,Ana,verdict\nhello there,,hola,ok\n",
            "work under 'Ana' would be lost",
        ),
        ("a.csv", "source,correction,correction 2\nhello there,a,b\n", "two columns give a"),
        ("review.csv", "hello there,hola\n", "header back"),
        ("a.csv", "translation,correction\nhola allí,hola\n", "source column is gone"),
    ],
)
def test_work_that_cannot_be_read_is_never_passed_over(tmp_path, saved, name, content, message):
    saved(name, content)
    with pytest.raises(CorpusError, match=message):
        read(tmp_path)


def test_spanish_work_never_reaches_a_catalan_port(sheet):
    edit(sheet, HELLO, correction="hola")
    with pytest.raises(OutputError, match="holds a port from en to es"):
        read(sheet.parent, languages=CATALAN)
    assert read(sheet.parent, languages=Languages("en-US", "es-MX")).verdicts()
    keep_columns(sheet, "source", "correction")
    (other := sheet.parent / "catalan").mkdir()
    shutil.copy(sheet, other)
    with pytest.raises(CorpusError, match="is for en to es, and this port is en to ca"):
        read(other, languages=CATALAN)


def test_a_relabelled_source_goes_back_with_the_earlier_work(sheet):
    edit(sheet, BANK, correction="mi [banco](account)")
    now = said("my [bank](place)", "mi [orilla](place)", 1.0)
    review = read(sheet.parent, [HELLO, now])
    assert not review.verdicts()
    assert 'asked again: "my [bank](place)"' in review.notes[-1]
    second = port(sheet.parent, [HELLO, now])
    assert column(second, "earlier work") == ["mi [banco](account)", None]
    edit(second, now, correction="mi [banco](place)")
    assert read(sheet.parent, [now]).verdicts()[now].rows == (row("mi [banco](place)", "1"),)


def test_a_correction_follows_its_row_to_another_intent_and_a_rejection_does_not(sheet):
    edit(sheet, HELLO, correction="hola")
    edit(sheet, BANK, verdict="delete")
    items = [replace(item, source=replace(item.source, intent="y")) for item in (HELLO, BANK)]
    review = read(sheet.parent, items)
    assert [verdict.rows for verdict in review.verdicts().values()] == [(row("hola", "1", "y"),)]
    assert column(port(sheet.parent, items), "note") == ["moved from x"]


def test_one_text_under_two_intents_has_two_verdicts(tmp_path):
    items = [HELLO, said("hello there", intent="y", trust=1)]
    edit(port(tmp_path, items), 2, verdict="delete")
    assert [outcome(tmp_path, item, items) for item in items] == [("rejected",), None]


def test_what_is_new_changed_and_gone_is_told_and_orphans_are_named(sheet):
    for item in ITEMS:
        edit(sheet, item, verdict="ok")
    items = [BANK, said("good night"), CARD, plain("response", "Welcome", "Bienvenido", "hi")]
    review = read(sheet.parent, items)
    assert 'unused: "hello there"' in review.notes[-1]
    second = port(sheet.parent, items)
    assert column(second, "source") == ["Welcome", "good night"]
    assert column(second, "earlier work") == [DRAFTS[GREET].text, None]


def test_a_correction_of_a_deleted_row_is_not_passed_to_a_row_like_it(tmp_path):
    items = [said("turn on the light"), said("turn on the lights")]
    edit(port(tmp_path, items), items[0], correction="enciende la luz")
    assert 'unused: "turn on the light"' in read(tmp_path, items[1:]).notes[-1]


@pytest.mark.parametrize("damaged", ["dzie? dobry, pok?j", "??????", "?"])
def test_letters_that_a_code_page_lost_are_never_trained_on(sheet, damaged):
    edit(sheet, HELLO, translation=damaged)
    with pytest.raises(CorpusError, match="question marks in place of"):
        read(sheet.parent)


def test_all_faults_come_in_one_run(sheet):
    edit(sheet, GREET, correction="Hola {nombre}")
    edit(sheet, CARD, verdict="maybe")
    edit(sheet, BANK, correction="mi banco", variants="[banco](acount)")
    edit(sheet, HELLO, correction="[a](b")
    with pytest.raises(CorpusError) as caught:
        read(sheet.parent)
    faults = sorted(line.partition("review.xlsx:")[2] for line in str(caught.value).split("\n"))
    starts = ["2: the response lacks {name} and has {nombre}", "3: the verdict 'maybe'"]
    starts += ["4: 'mi banco' marks none", "4: the corpus has no label acount", "5: broken"]
    assert [fault[: len(start)] for fault, start in zip(faults, starts, strict=True)] == starts


def test_ids_do_not_shift_when_a_row_is_added():
    rows = (row("a"), row("b", "mine"), row("a"), row("c", "twice"), row("d", "twice"))
    ids = [each.id for each in with_stable_ids(Corpus(rows))]
    assert (len(set(ids)), ids[1]) == (5, "mine")
    assert [each.id for each in with_stable_ids(Corpus((row("new"), *rows)))][1:] == ids


MANY = Corpus(tuple(row(f"w{n} [{n}](n)", str(n), "ab"[n % 4 == 0]) for n in range(40)))


def write_dev(out, corpus=MANY, drafts=(), languages=SPANISH):
    with publishing(out, amend=True) as staged:
        return stage_dev_sheet(staged, out, corpus, languages, drafts)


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
    path, first = tmp_path / "dev.xlsx", pick_dev_rows(MANY)[0]
    assert not write_dev(tmp_path, Corpus(MANY[:4]))
    assert write_dev(tmp_path)
    assert write_dev(tmp_path, drafts=[replace(r, text=r.text.upper()) for r in MANY])
    assert column(path, "machine translation")[0].startswith("W")
    with pytest.raises(CorpusError, match="no row is filled in"):
        read_corpus(path)
    edit(path, 2, rewrite="pues [dos](n)")
    edit(path, 3, rewrite="DELETE")
    dev = read_corpus(path, role="dev")
    assert (list(dev), dev.language) == ([row("pues [dos](n)", first.id, first.intent)], "es")
    assert "7 of 8 rows have no rewrite" in caplog.text
    repeated = Corpus((*MANY, row(to_markup(first).upper().replace("(N)", "(n)"))))
    assert list(read_dev_sheet(path, repeated).train) == [r for r in MANY if r != first]
    assert not write_dev(tmp_path)
    assert find_filled_dev_sheets(tmp_path) == [path]


def test_what_is_typed_over_a_hint_is_the_rewrite(tmp_path):
    corpus = Corpus(tuple(row(f"say it {n}", str(n)) for n in range(20)))
    write_dev(tmp_path, corpus, drafts=corpus)
    edit(path := tmp_path / "dev.xlsx", 2, **{"machine translation": None})
    assert find_filled_dev_sheets(tmp_path) == []
    edit(path, 3, **{"machine translation": "dilo"})
    assert find_filled_dev_sheets(tmp_path) == [path]
    edit(path, 4, **{"machine translation": "dilo ya"}, rewrite="venga")
    assert read_dev_sheet(path, corpus).dev.texts == ["dilo", "venga"]
    for typed, message in ("ok", "typed over with 'ok'"), ("pok?j", "question marks"):
        edit(path, 5, **{"machine translation": typed})
        with pytest.raises(CorpusError, match=message):
            read_corpus(path)


def test_a_rewrite_takes_its_sources_present_intent_and_waits_if_it_was_relabelled(saved):
    path = saved("d.csv", "source,rewrite\nto [Rome](a),a [Roma](a)\nmy [bank](b),mi [banco](b)\n")
    rows = (row("to [Rome](b)"), row("my [bank](b)", "7", "y"))
    dev, train, notes, _ = read_dev_sheet(path, Corpus(rows))
    assert (list(dev), list(train)) == ([row("mi [banco](b)", "7", "y")], [rows[0]])
    assert "d.csv:2: the source has other labels" in notes[0]


def test_all_faults_of_a_dev_sheet_come_in_one_run(saved):
    path = saved("dev.csv", "source,rewrite\nto [Rome](a),a Roma\nhi,[hola](\n")
    with pytest.raises(CorpusError, match=r":2: .*marks none.*\n.*:3: broken"):
        read_corpus(path)


def test_an_ordinary_dev_file_is_no_dev_sheet(saved):
    assert read_dev_sheet(saved("dev.csv", "source,text\nhello,hola\n"), MANY) is None


@pytest.fixture
def old(tmp_path):
    """A folder that release 0.2.0 wrote, its corpus, and its items."""
    corpus = read_corpus(STORED / "port-source.jsonl")
    out = Path(shutil.copytree(STORED / "port", tmp_path / "out"))
    return out, corpus, [drafted(Item("utterance", each), each, 0) for each in corpus]


def test_untouched_sheets_of_0_2_0_are_renewed_and_their_receipts_go(old):
    (out, corpus, items), languages = old, Languages("fr", "es")
    with pytest.raises(OutputError, match="fr to es"):
        read(out, items, Languages("fr", "ca"))
    assert port(out, items, languages) == out / "review.xlsx"
    assert write_dev(out, corpus, languages=languages)
    assert not list(out.glob(".*.written"))


def test_edited_sheets_of_0_2_0_open_whole(old):
    (out, corpus, items), languages = old, Languages("fr", "es")
    edit(out / "review.xlsx", 4, correction="aceptan [tarjeta](payment_method)")
    edit(out / "review.xlsx", 5, translation="una [doble](room_type)")
    edit(out / "dev.xlsx", 2, rewrite="el de [tres estrellas](stars)")
    verdicts = filter(None, map(read(out, items, languages).verdicts().get, items))
    assert [verdict.rows[0].text for verdict in verdicts] == ["aceptan tarjeta", "una doble"]
    assert len(column(port(out, items, languages), "source")) == len(corpus) - 2
    assert not write_dev(out, corpus, languages=languages)
    dev, train, *_ = read_dev_sheet(out / "dev.xlsx", corpus)
    assert ([(r.id, r.intent) for r in dev], len(train)) == ([("train-551", "book")], 25)
