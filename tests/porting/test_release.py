"""A port that lives in git: its diffs, a fresh clone, and the gates."""

import shutil
import subprocess
from pathlib import Path

import polib
import pytest
from msgspec.structs import replace

import slu_port
from slu_port.core.errors import OutputError, SettingsError
from slu_port.core.rows import Origin, Row
from slu_port.formats.markup import parse_markup
from slu_port.porting.table import hold_drafts

ASSISTANT = Path(__file__).parents[2] / "corpora/assistant"
PAIR = {"source": "en", "target": "es", "out": "es"}


def git(*words):
    command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", *words]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def port():
    return slu_port.port(
        "bot",
        **PAIR,
        translators=["apertium:eng-spa"],
        models=["crf"],
        transfer={"embeddings": False},
    )


def snapshot(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def reword(path, old, new):
    Path(path).write_text(Path(path).read_text().replace(old, new))


def test_the_loop_from_a_first_port_to_a_clone_that_passes_its_check(tmp_path, monkeypatch, cli):
    shutil.copytree(ASSISTANT, tmp_path / "repo/bot")
    monkeypatch.chdir(tmp_path / "repo")
    port()
    before, failed = (
        snapshot("es"),
        cli("port", "bot", "--from=en", "--to=es", "--out=es", "--check"),
    )
    assert (failed.returncode, failed.stdout.count("draft: utter_"), snapshot("es")) == (
        1,
        16,
        before,
    )

    catalogue = polib.pofile("es/es.po")
    for entry in catalogue:
        if entry.msgctxt.startswith(("response", "button")):
            entry.flags = []
    catalogue.save()
    assert slu_port.check_port("bot", **PAIR) == [
        "behind: es was not ported from this review; port again"
    ]
    port()
    before = snapshot("es")
    port()
    assert snapshot("es") == before

    git("init"), git("add", "."), git("commit", "--message=Port"), git("clone", ".", "../clone")
    monkeypatch.chdir(tmp_path / "clone")
    assert not Path("es/model").exists()
    assert cli("port", "bot", "--from=en", "--to=es", "--out=es", "--check").returncode == 0

    reword("bot/domain.yml", "another question", "Another Question")
    assert [line.split(":")[0] for line in slu_port.check_port("bot", **PAIR)] == [
        "stale",
        "behind",
    ]
    [unreviewed] = [each for each in port().project.unreviewed if each.name.startswith("utter")]
    assert (unreviewed.translation, unreviewed.translator) == (
        "¿Tienes otra cuestión?",
        "an earlier review",
    )
    assert git("diff", "--numstat", "es/es.po", "es/project").split() == ["5", "1", "es/es.po"]
    reword("es/project/domain.yml", "cuestión", "cosa")
    assert "domain.yml is not as the port wrote it" in slu_port.check_port("bot", **PAIR)[-1]


def test_a_port_under_its_least_score_leaves_the_earlier_results(french, spanish, options):
    with pytest.raises(SettingsError, match="needs a score"):
        slu_port.port(french, **options, min_score=50)
    with pytest.raises(SettingsError, match="in percent"):
        slu_port.port(french, **options, test=spanish, min_score=0.5)
    slu_port.port(french, **options, test=spanish, min_score=50)
    before = snapshot(options["out"])
    harder = [replace(row, intent="cancel") for row in spanish if row.intent == "book"]
    with pytest.raises(OutputError, match=r"request accuracy on test is .* under --min-score 50"):
        slu_port.port(french, **options, test=harder, min_score=50)
    assert snapshot(options["out"]) == before


@pytest.mark.parametrize(("trust", "leader"), [(0.85, "a la [casa](to)"), (0.7, "al [hogar](to)")])
def test_an_earlier_draft_keeps_the_lead_and_its_edges_unless_it_is_far_behind(trust, leader):
    source = parse_markup("[home](to)")
    versions = {"al [hogar](to)": 0.9, "a [la casa](to)": trust}
    table = [
        Row(parse_markup(m), "es", Origin.MACHINE, source, trust=t) for m, t in versions.items()
    ]
    held = hold_drafts(table, {source.id: parse_markup("a la [casa](to)")})
    assert max(held, key=lambda row: row.trust).utterance == parse_markup(leader)
