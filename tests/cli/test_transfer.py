from pathlib import Path

import pytest

from slu_port.cli.corpora import translate
from slu_port.core.errors import CorpusError, OutputError
from slu_port.formats.registry import write_corpus
from slu_port.reading import read_corpus
from tests.transfer.fakes import WordByWord, corpus_of, shown

PAIR = ("--from", "en", "--to", "es")


@pytest.fixture
def corpus(tmp_path):
    path = tmp_path / "en.jsonl"
    write_corpus(corpus_of("fly to [Oslo](city)", "[two nights](stay) in [Lyon](city)"), path)
    return path


def test_a_filled_in_export_translates_the_corpus_and_is_never_overwritten(cli, corpus, tmp_path):
    table, out, cities = tmp_path / "todo.tsv", tmp_path / "es.jsonl", tmp_path / "cities.txt"
    assert cli("translate", corpus, *PAIR, "--export", table).returncode == 0
    texts = [line.split("\t")[0] for line in table.read_text().splitlines()[1:]]
    pairs = zip(texts, WordByWord().translate(texts), strict=True)
    table.write_text(filled := "".join(f"{source}\t{text}\n" for source, text in pairs))
    cities.write_text("Lima\n\nQuito\n")
    options = "--translator", f"file:{table}", "--replace", f"city={cities}", "--no-embeddings"
    done = cli("translate", corpus, *PAIR, *options, "--out", out)
    assert "2 kept, 0 repaired, 0 dropped" in done.stderr
    assert shown(read_corpus(out)) == [
        "vuela a [Lima](city)",
        "[dos noches](stay) en [Quito](city)",
    ]
    assert "would be lost" in cli("translate", corpus, *PAIR, "--export", table).stderr
    assert table.read_text() == filled


def test_an_export_for_projection_lists_only_sentences(cli, corpus, tmp_path):
    cli("translate", corpus, *PAIR, "--export", tmp_path / "todo.tsv", "--method", "projection")
    lines = (tmp_path / "todo.tsv").read_text().splitlines()
    assert lines == ["source\ttranslation", "fly to Oslo\t", "two nights in Lyon\t"]


def test_project_labels_a_windows_file_of_translations_and_keeps_ids(cli, corpus, tmp_path):
    texts, out = tmp_path / "es.txt", tmp_path / "es.jsonl"
    texts.write_bytes("llévame a Oslo\r\ndos noches en Lyon\r\n\r\n".encode("utf-16"))
    cli("project", corpus, texts, *PAIR, "--out", out, "--no-embeddings")
    rows = read_corpus(out)
    assert shown(rows) == ["llévame a [Oslo](city)", "[dos noches](stay) en [Lyon](city)"]
    assert [row.id for row in rows] == ["u0", "u1"]


@pytest.mark.parametrize(
    ("out", "message"), [("es.jsonl", "1 lines, but the corpus has 2"), ("es.txt", "is an input")]
)
def test_project_refuses_what_would_mislabel_or_destroy(cli, corpus, tmp_path, out, message):
    (tmp_path / "es.txt").write_text("vuela a Oslo\n")
    done = cli("project", corpus, tmp_path / "es.txt", *PAIR, "--out", tmp_path / out)
    assert done.returncode
    assert message in done.stderr


@pytest.mark.parametrize("out", ["todo.tsv", "cities.txt", "bot/nlu.yml"])
def test_translate_never_writes_over_anything_that_it_reads(tmp_path, monkeypatch, out):
    monkeypatch.chdir(tmp_path)
    write_corpus(corpus_of("[Oslo](city)", intent="fly"), "bot/nlu.yml")
    Path("todo.tsv").write_text("Oslo\tOslo\n")
    Path("cities.txt").write_text("Lima\n")
    with pytest.raises(OutputError, match="is an input"):
        translate(Path("bot"), "en", "es", "file:todo.tsv", Path(out), local=["city=cities.txt"])


def test_translate_takes_kept_words_and_a_glossary_and_checks_the_language(corpus, tmp_path):
    table, out = tmp_path / "t.tsv", tmp_path / "es.jsonl"
    table.write_text("fly to Oslo\tvuela a Oslo\ntwo nights in Lyon\tdos noches en Lión\n")
    (glossary := tmp_path / "terms.csv").write_text("term,translation\nfly,vuela\n")
    options = {"keep_word": ["Lyon"], "glossary": glossary, "embeddings": False}
    translate(corpus, "en", "es", f"file:{table}", out, **options)
    assert shown(read_corpus(out)) == ["vuela a [Oslo](city)"]
    french = Path(__file__).parents[2] / "corpora/hotel/fr.dev.jsonl"
    with pytest.raises(CorpusError, match="is in fr, where it is needed"):
        translate(french, "it", "es", f"file:{table}", out)


def test_an_export_of_a_project_lists_its_responses(tmp_path):
    write_corpus(corpus_of("fly to [Oslo](city)", intent="fly"), tmp_path / "bot/data/nlu.yml")
    domain = "intents: [fly]\nresponses:\n  utter_done:\n  - text: Your flight is booked.\n"
    (tmp_path / "bot/domain.yml").write_text(domain)
    translate(tmp_path / "bot", "en", "es", export=tmp_path / "todo.tsv")
    assert "Your flight is booked.\t" in (tmp_path / "todo.tsv").read_text()
