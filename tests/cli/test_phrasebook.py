import json

import pytest

from tests.phrasebook.stand_in import PAIRS, THESAURUS, conllu

NEW = [("I want a cider.", "Quiero una sidra."), ("The giraffe sleeps.", "La jirafa duerme.")]


@pytest.fixture(scope="module")
def folder(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("phrasebook")
    classes = [(word, name) for word, names in THESAURUS.items() for name in names]
    tables = {
        "pairs": PAIRS,
        "new": NEW,
        "words": [("cider", "sidra")],
        "classes": [("word", "class"), *classes],
    }
    for name, rows in tables.items():
        (folder / f"{name}.tsv").write_text("".join(f"{a}\t{b}\n" for a, b in rows), "utf-8")
    (folder / "all.conllu").write_text(conllu([text for text, _ in PAIRS + NEW]), "utf-8")
    command = "phrasebook build pairs.tsv --from en --to es --out book --dev new.tsv"
    flags = "--parser all.conllu --thesaurus classes.tsv --lexicon words.tsv"
    done = cli(*f"{command} {flags}".split(), cwd=folder)
    assert done.returncode == 0, done.stderr
    return folder


def test_translate_prints_a_line_for_each_input_with_null_when_it_declines(cli, folder):
    stdin = "I want a cider.\n\nThe giraffe sleeps.\n"
    done = cli("phrasebook", "translate", "book", "--parser", "all.conllu", stdin=stdin, cwd=folder)
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert [line["translation"] for line in lines] == ["Quiero una sidra.", None, None]


def test_conllu_input_brings_its_own_parses(cli, folder):
    done = cli("phrasebook", "translate", "book", "all.conllu", "--min-score", 1, cwd=folder)
    translations = [json.loads(line)["translation"] for line in done.stdout.splitlines()]
    assert translations == [*(other for _, other in PAIRS), None, None]


def test_only_recognised_input_may_lose_a_word(cli, folder):
    (folder / "heard.conllu").write_text(conllu(["I want a purple soup."]), "utf-8")
    command = "phrasebook", "translate", "book", "heard.conllu"
    typed, heard = (
        json.loads(cli(*command, *flag, cwd=folder).stdout) for flag in ([], ["--recognised"])
    )
    assert (typed["translation"], heard["translation"]) == (None, "Quiero una sopa.")


def test_classes_says_why_a_word_was_split_off(cli, folder):
    lines = cli("phrasebook", "classes", "book", cwd=folder).stdout.splitlines()
    assert any("petrol" in line and "condition 2" in line for line in lines)


def test_expressions_lists_the_examples_of_each(cli, folder):
    lines = cli("phrasebook", "expressions", "book", cwd=folder).stdout.splitlines()
    assert {"expression": "call [name]", "examples": [["Call Anna.", "Llame a Anna."]]} in map(
        json.loads, lines
    )


def test_evaluate_shows_three_systems_and_a_curve(cli, folder):
    done = cli("phrasebook", "evaluate", "book", "new.tsv", "--parser", "all.conllu", cwd=folder)
    for words in ("fine clustering", "thesaurus alone", "translation memory", "against coverage"):
        assert words in done.stdout
