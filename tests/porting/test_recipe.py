from pathlib import Path

import pytest

from slu_port.core.errors import SettingsError
from slu_port.porting.recipe import make_recipe, resolve_settings

BASE = 'from = "fra"\nto = "es"\ntrain = "data/fr.jsonl"\n'
BUNDLED = sorted(Path(__file__).parents[2].glob("recipes/*/recipe.toml"))


@pytest.fixture
def recipe(tmp_path):
    def read(text, **options):
        (tmp_path / "recipe.toml").write_text(text)
        return make_recipe(tmp_path / "recipe.toml", options)

    return read


def test_paths_are_relative_to_the_recipe_and_variables_to_the_shell(recipe, tmp_path, monkeypatch):
    monkeypatch.setenv("DATA", "here")
    read = recipe(BASE + 'dev = "${DATA}/es.jsonl"\ntranslators = ["file:t.tsv", "google"]')
    assert (read.train, read.dev) == (tmp_path / "data/fr.jsonl", Path("here/es.jsonl"))
    assert read.translators == [f"file:{tmp_path}/t.tsv", "google"]
    assert read.source == "fr"


def test_options_override_the_recipe_and_tables_override_the_preset(recipe):
    read = recipe(BASE + "[lm]\norder = 4\n[search]\njobs = 3", preset="paper", search={"jobs": 1})
    settings = resolve_settings(read)
    assert (settings.lm.order, settings.lm.method, settings.search.jobs) == (4, "union", 1)
    assert settings.transfer.method == "segments"


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (BASE + 'translator = "x"', "did you mean translators"),
        (BASE + 'models = "crf"', "array"),
        (BASE + "dev = \n", "line 4"),
        (BASE + 'dev = "${NOT_SET}/x"', "not set"),
        ('from = "fr"\nto = "es"', "train"),
    ],
)
def test_a_bad_recipe_is_one_message_that_names_it(recipe, text, complaint):
    with pytest.raises(SettingsError, match=rf"recipe\.toml: .*{complaint}"):
        recipe(text)


@pytest.mark.parametrize("path", BUNDLED, ids=lambda path: path.parent.name)
def test_every_bundled_recipe_is_valid(path, monkeypatch):
    monkeypatch.setenv("MASSIVE_DIR", "massive")
    assert resolve_settings(make_recipe(path, {})).transfer.method == "auto"
