from pathlib import Path

import pytest
from msgspec.structs import replace

import slu_port
from slu_port.core.errors import CorpusError
from slu_port.core.manifest import add_files
from slu_port.qa.settings import QaSettings, RankerKind
from tests.qa.conftest import CHARACTER
from tests.qa.test_porting import GOOD, LM, abroad, foreign, ported

RELEASED = Path(__file__).parents[1] / "stored/0.2.0"


def reloaded(character, folder):
    character.save(folder / "character")
    return slu_port.Character.load(folder / "character")


@pytest.mark.parametrize("ranker", RankerKind)
def test_the_training_questions_are_no_test_set_however_they_are_typed(keeper, tmp_path, ranker):
    links = keeper("en.train")
    character = reloaded(slu_port.train_character(links, "en", QaSettings(ranker=ranker)), tmp_path)
    shouted = links.with_questions(replace(q, text=f"{q.text.upper()}!") for q in links.questions)
    with pytest.raises(CorpusError, match=r"171 of the 171 .* learned from.*cross-validate"):
        slu_port.evaluate(character, shouted)


def test_a_released_character_knows_its_training_questions():
    character = slu_port.Character.load(RELEASED / "character-ngram")
    with pytest.raises(CorpusError, match="learned from"):
        slu_port.evaluate(character, character.links)


def test_a_few_known_questions_are_counted_and_change_no_score(keeper, caplog):
    links, dev, test = map(keeper, ("en.train", "en.dev", "en.test"))
    character = slu_port.train_character(links, "en", LM, dev=dev)
    mixed = links.with_questions([*test.questions, *links.questions[:20], *dev.questions[:5]])
    fair = slu_port.evaluate(character, test)
    assert slu_port.evaluate(character, mixed) == replace(fair, left_out=25)
    assert "25 of the 75 questions" in caplog.text


def test_dev_is_scored_only_as_dev_and_its_words_are_not_saved(cli, keeper, tmp_path):
    dev = keeper("en.dev")
    slu_port.train_character(keeper("en.train"), "en", LM, dev=dev).save(model := tmp_path / "m")
    command = "qa", "evaluate", model, CHARACTER / "en.dev.csv"
    assert "dev set that tuned" in cli(*command).stderr
    assert cli(*command, "--partition", "dev", "--report", tmp_path / "r.html").returncode == 0
    assert "optimistic" in (tmp_path / "r.html").read_text("utf-8")
    assert not any(dev.texts[0].encode() in file.read_bytes() for file in model.rglob("*.json"))


def test_a_ported_character_knows_its_translations_and_their_sources(keeper, tmp_path):
    links = keeper("en.train")
    character = reloaded(ported(links, [GOOD], both_languages=False).character, tmp_path)
    for known in (links, abroad(links)):
        with pytest.raises(CorpusError, match="learned from"):
            slu_port.evaluate(character, known)
    with pytest.raises(CorpusError, match="translations of the training questions"):
        ported(links, [GOOD], test=abroad(links))


def test_a_machine_may_hit_a_test_question_and_a_table_may_not(keeper, tmp_path):
    links = keeper("en.train")
    test = abroad(links.with_questions([links.questions[0], *keeper("en.test").questions]))
    character, _, results = ported(links, [GOOD], test=test)
    assert results.test.questions == 51
    assert slu_port.evaluate(reloaded(character, tmp_path), test) == results.test
    table = tmp_path / "table.tsv"
    table.write_text("".join(f"{text}\t{foreign(text)}\n" for text in links.texts), "utf-8")
    character, _, results = ported(links, [f"file:{table}"], test=test, keep_responses=True)
    assert test.texts[0] not in character.links.texts
    assert "rows of file:" in results.notes[0]


def test_a_saved_character_splits_words_as_its_folder_says(keeper, tmp_path):
    slu_port.train_character(keeper("en.train"), "en", QaSettings.paper()).save(tmp_path / "m")
    assert "simple_marks" in (tmp_path / "m/ranker/ranker.json").read_text("utf-8")
    add_files(tmp_path / "m", {"ranker/ranker.json": b'{"simple_marks": "#"}'})
    assert not slu_port.Character.load(tmp_path / "m").ask(["#hello"])[0].off_topic
