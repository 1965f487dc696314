import unicodedata

import polib
import pytest

from slu_port.core.errors import OutputError
from slu_port.translators.file import MissingEntriesError, write_requests
from slu_port.translators.registry import open_translator


def translator(path, content=None):
    if content is not None:
        path.write_text(content, encoding="utf-8")
    return open_translator(f"file:{path}", "fr", "es")


def test_a_filled_in_export_translates_exactly_the_texts_that_it_was_made_from(tmp_path):
    texts = [
        "un\tdeux",
        "trois\nquatre",
        '"cinq" six',
        '"sept"',
        "=huit",
        " neuf ",
        "204",
        "neuf",
    ]
    path = tmp_path / "a+b.tsv"
    assert write_requests(path, texts, ("fr", "es")) == 6
    header, *lines = path.read_text().splitlines()
    assert not any(line.startswith("=") for line in lines)
    filled = [f"{line}texto {number}" for number, line in enumerate(lines)]
    answers = translator(path, "\n".join([header, *filled])).translate(texts)
    assert answers == [*(f"texto {number}" for number in range(6)), "204", "texto 5"]


def test_a_catalogue_is_exported_with_whole_responses_and_read_without_its_fuzzy_entries(tmp_path):
    path, response = tmp_path / "todo.PO", "Bonjour.\n- Un choix"
    assert write_requests(path, ["un", "deux", "204"], ("fr", "es"), {response: "utter_a"}) == 3
    one, two, three = catalogue = polib.pofile(path)
    one.msgstr, two.msgstr, two.flags, three.msgstr = "uno", "tos", ["fuzzy"], "Hola.\n- Una opción"
    catalogue.save()
    assert (three.msgctxt, translator(path).translate(["un", response])) == (
        "utter_a",
        ["uno", three.msgstr],
    )
    with pytest.raises(MissingEntriesError, match="deux"):
        translator(path).translate(["deux"])
    for name, message in (
        (path, "would be lost"),
        (tmp_path / "todo.xlf", "cannot write this format"),
    ):
        with pytest.raises(OutputError, match=message):
            write_requests(name, ["un"], ("fr", "es"))


def test_absent_and_unfilled_entries_are_one_error_that_lists_them(tmp_path):
    with pytest.raises(MissingEntriesError, match=r"2 of 3 texts, such as 'deux'.*--export") as e:
        translator(tmp_path / "t.tsv", "un\tuno\ndeux\t\n").translate(["un", "deux", "trois"])
    assert e.value.missing == ("deux", "trois")


def test_an_edited_file_meets_no_stale_result(tmp_path):
    before = translator(tmp_path / "t.tsv", "un\tuno\n")
    assert before.translate(["un"]) == ["uno"]
    after = translator(tmp_path / "t.tsv", "un\tuna\n")
    assert after.translate(["un"]) == ["una"]
    assert after.version != before.version


def test_translations_are_found_in_any_unicode_form_and_kept_as_written(tmp_path):
    supplied = translator(tmp_path / "t.tsv", "été\t¡Verano!\nété\testío\n")
    assert supplied.translate([unicodedata.normalize("NFD", "été")]) == ["¡Verano!"]
