import json
import shutil
from pathlib import Path

import openpyxl
import pytest
from typer.testing import CliRunner

from slu_port.cli.main import app
from slu_port.core.errors import OutputError, SettingsError
from slu_port.qa.character import Character
from slu_port.qa.reading import read_links

DATA = Path(__file__).parents[2] / "corpora" / "character"
LINKS, ROUTE = DATA / "en.train.csv", ("--from", "en", "--to", "es")
APERTIUM = "--translator", "apertium:eng-spa"


def qa(*arguments):
    done = CliRunner().invoke(app, ["qa", *map(str, arguments)], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def test_a_trained_character_answers_each_line_and_is_scored(cli, tmp_path):
    model, report = tmp_path / "model", tmp_path / "report.html"
    qa("train", LINKS, "--lang", "en", "--preset", "paper", "--fallback", "Eh?", "--out", model)
    printed = cli("qa", "ask", model, stdin="Do you have a pet?\n\n").stdout
    pet, blank = map(json.loads, printed.splitlines())
    assert (pet["response"], pet["off_topic"]) == ("A grey cat called Bosun lives with me.", False)
    assert (blank["off_topic"], blank["reply"]) == (True, "Eh?")
    scores = json.loads(qa("evaluate", model, DATA / "en.test.csv", "--json", "--report", report))
    assert (scores["questions"], scores["answerable"]) == (50, 44)
    assert "λ 0.1" in report.read_text("utf-8")


def test_a_port_writes_its_results_and_spares_edited_links(tmp_path):
    sets = "--dev", DATA / "es.dev.csv", "--test", DATA / "es.test.csv"
    command = (
        "port",
        LINKS,
        *ROUTE,
        *APERTIUM,
        *sets,
        "--jobs",
        1,
        "--ranker",
        "ngram",
        "--out",
        tmp_path,
    )
    assert "test" in qa(*command)
    assert json.loads((tmp_path / "results.json").read_bytes())["test"]["accuracy"] > 55
    assert "Errors against return rate" in (tmp_path / "report.html").read_text("utf-8")
    (tmp_path / "asked.txt").write_text("¿Tienes un gato?", "utf-8")
    assert "gato gris" in qa("ask", tmp_path / "model", tmp_path / "asked.txt")
    with pytest.raises(OutputError, match="this is an input"):
        qa("port", tmp_path / "links.csv", "--from", "es", "--to", "en", "--out", tmp_path)
    (tmp_path / "links.csv").write_text("question,response\nedited,by me\n")
    with pytest.raises(OutputError, match=r"links\.csv"):
        qa(*command)


def test_a_speakers_verdicts_reach_the_character_and_only_new_text_is_asked_again(tmp_path, cli):
    rows = "question,response\nWho are you?,I am the keeper.\nWhere is the cat?,It is asleep.\n"
    (links := tmp_path / "links.csv").write_text(rows)
    out = tmp_path / "out"
    command = "port", links, *ROUTE, *APERTIUM, "--keep-word", "cat", "--out", out
    qa(*command)
    book = openpyxl.load_workbook(out / "review.xlsx")
    header, *lines = book.active.iter_rows()
    cells = [{name.value: cell for name, cell in zip(header, own, strict=True)} for own in lines]
    assert [row["kind"].value for row in cells] == ["response"] * 2 + ["utterance"] * 2
    by_source = {row["source"].value: row for row in cells}
    by_source["I am the keeper."]["correction"].value = "Soy la farera."
    by_source["It is asleep."]["verdict"].value = "ok"
    by_source["Who are you?"]["correction"].value = "¿Quién es usted?"
    by_source["Who are you?"]["variants"].value = "¿Con quién hablo?"
    by_source["Where is the cat?"]["verdict"].value = "delete"
    book.save(out / "review.xlsx")
    links.write_text(f"{rows}Is it cold?,It is cold.\n")
    qa(*command)
    ported = read_links(out / "links.csv")
    assert ported.texts[1:] == ["¿Quién es usted?", "¿Con quién hablo?"]
    assert Character.load(out / "model").ask(["¿Con quién hablo?"])[0].response == "Soy la farera."
    again = openpyxl.load_workbook(out / "review.2.xlsx").active
    assert [cell.value for cell in again["A"]] == ["source", "It is cold.", "Is it cold?"]
    results = json.loads((out / "results.json").read_bytes())
    assert (results["kind"], results["unreviewed_responses"]) == ("character", 1)
    assert sorted(results["command"]) == sorted(map(str, command[1:]))
    checked = cli("qa", *command, "--check")
    assert (checked.returncode, checked.stdout) == (1, 'draft: "It is cold."\n')
    (test := tmp_path / "test.csv").write_text("question,response\n¿Hace frío ya?,It is asleep.\n")
    with pytest.raises(OutputError, match="under --min-score 50"):
        qa(*command, "--test", test, "--min-score", "50")
    with pytest.raises(OutputError, match="holds a port from en to es"):
        qa("port", links, "--from", "en", "--to", "ca", "--out", out)


def test_a_folder_that_holds_an_assistants_port_is_refused(tmp_path):
    shutil.copytree(DATA.parents[1] / "tests/stored/0.2.0/port", tmp_path, dirs_exist_ok=True)
    with pytest.raises(OutputError, match="another --out"):
        qa("port", LINKS, "--from", "fr", "--to", "es", "--out", tmp_path)


def test_one_command_prints_both_tables():
    sets = "--test", DATA / "es.test.csv", "--source-test", DATA / "en.test.csv"
    printed = qa("compare", LINKS, *ROUTE, *APERTIUM, *sets, "--ranker", "lm")
    assert all(word in printed for word in ("Table 1", "Table 2", "back-translated", "nltk"))


def test_cross_validation_takes_the_rankers_options():
    command = "cross-validate", LINKS, "--lang", "en", "--ranker", "clm", "--stem", "--json"
    assert json.loads(qa(*command, "--smoothing", 0.5))["questions"] == 171
    with pytest.raises(SettingsError, match="between 0 and 1"):
        qa(*command, "--smoothing", 1)
